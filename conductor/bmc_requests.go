package conductor

import (
	"context"
	"errors"
	"fmt"

	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/openfiles"
)

// errForNewerConductor means that a BMC request is unknown here, and another conductor may know it.
var errForNewerConductor = errors.New("the request is left for a newer conductor")

// answerBMCRequests carries out the BMC requests that clients are waiting for, oldest first.
func (r *runner) answerBMCRequests(ctx context.Context) error {
	for {
		var pending *db.PendingBMCRequest
		err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
			r.node = node
			if pending, err = tx.TakeBMCRequest(ctx, node.ID); pending == nil || unknownIn(pending) == "" {
				return err
			}
			if others, err := tx.OthersMayTry(ctx, r.lease); err != nil || !others {
				return err
			}
			return errForNewerConductor // This also undoes the taking.
		})
		if err != nil || pending == nil {
			return err
		}
		if err := r.answer(ctx, pending); err != nil {
			return err
		}
	}
}

// unknownIn names what only a newer release knows of a request, if anything.
func unknownIn(pending *db.PendingBMCRequest) string {
	if _, known := steps.BMCRequests[pending.Request.Name]; !known && pending.Unreadable == nil {
		return "the call " + model.Brief(pending.Request.Name)
	}
	return pending.Unknown
}

// checkSendable says why a request must not go to the BMC. A read that was interrupted is simply made again.
func (r *runner) checkSendable(pending *db.PendingBMCRequest) error {
	isWrite := steps.BMCRequests[pending.Request.Name].Describe != nil
	switch unknown, unreadable := unknownIn(pending), r.node.UnreadableFields(); {
	case pending.Unreadable != nil:
		return pending.Unreadable
	case pending.Interrupted && (isWrite || unknown != ""):
		return errInterrupted
	case unknown != "":
		return fmt.Errorf("conductor %s does not know %s, and no newer one is running: %w",
			r.holder.Name, unknown, drivers.ErrUnsupported)
	case len(unreadable) > 0:
		return errors.New(model.UnreadableNode(unreadable).Text)
	default:
		return nil
	}
}

var errInterrupted = errors.New("the request was cut off by another request for the node, or because its conductor " +
	"stopped. The BMC may or may not have carried it out, and it is not sent again")

func (r *runner) answer(ctx context.Context, pending *db.PendingBMCRequest) error {
	request, run := pending.Request, r.newRun()
	handler := steps.BMCRequests[request.Name]
	var reply model.BMCReply
	failure := r.withTimeoutAndRecover(ctx, pending.Left, func(ctx context.Context) (err error) {
		if err := r.checkSendable(pending); err != nil {
			return err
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
	case openfiles.IsShortage(err):
		refusal.Kind, refusal.Text = model.Unavailable, fmt.Sprintf("%v (%v)", openfiles.ErrShortage, err)
	case errors.Is(err, drivers.ErrUnsupported) || model.Refused(err, model.Unsupported):
		refusal.Kind = model.Unsupported
	case errors.Is(err, drivers.ErrNotFound):
		refusal.Kind = model.NotFound
	case steps.Retryable(err), errors.Is(err, errInterrupted):
		refusal.Kind = model.Unavailable
	}
	return refusal
}
