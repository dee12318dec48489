package conductor

import (
	"context"
	"errors"
	"fmt"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
)

// answerBMCRequests makes the calls that clients are waiting for, oldest first.
func (r *runner) answerBMCRequests(ctx context.Context) error {
	for {
		var pending *db.PendingBMCRequest
		err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
			r.node = node
			pending, err = tx.TakeBMCRequest(ctx, node.ID)
			return err
		})
		if err != nil || pending == nil {
			return err
		}
		if err := r.answer(ctx, pending); err != nil {
			return err
		}
	}
}

func (r *runner) answer(ctx context.Context, pending *db.PendingBMCRequest) error {
	call, run := pending.Request, r.newRun()
	definition, known := steps.BMCRequests[call.Name]
	var reply model.BMCReply
	callErr := r.withTimeoutAndRecover(ctx, pending.Left, func(ctx context.Context) (err error) {
		if !known {
			return fmt.Errorf("conductor %s does not know the call %s: %w", r.holder.Name, call.Name, drivers.ErrUnsupported)
		}
		if definition.Describe != nil && !lifecycle.InUse(r.node.State) {
			if err := r.ClaimMachine(ctx, r.node.MachineIdentities); err != nil {
				return err
			}
		}
		reply, err = definition.Run(run, ctx, call)
		return err
	})
	if stop := r.reasonToStop(ctx, callErr); stop != nil {
		return stop
	}
	if callErr != nil {
		reply = model.BMCReply{Refusal: refusalOf(callErr)}
	}
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		if err := r.applyEffects(ctx, tx, node, run.Effects, call.AskedBy.Because("power_observed", "The BMC reported it during a call.")); err != nil {
			return err
		}
		if callErr == nil && definition.Describe != nil {
			if err := tx.Record(ctx, node, db.EventManagement, call.AskedBy.Because(call.Name, definition.Describe(run.Node, call))); err != nil {
				return err
			}
		}
		return tx.AnswerBMCRequest(ctx, pending.ID, reply)
	})
}

// refusalOf words a call's failure for the client. Only what may pass invites another try.
func refusalOf(err error) *model.Refusal {
	refusal := &model.Refusal{Kind: model.Invalid, Text: transition.Capitalised(err.Error())}
	switch {
	case errors.Is(err, drivers.ErrUnsupported) || model.Refused(err, model.Unsupported):
		refusal.Kind = model.Unsupported
	case errors.Is(err, drivers.ErrNotFound):
		refusal.Kind = model.NotFound
	case steps.Retryable(err):
		refusal.Kind = model.Unavailable
	}
	return refusal
}
