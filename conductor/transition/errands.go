package transition

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// ErrandRequest is a step that a node's plan needs of its parent or of a child. The relative runs it as a plan of its
// own, under its own lease, by a conductor of its own group.
type ErrandRequest struct {
	Settings plan.Settings
	Asker    *model.Node
	// Work is the asker's plan.
	Work *model.Plan
	Step model.RequestedStep
}

// waiters lists the nodes that would wait for the errand.
func (e ErrandRequest) waiters() []string {
	if e.Work.Errand == nil {
		return []string{e.Asker.UUID}
	}
	return append([]string{e.Asker.UUID}, e.Work.Errand.For...)
}

// Check says why a relative cannot take the errand: a Busy refusal if that may pass, else an Invalid one. Its words
// follow the relative's name and a colon.
func (e ErrandRequest) Check(ctx context.Context, tx *db.Tx, relative *model.Node) error {
	_, _, err := e.planFor(ctx, tx, relative)
	return err
}

// planFor lets a power action in where a client's would be let in.
func (e ErrandRequest) planFor(ctx context.Context, tx *db.Tx, relative *model.Node) (*model.Plan, model.Power, error) {
	work, ends, err := e.Settings.ErrandPlan(relative, e.Asker, e.Step)
	switch {
	case err != nil:
		return nil, ends, model.Refuse(model.Invalid, "%v", err)
	case !relative.IsChildOf(e.Asker) && !e.Asker.IsChildOf(relative):
		return nil, ends, model.Refuse(model.Invalid, "parent_node was changed meanwhile")
	case slices.Contains(e.waiters(), relative.UUID):
		return nil, ends, model.Refuse(model.Invalid, "it is itself waiting for this work, and must be switched first")
	}
	current, err := tx.Plan(ctx, relative.ID)
	switch {
	case errors.Is(err, model.ErrUnreadable):
		return nil, ends, model.Refuse(model.Invalid, "%v", err)
	case model.Refused(err, model.NotFound):
		return nil, ends, model.Refuse(model.Busy, "it has just been deleted")
	case err != nil:
		return nil, ends, err
	case current != nil && !e.maySuspend(relative, current, work):
		return nil, ends, model.Refuse(model.Busy, "it is in state %q, with %s that %s asked for", relative.State,
			current.Purpose, current.AskedBy)
	}
	work.Suspended = current
	return work, ends, RequireConductor(ctx, tx, relative.ConductorGroup, model.Busy)
}

func (e ErrandRequest) maySuspend(node *model.Node, current, errand *model.Plan) bool {
	onlyOn := e.Step.Name == "power_on"
	return errand.Operation == model.OpPower && !node.Busy && current.Unknown == "" &&
		node.State != model.CleanWait && (onlyOn || !plan.Uninterruptible(current))
}

// Send gives a relative the errand, in a transaction that holds the asker. The caller stores the result in the asker's
// plan in that same transaction, so no crash can have the errand sent twice. It refuses as Check does.
func (e ErrandRequest) Send(ctx context.Context, tx *db.Tx, relativeID int64) (*model.SentErrand, error) {
	relative, err := tx.LockRelative(ctx, relativeID)
	if err != nil {
		return nil, err
	} else if relative == nil {
		return nil, model.Refuse(model.Busy, "its record is being changed")
	}
	work, ends, err := e.planFor(ctx, tx, relative)
	if err != nil {
		return nil, err
	}
	work.AskedBy, work.Errand = e.Work.AskedBy, &model.Errand{ID: uuid.NewString(), For: e.waiters()}
	sent := &model.SentErrand{ID: work.Errand.ID, NodeUUID: relative.UUID, Relative: plan.Kinship(e.Asker, relative)}
	if err := tx.StartErrand(ctx, e.Asker.ID, e.Work, sent.ID); err != nil {
		return nil, err
	}
	if err := KeepInterruptedTimings(ctx, tx, relative, work.Suspended); err != nil {
		return nil, err
	}
	if relative.Power == ends && !e.Step.OnChildren {
		// It will most likely only read the power, which is worth no event and clears no error.
		relative.TargetPower = ends
		if err := Save(ctx, tx, relative, plan.Guard(work, relative), model.Reason{}); err != nil {
			return nil, err
		}
		return sent, tx.TakeOver(relative.ID, work)
	}
	asks := work.AskedBy.Because("errand_sent",
		fmt.Sprintf("%s needs %s of %s.", Capitalised(e.Work.Purpose), e.Step, sent.Relative))
	if err := tx.Record(ctx, e.Asker, EventTypeOf(work), asks); err != nil {
		return nil, err
	}
	return sent, StartWithoutMove(ctx, tx, relative, work, ends, work.AskedBy.Because("errand_received",
		fmt.Sprintf("%s asks for %s, as part of %s.", Capitalised(plan.Kinship(relative, e.Asker)), e.Step,
			e.Work.Purpose)))
}

