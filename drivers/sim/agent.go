package sim

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// The minor API versions at which the real agent changes its behaviour.
const (
	assumedVersion       = 31
	agentVersionVersion  = 36
	tokenVersion         = 62
	certificateVersion   = 68
	agentVersion         = "12.0.0"
	shortestToken        = 32
	maskedToken          = "******"
	maxAPIAnswer         = 16 << 20
	maxQuotedAnswerBytes = 500
)

// agent is the simulated ironic-python-agent of one boot.
type agent struct {
	machine *Machine
	ctx     context.Context // ends when the power goes off, or the agent stops serving
	retire  context.CancelFunc
	web     *downloader
	apiURLs []string
	beatNow chan struct{}

	// Settled before the command API starts.
	token       string
	nodeUUID    string
	md5Allowed  bool
	callbackURL string
	certificate string

	mu         sync.Mutex
	apiVersion int // zero until the API has reported it
	node       object
	ports      []any
	commands   []*command
	unlistable bool // a result cannot be serialised, which breaks every listing
	partitions object
	retiring   bool
}

// runAgent inspects if asked to, looks the node up, serves the command API and heartbeats, until the power goes off.
func (m *Machine) runAgent(ctx context.Context, parameters map[string]string, apiCA []byte) {
	trust := &tls.Config{RootCAs: m.rack.config.RootCAs, InsecureSkipVerify: isTrue(parameters["ipa-insecure"])}
	if apiCA != nil {
		trust.RootCAs = x509.NewCertPool()
		trust.RootCAs.AppendCertsFromPEM(apiCA)
	}
	ctx, retire := context.WithCancel(ctx)
	defer retire()
	a := &agent{
		retire:  retire,
		machine: m,
		ctx:     ctx,
		web:     m.newDownloader(trust),
		apiURLs: commaList(parameters["ipa-api-url"]),
		beatNow: make(chan struct{}, 1),
		token:   parameters["ipa-agent-token"],
	}
	defer a.web.close()

	if err := a.inspect(parameters); err != nil {
		m.during(ctx, func() { m.boot.InspectionError = err.Error() })
	}
	if len(a.apiURLs) == 0 {
		return
	}
	answer, err := a.lookUp()
	for err != nil {
		if a.report(err); !pause(ctx, m.rack.config.RetryPause) {
			return
		}
		answer, err = a.lookUp()
	}
	if err = a.adopt(answer); err == nil {
		err = a.listen()
	}
	if a.report(err); err == nil {
		a.keepBeating()
	}
}

func isTrue(word string) bool {
	return slices.Contains([]string{"1", "t", "true", "on", "y", "yes"}, strings.ToLower(word))
}

func (a *agent) report(err error) {
	a.machine.during(a.ctx, func() {
		if a.machine.boot.AgentError = ""; err != nil {
			a.machine.boot.AgentError = err.Error()
		}
	})
}

// callAPI tries each API URL until one answers, and fails unless the status is the wanted one.
func (a *agent) callAPI(method, path string, version int, body object, wanted int) (object, error) {
	header := http.Header{"Accept": {"application/json"}}
	if version != 0 {
		header.Set("X-OpenStack-Ironic-API-Version", fmt.Sprintf("1.%d", version))
	}
	var encoded []byte
	var err error
	if body != nil {
		header.Set("Content-Type", "application/json")
		if encoded, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	for _, root := range a.apiURLs {
		var response *http.Response
		response, err = a.web.send(a.ctx, method, strings.TrimRight(root, "/")+path, header, bytes.NewReader(encoded))
		if err == nil {
			return readAnswer(response, wanted)
		}
	}
	return nil, err
}

func readAnswer(response *http.Response, wanted int) (object, error) {
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAPIAnswer))
	if err != nil {
		return nil, err
	}
	if response.StatusCode != wanted {
		return nil, fmt.Errorf("%w: %s",
			httpStatus(response.StatusCode), content[:min(len(content), maxQuotedAnswerBytes)])
	}
	return decodeObject(bytes.NewReader(content)), nil
}

