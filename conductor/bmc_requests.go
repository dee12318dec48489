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

// answerBMCRequests carries out the BMC requests that clients are waiting for, oldest first.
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
	request, run := pending.Request, r.newRun()
	handler, known := steps.BMCRequests[request.Name]
	var reply model.BMCReply
	failure := r.withTimeoutAndRecover(ctx, pending.Left, func(ctx context.Context) (err error) {
		if !known {
			return fmt.Errorf("conductor %s does not know the call %s: %w",
				r.holder.Name, request.Name, drivers.ErrUnsupported)
		}
		if handler.Describe != nil && !lifecycle.InUse(r.node.State) {
			if err := r.ClaimMachine(ctx, r.node.MachineIdentities); err != nil {
				return err
			}
		}
		reply, err = handler.Run(run, ctx, request)
		return err
	})
	if stop := r.reasonToStop(ctx, failure); stop != nil {
		return stop
	}
	if failure != nil {
		reply = model.BMCReply{Refusal: refusalOf(failure)}
	}
	return r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) error {
		observed := request.AskedBy.Because("power_observed", "The BMC reported it during a call.")
		if err := r.applyEffects(ctx, tx, node, run.Effects, observed); err != nil {
			return err
		}
		if failure == nil && handler.Describe != nil {
			reason := request.AskedBy.Because(request.Name, handler.Describe(run.Node, request))
			if err := tx.Record(ctx, node, db.EventManagement, reason); err != nil {
				return err
			}
		}
		return tx.AnswerBMCRequest(ctx, pending.ID, reply)
	})
}

// refusalOf words a BMC request's failure for the client. Only a retryable one invites another try.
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
