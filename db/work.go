package db

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Plan returns the work of a locked node, or nil if it has none. It may fail with model.ErrUnreadable.
func (tx *Tx) Plan(ctx context.Context, nodeID int64) (*model.Plan, error) {
	return tx.store.plan(ctx, tx.conn, nodeID)
}

// Plan is Tx.Plan without a lock, for a reader that changes nothing.
func (s *Store) Plan(ctx context.Context, nodeID int64) (*model.Plan, error) {
	return s.plan(ctx, s.pool, nodeID)
}

func (s *Store) plan(ctx context.Context, q querier, nodeID int64) (*model.Plan, error) {
	var sealed []byte
	if err := q.QueryRow(ctx, `SELECT plan FROM node_work WHERE node_id = $1`, nodeID).Scan(&sealed); err != nil {
		return nil, nodeGone(err)
	}
	return s.openPlan(sealed)
}

// openPlan returns nil for NULL. Its only error is model.ErrUnreadable.
func (s *Store) openPlan(sealed []byte) (*model.Plan, error) {
	if sealed == nil {
		return nil, nil
	}
	stored, err := s.key.Open(sealed)
	if err != nil {
		return nil, model.Unreadable("the stored plan", err.Error())
	}
	return model.DecodePlan(stored)
}

// TakeOver gives a locked node a plan, or none, and revokes any lease on it. Nobody can claim the new plan until the
// old holder has let go or expired, so two conductors never talk to one BMC at once.
func (tx *Tx) TakeOver(nodeID int64, plan *model.Plan) error {
	for part := plan; part != nil; part = part.Suspended {
		if part.Unknown != "" {
			return fmt.Errorf("the plan has %s, which storing it again would drop", part.Unknown)
		}
	}
	if plan != nil {
		plan.Due = tx.now
	}
	const replace = `
		UPDATE node_work SET plan = $2, due_at = now(), wakes = wakes + 1, epoch = epoch + 1
		WHERE node_id = $1 RETURNING holder IS NOT NULL`
	replacing, err := tx.queue(replace, nodeID, tx.store.planArgument(plan))
	if err != nil {
		return err
	}
	replacing.QueryRow(func(row pgx.Row) error {
		var held bool
		err := row.Scan(&held)
		if held {
			tx.signal(SignalRevoked)
		}
		return err
	})
	tx.signal(SignalDue)
	return nil
}

func (s *Store) planArgument(plan *model.Plan) any {
	if plan == nil {
		return nil
	}
	return sealedJSON(s.key, plan)
}

// Wake has a node's plan looked at now, or again if a conductor is looking at it.
func (tx *Tx) Wake(ctx context.Context, nodeID int64) error {
	const wake = `
		UPDATE node_work SET due_at = least(due_at, now()), wakes = wakes + 1 WHERE node_id = $1 AND plan IS NOT NULL`
	tag, err := tx.conn.Exec(ctx, wake, nodeID)
	if tag.RowsAffected() > 0 {
		tx.signal(SignalDue)
	}
	return translate(err)
}

// reschedulePoll keeps nodes in enroll from being polled. It also resets the count of failed polls when driver_info
// changes or maintenance is lifted. A new address is polled at once, to learn which machine is there.
func (tx *Tx) reschedulePoll(ctx context.Context, before, after *model.Node) error {
	polled := after.State != model.Enroll
	retry := polled && (!reflect.DeepEqual(before.DriverInfo, after.DriverInfo) ||
		before.Interface("power") != after.Interface("power"))
	lifted := before.Maintenance && !after.Maintenance
	if polled == (before.State != model.Enroll) && !retry && !lifted {
		return nil
	}
	// A poll in flight has the old driver_info, and is revoked.
	const reschedule = `
		UPDATE node_work SET poll_failures = 0, epoch = epoch + ($3 AND polling AND holder IS NOT NULL)::int,
			poll_at = CASE WHEN NOT $2 THEN NULL WHEN $3 AND (poll_failures > 0 OR $4) THEN now()
				ELSE coalesce(poll_at, now()) END
		WHERE node_id = $1`
	return tx.later(ctx, reschedule, after.ID, polled, retry,
		!slices.Equal(before.MachineIdentities, after.MachineIdentities))
}
