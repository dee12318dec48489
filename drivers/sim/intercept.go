package sim

import (
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// Call is a request to a machine's BMC or agent, as shown to an interceptor.
type Call struct {
	Agent   bool   // to the agent's command API; otherwise to the BMC
	After   bool   // the request has taken effect, and its answer is about to be sent
	Method  string // the HTTP method, or "IPMI"
	Path    string // without the query; for IPMI, the name of the chassis command
	Command string // the agent's command ("deploy.execute_deploy_step"), or the BMC's reset type
	Step    string // the step that an agent command executes
	Status  int    // the answer's HTTP status, when After is set

	// Gone is closed when the caller hangs up, the agent dies or the rack closes.
	Gone <-chan struct{}
}

// Verdict is an interceptor's decision about a call.
type Verdict int

const (
	// Proceed lets the call go on, even if its caller has hung up meanwhile.
	Proceed Verdict = iota
	// Drop cuts the connection. Before the call takes effect, this loses the request; after, it loses only the answer.
	Drop
)

// Intercept calls hook before and after each request to the BMC or the agent. It replaces any earlier hook, and nil
// removes it. The hook may block, may use the machine, and may be called concurrently. Rack.Close waits for it to
// return.
func (m *Machine) Intercept(hook func(Call) Verdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.interceptor = hook
}

func (m *Machine) drops(call Call) bool {
	m.mu.Lock()
	hook := m.interceptor
	m.mu.Unlock()
	return hook != nil && hook(call) == Drop
}

// object is free-form JSON.
type object = map[string]any

// reply is an HTTP answer that has not been sent yet. The zero reply hangs up.
type reply struct {
	status int
	header map[string]string
	body   any
	delay  time.Duration // between the effect and the answer
}

// exchange produces and sends an answer between the interceptor's two calls.
func (m *Machine) exchange(w http.ResponseWriter, r *http.Request, call Call, answer func() reply) {
	call.Method, call.Path, call.Gone = r.Method, r.URL.Path, r.Context().Done()
	if m.drops(call) {
		panic(http.ErrAbortHandler)
	}
	result := answer()
	if result.delay > 0 && !pause(r.Context(), result.delay) {
		panic(http.ErrAbortHandler)
	}
	call.After, call.Status = true, result.status
	if result.status == 0 || m.drops(call) {
		panic(http.ErrAbortHandler)
	}
	result.send(w)
}

func (r reply) send(w http.ResponseWriter) {
	for name, value := range r.header {
		w.Header().Set(name, value)
	}
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // fails only if the caller has gone
}

// readObject returns the request's JSON object, or nil if it holds anything else.
func readObject(w http.ResponseWriter, r *http.Request, limit int64) object {
	body := http.MaxBytesReader(w, r.Body, limit)
	decoded := decodeObject(body)
	_, _ = io.Copy(io.Discard, body) // net/http notices a hang-up only once the body is read
	return decoded
}

func decodeObject(r io.Reader) object {
	decoder := json.NewDecoder(r)
	decoder.UseNumber()
	var decoded object
	if decoder.Decode(&decoded) != nil {
		return nil
	}
	return decoded
}

// field returns the value at a path of keys, or T's zero value if it is missing or no T.
func field[T any](o object, path ...string) T {
	for _, key := range path[:len(path)-1] {
		o, _ = o[key].(object)
	}
	value, _ := o[path[len(path)-1]].(T)
	return value
}
