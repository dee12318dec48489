package sim

import (
	"cmp"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

const writeImageStep = "write_image"

// stockSteps are the real agent's steps that are simulated, with its priorities.
var stockSteps = []Step{
	{Kind: CleanStep, Name: "erase_devices", Priority: 10, Abortable: true},
	{Kind: CleanStep, Name: "erase_devices_metadata", Priority: 99, Abortable: true},
	{Kind: CleanStep, Name: "erase_devices_express", Abortable: true},
	{Kind: DeployStep, Name: "erase_devices_metadata"},
	{Kind: DeployStep, Name: writeImageStep},
	{Kind: DeployStep, Name: bootcStep},
	{Kind: ServiceStep, Name: writeImageStep},
	{Kind: ServiceStep, Name: "burnin_cpu", Abortable: true},
	{Kind: ServiceStep, Name: "burnin_memory", Abortable: true},
	{Kind: CleanStep, Name: deleteRAID, Interface: raidInterface, Abortable: true},
	{Kind: CleanStep, Name: createRAID, Interface: raidInterface, Abortable: true},
	{Kind: DeployStep, Name: applyRAID, Interface: raidInterface},
	{Kind: ServiceStep, Name: deleteRAID, Interface: raidInterface, Abortable: true},
	{Kind: ServiceStep, Name: createRAID, Interface: raidInterface, Abortable: true},
	{Kind: ServiceStep, Name: applyRAID, Interface: raidInterface},
}

func (c AgentConfig) offered(kind StepKind) []Step {
	var steps []Step
	for _, step := range slices.Concat(c.Steps, stockSteps) {
		if step.Kind == kind && !slices.ContainsFunc(steps, func(s Step) bool { return s.Name == step.Name }) {
			steps = append(steps, step)
		}
	}
	return steps
}

func (c AgentConfig) managerVersion() string { return cmp.Or(c.ManagerVersion, "1.2") }

func (c AgentConfig) managerVersions() object {
	return object{"generic_hardware_manager": c.managerVersion()}
}

func getSteps(kind StepKind) commandSpec {
	return commandSpec{required: []string{"node", "ports"}, run: func(a *agent, params object) (object, error) {
		a.node = field[object](params, "node")
		config := a.machine.currentAgentConfig()
		var steps []object
		for _, step := range config.offered(kind) {
			steps = append(steps, object{
				"step":             step.Name,
				"interface":        cmp.Or(step.Interface, "deploy"),
				"priority":         step.Priority,
				"reboot_requested": step.RebootRequested,
				"abortable":        step.Abortable,
			})
		}
		return object{
			string(kind) + "_steps":    object{"GenericHardwareManager": steps},
			"hardware_manager_version": config.managerVersions(),
		}, nil
	}}
}

func executeStep(kind StepKind) commandSpec {
	versionParam := string(kind) + "_version"
	run := func(a *agent, params object) (object, error) {
		a.mu.Lock()
		a.node, a.ports = field[object](params, "node"), field[[]any](params, "ports")
		a.mu.Unlock()
		config := a.machine.currentAgentConfig()
		if given := params[versionParam]; given != nil && !reflect.DeepEqual(given, config.managerVersions()) {
			mismatch := failure(versionMismatchType,
				"Hardware managers version mismatch, reload agent with correct version",
				"Current versions: %v, versions used by ironic: %v", config.managerVersions(), given)
			mismatch.Code = http.StatusConflict
			return nil, mismatch
		}
		name := field[string](params, "step", "step")
		offered := config.offered(kind)
		i := slices.IndexFunc(offered, func(s Step) bool { return s.Name == name })
		if i < 0 {
			return nil, failure("HardwareManagerMethodNotFound", "No HardwareManager found for method",
				"Could not find method: %s", name)
		}
		result, err := a.runStep(offered[i], field[object](params, "step", "args"))
		if err != nil {
			return nil, stepError(offered[i], err)
		}
		return object{string(kind) + "_result": result, string(kind) + "_step": params["step"]}, nil
	}
	return commandSpec{
		background: true, required: []string{"step", "node", "ports"}, optional: []string{versionParam}, run: run,
	}
}

func stepError(step Step, err error) error {
	if own, ok := errors.AsType[*agentError](err); ok {
		return own
	}
	switch step.Kind {
	case CleanStep:
		return failure("CleaningError", "Clean step failed", "Error performing clean step %s: %v", step.Name, err)
	case ServiceStep:
		return failure("ServicingError", "Service step failed", "Error performing service step %s: %v", step.Name, err)
	default:
		return failure("DeploymentError", "Deploy step failed", "Error performing deploy step %s: %v", step.Name, err)
	}
}

func (a *agent) runStep(step Step, args object) (result object, err error) {
	m := a.machine
	m.during(a.ctx, func() {
		m.steps = append(m.steps, string(step.Kind)+"."+step.Name)
		m.nodeConfigDrive = field[object](a.node, "instance_info")["configdrive"]
		m.stepNode, m.stepPorts = a.node, a.ports
	})
	switch {
	case !m.hangWhile(a.ctx, func(f Faults) bool { return f.HangingStep == step.Name }):
		err = a.ctx.Err()
	case step.Failure != "":
		err = errors.New(step.Failure)
	case m.currentFaults().FailingStep == step.Name:
		err = errors.New("simulated input/output error")
	case step.Name == writeImageStep:
		result, err = a.writeImage(args)
	case step.Name == bootcStep:
		err = a.installContainer(args)
	case step.Name == createRAID || step.Name == deleteRAID || step.Name == applyRAID:
		result, err = a.runRAIDStep(step.Name, args)
	case step.Name == InstallCoreOS:
		err = a.installCoreOS(args)
	case step.Name == StartAssistedInstall:
		err = a.startAssistedInstall(args)
	case strings.HasPrefix(step.Name, "erase_devices"):
		result, err = a.eraseDisks(step.Name, args)
	}
	return result, err
}

// eraseDisks has a result only for erase_devices, as in the real agent: a null for each disk.
func (a *agent) eraseDisks(step string, args object) (object, error) {
	if err := (commandSpec{}).checkParams(step, args); err != nil {
		return nil, err
	}
	m := a.machine
	disks := m.blockDevices()
	usable, err := usableDisks(disks, a.cachedNode())
	if err != nil {
		return nil, err
	}
	erased := object{}
	m.during(a.ctx, func() {
		m.counts.Erases++
		for _, i := range usable {
			m.store(DiskContents{Name: disks[i].Name})
			erased[disks[i].Name] = nil
		}
	})
	if step != "erase_devices" {
		return nil, nil
	}
	return erased, nil
}

func (a *agent) cachedNode() object {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.node
}
