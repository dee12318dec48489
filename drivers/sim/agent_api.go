package sim

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/uuid"
)

const (
	commandsPath   = "/v1/commands/"
	maxCommandBody = 256 << 20 // a config drive of 64 MiB in base64, in both the step and the node

	statusRunning         = "RUNNING"
	statusSucceeded       = "SUCCEEDED"
	statusFailed          = "FAILED"
	statusVersionMismatch = "CLEAN_VERSION_MISMATCH"
	versionMismatchType   = "VersionMismatch"
)

// agentError is one of the real agent's own exceptions. Any other error stands for a plain Python one.
type agentError struct {
	Type    string `json:"type"`
	Code    int    `json:"code"`
	Message string `json:"message"`
	Details string `json:"details"`
}

func (e *agentError) Error() string { return e.Message + ": " + e.Details }

func failure(errorType, message, format string, arguments ...any) *agentError {
	return &agentError{errorType, http.StatusInternalServerError, message, fmt.Sprintf(format, arguments...)}
}

// command is an entry of the agent's command list, guarded by agent.mu.
type command struct {
	ID     string      `json:"id"`
	Name   string      `json:"command_name"`
	Status string      `json:"command_status"`
	Result object      `json:"command_result"`
	Error  *agentError `json:"command_error"`

	done chan struct{}
}

func fault(status int, text string) reply {
	side := "Client"
	if status >= http.StatusInternalServerError {
		side = "Server"
	}
	return reply{status: status, body: object{"faultcode": side, "faultstring": text}}
}

func notSerializable() reply {
	return fault(http.StatusInternalServerError, "Object of type TypeError is not JSON serializable")
}

func (a *agent) serveHTTP(w http.ResponseWriter, r *http.Request) {
	body := readObject(w, r, maxCommandBody)
	call := Call{Agent: true, Command: field[string](body, "name"), Step: field[string](body, "params", "step", "step")}
	if r.Method == http.MethodPost {
		defer a.retireIfAsked()
	}
	a.machine.exchange(w, r, call, func() reply { return a.answer(r, body) })
}

func (a *agent) answer(r *http.Request, body object) reply {
	id, isCommand := strings.CutPrefix(r.URL.Path, commandsPath)
	wait := strings.EqualFold(r.URL.Query().Get("wait"), "true")
	switch {
	case a.ctx.Err() != nil:
		return reply{}
	case r.URL.Path == "/v1/status":
		return reply{status: http.StatusOK, body: object{"version": agentVersion}}
	case r.URL.Path+"/" == commandsPath:
		return reply{
			status: http.StatusPermanentRedirect,
			header: map[string]string{"Location": commandsPath + "?" + r.URL.RawQuery},
		}
	case !isCommand:
		return fault(http.StatusNotFound, "404 Not Found: The requested URL was not found on the server.")
	case a.token == "" || r.URL.Query().Get("agent_token") != a.token:
		return fault(http.StatusUnauthorized, "401 Unauthorized: Token invalid.")
	case r.Method == http.MethodGet && id == "":
		return a.listCommands()
	case r.Method == http.MethodGet:
		return a.showCommand(id, wait)
	case r.Method == http.MethodPost && id == "":
		started, refusal := a.startCommand(field[string](body, "name"), field[object](body, "params"))
		if started == nil {
			return refusal
		}
		return a.showCommand(started.ID, wait)
	}
	return fault(http.StatusMethodNotAllowed,
		"405 Method Not Allowed: The method is not allowed for the requested URL.")
}

func (a *agent) listCommands() reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unlistable {
		return notSerializable()
	}
	copies := make([]command, len(a.commands))
	for i, c := range a.commands {
		copies[i] = *c
	}
	return reply{status: http.StatusOK, body: object{"commands": copies}}
}

func (a *agent) showCommand(id string, wait bool) reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range a.commands {
		if c.ID != id {
			continue
		}
		if wait {
			a.mu.Unlock()
			<-c.done
			a.mu.Lock()
		}
		if a.ctx.Err() != nil {
			return reply{}
		}
		return reply{status: http.StatusOK, body: *c}
	}
	return fault(http.StatusNotFound, "Not found: Command Result with id "+id+" not found.")
}

// startCommand adds a command to the list, or returns the refusal. A synchronous one has ended on return.
func (a *agent) startCommand(name string, params object) (*command, reply) {
	extension, shortName, wellFormed := strings.Cut(name, ".")
	if name == "" || params == nil {
		return nil, fault(http.StatusBadRequest, "400 Bad Request: Missing or invalid name or params")
	}
	if !wellFormed {
		return nil, fault(http.StatusBadRequest, "Invalid command: Command name must be of the form <extension>.<name>")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if last := len(a.commands) - 1; last >= 0 && a.commands[last].Status == statusRunning {
		return nil, fault(http.StatusConflict, "Agent is busy: executing command "+a.commands[last].Name)
	}
	spec, known := commandSpecs()[name]
	switch {
	case !known && !knownExtension(extension):
		return nil, fault(http.StatusNotFound, "Not found: Extension with id "+extension+" not found.")
	case !known:
		return nil, fault(http.StatusBadRequest, "Invalid command: Unknown command: "+shortName)
	case !spec.background && spec.checkParams(shortName, params) != nil:
		a.unlistable = true
		return nil, notSerializable()
	}
	c := &command{ID: uuid.NewString(), Name: shortName, Status: statusRunning, done: make(chan struct{})}
	if !spec.background {
		c.finish(spec.run(a, params))
	} else if !a.machine.rack.spawn(func() { a.runInBackground(c, spec, params) }) {
		return nil, reply{}
	}
	a.commands = append(a.commands, c)
	return c, reply{}
}

func (a *agent) runInBackground(c *command, spec commandSpec, params object) {
	var result object
	err := spec.checkParams(c.Name, params)
	if err == nil && pause(a.ctx, a.machine.rack.config.StepTime) {
		result, err = spec.run(a, params)
	}
	a.mu.Lock()
	c.finish(result, err)
	a.mu.Unlock()
	a.forceBeat()
	if a.ctx.Err() != nil {
		a.web.close() // a download may have outlived the heartbeats
	}
}

func (c *command) finish(result object, err error) {
	defer close(c.done)
	if err == nil {
		c.Status, c.Result = statusSucceeded, result
		return
	}
	own, ok := errors.AsType[*agentError](err)
	if !ok {
		own = failure("CommandExecutionError", "Command execution failed", "%v", err)
	}
	if c.Status, c.Error = statusFailed, own; own.Type == versionMismatchType {
		c.Status = statusVersionMismatch
	}
}
