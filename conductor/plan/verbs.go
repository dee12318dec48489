package plan

import (
	"slices"

	"unironic/db/model"
	"unironic/drivers"
)

// Arguments are what a client may give with a verb.
type Arguments struct {
	RequestedSteps []model.RequestedStep
	DisableRamdisk bool
	RescuePassword string
}

// PlanFor returns the work that a verb starts on a node, or nil if it needs none. Its errors are refusals.
func (s Settings) PlanFor(
	verb string, node *model.Node, ports []*model.Port, arguments Arguments,
) (*model.Plan, error) {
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
		plan = cleanPlan(node, &model.Plan{
			RequestedSteps: arguments.RequestedSteps, Manual: true,
			DisableRamdisk: arguments.DisableRamdisk || onlyForChildren(arguments.RequestedSteps),
		})
		needs = []string{"power"}
	case "inspect":
		plan, needs = s.inspectPlan(node), []string{"power", "inspect"}
	case "adopt":
		plan = &model.Plan{Operation: model.OpAdopt, Purpose: "the adoption", Steps: Named(StepCheckAdoption)}
	case "active", "rebuild":
		plan, needs = deployPlan(node, arguments.RequestedSteps), []string{"power", "deploy"}
	case "service":
		plan, needs = servicePlan(node, arguments), []string{"power"}
	case "rescue":
		plan, needs = rescuePlan(node, arguments.RescuePassword), []string{"power", "rescue"}
	case "unrescue":
		plan = &model.Plan{Operation: model.OpUnrescue, Purpose: "the unrescue", Steps: Named(StepRestoreInstance)}
		plan, needs = Guard(plan, node), []string{"power"}
	default:
		return nil, model.Refuse(model.Unsupported, "Driver %s does not support %s (disabled or not implemented).",
			node.Driver, verb)
	}
	if err := AwaitedPassword(node); err != nil && plan != nil && len(plan.Steps) > 0 {
		return nil, model.Refuse(model.Invalid, "Node %s was not touched: %v", node.Label(), err)
	}
	for _, kind := range needs {
		if err := s.ignoringOutages().Validate(kind, node, ports); err != nil {
			return nil, model.Refuse(model.Invalid, "Failed to validate the %s interface of node %s: %v", kind,
				node.Label(), err)
		}
	}
	return plan, nil
}

func (s Settings) verifyPlan(node *model.Node) *model.Plan {
	steps := Named(StepVerify)
	if s.VerifyBMCClock && Offers[drivers.Clock](node, "management") {
		steps = append(steps, Named(StepVerifyClock)...)
	}
	return &model.Plan{Operation: model.OpVerify, Purpose: "the verification", Steps: withFacts(node, steps)}
}

// withChecks puts the checks of the requested steps and of the machine's identity first, before any step that acts.
func withChecks(plan *model.Plan, node *model.Node) *model.Plan {
	if len(plan.RequestedSteps) > 0 {
		plan.Steps = append(Named(StepCheckRequested), plan.Steps...)
	}
	return Guard(plan, node)
}

// AutomatedCleanPlan is what provide and undeploy run. It is empty where cleaning is switched off.
func (s Settings) AutomatedCleanPlan(node *model.Node) *model.Plan {
	wanted := !s.SkipAutomatedClean
	if node.AutomatedClean != nil {
		wanted = *node.AutomatedClean
	}
	if wanted && s.CleaningRunbooks.applyTo(node) {
		return &model.Plan{Operation: model.OpClean, Purpose: "the cleaning", Steps: Named(StepLoadRunbook)}
	}
	if !wanted || Implementation(node, "deploy") == FakeInterface {
		return &model.Plan{Operation: model.OpClean, Purpose: "the automated cleaning"}
	}
	return cleanPlan(node, &model.Plan{})
}

func cleanPlan(node *model.Node, plan *model.Plan) *model.Plan {
	plan.Operation, plan.Purpose = model.OpClean, "the cleaning"
	plan.Steps = Named(StepExpandRequested)
	if !UsesAgent(node, plan) {
		return withChecks(plan, node)
	}
	// The queue comes before any boot, so that the rest of a mistaken mass wipe can be aborted.
	plan.Steps = Named(StepTakeCleanSlot, StepBootAgent, StepWaitForAgent, StepExpandRequested)
	return withChecks(plan, node)
}

