package steps

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
)

// fakeAgent starts when its machine boots what a step has prepared, and stops with any reset.
type fakeAgent struct {
	machine *fakeMachine
	store   *memoryStore
	url     string

	up       bool
	token    string
	commands []*agentCommand
	// params has the parameters that each write was last sent with, in JSON.
	params map[string]string

	neverStarts bool
	offers      []agent.Step
	// version is that of its hardware manager. Each boot takes the next of nextVersions, if there is one.
	version      string
	nextVersions []string
	// rejectsVersion has it refuse even its own version.
	rejectsVersion bool
	stepTime       time.Duration
	// failures and results are by the name of the write.
	failures map[string]string
	results  map[string]any
}

type agentCommand struct {
	ID     string       `json:"id"`
	Name   string       `json:"command_name"`
	Status agent.Status `json:"command_status"`
	Error  string       `json:"command_error"`
	Result model.Object `json:"command_result"`
}

func newFakeAgent(t *testing.T, machine *fakeMachine, store *memoryStore) *fakeAgent {
	a := &fakeAgent{
		machine: machine, store: store, version: "1",
		params: map[string]string{}, failures: map[string]string{}, results: map[string]any{},
		offers: []agent.Step{
			{Interface: "deploy", Name: "erase_devices_metadata", Priority: 10},
			{Interface: "deploy", Name: "erase_devices", Priority: 5},
			{Interface: "deploy", Name: "write_image"},
			{Interface: "deploy", Name: "polish"},
			{Interface: "deploy", Name: "flash", RebootRequested: true},
			{Interface: "raid", Name: "create_configuration"},
			{Interface: "raid", Name: "delete_configuration"},
		},
	}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.url, machine.onBoot, machine.onReset = server.URL, a.boot, func() { a.up = false }
	return a
}

func (a *fakeAgent) boot(device drivers.BootDevice) {
	boot := a.store.boot
	if boot == nil || !boot.RunsAgent || device == drivers.BootNone || device == drivers.BootDisk || a.neverStarts {
		return
	}
	if len(a.nextVersions) > 0 {
		a.version, a.nextVersions = a.nextVersions[0], a.nextVersions[1:]
	}
	a.up, a.commands = true, nil
	boot.Token = cmp.Or(boot.Token, "token-from-the-lookup")
	a.token = boot.Token
	boot.Agent = model.AgentSighting{URL: a.url, LastHeartbeat: new(a.store.now)}
	a.store.report = &model.Report{Inventory: model.Object{"hostname": "seen-by-the-agent"}}
}

func (a *fakeAgent) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer, err := a.answer(request)
	switch {
	case err == nil:
		_ = json.NewEncoder(w).Encode(answer) // The client reports an answer that breaks off.
	case errors.Is(err, drivers.ErrCredentials):
		http.Error(w, err.Error(), http.StatusUnauthorized)
	case errors.Is(err, drivers.ErrUnreachable):
		http.Error(w, err.Error(), http.StatusBadGateway)
	default:
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (a *fakeAgent) answer(request *http.Request) (any, error) {
	if !a.up {
		return nil, errSilent
	}
	if request.URL.Query().Get("agent_token") != a.token {
		return nil, drivers.ErrCredentials
	}
	if request.Method == http.MethodGet {
		listing := model.Object{"commands": append([]*agentCommand{}, a.commands...)}
		return listing, a.machine.faultFor("read agent").err
	}
	var body struct {
		Name   string
		Params json.RawMessage
	}
	if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
		return nil, err
	}
	return a.run(body.Name, body.Params)
}

func (a *fakeAgent) run(fullName string, params json.RawMessage) (*agentCommand, error) {
	kind, name, _ := strings.Cut(fullName, ".")
	command := &agentCommand{
		ID: fmt.Sprint(a.machine.resets, "-", len(a.commands)), Name: name, Status: agent.Succeeded,
	}
	effect := func() {}
	switch name {
	case "get_" + kind + "_steps":
		command.Result = model.Object{
			kind + "_steps": model.Object{"Generic": a.offers}, "hardware_manager_version": a.versions(),
		}
	case "get_hardware_info":
		command.Result = model.Object{"disks": []any{}}
	case "get_partition_uuids":
		command.Result = model.Object{"root uuid": "root-from-the-agent"}
	case "collect_system_logs":
		command.Result = model.Object{"system_logs": []byte("\x1f\x8bthe journal")}
	case "execute_" + kind + "_step":
		var sent struct{ Step agent.Step }
		if err := json.Unmarshal(params, &sent); err != nil {
			return nil, err
		}
		if a.rejectsVersion || !strings.Contains(string(params), `"Generic":"`+a.version+`"`) {
			command.Status = agent.VersionMismatch
			break
		}
		name = sent.Step.Name
		effect = func() { a.work(command, kind, sent.Step.Name) }
	case "install_bootloader":
		effect = func() { a.work(command, kind, name) }
	case "power_off":
		effect = func() { a.machine.after(shutdownTime, a.machine.stop) }
	case "run_image":
		effect = func() { a.machine.after(shutdownTime, a.machine.start) }
	case "lockdown", "finalize_rescue":
		effect = func() { a.up = false }
	}
	if command.Result != nil || command.Status == agent.VersionMismatch { // It changes nothing.
		a.commands = append(a.commands, command)
		return command, a.machine.faultFor("read " + name).err
	}
	a.params[name] = string(params)
	return command, a.machine.write("agent "+name, func() {
		a.commands = append(a.commands, command)
		effect()
	})
}

func (a *fakeAgent) versions() agent.Versions { return agent.Versions{"Generic": a.version} }

func (a *fakeAgent) work(command *agentCommand, kind, name string) {
	command.Status = agent.Running
	a.machine.after(cmp.Or(a.stepTime, 2*time.Second), func() {
		command.Status, command.Result = agent.Succeeded, model.Object{kind + "_result": a.results[name]}
		if command.Error = a.failures[name]; command.Error != "" {
			command.Status = agent.Failed
		}
	})
}
