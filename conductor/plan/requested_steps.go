package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"unironic/db/model"
)

// The deploy steps that Ironic itself provides.
const (
	nameDeploy        = "deploy.deploy"
	NameWriteImage    = "deploy.write_image"
	namePrepareBoot   = "deploy.prepare_instance_boot"
	nameTearDownAgent = "deploy.tear_down_agent"
	nameSwitchNetwork = "deploy.switch_to_tenant_network"
	nameBootInstance  = "deploy.boot_instance"

	// The agent is up from the deploy step until it is torn down.
	deployPriority   = 100
	tearDownPriority = 40
)

func coreStep(name string, priority int) model.RequestedStep {
	return model.RequestedStep{Interface: "deploy", Name: strings.TrimPrefix(name, "deploy."), Priority: priority}
}

func coreDeploySteps(node *model.Node, plan *model.Plan) []model.RequestedStep {
	requestedSteps := []model.RequestedStep{
		coreStep(namePrepareBoot, 60), coreStep(nameTearDownAgent, tearDownPriority), coreStep(nameSwitchNetwork, 30),
		coreStep(nameBootInstance, 20),
	}
	switch {
	case plan.ContainerImage != "":
		return append(requestedSteps, coreStep(NameInstallContainer, 80), coreStep(nameSetBootToDisk, 60))
	case Implementation(node, "deploy") == customAgentInterface:
		return requestedSteps
	default:
		return append(requestedSteps, coreStep(NameWriteImage, 80))
	}
}

// UsesAgent reports whether a clean, deploy or service plan needs the agent.
func UsesAgent(node *model.Node, plan *model.Plan) bool {
	deploy := Implementation(node, "deploy")
	return deploy != FakeInterface && !plan.DisableRamdisk &&
		(plan.Operation != model.OpDeploy || deploy != RamdiskInterface)
}

// Expand returns the rest of a clean, deploy or service plan, once the steps that its agent offers are known.
func (s Settings) Expand(node *model.Node, plan *model.Plan, offered []model.RequestedStep) ([]model.Step, error) {
	var requestedSteps []model.RequestedStep
	switch {
	case plan.Operation == model.OpDeploy:
		requestedSteps = deploySteps(node, plan, offered)
	case plan.Manual:
		requestedSteps = plan.RequestedSteps
	default:
		requestedSteps = s.automatedCleanSteps(offered)
	}
	var steps []model.Step
	for _, requested := range requestedSteps {
		parts, err := stepsOf(node, plan, requested, offered)
		if err != nil {
			return nil, err
		}
		// The parts share their requested step.
		if len(steps) > 0 && len(parts) > 0 && reflect.DeepEqual(steps[len(steps)-1].Requested, parts[0].Requested) {
			parts[0].Requested.Repeat = true
		}
		steps = append(steps, parts...)
	}
	if UsesAgent(node, plan) && plan.Operation == model.OpClean {
		steps = append(steps, Named(StepReleaseAgent)...)
	} else if plan.Operation == model.OpService {
		steps = append(steps, Named(StepRestoreInstance)...)
	}
	return steps, nil
}

// deploySteps merges our steps, the agent's and the client's. A client's step replaces one of the others that has its
// name. Any other may appear more than once.
func deploySteps(node *model.Node, plan *model.Plan, offered []model.RequestedStep) []model.RequestedStep {
	var requestedSteps []model.RequestedStep
	if UsesAgent(node, plan) {
		requestedSteps = coreDeploySteps(node, plan)
	}
	for _, requested := range offered {
		if requested.Priority > tearDownPriority && requested.Priority < deployPriority &&
			indexOf(requestedSteps, requested) < 0 {
			requestedSteps = append(requestedSteps, requested)
		}
	}
	provided := len(requestedSteps)
	for _, requested := range plan.RequestedSteps {
		if i := indexOf(requestedSteps[:provided], requested); i >= 0 {
			requestedSteps[i] = requested
		} else if requested.String() != nameDeploy {
			requestedSteps = append(requestedSteps, requested)
		}
	}
	return byPriority(requestedSteps)
}

func (s Settings) automatedCleanSteps(offered []model.RequestedStep) []model.RequestedStep {
	requestedSteps := slices.Clone(offered)
	for i, requested := range requestedSteps {
		if requested.String() == "deploy.erase_devices" && !s.EraseDisks {
			requestedSteps[i].Priority = 0
		}
	}
	return byPriority(requestedSteps)
}

// byPriority puts the highest first, and drops the steps that a priority of 0 switches off.
func byPriority(requestedSteps []model.RequestedStep) []model.RequestedStep {
	requestedSteps = slices.DeleteFunc(requestedSteps, func(requested model.RequestedStep) bool {
		return requested.Priority <= 0
	})
	slices.SortStableFunc(requestedSteps, func(a, b model.RequestedStep) int {
		return cmp.Compare(b.Priority, a.Priority)
	})
	return requestedSteps
}

func indexOf(requestedSteps []model.RequestedStep, like model.RequestedStep) int {
	return slices.IndexFunc(requestedSteps, func(requested model.RequestedStep) bool {
		return requested.String() == like.String()
	})
}

// stepsOf returns the steps that carry out a requested step: ours if we have them, else the agent's.
func stepsOf(
	node *model.Node, plan *model.Plan, requested model.RequestedStep, offered []model.RequestedStep,
) ([]model.Step, error) {
	steps, own, err := ownSteps(node, plan, requested)
	if err != nil {
		return nil, fmt.Errorf("step %s: %w", requested, err)
	}
	if !own {
		i := indexOf(offered, requested)
		if i < 0 {
			return nil, noSuchStep(node, plan, requested, offered)
		}
		if err := checkAgentPriority(plan, requested); err != nil {
			return nil, err
		}
		requested.Abortable, requested.RebootRequested = offered[i].Abortable, offered[i].RebootRequested
		steps = Named(StepRunAgentStep)
	}
	return partsOf(requested, steps), nil
}

// partsOf marks the steps as the parts of a requested step.
func partsOf(requested model.RequestedStep, steps []model.Step) []model.Step {
	for i := range steps {
		steps[i].Requested = &requested
	}
	return steps
}

// ErasesWholeDisks reports whether a step erases all data, and not only the disks' metadata.
func ErasesWholeDisks(requested model.RequestedStep) bool {
	return requested.Name == "erase_devices" || requested.Name == "erase_devices_express"
}