func deployPlan(node *model.Node, requestedSteps []model.RequestedStep) *model.Plan {
	plan := &model.Plan{Operation: model.OpDeploy, Purpose: "the deploy", RequestedSteps: requestedSteps}
	deploy := coreStep(nameDeploy, deployPriority)
	switch Implementation(node, "deploy") {
	case FakeInterface:
	case RamdiskInterface:
		plan.Steps = partsOf(deploy, BootSequence(node, StepPrepareInstance, false))
	case customAgentInterface:
		plan.Steps = partsOf(deploy, Named(StepBootAgent, StepWaitForAgent))
	default:
		plan.Steps = partsOf(deploy, Named(StepCheckImage, StepBootAgent, StepWaitForAgent))
	}
	if len(requestedSteps) > 0 || UsesAgent(node, plan) {
		plan.Steps = slices.Concat(plan.Steps, Named(StepExpandRequested))
	}
	return withChecks(plan, node)
}

// servicePlan leaves the instance running unless a requested step needs the agent.
func servicePlan(node *model.Node, arguments Arguments) *model.Plan {
	plan := &model.Plan{
		Operation: model.OpService, Purpose: "the servicing", RequestedSteps: arguments.RequestedSteps, Manual: true,
		Steps: Named(StepExpandRequested),
	}
	isAgents := func(requested model.RequestedStep) bool {
		_, own, _ := ownSteps(node, plan, requested)
		return !own
	}
	plan.DisableRamdisk = arguments.DisableRamdisk || !slices.ContainsFunc(plan.RequestedSteps, isAgents)
	if UsesAgent(node, plan) {
		plan.Steps = append(RebootAgentSequence(node, BootsInstance(node, plan)), plan.Steps...)
	}
	return withChecks(plan, node)
}

// RestoreInstance brings the instance back after servicing that was aborted.
func RestoreInstance() *model.Plan {
	return &model.Plan{
		Operation: model.OpReconfigure, Purpose: "the return to the instance", Steps: Named(StepRestoreInstance),
	}
}

// Undeploy takes an instance down. Cleaning follows as a plan of its own.
func Undeploy(node *model.Node) *model.Plan {
	plan := &model.Plan{Operation: model.OpUndeploy, Purpose: "the undeploy"}
	if Implementation(node, "deploy") == FakeInterface {
		return plan
	}
	plan.Steps = PowerOffSequence(node)
	if wantsSecureBoot(node) || node.Learned.SecureBootIsOurs {
		// The agent that cleans may be unsigned.
		plan.Steps = append(plan.Steps, Named(StepSecureBootOff)...)
	}
	return Guard(plan, node)
}

// withFacts adds the reading of BIOS settings and firmware versions, where the node has either.
func withFacts(node *model.Node, steps []model.Step) []model.Step {
	if Offers[drivers.BIOS](node, "bios") || Offers[drivers.Firmware](node, "firmware") {
		return append(steps, Named(StepReadFacts)...)
	}
	return steps
}

// idleAgentSeconds is how long an agent that has posted its inventory gets to send its first heartbeat.
const idleAgentSeconds = 120

func (s Settings) inspectPlan(node *model.Node) *model.Plan {
	plan := &model.Plan{Operation: model.OpInspect, Purpose: "the inspection"}
	switch {
	case Offers[drivers.Inspector](node, "inspect"):
		plan.Steps = withFacts(node, Named(StepReadInventory))
	case Implementation(node, "inspect") == agentInterface:
		plan.Steps = append(BootSequence(node, StepPrepareAgent, false), Named(StepWaitForInventory)...)
		if listsNICs(node) {
			plan.Steps = append(Named(StepCreatePorts), plan.Steps...)
		}
		if s.UsesFastTrack(node) {
			// Else the next operation could come before the heartbeat, and boot again.
			plan.Steps = append(plan.Steps, model.Step{Name: StepWaitForIdleAgent, Seconds: idleAgentSeconds})
		}
		// Some BMCs list their adapters only while the machine is on.
		plan.Steps = append(withFacts(node, plan.Steps), Named(StepReleaseAgent)...)
		Guard(plan, node)
	}
	return plan
}

func listsNICs(node *model.Node) bool { return Offers[drivers.NICLister](node, "management") }

func rescuePlan(node *model.Node, password string) *model.Plan {
	plan := &model.Plan{Operation: model.OpRescue, Purpose: "the rescue"}
	if Implementation(node, "rescue") != agentInterface {
		return plan
	}
	plan.RescuePassword = password
	plan.Steps = append(RebootAgentSequence(node, BootsInstance(node, plan)), Named(StepFinalizeRescue)...)
	return Guard(plan, node)
}

// Guard makes a plan begin by checking that no other node has the machine in use.
func Guard(plan *model.Plan, node *model.Node) *model.Plan {
	if Implementation(node, "power") != FakeInterface {
		plan.Steps = append(Named(StepCheckMachine), plan.Steps...)
	}
	return plan
}

// Guarded reports whether Guard added its check to the plan.
func Guarded(plan *model.Plan) bool {
	return len(plan.Steps) > 0 && plan.Steps[0].Name == StepCheckMachine
}
