package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
)

// The deploy steps that Ironic itself provides.
const (
	taskDeploy        = "deploy.deploy"
	taskWriteImage    = "deploy.write_image"
	taskPrepareBoot   = "deploy.prepare_instance_boot"
	taskTearDownAgent = "deploy.tear_down_agent"
	taskSwitchNetwork = "deploy.switch_to_tenant_network"
	taskBootInstance  = "deploy.boot_instance"

	// The agent is up from the deploy step until it is torn down.
	deployPriority   = 100
	tearDownPriority = 40
)

func coreTask(name string, priority int) model.RequestedStep {
	return model.RequestedStep{Interface: "deploy", Name: strings.TrimPrefix(name, "deploy."), Priority: priority}
}

func coreDeployTasks(node *model.Node) []model.RequestedStep {
	tasks := []model.RequestedStep{
		coreTask(taskPrepareBoot, 60), coreTask(taskTearDownAgent, tearDownPriority), coreTask(taskSwitchNetwork, 30), coreTask(taskBootInstance, 20),
	}
	if implementation(node, "deploy") == customAgentInterface {
		return tasks
	}
	return append(tasks, coreTask(taskWriteImage, 80))
}

func usesAgent(node *model.Node, plan *model.Plan) bool {
	deploy := implementation(node, "deploy")
	return deploy != fakeInterface && !plan.DisableRamdisk && (plan.Operation != model.OpDeploy || deploy != ramdiskInterface)
}

// planTasks replaces itself with the steps that the client, the agent and we have named.
func (r *Run) planTasks(ctx context.Context) (Result, error) {
	var offered []model.RequestedStep
	withAgent := usesAgent(r.Node, r.Plan)
	if withAgent {
		client, err := r.agent(ctx)
		if err != nil {
			return done, err
		}
		if offered, err = r.agentTasks(ctx, client); err != nil {
			return done, err
		}
	}
	var tasks []model.RequestedStep
	switch {
	case r.Plan.Operation == model.OpDeploy:
		tasks = r.deployTasks(offered, withAgent)
	case r.Plan.Manual:
		tasks = r.Plan.RequestedSteps
	default:
		tasks = r.automatedCleanTasks(offered)
	}
	var steps []model.Step
	for _, task := range tasks {
		parts, err := r.stepsOf(task, offered)
		if err != nil {
			return done, err
		}
		steps = append(steps, parts...)
	}
	if withAgent && r.Plan.Operation == model.OpClean {
		steps = append(steps, named(stepReleaseAgent)...)
	} else if r.Plan.Operation == model.OpService {
		steps = append(steps, named(stepRestoreInstance)...)
	}
	return expand(steps...), nil
}

// deployTasks merges our steps, the agent's, and those that were asked for. The last may change the
// priority and arguments of the others, and may name a step of their own more than once.
func (r *Run) deployTasks(offered []model.RequestedStep, withAgent bool) []model.RequestedStep {
	var tasks []model.RequestedStep
	if withAgent {
		tasks = coreDeployTasks(r.Node)
	}
	for _, task := range offered {
		if task.Priority > tearDownPriority && task.Priority < deployPriority && indexOfTask(tasks, task) < 0 {
			tasks = append(tasks, task)
		}
	}
	provided := len(tasks)
	for _, task := range r.Plan.RequestedSteps {
		if i := indexOfTask(tasks[:provided], task); i >= 0 {
			tasks[i] = task
		} else if task.String() != taskDeploy {
			tasks = append(tasks, task)
		}
	}
	return byPriority(tasks)
}

func (r *Run) automatedCleanTasks(offered []model.RequestedStep) []model.RequestedStep {
	tasks := slices.Clone(offered)
	for i, task := range tasks {
		if task.String() == "deploy.erase_devices" && !r.EraseDisks {
			tasks[i].Priority = 0
		}
	}
	return byPriority(tasks)
}

// byPriority puts the highest first, and drops the steps that a priority of 0 switches off.
func byPriority(tasks []model.RequestedStep) []model.RequestedStep {
	tasks = slices.DeleteFunc(tasks, func(task model.RequestedStep) bool { return task.Priority <= 0 })
	slices.SortStableFunc(tasks, func(a, b model.RequestedStep) int { return cmp.Compare(b.Priority, a.Priority) })
	return tasks
}

func indexOfTask(tasks []model.RequestedStep, like model.RequestedStep) int {
	return slices.IndexFunc(tasks, func(task model.RequestedStep) bool { return task.String() == like.String() })
}

// stepsOf returns the steps that carry out a task: ours if we have them, else the agent's.
func (r *Run) stepsOf(task model.RequestedStep, offered []model.RequestedStep) ([]model.Step, error) {
	steps, own, err := ownSteps(r.Node, r.Plan, task)
	if err != nil {
		return nil, fmt.Errorf("step %s: %w", task, err)
	}
	if !own {
		i := indexOfTask(offered, task)
		if i < 0 {
			return nil, r.noSuchTask(task, offered)
		}
		if err := r.checkAgentPriority(task); err != nil {
			return nil, err
		}
		task.Abortable, task.RebootRequested = offered[i].Abortable, offered[i].RebootRequested
		steps = named(stepRunAgentTask)
	}
	return partsOf(task, steps), nil
}

func partsOf(task model.RequestedStep, steps []model.Step) []model.Step {
	for i := range steps {
		steps[i].Requested = &task
	}
	return steps
}

func erasesWholeDisks(task model.RequestedStep) bool {
	return task.Name == "erase_devices" || task.Name == "erase_devices_express"
}

// Uninterruptible reports whether the plan is in the middle of a task that must not be cut off:
// firmware, RAID, a secure erase, or a clean or service step that the agent does not call abortable.
func Uninterruptible(plan *model.Plan) bool {
	step := plan.Current()
	if step == nil || step.Requested == nil || isReserved(*step.Requested) {
		return false
	}
	task := *step.Requested
	// The reboot that a step asks for may be where the firmware is written.
	if rebooting := task.RebootRequested && step.Name != stepRunAgentTask; plan.Progress.Intent == nil && !rebooting {
		return plan.Change != nil
	}
	return slices.Contains([]string{"bios", "firmware", "raid"}, task.Interface) || strings.Contains(task.Name, "firmware") ||
		erasesWholeDisks(task) || (plan.Operation != model.OpDeploy && !task.Abortable)
}
