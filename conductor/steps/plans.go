package steps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"unironic/db/model"
	"unironic/drivers"
)

// cleanQueueLimit lets a whole fleet's erasing pass through the queue.
const cleanQueueLimit = 30 * 24 * time.Hour

// Arguments are what a client may give with a verb.
type Arguments struct {
	RequestedSteps []model.RequestedStep
	DisableRamdisk bool
	RescuePassword string
}

// PlanFor returns the work that a verb starts on a node, or nil if it needs none. Its errors are refusals.
func (s Settings) PlanFor(verb string, node *model.Node, ports []*model.Port, arguments Arguments) (*model.Plan, error) {
	var plan *model.Plan
	var needs []string
	switch verb {
	case "manage":
		if node.State == model.Enroll {
			plan = s.verifyPlan(node)
		}
	case "provide":
		plan = s.AutomatedCleanPlan(node)
	case "clean":
		plan = cleanPlan(node, &model.Plan{RequestedSteps: arguments.RequestedSteps, Manual: true, DisableRamdisk: arguments.DisableRamdisk})
		needs = []string{"power"}
	case "inspect":
		plan, needs = s.inspectPlan(node), []string{"power", "inspect"}
	case "adopt":
		plan = &model.Plan{Operation: model.OpAdopt, Purpose: "the adoption", Steps: named(stepCheckAdoption)}
	case "active", "rebuild":
		plan, needs = deployPlan(node, arguments.RequestedSteps), []string{"power", "deploy"}
	case "service":
		plan, needs = servicePlan(node, arguments), []string{"power"}
	case "rescue":
		plan, needs = rescuePlan(node, arguments.RescuePassword), []string{"power", "rescue"}
	case "unrescue":
		plan = Guard(&model.Plan{Operation: model.OpUnrescue, Purpose: "the unrescue", Steps: named(stepRestoreInstance)}, node)
		needs = []string{"power"}
	default:
		return nil, model.Refuse(model.Unsupported, "Driver %s does not support %s (disabled or not implemented).", node.Driver, verb)
	}
	if err := AwaitedPassword(node); err != nil && plan != nil && len(plan.Steps) > 0 {
		return nil, model.Refuse(model.Invalid, "Node %s was not touched: %v", node.Label(), err)
	}
	for _, kind := range needs {
		if err := s.Validate(kind, node, ports); err != nil {
			return nil, model.Refuse(model.Invalid, "Failed to validate the %s interface of node %s: %v", kind, node.Label(), err)
		}
	}
	return plan, nil
}

func (s Settings) verifyPlan(node *model.Node) *model.Plan {
	steps := named(stepVerify)
	if s.VerifyBMCClock && Offers[drivers.Clock](node, "management") {
		steps = append(steps, named(stepVerifyClock)...)
	}
	return &model.Plan{Operation: model.OpVerify, Purpose: "the verification", Steps: withFacts(node, steps)}
}

// withChecks makes a plan begin with all that can be found wrong before its machine is touched.
func withChecks(plan *model.Plan, node *model.Node) *model.Plan {
	if len(plan.RequestedSteps) > 0 {
		plan.Steps = append(named(stepCheckTasks), plan.Steps...)
	}
	return Guard(plan, node)
}

// AutomatedCleanPlan is what provide and undeploy run. It is empty where cleaning is switched off.
func (s Settings) AutomatedCleanPlan(node *model.Node) *model.Plan {
	wanted := !s.SkipAutomatedClean
	if node.AutomatedClean != nil {
		wanted = *node.AutomatedClean
	}
	if !wanted || implementation(node, "deploy") == fakeInterface {
		return &model.Plan{Operation: model.OpClean, Purpose: "the automated cleaning"}
	}
	return cleanPlan(node, &model.Plan{})
}

func cleanPlan(node *model.Node, plan *model.Plan) *model.Plan {
	plan.Operation, plan.Purpose = model.OpClean, "the cleaning"
	plan.Steps = named(stepPlanTasks)
	if !usesAgent(node, plan) {
		return withChecks(plan, node)
	}
	// The queue comes before any boot, so that the rest of a mistaken mass wipe can be aborted.
	plan.Steps = named(stepTakeCleanSlot, stepBootAgent, stepWaitForAgent, stepPlanTasks)
	return withChecks(plan, node)
}

