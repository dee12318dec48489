package plan

import (
	"errors"
	"fmt"
	"slices"

	"unironic/db/model"
)

// powerSteps are the reserved steps that switch a machine, with what they are called in a sentence.
var powerSteps = map[string]struct {
	target model.Power
	noun   string
}{
	"power_on": {model.PowerOn, "power-on"}, "power_off": {model.PowerOff, "power-off"},
	"reboot": {model.Reboot, "reboot"},
}

// PowerStep is the reserved step that switches a machine on or off.
func PowerStep(want model.Power) model.RequestedStep {
	if want == model.PowerOn {
		return model.RequestedStep{Interface: "power", Name: "power_on"}
	}
	return model.RequestedStep{Interface: "power", Name: "power_off"}
}

// SwitchesRelatives reports whether the plan's current step, which switches a machine on or off, first does the same
// to its parent or its children. It does where Ironic asks for "power on" or "power off". What Ironic does as a reboot
// is two steps here, and must not leave the children off.
func SwitchesRelatives(work *model.Plan, want model.Power) bool {
	has := func(steps []model.Step, names ...string) bool {
		return slices.ContainsFunc(steps, func(step model.Step) bool { return slices.Contains(names, step.Name) })
	}
	requested := work.Current().Requested
	switch {
	case work.Operation == model.OpPower:
		switchesBoth := has(work.Steps, StepPowerOn) && has(work.Steps, StepPowerOff)
		return !switchesBoth && !has(work.Steps, StepShutDown, StepRestart, StepSoftRestart)
	case want == model.PowerOn:
		return true
	case work.KeepsState() || work.Change != nil:
		return false
	case requested != nil:
		return requested.Name == "power_off" || requested.String() == nameDeploy ||
			requested.String() == nameTearDownAgent
	case work.Operation == model.OpClean || work.Operation == model.OpService:
		return !has(work.Steps[work.Next:], StepWaitForAgent)
	default:
		return true
	}
}

// Kinship names a node as its parent or child sees it, such as "its child node dpu-1".
func Kinship(seenFrom, node *model.Node) string {
	if node.IsChildOf(seenFrom) {
		return "its child " + node.MentionIn(seenFrom)
	}
	return "its parent " + node.MentionIn(seenFrom)
}

// ErrandPlan returns the plan by which a node carries out one step for a relative, and the power state that it ends
// in, if that is known. The error says why the node cannot, whatever it is doing now.
func (s Settings) ErrandPlan(
	node, relative *model.Node, requested model.RequestedStep,
) (work *model.Plan, ends model.Power, err error) {
	requested.OnChildren, requested.Children = false, nil
	noun := "step " + requested.String()
	if power, switches := powerSteps[requested.Name]; switches {
		noun, err = power.noun, CheckPowerTarget(node, power.target)
		if work, ends, _ = Power(node, power.target, 0); node.DisablePowerOff && ends == model.PowerOff {
			err = errors.New("it has disable_power_off set")
		}
	} else {
		work, err = stepErrand(node, requested)
	}
	switch fields := node.UnreadableFields(); {
	case err != nil:
		return nil, ends, err
	case len(fields) > 0:
		return nil, ends, errors.New(model.UnreadableNode(fields).Text)
	case node.Fault == model.StaleRecord:
		return nil, ends, errors.New("it is in maintenance with a stale record")
	}
	work.Purpose = fmt.Sprintf("the %s for %s", noun, Kinship(node, relative))
	work.Steps = append(Named(StepCheckErrand), work.Steps...)
	return work, ends, s.Validate("power", node, nil)
}

// stepErrand takes only what the BMC can do, since no agent is booted on a child.
func stepErrand(node *model.Node, requested model.RequestedStep) (*model.Plan, error) {
	work := reconfigurePlan("", Named(StepCheckRequested, StepExpandRequested)...)
	work.RequestedSteps, work.Manual, work.DisableRamdisk = []model.RequestedStep{requested}, true, true
	NoteBMCSteps(work)
	_, own, err := ownSteps(node, work, requested)
	switch {
	case IsReserved(requested):
		return nil, fmt.Errorf("%s cannot run on a child node; ask for it on the parent", requested.Name)
	case !own && IsBMCStep(requested.String()):
		return nil, noSuchStep(node, &model.Plan{Operation: "out-of-band"}, requested, nil)
	case !own:
		return nil, errors.New("a child node runs only power steps and those of its BMC, and this is neither")
	case node.Maintenance:
		return nil, errors.New("it is in maintenance")
	default:
		return work, err
	}
}

// ChosenChildren returns those of a node's children that a step with execute_on_child_nodes is for.
func ChosenChildren(children []*model.Node, requested model.RequestedStep) []*model.Node {
	return slices.DeleteFunc(slices.Clone(children), func(child *model.Node) bool {
		return len(requested.Children) > 0 && !slices.Contains(requested.Children, child.UUID)
	})
}

// RunsOnChildren reports whether a requested step becomes errands. A wait is the same pause on whichever node.
func RunsOnChildren(requested model.RequestedStep) bool {
	return requested.OnChildren && requested.Name != "wait"
}

// onlyForChildren reports whether a cleaning has steps for the children, and none that would need the parent's agent.
func onlyForChildren(requestedSteps []model.RequestedStep) bool {
	return slices.ContainsFunc(requestedSteps, RunsOnChildren) &&
		!slices.ContainsFunc(requestedSteps, func(requested model.RequestedStep) bool {
			return !requested.OnChildren && !IsReserved(requested)
		})
}
