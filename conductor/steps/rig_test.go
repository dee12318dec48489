package steps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
	"unironic/pxe"
	"unironic/pxe/cache"
)

const (
	apiURL  = "http://api.example"
	bootURL = "http://boot.example"
)

var startOfTest = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// rig is one node with its machine, and a small conductor that runs plans on a clock of its own.
type rig struct {
	*timeline
	t     *testing.T
	tools *Tools
	store *memoryStore
	node  *model.Node
	bmc   *fakeMachine
	agent *fakeAgent
	// connection is what steps get for the BMC: the fake machine, or some of its capabilities.
	connection drivers.Power
	// origin is the URL of a server that has the files.
	origin string
	files  map[string]string

	// beforeAttempt, if set, runs before each attempt.
	beforeAttempt func()
	warnings      []Warning
	agentLog      []byte
	stepsRun      []string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, timeline: &timeline{now: startOfTest}, files: map[string]string{}}
	for _, name := range []string{"kernel", "ramdisk", "esp", "disk.raw", "live.iso", "new.bin"} {
		r.files["/"+name] = "the bytes of " + name
	}
	origin := httptest.NewServer(http.HandlerFunc(r.serveFile))
	t.Cleanup(origin.Close)
	r.origin = origin.URL
	files, err := cache.Open(cache.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(files.Close)

	r.tools = &Tools{
		Cache: files, Preparer: pxe.NewPreparer(files, pxe.PreparerConfig{}), BMCs: r,
		Settings: plan.Settings{
			APIURL: apiURL, BootURL: bootURL, AgentStepTimeout: time.Hour,
			DeployKernel:  plan.ByArch{"": r.origin + "/kernel"},
			DeployRamdisk: plan.ByArch{"": r.origin + "/ramdisk"},
			Bootloader:    plan.ByArch{"": r.origin + "/esp"},
		}.WithDefaults(),
	}
	r.node = &model.Node{
		UUID: "11111111-2222-3333-4444-555555555555", State: model.Manageable, Power: model.PowerOff, BootMode: "uefi",
		Properties:   model.Object{},
		InstanceInfo: model.Object{"image_source": r.origin + "/disk.raw", "image_checksum": r.digest("/disk.raw")},
	}
	r.store = &memoryStore{
		timeline: r.timeline, node: r.node, facts: map[model.FactKind]json.RawMessage{},
		ports: []*model.Port{{Address: "52:54:00:00:00:01", PXEEnabled: true}},
	}
	r.bmc = newFakeMachine(r.timeline)
	r.agent = newFakeAgent(t, r.bmc, r.store)
	r.connection = r.bmc
	r.useProtocol(protocolOffering[drivers.BIOS]())
	r.bootBy(drivers.BootCD)
	return r
}

func (r *rig) serveFile(w http.ResponseWriter, request *http.Request) {
	if content, found := r.files[request.URL.Path]; found {
		fmt.Fprint(w, content)
	} else if request.URL.Path == "/overloaded" {
		w.WriteHeader(http.StatusServiceUnavailable)
	} else {
		w.WriteHeader(http.StatusNotFound)
	}
}

func (r *rig) digest(path string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(r.files[path])))
}

func (r *rig) Connect(*registry.Protocol, map[string]any) (drivers.Power, error) {
	return r.connection, nil
}

func (*rig) Close(context.Context) {}

func protocolOffering[Capability any]() *registry.Protocol {
	return registry.ProtocolOf(registry.InterfacesOffering[Capability]()[0])
}

func (r *rig) useProtocol(protocol *registry.Protocol) {
	hardware := protocol.HardwareTypes[0]
	r.node.Driver, r.node.DriverInfo = hardware.Name, model.Object{protocol.AddressKey(): "127.0.0.1"}
	r.node.Interfaces = map[string]string{}
	for kind, choices := range hardware.Interfaces {
		r.node.Interfaces[kind] = choices[0]
	}
	r.node.Interfaces["inspect"], r.node.Interfaces["rescue"] = "agent", "agent"
}

// bootBy chooses the boot interface that has the BMC boot an ISO from that device.
func (r *rig) bootBy(device drivers.BootDevice) {
	for name, its := range protocolOffering[drivers.VirtualMedia]().ISOBoot {
		if its == device {
			r.node.Interfaces["boot"] = name
		}
	}
}

// withBasicBMC leaves the node power, boot devices and raw commands, and has it boot from the network.
func withBasicBMC(r *rig) {
	r.useProtocol(protocolOffering[drivers.RawCommands]())
	r.connection = struct {
		drivers.Power
		drivers.Management
		drivers.RawCommands
	}{r.bmc, r.bmc, r.bmc}
}

func withFakeHardware(r *rig) {
	r.node.Driver, r.node.DriverInfo = "fake-hardware", model.Object{}
	for kind := range r.node.Interfaces {
		r.node.Interfaces[kind] = plan.FakeInterface
	}
}

func switchedOn(r *rig) { r.bmc.power, r.node.Power = drivers.PowerOn, model.PowerOn }

func withInstance(r *rig) {
	switchedOn(r)
	r.node.State = model.Active
}

// failure is how a plan failed.
type failure struct {
	problem model.Problem
	// text has the step's name, the cause and the advice.
	text string
}

// run returns nil if the plan has reached its end or a hold.
func (r *rig) run(work *model.Plan) *failure { return r.runUntil(work, "") }

