package conductor

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/budget"
	"unironic/internal/redact"
)

// leave lets the node go with its work as it is, for another conductor or a later look. With excuse, the wait so far
// does not make the plan overdue.
func (r *runner) leave(ctx context.Context, obstacle model.Obstacle, excuse bool) error {
	var isNews bool
	err := r.store().UnderLease(ctx, r.lease, func(tx *db.Tx, node *model.Node) (err error) {
		// While another conductor may be the newer one, this is no problem to report.
		if obstacle.Problem == model.ProblemNewerPlan {
			if others, err := tx.OthersMayTry(ctx, r.lease); err != nil {
				return err
			} else if others {
				obstacle = model.Obstacle{}
			}
		}
		isNews, err = tx.LeaveWork(ctx, r.lease, node, obstacle, excuse, model.Actor{Conductor: r.holder.Name})
		return err
	})
	if isNews && err == nil {
		r.log(zerolog.WarnLevel).Str("code", string(obstacle.Problem)).Msg(obstacle.Text)
	}
	return err
}

// passes reports whether an error that ended a runner is no fault of the node's own, so that its work can be taken up
// again at once.
func passes(err error) bool {
	return errors.Is(err, db.ErrLeaseLost) || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, budget.ErrExhausted) || model.Refused(err, model.NotFound) || model.Refused(err, model.Unavailable)
}

// backOff releases a node whose work ended in an error that would only come again.
func (r *runner) backOff(ctx context.Context, cause error) error {
	r.log(zerolog.ErrorLevel).Err(cause).Msg("work on the node failed, and will be tried again later")
	if r.lease.Polling {
		return r.store().EndPoll(ctx, r.lease, r.lease.PollFailures, r.holder.PowerSyncInterval)
	}
	text := fmt.Sprintf("The conductor cannot store the work's progress, and keeps trying: %v.", cause)
	return r.leave(ctx, model.Obstacle{Problem: model.ProblemStalled, Text: redact.Text(text)}, false)
}
