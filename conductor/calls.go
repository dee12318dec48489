package conductor

import (
	"context"
	"errors"
	"fmt"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
)

// answerCalls makes the calls that clients are waiting for, oldest first.
func (j *job) answerCalls(ctx context.Context) error {
	for {
		var pending *db.PendingCall
		err := j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) (err error) {
			j.node = node
			pending, err = tx.TakeCall(ctx, node.ID)
			return err
		})
		if err != nil || pending == nil {
			return err
		}
		if err := j.answer(ctx, pending); err != nil {
			return err
		}
	}
}

func (j *job) answer(ctx context.Context, pending *db.PendingCall) error {
	call, run := pending.Call, j.newRun()
	definition, known := steps.Calls[call.Name]
	var reply model.Reply
	callErr := j.guarded(ctx, pending.Left, func(ctx context.Context) (err error) {
		if !known {
			return fmt.Errorf("conductor %s does not know the call %s: %w", j.tenure.Name, call.Name, drivers.ErrUnsupported)
		}
		if definition.Describe != nil && !lifecycle.InUse(j.node.State) {
			if err := j.ClaimSystems(ctx, j.node.Systems); err != nil {
				return err
			}
		}
		reply, err = definition.Run(run, ctx, call)
		return err
	})
	if stop := j.cutShort(ctx, callErr); stop != nil {
		return stop
	}
	if callErr != nil {
		reply = model.Reply{Refusal: refusalOf(callErr)}
	}
	return j.store().UnderLease(ctx, j.lease, func(tx *db.Tx, node *model.Node) error {
		if err := j.applyEffects(ctx, tx, node, run.Effects, call.AskedBy.Because("power_observed", "The BMC reported it during a call.")); err != nil {
			return err
		}
		if callErr == nil && definition.Describe != nil {
			if err := tx.Record(ctx, node, db.EventManagement, call.AskedBy.Because(call.Name, definition.Describe(call))); err != nil {
				return err
			}
		}
		return tx.AnswerCall(ctx, pending.ID, reply)
	})
}

// refusalOf words a call's failure for the client. Only what may pass invites another try.
func refusalOf(err error) *model.Refusal {
	refusal := &model.Refusal{Kind: model.Invalid, Text: capitalised(err.Error())}
	switch {
	case errors.Is(err, drivers.ErrUnsupported) || model.Refused(err, model.Unsupported):
		refusal.Kind = model.Unsupported
	case errors.Is(err, drivers.ErrNotFound):
		refusal.Kind = model.NotFound
	case steps.MayPass(err):
		refusal.Kind = model.Unavailable
	}
	return refusal
}
