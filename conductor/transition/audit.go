package transition

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"unironic/conductor/audit"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// Audit adds entries to a locked node's history.
func Audit(tx *db.Tx, node *model.Node, actor model.Actor, entries ...audit.Entry) {
	for _, entry := range entries {
		if reason := actor.Because(entry.Code, entry.Text).As(entry.Severity); entry.Type == "" {
			tx.Audit(node, reason)
		} else {
			tx.AuditAsIronic(node, entry.Type, reason)
		}
	}
}

// AuditStep is for a plan whose cursor has just moved past a step that did not fail it.
func AuditStep(tx *db.Tx, node *model.Node, work *model.Plan, actor model.Actor) {
	if entry := audit.StepFinished(work); entry != nil {
		Audit(tx, node, actor, *entry)
	}
}

// AuditEnd is for a plan that has no step left, before the node leaves its state.
func AuditEnd(ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, actor model.Actor) error {
	// A plan that was overdue, or lost in a rollback, has failed without ending its step.
	if work.Failure != nil && work.Progress.Erase != nil && work.Progress.Intent != nil {
		end := audit.EraseEnd{Outcome: model.EraseFailed, Error: work.Failure.Reason.Text}
		if err := RecordErasure(ctx, tx, node, work, end, actor); err != nil {
			return err
		}
	}
	Audit(tx, node, actor, audit.Ended(node, work)...)
	return nil
}

// AuditCutOff is for a plan, if any, that is dropped before its end, while the node is still in its state. If isError
// is set, the reason becomes the node's last error.
func AuditCutOff(
	ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, reason model.Reason, isError bool,
) error {
	if work == nil {
		return nil
	}
	if work = cmp.Or(work.Suspended, work); work.Progress.Intent != nil {
		end := audit.EraseEnd{Outcome: model.EraseAborted, Error: reason.Text}
		if err := RecordErasure(ctx, tx, node, work, end, reason.Actor); err != nil {
			return err
		}
	}
	var lastError string
	if isError {
		lastError = reason.Text
	}
	Audit(tx, node, reason.Actor, audit.CutOff(node, work, lastError)...)
	return nil
}

// RecordErasure stores the record of the plan's current step, if that is an erase. The caller ends the step in the same
// transaction, so each erase has one record.
func RecordErasure(
	ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, end audit.EraseEnd, actor model.Actor,
) error {
	start := work.Progress.Erase
	if start == nil { // The step never reached its agent, or an earlier release began it.
		step := work.Current()
		if step == nil || step.Name != plan.StepRunAgentStep || !audit.Erases(*step.Requested) {
			return nil
		}
		start = &model.EraseStart{Step: *step.Requested, At: cmp.Or(work.Progress.Since, tx.Now())}
	}
	var inspection audit.Inspection
	if !start.Listed {
		facts, err := tx.Facts(ctx, node.ID, model.FactInventory)
		if err != nil {
			return err
		}
		var report model.Report
		if model.Decode(facts.Content, &report) == nil {
			inspection = audit.Inspection{Inventory: report.Inventory, At: *cmp.Or(facts.UpdatedAt, &facts.CreatedAt)}
		}
	}
	record := audit.Erasure(node, work, *start, end, inspection)
	record.UUID, record.EndedAt = uuid.NewString(), tx.Now().UTC()
	Audit(tx, node, actor, audit.Erased(record))
	return tx.AddErasure(ctx, node, record)
}

// PlanOrShown returns a locked node's plan, if it has one. For one that cannot be read, it returns what the node shows
// of its requested step, which may have begun.
func PlanOrShown(ctx context.Context, tx *db.Tx, node *model.Node) *model.Plan {
	if work, err := tx.Plan(ctx, node.ID); err == nil {
		return work
	}
	for operation, shown := range map[model.Operation]model.Object{
		model.OpClean: node.CleanStep, model.OpDeploy: node.DeployStep, model.OpService: node.ServiceStep,
	} {
		if len(shown) > 0 {
			requested := model.RequestedStepsOf([]model.Object{shown})
			return &model.Plan{
				Operation: operation, RequestedSteps: requested, Manual: true, Progress: model.Progress{Intent: &model.Intent{}},
				Steps: []model.Step{{Name: plan.StepRunAgentStep, Requested: &requested[0]}},
			}
		}
	}
	return nil
}
