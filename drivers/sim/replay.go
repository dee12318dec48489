package sim

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Replay is a BMC that answers from a Recording. Its logins work, and it refuses every other write, because a recording
// does not say what the real BMC would have done.
type Replay struct {
	Recording          Recording
	Username, Password string
	// Write, if set, answers the writes of clients that are logged in, in place of the refusal.
	Write http.HandlerFunc

	mu       sync.Mutex
	sessions map[string]string // tokens by id
	logins   int
}

// ServeHTTP ignores a request's query, as a BMC without paging does.
func (b *Replay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := redfishRequest{Request: r, path: strings.TrimRight(r.URL.Path, "/")}
	sessions := b.sessionsPath()
	w.Header().Set("OData-Version", "4.0")
	switch {
	case request.reads() && request.path == "/redfish":
		reply{status: http.StatusOK, body: object{"v1": rootPath + "/"}}.send(w)
	case request.reads() && strings.EqualFold(request.path, rootPath):
		b.get(request.path).send(w)
	case r.Method == http.MethodPost && strings.EqualFold(request.path, sessions):
		b.logIn(readObject(w, r, maxRedfishBody), sessions).send(w)
	case !b.authenticate(r):
		unauthorized().send(w)
	case request.reads():
		b.get(request.path).send(w)
	case r.Method == http.MethodDelete && strings.EqualFold(path.Dir(request.path), sessions):
		b.logOut(request.path).send(w)
	case b.Write != nil:
		b.Write(w, r)
	default:
		refusal := redfishError(http.StatusMethodNotAllowed, "Base.1.12.OperationNotAllowed",
			"This BMC is a recording, and takes no writes.")
		refusal.header = map[string]string{"Allow": "GET, HEAD"}
		refusal.send(w)
	}
}

func (b *Replay) get(path string) reply {
	body := maps.Clone(b.Recording.find(path))
	if body == nil {
		return notFound(path)
	}
	status := recordedStatus(body)
	delete(body, statusAnnotation)
	return reply{status: status, body: body}
}

func (b *Replay) sessionsPath() string {
	linked := field[string](b.Recording.find(rootPath), "Links", "Sessions", "@odata.id")
	return strings.TrimRight(cmp.Or(linked, sessionsPath), "/")
}

func (b *Replay) authenticate(r *http.Request) bool {
	token := r.Header.Get("X-Auth-Token")
	if token == "" {
		username, password, given := r.BasicAuth()
		return given && username == b.Username && password == b.Password
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	id, _, _ := strings.Cut(token, "-")
	return b.sessions[id] == token
}

func (b *Replay) logIn(body object, sessions string) reply {
	if recorded := b.get(sessions); b.Recording.find(sessions)[statusAnnotation] != nil {
		return recorded // The real BMC gave no session.
	}
	if field[string](body, "UserName") != b.Username || field[string](body, "Password") != b.Password {
		return unauthorized()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions == nil {
		b.sessions = map[string]string{}
	}
	b.logins++
	id := strconv.Itoa(b.logins)
	b.sessions[id] = id + "-" + rand.Text()
	location := sessions + "/" + id
	return reply{
		status: http.StatusCreated, header: map[string]string{"X-Auth-Token": b.sessions[id], "Location": location},
		body: object{
			"@odata.id": location, "@odata.type": "#Session.v1_3_0.Session", "Id": id, "Name": "User Session",
			"UserName": b.Username,
		},
	}
}

func (b *Replay) logOut(session string) reply {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[path.Base(session)] == "" {
		return notFound(session)
	}
	delete(b.sessions, path.Base(session))
	return noContent
}

// OpenSessions returns how many sessions nobody has deleted.
func (b *Replay) OpenSessions() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.sessions)
}

// ForgetSessions does what a restart of the BMC does to them.
func (b *Replay) ForgetSessions() {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.sessions)
}

// ReplayServer is a Replay on a port.
type ReplayServer struct {
	*Replay
	rack *Rack // has no machines; it owns the listener
	port int
}

// StartReplay serves a recording with the config's hosts, FirstPort, credentials, TLS and Latency.
// The caller must Close the server.
func StartReplay(recording Recording, config Config) (*ReplayServer, error) {
	config = config.withDefaults()
	config.Machines = 1
	server := &ReplayServer{
		Replay: &Replay{Recording: recording, Username: config.Username, Password: config.Password},
		rack:   &Rack{config: config},
	}
	server.rack.ctx, server.rack.cancel = context.WithCancel(context.Background())
	if err := server.start(config); err != nil {
		server.Close()
		return nil, fmt.Errorf("replay a recording: %w", err)
	}
	return server, nil
}

func (s *ReplayServer) start(config Config) error {
	if err := config.validate(); err != nil {
		return err
	}
	var certificate *selfSigned
	if config.TLS {
		made, err := newSelfSigned(config.AdvertisedHost)
		if err != nil {
			return err
		}
		certificate = &made
	}
	listener, err := s.rack.listen(config.FirstPort)
	if err != nil {
		return err
	}
	s.port = portOf(listener)
	s.rack.serve(s.rack.ctx, listener, certificate, s.afterLatency(config.Latency))
	return nil
}

func (s *ReplayServer) afterLatency(latency time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !pause(r.Context(), latency) {
			panic(http.ErrAbortHandler)
		}
		s.ServeHTTP(w, r)
	}
}

// Address returns the URL of the BMC, without a path.
func (s *ReplayServer) Address() string { return s.rack.url(s.rack.config.TLS, s.port) }

// DriverInfo returns the driver_info that enrols the recorded machine. It names the system if there is only one.
func (s *ReplayServer) DriverInfo() map[string]any {
	info := map[string]any{
		"redfish_address": s.Address(), "redfish_username": s.Username, "redfish_password": s.Password,
	}
	if systems := field[[]any](s.Recording.find(systemsPath), "Members"); len(systems) == 1 {
		if system, _ := systems[0].(object); field[string](system, "@odata.id") != "" {
			info["redfish_system_id"] = system["@odata.id"]
		}
	}
	if s.rack.config.TLS {
		info["redfish_verify_ca"] = false
	}
	return info
}

// Close stops the server and waits for it. It is safe to call twice.
func (s *ReplayServer) Close() { s.rack.Close() }