// version returns the API's minor version. Like the real agent it assumes an old one while it cannot ask.
func (a *agent) version() int {
	a.mu.Lock()
	minor := a.apiVersion
	a.mu.Unlock()
	if minor != 0 {
		return minor
	}
	root, _ := a.callAPI(http.MethodGet, "/", 0, nil, http.StatusOK)
	if _, err := fmt.Sscanf(field[string](root, "default_version", "version"), "1.%d", &minor); err != nil {
		return assumedVersion
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.apiVersion = minor
	return minor
}

func (a *agent) lookUp() (object, error) {
	var macs []string
	for _, nic := range a.machine.nics {
		macs = append(macs, nic.MAC)
	}
	query := url.Values{"addresses": {strings.Join(macs, ",")}}
	if a.nodeUUID != "" {
		query.Set("node_uuid", a.nodeUUID)
	}
	answer, err := a.callAPI(http.MethodGet, "/v1/lookup?"+query.Encode(), min(a.version(), tokenVersion), nil,
		http.StatusOK)
	switch {
	case err != nil:
		return nil, fmt.Errorf("lookup: %w", err)
	case field[string](answer, "node", "uuid") == "" || field[json.Number](answer, "config", "heartbeat_timeout") == "":
		return nil, errors.New("lookup: the answer lacks node.uuid or config.heartbeat_timeout")
	}
	return answer, nil
}

// adopt takes the node and the token from the first lookup's answer.
func (a *agent) adopt(answer object) error {
	a.node, a.nodeUUID = field[object](answer, "node"), field[string](answer, "node", "uuid")
	a.machine.during(a.ctx, func() { a.machine.lookupConfig = field[object](answer, "config") })
	a.md5Allowed = field[object](answer, "config")["agent_md5_checksum_enable"] != false
	token := field[string](answer, "config", "agent_token")
	if len(token) >= shortestToken {
		a.token = token
	} else if token == maskedToken && a.token == "" {
		return errors.New("lookup: the token has been handed out already, so this agent does not serve")
	}
	return nil
}

func (a *agent) listen() error {
	m := a.machine
	var certificate *selfSigned
	if !m.currentAgentConfig().PlainHTTP && a.version() >= certificateVersion {
		made, err := newSelfSigned(m.rack.config.AdvertisedHost)
		if err != nil {
			return err
		}
		certificate, a.certificate = &made, made.pem
	}
	listener, err := m.listenOnNewPort()
	if err != nil {
		return fmt.Errorf("listen for commands: %w", err)
	}
	a.callbackURL = m.rack.url(certificate != nil, portOf(listener))
	m.rack.serve(a.ctx, listener, certificate, a.serveHTTP)
	m.during(a.ctx, func() { m.boot.AgentURL = a.callbackURL })
	return nil
}

// listenOnNewPort avoids the last boot's port, so that a stale callback URL never works by chance.
func (m *Machine) listenOnNewPort() (net.Listener, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listener, err := m.rack.listen(0)
	if err == nil && portOf(listener) == m.agentPort {
		defer listener.Close()
		listener, err = m.rack.listen(0)
	}
	if err == nil {
		m.agentPort = portOf(listener)
	}
	return listener, err
}

func (a *agent) keepBeating() {
	m := a.machine
	for {
		if !m.hangWhile(a.ctx, func(f Faults) bool { return f.NoHeartbeats }) {
			return
		}
		next, err := m.rack.config.Heartbeat, a.heartbeat()
		if a.report(err); err != nil {
			next = m.rack.config.RetryPause
		} else {
			m.during(a.ctx, func() { m.counts.Heartbeats++ })
		}
		select {
		case <-time.After(next):
		case <-a.beatNow:
		case <-a.ctx.Done():
			return
		}
	}
}

func (a *agent) forceBeat() {
	if a.machine.currentAgentConfig().DropForcedBeats {
		return
	}
	select {
	case a.beatNow <- struct{}{}:
	default:
	}
}

func (a *agent) heartbeat() error {
	version := a.version()
	body := object{"callback_url": a.callbackURL}
	if version >= agentVersionVersion {
		body["agent_version"] = agentVersion
	}
	if version >= tokenVersion {
		if body["agent_token"] = nil; a.token != "" {
			body["agent_token"] = a.token
		}
	}
	if a.certificate != "" {
		body["agent_verify_ca"] = a.certificate
	}
	path := "/v1/heartbeat/" + a.nodeUUID
	_, err := a.callAPI(http.MethodPost, path, min(version, certificateVersion), body, http.StatusAccepted)
	if err != nil {
		return fmt.Errorf("heartbeat: %w", err)
	}
	return nil
}
