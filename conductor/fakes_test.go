package conductor

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/drivers/fake"
	"unironic/drivers/registry"
)

// The calls that a fakeMachine notes, beside the power actions.
const (
	callRead     = "read"
	callIdentify = "identify"
	callBIOS     = "bios"
	callRaw      = "raw"
	callOn       = string(drivers.SwitchOn)
	callOff      = string(drivers.SwitchOff)
	callRestart  = string(drivers.Restart)
	callNMI      = string(drivers.InjectNMI)
)

const machineIdentity = "127.0.0.1/machine"

// fakeMachine is the BMC of every node. The embedded interfaces are nil: a call to a method not written here panics.
type fakeMachine struct {
	fake.Unmanaged
	drivers.BIOS
	drivers.RawCommands

	mutex sync.Mutex
	power drivers.PowerState
	// stuck makes it accept power actions and ignore them.
	stuck bool
	calls []string
	hooks map[string]func(context.Context) error
}

func (m *fakeMachine) Connect(*registry.Protocol, map[string]any) (drivers.Power, error) {
	return m, nil
}

func (*fakeMachine) Close(context.Context) {}

// on runs a hook during each such call. The call fails with its error.
func (m *fakeMachine) on(call string, hook func(context.Context) error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.hooks[call] = hook
}

// once is on for the next such call only.
func (m *fakeMachine) once(call string, hook func(context.Context) error) {
	m.on(call, func(ctx context.Context) error {
		m.on(call, nil)
		return hook(ctx)
	})
}

func (m *fakeMachine) fail(call string, err error) {
	m.on(call, func(context.Context) error { return err })
}

// hang makes the next such call last until it is cancelled. The channel is closed when it has begun.
func (m *fakeMachine) hang(call string) <-chan struct{} {
	begun := make(chan struct{})
	m.once(call, func(ctx context.Context) error {
		close(begun)
		<-ctx.Done()
		return ctx.Err()
	})
	return begun
}

func (m *fakeMachine) note(ctx context.Context, call string) error {
	m.mutex.Lock()
	m.calls = append(m.calls, call)
	hook := m.hooks[call]
	m.mutex.Unlock()
	if hook == nil {
		return nil
	}
	return hook(ctx)
}

// asked lists the calls so far, without the readings of the power state.
func (m *fakeMachine) asked() []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var asked []string
	for _, call := range m.calls {
		if call != callRead {
			asked = append(asked, call)
		}
	}
	return asked
}

func (m *fakeMachine) PowerState(ctx context.Context) (drivers.PowerState, error) {
	return m.power, m.note(ctx, callRead)
}

func (m *fakeMachine) SetPower(ctx context.Context, action drivers.PowerAction) error {
	if err := m.note(ctx, string(action)); err != nil || m.stuck {
		return err
	}
	m.power = drivers.PowerOn
	if action == drivers.SwitchOff {
		m.power = drivers.PowerOff
	}
	return nil
}

func (m *fakeMachine) Identify(ctx context.Context) (drivers.Identity, error) {
	return drivers.Identity{Machine: machineIdentity, Vendor: "Acme"}, m.note(ctx, callIdentify)
}

func (m *fakeMachine) BIOSSettings(ctx context.Context) ([]drivers.BIOSSetting, error) {
	return []drivers.BIOSSetting{{Name: "Turbo"}}, m.note(ctx, callBIOS)
}

func (m *fakeMachine) SendRawText(ctx context.Context, _ string) error { return m.note(ctx, callRaw) }

// agentLogs is an archive in base64, of which only gzip's magic number is there.
const agentLogs = "H4s="

type agentCommand struct {
	ID     string       `json:"id"`
	Name   string       `json:"command_name"`
	Status agent.Status `json:"command_status"`
	Error  string       `json:"command_error,omitempty"`
	Result model.Object `json:"command_result,omitempty"`
}

// fakeAgent starts each step that it is given, and runs it until the test calls finish.
type fakeAgent struct {
	mutex    sync.Mutex
	commands []agentCommand
	steps    []string
	// onStep, if set, runs when the next step arrives. The step is lost if it returns false.
	onStep func() bool
	down   bool
}

func (a *fakeAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	answer := json.NewEncoder(w)
	if r.Method == http.MethodGet {
		_ = answer.Encode(model.Object{"commands": append([]agentCommand{}, a.commands...)})
		return
	}
	var request struct {
		Name   string
		Params struct{ Step struct{ Step string } }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	command := agentCommand{ID: fmt.Sprint("command-", len(a.commands)), Name: request.Name, Status: agent.Running}
	if request.Name == "poll.get_hardware_info" {
		disk := model.Object{"name": "/dev/sda", "serial": "DISK-1"}
		command.Status, command.Result = agent.Succeeded, model.Object{"disks": []any{disk}}
		_ = answer.Encode(command)
		return
	}
	if request.Name == "log.collect_system_logs" {
		command.Status, command.Result = agent.Succeeded, model.Object{"system_logs": agentLogs}
		_ = answer.Encode(command)
		return
	}
	hook := a.onStep
	a.onStep = nil
	if hook == nil || hook() {
		a.commands, a.steps = append(a.commands, command), append(a.steps, request.Params.Step.Step)
		_ = answer.Encode(command)
	}
}

func (a *fakeAgent) set(change func(*fakeAgent)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	change(a)
}

func (a *fakeAgent) finish(status agent.Status) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	last := &a.commands[len(a.commands)-1]
	if last.Status = status; status == agent.Failed {
		last.Error = "the disk is broken"
	}
}

func (a *fakeAgent) started() []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Clone(a.steps)
}

type fakeObserver struct {
	mutex     sync.Mutex
	steps     []string
	takenOver int64
	surprises []model.Power
}

func (o *fakeObserver) PowerSurprise(found model.Power) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.surprises = append(o.surprises, found)
}

func (o *fakeObserver) StepEnded(operation model.Operation, step, outcome string, took time.Duration) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.steps = append(o.steps, fmt.Sprintf("%s %s %s %s", operation, step, outcome, took))
}

func (o *fakeObserver) LeasesTakenOver(count int64) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.takenOver += count
}

// skippingClock jumps to the end of each pause, for a test that waits for the runner and so cannot advance it.
type skippingClock struct{ *dbtest.Clock }

func (c skippingClock) After(length time.Duration) <-chan time.Time {
	c.Advance(length)
	return c.Clock.After(0)
}
