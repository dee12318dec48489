package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

const abortGivesUp = `The provision verb "abort" gives the work up without touching the machine.`

// readPlan returns a locked node's plan, if it can be decoded, and what keeps this process from changing it.
func readPlan(ctx context.Context, tx *db.Tx, node *model.Node) (*model.Plan, model.Obstacle, error) {
	work, err := tx.Plan(ctx, node.ID)
	if err == nil && work == nil && lifecycle.HasWork(node.State) {
		err = model.ErrPlanMissing
	}
	if errors.Is(err, model.ErrUnreadable) {
		return nil, model.UnreadablePlan(err), nil
	}
	return work, steps.ObstacleIn(work), err
}

// planToChange returns a locked node's plan, or nil. It refuses one that a rewrite could damage.
func planToChange(ctx context.Context, tx *db.Tx, node *model.Node) (*model.Plan, error) {
	work, obstacle, err := readPlan(ctx, tx, node)
	switch obstacle.Problem {
	case "":
		return work, err
	case model.ProblemNewerPlan:
		return nil, model.Refuse(model.Busy, "The work on node %s cannot be changed through this process. %s "+
			`Send the request to a newer one. If no conductor can run the plan, "abort" gives it up.`,
			node.Label(), obstacle.Text)
	default:
		return nil, conflict("Node %s is stuck. %s %s", node.Label(), obstacle.Text, abortGivesUp)
	}
}

// stuckOn says why no conductor will go on with a locked node's work. It is zero if one may, or there is no work.
func stuckOn(ctx context.Context, tx *db.Tx, node *model.Node) (model.Obstacle, error) {
	work, obstacle, err := readPlan(ctx, tx, node)
	switch fields := node.UnreadableFields(); {
	case err != nil || obstacle.Problem == model.ProblemUnreadablePlan || work == nil:
		return obstacle, err
	case len(fields) > 0:
		return model.UnreadableNode(fields), nil
	default:
		return tx.LeftByAll(ctx, node.ID)
	}
}

// offerToConductors wakes a plan of a newer release, since only the conductors can tell whether one of them knows it.
func (in *Intake) offerToConductors(ctx context.Context, nodeID int64) error {
	// The transaction that follows meets the same error, if any.
	if work, _ := in.store.Plan(ctx, nodeID); steps.ObstacleIn(work).Problem == "" {
		return nil
	}
	return in.store.InTx(ctx, func(tx *db.Tx) error { return tx.Wake(ctx, nodeID) })
}

// giveUpIfStuck lets abort, in any state, end work that cannot go on. So does undeploy, in the states that take it.
func giveUpIfStuck(
	ctx context.Context, tx *db.Tx, node *model.Node, request ProvisionRequest, caller model.Caller,
) (gaveUp bool, err error) {
	verb := lifecycle.Event(request.Verb)
	undeploys := verb == lifecycle.Undeploy && !node.Busy && slices.Contains(lifecycle.Verbs(node.State), verb)
	if mayGiveUp := (verb == lifecycle.Abort || undeploys) && request.ArgumentErr == nil; !mayGiveUp {
		return false, nil
	}
	obstacle, err := stuckOn(ctx, tx, node)
	if err != nil || obstacle.Problem == "" {
		return false, err
	}
	// A program that aborts by itself would go on to switch the machine off.
	if step := plan.ShownUninterruptible(node); step != "" && !node.Maintenance {
		return false, conflict("Node %s may still be running %s, which must not be cut off. %s Once you know that the "+
			"step is over, put the node in maintenance and ask again.", node.Label(), step, obstacle.Text)
	}
	// baremetal-operator looks for the word "aborted".
	text := fmt.Sprintf("The work was aborted by %s, without a clean-up: the machine is as it was left. %s",
		caller.Actor, obstacle.Text)
	return true, transition.GiveUp(ctx, tx, node, caller.Because("aborted", text).As(model.Failure))
}

// requireReadable refuses work on a node whose settings are not all known.
func requireReadable(node *model.Node) error {
	if fields := node.UnreadableFields(); len(fields) > 0 {
		return invalid("Node %s cannot be worked on. %s", node.Label(), model.UnreadableNode(fields).Text)
	}
	return nil
}
