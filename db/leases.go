package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/internal/budget"
)

// Lease is a conductor's sole right to work on a node. Every write under it names its epoch.
type Lease struct {
	NodeID int64
	Holder string
	Epoch  int64
	// Polling marks a lease for a power poll.
	Polling      bool
	PollFailures int
	// PollRefused means that the last poll failed for its credentials. EndPoll stores it.
	PollRefused    bool
	HasBMCRequests bool
	// ClaimedAt is by the database's clock.
	ClaimedAt time.Time
	// ExcusedUntil is when the plan was last known to be waiting for a newer conductor.
	ExcusedUntil time.Time

	wakes       int64
	sealedPlan  []byte
	leftProblem model.Problem
	// ordinary is set once the node is known to be too small to count against the memory budget.
	ordinary bool
}

// LeasedPlan returns the plan that the node had when it was claimed, or nil. Its only error is model.ErrUnreadable.
func (s *Store) LeasedPlan(lease *Lease) (*model.Plan, error) { return s.openPlan(lease.sealedPlan) }

// ClaimWork leases nodes whose plan or BMC request is due, the longest due first.
func (s *Store) ClaimWork(ctx context.Context, holder string, limit int) ([]*Lease, error) {
	return s.claim(ctx, holder, limit, false, `w.due_at <= now() AND `+notLeft, `w.due_at`)
}

// ClaimPolls leases idle nodes whose power is due to be read. A group's conductors divide its nodes by rendezvous
// hashing, so that a BMC has one session and not one for each of them. Another's poll is taken once it is overdue by
// patience.
func (s *Store) ClaimPolls(ctx context.Context, holder string, limit int, patience time.Duration) ([]*Lease, error) {
	const due = `w.due_at IS NULL AND w.poll_at <= now() AND (w.poll_at <= now() - $4::interval OR NOT EXISTS (
		SELECT FROM unnest(ARRAY(
			SELECT name FROM conductors WHERE expires_at > now() AND conductor_group = (SELECT conductor_group FROM me)
		)) AS peer WHERE hashtextextended(peer, w.node_id) > hashtextextended((SELECT name FROM me), w.node_id)))`
	return s.claim(ctx, holder, limit, true, due, `w.poll_at`, patience)
}

func (s *Store) claim(
	ctx context.Context, holder string, limit int, polling bool, due, order string, more ...any,
) ([]*Lease, error) {
	claim := `
		WITH me AS (SELECT name, conductor_group FROM conductors WHERE id = $1 AND expires_at > now()),
		due AS MATERIALIZED (
			SELECT w.node_id FROM node_work w
			WHERE w.holder IS NULL AND ` + due + `
				AND (SELECT conductor_group FROM nodes WHERE id = w.node_id) = (SELECT conductor_group FROM me)
			ORDER BY ` + order + ` LIMIT $2 FOR UPDATE SKIP LOCKED)
		UPDATE node_work w SET holder = $1, epoch = epoch + 1, polling = $3
		WHERE w.node_id = ANY (ARRAY(SELECT node_id FROM due))
		RETURNING w.node_id, w.epoch, w.wakes, w.poll_failures, w.poll_refused, w.plan, clock_timestamp(),
			EXISTS (SELECT FROM calls WHERE node_id = w.node_id AND reply IS NULL),
			coalesce(w.excused_until, 'epoch'), w.left_problem`
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (*Lease, error) {
		lease := &Lease{Holder: holder, Polling: polling}
		return lease, row.Scan(&lease.NodeID, &lease.Epoch, &lease.wakes, &lease.PollFailures, &lease.PollRefused,
			&lease.sealedPlan, &lease.ClaimedAt, &lease.HasBMCRequests, &lease.ExcusedUntil, &lease.leftProblem)
	}, claim, append([]any{holder, limit, polling}, more...)...)
}

// UntilDue says how soon the next plan that is waiting now will be due, up to a limit.
func (s *Store) UntilDue(ctx context.Context, limit time.Duration) (time.Duration, error) {
	const next = `
		SELECT least(min(due_at) - now(), $1::interval) FROM node_work WHERE holder IS NULL AND due_at > now()`
	var wait time.Duration
	err := s.pool.QueryRow(ctx, next, limit).Scan(&wait)
	return wait, translate(err)
}

// leaseIsGood fences a write to node_work; its arguments are the node, the holder and the epoch. IS TRUE keeps
// the planner from the index of holders, which has all of a conductor's leases and those that await vacuum.
const leaseIsGood = `node_id = $1 AND (holder = $2) IS TRUE AND epoch = $3
	AND EXISTS (SELECT FROM conductors WHERE id = $2 AND expires_at > clock_timestamp())`

// UnderLease runs a transaction on the locked node, or fails with ErrLeaseLost. It outwaits any lock on the node,
// because giving up would have the step run again.
func (s *Store) UnderLease(ctx context.Context, lease *Lease, do func(*Tx, *model.Node) error) error {
	if !lease.ordinary {
		defer budget.From(ctx).ShrinkTo(budget.From(ctx).Size())
		if err := s.reserveNode(ctx, copiesToWrite, lease.NodeID); err != nil {
			return err
		}
	}
	for {
		var began bool
		err := s.tryUnderLease(ctx, lease, func(tx *Tx, node *model.Node) error {
			began = true
			return do(tx, node)
		})
		if began || !errors.Is(err, connection.ErrLocked) {
			return err
		}
	}
}

