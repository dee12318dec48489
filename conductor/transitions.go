package conductor

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
)

// move takes a locked node through one transition, and saves it with its other changes.
func move(ctx context.Context, tx *db.Tx, node *model.Node, event lifecycle.Event, plan *model.Plan, reason model.Reason) error {
	if err := lifecycle.Apply(node, event); err != nil {
		return err
	}
	return save(ctx, tx, node, plan, reason)
}

// save stores a node with the fields that follow from its plan, which may be nil. The clock of
// a step whose turn has come starts here.
func save(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, reason model.Reason) error {
	kind := lifecycle.KindOf(node.State)
	node.Busy = plan != nil && (plan.Aside() || (kind != lifecycle.Waiting && kind != lifecycle.Held))
	if plan != nil {
		plan.StartClock(tx.Now())
	}
	showTask(node, plan)
	return tx.SaveNode(ctx, node, reason)
}

// showTask puts the plan's current Ironic step where clients look for it.
func showTask(node *model.Node, plan *model.Plan) {
	if plan != nil && plan.Suspended != nil {
		plan = plan.Suspended
	}
	node.CleanStep, node.DeployStep, node.ServiceStep = model.Object{}, model.Object{}, model.Object{}
	if plan == nil || plan.Current() == nil || plan.Current().Task == nil {
		return
	}
	task := plan.Current().Task
	shown := model.Object{
		"interface": task.Interface, "step": task.Name, "priority": json.Number(strconv.Itoa(task.Priority)),
		"abortable": task.Abortable, "args": maskArgs(task.Args),
	}
	if plan.Interrupt != nil {
		shown["abort_after"] = true
	}
	switch plan.Operation {
	case model.OpClean:
		node.CleanStep = shown
	case model.OpService:
		node.ServiceStep = shown
	default:
		node.DeployStep = shown
	}
}

// maskArgs also cuts off the queries of a firmware image's URLs, which may be their signatures, and the
// data of a raw command, which may be a password.
func maskArgs(args model.Object) model.Object {
	masked := model.Mask(args)
	if raw := strings.Fields(model.Text(masked, "raw_bytes")); len(raw) > 2 {
		masked["raw_bytes"] = strings.Join(append(raw[:2], model.Masked), " ")
	}
	for _, list := range []string{"settings", "firmware_images"} {
		images, _ := masked[list].([]any)
		for _, item := range images {
			image, _ := item.(model.Object)
			for _, key := range []string{"url", "checksum"} {
				if url, _, signed := strings.Cut(model.Text(image, key), "?"); signed {
					image[key] = url + "?" + model.Masked
				}
			}
		}
	}
	return masked
}

// begin makes a verb's first transition. The plan is nil for a move that needs no work.
func begin(ctx context.Context, tx *db.Tx, node *model.Node, verb lifecycle.Event, plan *model.Plan, actor model.Actor) error {
	if plan != nil {
		plan.AskedBy = actor
		node.LastError = ""
	}
	if verb == lifecycle.Inspect {
		node.InspectionStartedAt, node.InspectionFinishedAt = new(tx.Now()), nil
	}
	text := fmt.Sprintf("A client asked for %q.", verb)
	if verb == lifecycle.Undeploy {
		text = `A client asked for "deleted", which undeploys the node.`
	}
	return move(ctx, tx, node, verb, plan, actor.Because("requested_"+string(verb), text))
}

// interrupt applies an abort or undeploy, and returns the plan that replaces the one cut off.
func interrupt(ctx context.Context, tx *db.Tx, node *model.Node, cutOff *model.Plan, request model.Interrupt) (*model.Plan, error) {
	if err := keepCutOffTimings(ctx, tx, node, cutOff); err != nil {
		return nil, err
	}
	if cutOff != nil {
		if err := abandon(ctx, tx, node, cutOff); err != nil {
			return nil, err
		}
	}
	if lifecycle.Event(request.Verb) == lifecycle.Undeploy {
		plan := steps.UndeployPlan(node)
		return plan, begin(ctx, tx, node, lifecycle.Undeploy, plan, request.AskedBy)
	}
	if cutOff == nil || cutOff.Operation == model.OpService {
		return abortService(ctx, tx, node, request.AskedBy)
	}
	var tidy *model.Plan
	if len(cutOff.Cleanup) > 0 {
		tidy = &model.Plan{Operation: model.OpTidy, Purpose: "the abort", AskedBy: request.AskedBy, Steps: cutOff.Cleanup}
	}
	// baremetal-operator looks for the word "aborted".
	node.LastError = fmt.Sprintf("%s was aborted by %s, at step %s.", capitalised(cutOff.Purpose), request.AskedBy, stepLabel(cutOff))
	return tidy, move(ctx, tx, node, lifecycle.Abort, tidy, request.AskedBy.Because("aborted", node.LastError).As(model.Failure))
}

// abortService leads back to active, through service failed if the node is not there yet.
func abortService(ctx context.Context, tx *db.Tx, node *model.Node, actor model.Actor) (*model.Plan, error) {
	plan := steps.RestorePlan()
	plan.AskedBy, node.LastError = actor, ""
	for node.State != model.Active {
		if err := move(ctx, tx, node, lifecycle.Abort, plan, actor.Because("aborted", "A client aborted the servicing.")); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// abandon takes from a plan that will not finish what it holds: its boot's token and its place.
func abandon(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if len(plan.Cleanup) > 0 {
		if err := tx.EndBoot(ctx, node.ID); err != nil {
			return err
		}
	}
	if plan.Operation != model.OpClean {
		return nil
	}
	return tx.FreeCleanSlot(ctx, node.ID)
}

func unhold(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, actor model.Actor) error {
	plan.StopClock(tx.Now(), model.StepDone)
	plan.Next, plan.Progress = plan.Next+1, model.Progress{}
	return move(ctx, tx, node, lifecycle.Unhold, plan, actor.Because("requested_unhold", `A client asked for "unhold".`))
}

// stepLabel names where a plan is, for a person.
func stepLabel(plan *model.Plan) string {
	switch step := plan.Current(); {
	case step == nil:
		return "finish"
	case step.Task != nil:
		return fmt.Sprintf("%s (%s)", step.Task, step.Name)
	default:
		return step.Name
	}
}

func capitalised(phrase string) string {
	if phrase == "" || phrase[0] < 'a' || phrase[0] > 'z' {
		return phrase
	}
	return string(phrase[0]-'a'+'A') + phrase[1:]
}
