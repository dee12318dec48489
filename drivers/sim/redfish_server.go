package sim

import (
	"fmt"
	"hash/crc32"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"
)

const (
	rootPath       = "/redfish/v1"
	systemsPath    = rootPath + "/Systems"
	systemPath     = systemsPath + "/1"
	settingsPath   = systemPath + "/Settings"
	nicsPath       = systemPath + "/EthernetInterfaces"
	resetPath      = systemPath + "/Actions/ComputerSystem.Reset"
	managersPath   = rootPath + "/Managers"
	managerID      = "1"
	managerPath    = managersPath + "/" + managerID
	sessionService = rootPath + "/SessionService"
	sessionsPath   = sessionService + "/Sessions"

	maxRedfishBody = 1 << 20
)

// redfishRequest is a request with its body read. Methods that take one need m.mu held.
type redfishRequest struct {
	*http.Request
	path string // without a trailing slash
	body object // nil unless a JSON object came
	push *push  // nil unless an image is posted
}

func (r redfishRequest) reads() bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

// changesMachine is false for reads, logins, logouts and Dell's status query, and true for all other requests.
func (r redfishRequest) changesMachine() bool {
	return !r.reads() && !strings.HasPrefix(r.path, sessionsPath) && r.path != lcStatusPath
}

func (m *Machine) serveBMC(listener net.Listener) {
	m.releasePort = m.rack.serve(m.rack.ctx, listener, m.rack.bmcCertificate(), m.serveRedfish)
}

func (m *Machine) serveRedfish(w http.ResponseWriter, r *http.Request) {
	request := redfishRequest{Request: r, path: strings.TrimSuffix(r.URL.Path, "/")}
	if r.Method == http.MethodPost && request.path == pushPath && m.has(MultipartUpdateOnly) {
		request.push = readPush(r)
	} else {
		request.body = readObject(w, r, maxRedfishBody)
	}
	m.countRequest(request.changesMachine())
	w.Header().Set("OData-Version", "4.0")
	m.exchange(w, r, Call{Command: field[string](request.body, "ResetType")}, func() reply {
		if !m.hangWhile(r.Context(), func(f Faults) bool { return f.BMCHangs }) ||
			!pause(m.rack.ctx, m.rack.config.Latency+m.currentFaults().BMCLatency) {
			return reply{}
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.answerRedfish(request)
	})
}

func (m *Machine) countRequest(write bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.BMCRequests++
	if write {
		m.counts.BMCWrites++
	}
}

func (m *Machine) answerRedfish(r redfishRequest) reply {
	m.expireSessions()
	hasBody := r.push == nil && (r.Method == http.MethodPost || r.Method == http.MethodPatch)
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case m.restart.away > 0:
		return reply{}
	case m.relapses():
		return m.relapse(r)
	case m.faults.BMCError != "":
		return redfishError(http.StatusInternalServerError, "Base.1.12.InternalError", m.faults.BMCError)
	case r.reads() && r.path == "/redfish":
		return reply{status: http.StatusOK, body: object{"v1": rootPath + "/"}}
	case r.reads() && r.path == rootPath:
		return m.get(r.path)
	case hasBody && mediaType != "application/json":
		return redfishError(http.StatusUnsupportedMediaType, "Base.1.12.HeaderInvalid",
			"Header 'Content-Type' is invalid.")
	case hasBody && r.body == nil:
		return redfishError(http.StatusBadRequest, "Base.1.12.MalformedJSON", "The request body is not a JSON object.")
	case r.Method == http.MethodPost && r.path == sessionsPath:
		return m.logIn(r)
	case !m.authenticate(r):
		return unauthorized()
	case r.Method == http.MethodDelete && strings.HasPrefix(r.path, sessionsPath+"/"):
		return m.logOut(r.path)
	}
	if refusal, busy := m.busy(r); busy {
		return refusal
	}
	if t := m.taskAt(r.path, monitorsPath); t != nil && r.reads() {
		return t.monitor()
	}
	if r.reads() && r.path == m.logEntriesPath() {
		return m.logPage(r)
	}
	if r.reads() {
		m.noteRead(r.path)
		return m.get(r.path)
	}
	answer := m.write(r)
	if answer.status < http.StatusMultipleChoices && r.changesMachine() {
		m.busyUntil = time.Now().Add(m.rack.config.Lag)
	}
	return answer
}

func (m *Machine) busy(r redfishRequest) (reply, bool) {
	switch {
	case m.has(SecureBootFailsInPOST) && m.inPOST() && strings.HasPrefix(r.path, secureBootPath):
		return redfishError(http.StatusInternalServerError, "Base.1.12.InternalError",
			"The request failed due to an internal service error. The service is still operational."), true
	case time.Now().After(m.busyUntil):
	case m.has(BusyILO) && !r.reads():
		return redfishError(http.StatusBadRequest, "iLO.2.15.InvalidOperationForSystemState",
			"The operation was not successful due to the current state of the system."), true
	case m.has(BusyIDRAC):
		return redfishError(http.StatusServiceUnavailable, "IDRAC.2.8.SYS518",
			"iDRAC is currently unable to display any information because data sources are unavailable."), true
	}
	return reply{}, false
}

func (m *Machine) get(path string) reply {
	body := m.resource(path)
	if body == nil {
		return notFound(path)
	}
	etag := m.etag(path)
	if m.has(WeakETagAsIs, WeakETagStripped, WeakETagRefused) {
		etag = "W/" + etag
	}
	body["@odata.id"], body["@odata.etag"] = path, etag
	return reply{status: http.StatusOK, header: map[string]string{"ETag": etag}, body: body}
}

func (m *Machine) write(r redfishRequest) reply {
	owner, action, _ := strings.Cut(r.path, "/Actions/")
	slot := m.slotAt(owner)
	switch {
	case r.push != nil:
		return m.pushUpdate(r.push)
	case m.resource(owner) == nil:
		return notFound(r.path)
	case r.Method == http.MethodPost && action != "":
		if r.Header.Get("If-Match") != "" && m.has(NoIfMatchOnActions) {
			return preconditionFailed()
		}
		if slot != nil {
			return m.postMediaAction(r, slot, action)
		}
		return m.postAction(r)
	case r.Method == http.MethodPatch:
		if patch := m.patcher(r); patch != nil {
			return m.ifMatch(r, func() reply { return patch(r) })
		}
	}
	return m.changeCollection(r)
}

// etag differs between resources, so that a client must send the one of the URI it patches.
func (m *Machine) etag(path string) string {
	return fmt.Sprintf(`"%08x%d"`, crc32.ChecksumIEEE([]byte(path)), m.revision)
}

func (m *Machine) ifMatch(r redfishRequest, patch func() reply) reply {
	given, wanted := r.Header.Get("If-Match"), m.etag(r.path)
	if m.has(WeakETagAsIs) {
		wanted = "W/" + wanted
	}
	switch {
	case given == "" && m.has(NeedsIfMatch):
		return redfishError(http.StatusPreconditionRequired, "Ami.1.0.PreconditionHeaderMissing",
			"The request did not provide the required precondition, such as an If-Match or If-None-Match header.")
	case given != "" && (m.has(WeakETagRefused) || given != wanted):
		return preconditionFailed()
	}
	return patch()
}