func (s *Store) tryUnderLease(ctx context.Context, lease *Lease, do func(*Tx, *model.Node) error) error {
	return s.InTx(ctx, func(tx *Tx) error {
		node, err := tx.LockNode(ctx, lease.NodeID)
		if model.Refused(err, model.NotFound) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		err = tx.conn.QueryRow(ctx, `SELECT FROM node_work WHERE `+leaseIsGood+` FOR UPDATE`,
			lease.NodeID, lease.Holder, lease.Epoch).Scan()
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		return do(tx, node)
	})
}

// SavePlan stores the plan within UnderLease, and keeps the lease.
func (tx *Tx) SavePlan(ctx context.Context, lease *Lease, plan *model.Plan) error {
	plan.Due = tx.now
	const update = `UPDATE node_work SET plan = $2 WHERE node_id = $1`
	return tx.later(ctx, update, lease.NodeID, tx.store.planArgument(plan))
}

// ParkPlan stores the plan within UnderLease and lets the node go until later, or at once if it was
// woken meanwhile.
func (tx *Tx) ParkPlan(ctx context.Context, lease *Lease, plan *model.Plan, pause time.Duration) error {
	plan.Due = tx.now.Add(pause)
	const park = `
		UPDATE node_work SET plan = $2, holder = NULL, due_at = CASE WHEN wakes = $3 THEN $4 ELSE now() END
		WHERE node_id = $1`
	return tx.later(ctx, park, lease.NodeID, tx.store.planArgument(plan), lease.wakes, plan.Due)
}

// EndWork lets a node go, within UnderLease, with nothing left to do. Its next poll is put off by
// pollIn, unless that is zero. If the work reached the BMC, the failed polls before it are forgotten.
func (tx *Tx) EndWork(ctx context.Context, lease *Lease, pollIn time.Duration, reachedBMC bool) error {
	const end = `
		UPDATE node_work SET plan = NULL, holder = NULL, due_at = CASE WHEN wakes <> $2 THEN now() END,
			poll_failures = CASE WHEN $4 THEN 0 ELSE poll_failures END,
			poll_at = CASE WHEN poll_at IS NOT NULL AND $3 > interval '0' THEN now() + $3 ELSE poll_at END
		WHERE node_id = $1`
	return tx.later(ctx, end, lease.NodeID, lease.wakes, pollIn, reachedBMC)
}

// HeldLeases maps each node that holder holds to its present epoch. A revoked lease has an older one.
func (s *Store) HeldLeases(ctx context.Context, holder string) (map[int64]int64, error) {
	rows, err := s.pool.Query(ctx, `SELECT node_id, epoch FROM node_work WHERE holder = $1`, holder)
	if err != nil {
		return nil, translate(err)
	}
	epochs := map[int64]int64{}
	var nodeID, epoch int64
	_, err = pgx.ForEachRow(rows, []any{&nodeID, &epoch}, func() error {
		epochs[nodeID] = epoch
		return nil
	})
	return epochs, translate(err)
}

// LetGo frees nodes that holder has stopped working on, given as HeldLeases does. What they had to do stays due.
// The epochs keep a statement that a proxy delivers late from freeing a newer lease.
func (s *Store) LetGo(ctx context.Context, holder string, epochs map[int64]int64) error {
	var nodeIDs, theirEpochs []int64
	for nodeID, epoch := range epochs {
		nodeIDs, theirEpochs = append(nodeIDs, nodeID), append(theirEpochs, epoch)
	}
	_, err := s.freeLeases(ctx, `holder = $1 AND (node_id, epoch) IN (SELECT * FROM unnest($2::bigint[], $3::bigint[]))`,
		holder, nodeIDs, theirEpochs)
	return err
}

// FreeExpiredLeases frees the nodes of conductors that have stopped or failed to renew, and counts them.
func (s *Store) FreeExpiredLeases(ctx context.Context) (int64, error) {
	// The lock waits out a renewal that is being committed.
	return s.freeLeases(ctx, `holder = ANY (ARRAY(
		SELECT id FROM conductors c WHERE expires_at <= now() AND EXISTS (SELECT FROM node_work WHERE holder = c.id)
		FOR SHARE SKIP LOCKED))`)
}

// freeLeases skips rows that a paused process has locked; the next round gets them.
func (s *Store) freeLeases(ctx context.Context, condition string, args ...any) (int64, error) {
	tag, err := s.pool.Exec(ctx, `
		UPDATE node_work SET holder = NULL, epoch = epoch + 1
		WHERE node_id = ANY (ARRAY(SELECT node_id FROM node_work WHERE `+condition+` FOR UPDATE SKIP LOCKED))`, args...)
	if tag.RowsAffected() > 0 {
		s.announce(ctx, SignalDue)
	}
	return tag.RowsAffected(), translate(err)
}