// runUntil stops when the step of that name is next. After a crash it goes on from what was last stored.
func (r *rig) runUntil(work *model.Plan, stop string) *failure {
	work.Progress.StartedAt = r.now
	r.store.save(work)
	for {
		require.Less(r.t, r.elapsed(), 24*time.Hour, "the plan does not end")
		require.Less(r.t, len(r.stepsRun), 1000, "the plan does not end")
		if step := work.Current(); step == nil || step.Name == stop {
			return nil
		}
		if r.beforeAttempt != nil {
			r.beforeAttempt()
		}
		run, definition, result, err := r.attempt(work)
		if r.leaseLost { // Nothing more is stored, and another conductor takes over.
			r.leaseLost, work = false, r.store.load()
			r.advance(time.Second)
			continue
		}
		r.apply(run.Effects)
		pause, failed := r.judge(work, definition, result, err)
		switch {
		case failed != nil && definition.Optional:
			r.warnings = append(r.warnings, Warning{string(failed.problem), failed.text})
		case failed != nil, result.Hold:
			r.store.save(work)
			return failed
		}
		if pause == 0 {
			r.endStep(work, result)
		}
		r.store.save(work)
		r.advance(pause)
	}
}

func (r *rig) newRun(work *model.Plan) *Run {
	r.node.Agent = model.AgentSighting{}
	if r.store.boot != nil {
		r.node.Agent = r.store.boot.Agent
	}
	r.store.running = work
	return &Run{Tools: r.tools, Store: r.store, Node: r.node.Clone(), Plan: work}
}

func (r *rig) attempt(work *model.Plan) (*Run, Definition, Result, error) {
	run := r.newRun(work)
	definition, known := r.tools.Definition(run.step().Name)
	require.True(r.t, known, run.step().Name)
	definition = r.tools.DuringChange(definition, run.Plan)
	result, err := definition.Run(run, r.t.Context())
	return run, definition, result, err
}

// judge returns the pause before the step's next attempt, or its failure, or neither if it is over.
func (r *rig) judge(work *model.Plan, definition Definition, result Result, err error) (time.Duration, *failure) {
	progress, name := &work.Progress, work.Current().Name
	if err != nil {
		progress.FailingSince = cmp.Or(progress.FailingSince, r.now)
		if Retryable(err) && r.now.Sub(progress.FailingSince) < definition.RetryBudget {
			return 2 * time.Second, nil
		}
		problem, advice := Classify(err)
		return 0, &failure{problem, fmt.Sprintf("%s: %v. %s", name, err, advice)}
	}
	progress.FailingSince = time.Time{}
	waiting := result.Wait
	if waiting == nil {
		return 0, nil
	}
	progress.Since = cmp.Or(progress.Since, r.now)
	progress.Deadline = cmp.Or(progress.Deadline, r.now.Add(waiting.Limit))
	if left := progress.Deadline.Sub(r.now); left > 0 {
		return max(min(r.now.Sub(progress.Since)/2, waiting.Recheck, left), 2*time.Second), nil
	}
	text := fmt.Sprintf("%s: timeout after %s of waiting for %s. %s", name, waiting.Limit, waiting.For, waiting.Advice)
	return 0, &failure{cmp.Or(waiting.Problem, model.ProblemTimeout), text}
}

func (r *rig) endStep(work *model.Plan, result Result) {
	r.stepsRun = append(r.stepsRun, work.Current().Name)
	added, rest := slices.Clone(result.Expand), work.Steps[work.Next+1:]
	if result.Replace {
		rest = nil
	} else {
		for i := range added {
			added[i].Requested = cmp.Or(added[i].Requested, work.Current().Requested)
		}
	}
	work.Steps = slices.Concat(work.Steps[:work.Next+1], added, rest)
	work.Next, work.Progress = work.Next+1, model.Progress{StartedAt: r.now}
}

func (r *rig) apply(effects Effects) {
	for _, edit := range effects.Edits {
		edit(r.node)
	}
	r.node.Power = cmp.Or(effects.Power, r.node.Power)
	r.warnings = append(r.warnings, effects.Warnings...)
	r.agentLog = append(r.agentLog, effects.AgentLog...)
	maps.Copy(r.store.facts, effects.Facts)
	switch {
	case effects.BootRecord != nil:
		r.store.boot.Record = effects.BootRecord
	case effects.StartBoot != nil:
		r.store.boot = effects.StartBoot
	case effects.EndBoot:
		r.store.boot = nil
	case effects.ForgetAgent && r.store.boot != nil:
		r.store.boot.Agent, r.store.boot.Milestones = model.AgentSighting{}, nil
	}
}

// prepare runs a plan, up to a step if one is named, as part of a test's setup. Its writes are forgotten.
func (r *rig) prepare(newPlan planner, stop string) {
	require.Nil(r.t, r.runUntil(newPlan(r), stop))
	r.writes, r.stepsRun = nil, nil
}

func (r *rig) warningCodes() string {
	var codes []string
	for _, warning := range r.warnings {
		codes = append(codes, warning.Code)
	}
	return strings.Join(codes, ", ")
}

func (r *rig) bootRecord() pxe.Record {
	require.NotNil(r.t, r.store.boot)
	return decoded[pxe.Record](r.t, string(r.store.boot.Record))
}

func decoded[Value any](t *testing.T, text string) (value Value) {
	t.Helper()
	require.NoError(t, model.Decode([]byte(text), &value), text)
	return value
}