// EndErrand leaves the result of a plan that has ended, if that was an errand.
func EndErrand(ctx context.Context, tx *db.Tx, work *model.Plan) error {
	switch {
	case work.Errand == nil:
		return nil
	case work.Failure != nil:
		return tx.EndErrand(ctx, work.Errand.ID, work.Failure.Reason.Text)
	default:
		return tx.EndErrand(ctx, work.Errand.ID, "")
	}
}

// FollowErrand locks nothing. It reads the result last, so an errand that ends meanwhile is not taken for lost.
func FollowErrand(ctx context.Context, tx *db.Tx, sent model.SentErrand) (model.ErrandStatus, error) {
	relative, work, err := relativeWithPlan(ctx, tx, sent.NodeUUID)
	unreadable := errors.Is(err, model.ErrUnreadable)
	if err != nil && !unreadable {
		return model.ErrandStatus{}, err
	}
	status, resultErr := tx.ErrandResult(ctx, sent.ID)
	switch {
	case resultErr != nil || status.Ended:
		return status, resultErr
	case unreadable:
		return model.ErrandStatus{Stalled: err.Error()}, nil
	case relative == nil:
		return model.ErrandStatus{Ended: true, Failure: "it was deleted before it had finished"}, nil
	case work == nil || work.Errand == nil || work.Errand.ID != sent.ID:
		return model.ErrandStatus{Ended: true, Failure: "its work was given up; its history says why"}, nil
	}
	left, err := tx.LeftByAll(ctx, relative.ID)
	if err != nil {
		return status, err
	}
	live, err := tx.LiveGroups(ctx, relative.ConductorGroup)
	status.Stalled, status.WaitingFor = left.Text, work.Progress.WaitingFor
	if _, served := live[relative.ConductorGroup]; !served {
		status.Stalled = fmt.Sprintf("no conductor serves its conductor group %q", relative.ConductorGroup)
	}
	return status, err
}

// ErrandIsAwaited reports whether the node that sent an errand still waits for it.
func ErrandIsAwaited(ctx context.Context, tx *db.Tx, errand model.Errand) (bool, error) {
	if len(errand.For) == 0 {
		return false, nil
	}
	_, work, err := relativeWithPlan(ctx, tx, errand.For[0])
	if errors.Is(err, model.ErrUnreadable) {
		return false, nil
	}
	for ; work != nil; work = work.Suspended {
		if sent := work.Progress.Errand; sent != nil && sent.ID == errand.ID {
			return work.Interrupt == nil, nil // An abort need not wait for a step that has not begun.
		}
	}
	return false, err
}

// relativeWithPlan returns no node if it has been deleted.
func relativeWithPlan(ctx context.Context, tx *db.Tx, nodeUUID string) (*model.Node, *model.Plan, error) {
	node, err := db.Relative(ctx, tx, nodeUUID)
	if err != nil || node == nil {
		return nil, nil, err
	}
	work, err := tx.Plan(ctx, node.ID)
	if model.Refused(err, model.NotFound) {
		return nil, nil, nil
	}
	return node, work, err
}

// FollowsParent explains a change of a child's power that its parent has caused, or returns "". A child loses its
// power with a parent that shuts itself down, and may start by itself when that parent is switched on.
func FollowsParent(ctx context.Context, tx *db.Tx, child *model.Node, found model.Power) (string, error) {
	if !child.SharesParentsPower() {
		return "", nil
	}
	parent, err := db.Relative(ctx, tx, *child.ParentNode)
	if err != nil || parent == nil || (parent.Power != found && parent.TargetPower != found) {
		return "", err
	}
	if found == model.PowerOn && parent.Power == found {
		if since, err := tx.SwitchedAfter(ctx, parent.ID, child.ID); err != nil || !since {
			return "", err
		}
	}
	return fmt.Sprintf("It draws its power from its parent %s, which went to %s.", parent.MentionIn(child), found), nil
}
