package db

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/internal/sleep"
)

// pollEndGap is the least time between two statements that end polls.
const pollEndGap = 100 * time.Millisecond

// pollEnds batches the ends of polls: those that arrive soon after one statement share the next, and its commit.
type pollEnds struct {
	writing sync.Mutex
	// writtenAt is guarded by writing.
	writtenAt time.Time

	mutex sync.Mutex
	queue []*pollEnd
}

type pollEnd struct {
	lease    *Lease
	failures int
	next     time.Time
	ended    bool
	err      error
}

// EndPoll lets a polled node go and sets its next poll, at most an interval after the start of this one.
func (s *Store) EndPoll(ctx context.Context, lease *Lease, failures int, interval time.Duration) error {
	end := &pollEnd{lease: lease, failures: failures, next: lease.ClaimedAt.Add(interval)}
	if failures == 0 {
		end.next = pollSlot(lease.NodeID, end.next, interval)
	}
	return s.endPoll(ctx, end)
}

// PutOffPoll lets a node go whose power was not read, and sets its poll a whole interval after the lease began.
func (s *Store) PutOffPoll(ctx context.Context, lease *Lease, interval time.Duration) error {
	return s.endPoll(ctx, &pollEnd{lease: lease, failures: lease.PollFailures, next: lease.ClaimedAt.Add(interval)})
}

// PollNow makes a locked node's poll due, unless it is not polled at all, or its polls are failing.
func (tx *Tx) PollNow(ctx context.Context, nodeID int64) error {
	const update = `UPDATE node_work SET poll_at = now() WHERE node_id = $1 AND poll_at > now() AND poll_failures = 0`
	return exec(ctx, tx.conn, update, nodeID)
}

// ForgetRefusedPoll lets a locked node's console open, since its BMC now takes the credentials.
func (tx *Tx) ForgetRefusedPoll(ctx context.Context, nodeID int64) error {
	tx.signal(consoleSignal(ConsoleChanged, nodeID))
	return exec(ctx, tx.conn, `UPDATE node_work SET poll_refused = false WHERE node_id = $1`, nodeID)
}

func (s *Store) endPoll(ctx context.Context, end *pollEnd) error {
	ends := &s.pollEnds
	ends.mutex.Lock()
	ends.queue = append(ends.queue, end)
	ends.mutex.Unlock()

	ends.writing.Lock()
	defer ends.writing.Unlock()
	if end.ended {
		return end.err
	}
	// The others must not fail because this caller gives up, nor may a database that hangs hold up a shutdown.
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(connection.CloseTimeout, cancel) })()
	sleep.For(ctx, pollEndGap-time.Since(ends.writtenAt))
	ends.mutex.Lock()
	batch := ends.queue
	ends.queue = nil
	ends.mutex.Unlock()
	ends.writtenAt = time.Now()
	s.endPolls(writing, batch)
	return end.err
}

// pollSlot returns the last moment, up to latest, that is the node's turn. Each node has its own offset in the
// interval, so nodes that fall due together, as after an outage, are spread out from the next poll on.
func pollSlot(nodeID int64, latest time.Time, interval time.Duration) time.Time {
	// Multiples of the golden ratio spread any run of ids evenly.
	const goldenRatio, one = 40503, 1 << 16
	place := interval / one * time.Duration(nodeID*goldenRatio%one)
	return latest.Add(-place).Truncate(interval).Add(place)
}

// endPolls skips a row that is locked, so that one node cannot hold up the rest. That node is polled again.
func (s *Store) endPolls(ctx context.Context, batch []*pollEnd) {
	var nodes, epochs []int64
	var holders []string
	var failures []int
	var nextPolls []time.Time
	var refused []bool
	for _, end := range batch {
		nodes, holders = append(nodes, end.lease.NodeID), append(holders, end.lease.Holder)
		epochs = append(epochs, end.lease.Epoch)
		failures, nextPolls = append(failures, end.failures), append(nextPolls, end.next)
		refused = append(refused, end.lease.PollRefused)
	}
	// The subqueries hide the size of the batch, so that PostgreSQL keeps one plan.
	const update = `
		UPDATE node_work w SET holder = NULL, poll_failures = e.failures, poll_refused = e.refused,
			poll_at = CASE WHEN w.poll_at IS NOT NULL THEN e.next END
		FROM unnest((SELECT $1::bigint[]), (SELECT $2::uuid[]), (SELECT $3::bigint[]), (SELECT $4::int[]),
				(SELECT $5::timestamptz[]), (SELECT $6::bool[]))
			WITH ORDINALITY AS e (node_id, holder, epoch, failures, next, refused, place)
		WHERE w.node_id = ANY (ARRAY(
				SELECT node_id FROM node_work WHERE node_id = ANY ((SELECT $1)::bigint[]) FOR UPDATE SKIP LOCKED))
			AND (w.node_id, w.holder, w.epoch) = (e.node_id, e.holder, e.epoch)
			AND EXISTS (SELECT FROM conductors WHERE id = e.holder AND expires_at > clock_timestamp())
		RETURNING e.place - 1`
	ended, err := collect(ctx, s.pool, pgx.RowTo[int], update, nodes, holders, epochs, failures, nextPolls, refused)
	for i, end := range batch {
		if end.ended, end.err = true, err; err == nil && !slices.Contains(ended, i) {
			end.err = ErrLeaseLost
		}
	}
}