func (r *Run) takeCleanSlot(ctx context.Context) (Result, error) {
	taken, err := r.Store.TakeCleanSlot(ctx, r.MaxConcurrentCleans)
	if err != nil || taken {
		return done, err
	}
	what := fmt.Sprintf("its turn: %d nodes are being cleaned, which is --max-concurrent-cleans", r.MaxConcurrentCleans)
	return wait(what, cleanQueueLimit, time.Minute, "Abort the cleaning of the nodes that hold the places."), nil
}

func deployPlan(node *model.Node, tasks []model.RequestedStep) *model.Plan {
	plan := &model.Plan{Operation: model.OpDeploy, Purpose: "the deploy", RequestedSteps: tasks}
	deploy := coreTask(taskDeploy, deployPriority)
	switch implementation(node, "deploy") {
	case fakeInterface:
	case ramdiskInterface:
		plan.Steps = partsOf(deploy, bootSequence(node, stepPrepareInstance, false))
	case customAgentInterface:
		plan.Steps = partsOf(deploy, named(stepBootAgent, stepWaitForAgent))
	default:
		plan.Steps = partsOf(deploy, named(stepCheckImage, stepBootAgent, stepWaitForAgent))
	}
	if len(tasks) > 0 || usesAgent(node, plan) {
		plan.Steps = slices.Concat(plan.Steps, named(stepPlanTasks))
	}
	return withChecks(plan, node)
}

// servicePlan leaves the instance running unless a task needs the agent.
func servicePlan(node *model.Node, arguments Arguments) *model.Plan {
	plan := &model.Plan{Operation: model.OpService, Purpose: "the servicing", RequestedSteps: arguments.RequestedSteps, Manual: true, Steps: named(stepPlanTasks)}
	plan.DisableRamdisk = arguments.DisableRamdisk || !slices.ContainsFunc(plan.RequestedSteps, func(task model.RequestedStep) bool {
		_, own, _ := ownSteps(node, plan, task)
		return !own
	})
	if usesAgent(node, plan) {
		plan.Steps = append(rebootAgentSequence(node, bootsInstance(node, plan)), plan.Steps...)
	}
	return withChecks(plan, node)
}

// RestorePlan brings the instance back after servicing that was aborted.
func RestorePlan() *model.Plan {
	return &model.Plan{Operation: model.OpReconfigure, Purpose: "the return to the instance", Steps: named(stepRestoreInstance)}
}

// UndeployPlan takes an instance down. Cleaning follows as a plan of its own.
func UndeployPlan(node *model.Node) *model.Plan {
	plan := &model.Plan{Operation: model.OpUndeploy, Purpose: "the undeploy"}
	if implementation(node, "deploy") == fakeInterface {
		return plan
	}
	plan.Steps = restSequence(node)
	if wantsSecureBoot(node) || node.Learned.SecureBootIsOurs {
		// The agent that cleans may be unsigned.
		plan.Steps = append(plan.Steps, named(stepSecureBootOff)...)
	}
	return Guard(plan, node)
}

// FailureCleanup returns what is left to do for a plan that fails at its current step, and the
// fault that this is.
func FailureCleanup(plan *model.Plan) ([]model.Step, model.Fault) {
	fault := model.NoFault
	if step := plan.Current(); step != nil && step.Requested != nil {
		fault = map[model.Operation]model.Fault{model.OpClean: model.CleanFailure, model.OpService: model.ServiceFailure}[plan.Operation]
	}
	if fault == model.NoFault && !Uninterruptible(plan) {
		return plan.Cleanup, fault
	}
	// The step may still be writing firmware, so the machine stays on.
	return slices.DeleteFunc(slices.Clone(plan.Cleanup), func(step model.Step) bool {
		return step.Name == stepPowerOff || step.Name == stepRestoreInstance
	}), fault
}
