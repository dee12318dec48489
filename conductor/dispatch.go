package conductor

import (
	"context"
	"sync"
	"time"

	"unironic/db"
	"unironic/db/model"
)

// A job that waits for a BMC holds only a goroutine and a socket, so the limits are generous. Polls
// have their own, and dead BMCs cannot take the places of deploys.
const (
	maxPlanRunners = 4096
	maxPollRunners = 2048
	claimBatch     = 128

	// A large fleet's polls are claimed about pollBurst at a time, so that they do not hold up the API.
	pollBurst    = 8
	minPollPause = 50 * time.Millisecond
)

// dispatch claims what is due. Only this goroutine claims and reconciles, so the two never race.
func (t *leaseHolder) dispatch(ctx context.Context, workers *sync.WaitGroup) {
	// The safety net for lost signals, and the pace of takeovers.
	tick := min(time.Second, t.LeaseTTL/4, t.PowerSyncInterval/2)
	var nextTick time.Time
	polls := pollPace{pause: tick, longest: tick}
	var revoked, failing bool
	for {
		ticked := !time.Now().Before(nextTick)
		if ticked {
			nextTick = time.Now().Add(tick)
		}
		wakeAt, err := t.round(ctx, workers, ticked, revoked, nextTick)
		if err == nil && !time.Now().Before(polls.next) {
			var claimed int
			claimed, err = t.claim(ctx, workers, true)
			polls.adjust(claimed)
		}
		if err != nil && !failing && ctx.Err() == nil {
			t.Log.Error().Err(err).Msg("cannot claim work")
		}
		if failing = err != nil; failing && !sleep(ctx, databasePause) {
			return
		}
		revoked = false
		select {
		case <-ctx.Done():
			return
		case <-t.revoked:
			revoked = true
		case <-t.due:
		case <-time.After(min(time.Until(wakeAt), time.Until(polls.next))):
		}
	}
}

// pollPace says when to claim polls: the more are due, the more often.
type pollPace struct {
	next           time.Time
	pause, longest time.Duration
}

func (p *pollPace) adjust(claimed int) {
	fitting := p.pause * pollBurst / time.Duration(max(claimed, pollBurst/2))
	p.pause = min(max(fitting, minPollPause), p.longest)
	p.next = time.Now().Add(p.pause)
}

// round claims plans and calls, and returns when the next one is needed.
func (t *leaseHolder) round(ctx context.Context, workers *sync.WaitGroup, ticked, revoked bool, nextTick time.Time) (time.Time, error) {
	if ticked || revoked {
		if err := t.reconcile(ctx); err != nil {
			return nextTick, err
		}
	}
	if ticked {
		freed, err := t.Store.FreeExpiredLeases(ctx)
		if err != nil {
			return nextTick, err
		}
		t.Observer.LeasesTakenOver(freed)
	}
	// Before the claim, so that no plan falls due between the two unseen.
	wait, err := t.Store.UntilDue(ctx, time.Until(nextTick))
	if err != nil {
		return nextTick, err
	}
	wakeAt := time.Now().Add(wait)
	_, err = t.claim(ctx, workers, false)
	return wakeAt, err
}

func (t *leaseHolder) claim(ctx context.Context, workers *sync.WaitGroup, polls bool) (claimed int, err error) {
	claim := t.Store.ClaimWork
	if polls {
		claim = t.Store.ClaimPolls
	}
	for {
		limit := min(claimBatch, t.room(polls))
		if limit <= 0 {
			return claimed, nil
		}
		leases, err := claim(ctx, t.id, limit)
		// If this fails, each job reads its own node, and one that cannot be read stops no other.
		nodes, _ := t.Store.LeasedNodes(ctx, leases)
		for _, lease := range leases {
			t.start(ctx, workers, lease, nodes[lease.NodeID])
		}
		if claimed += len(leases); err != nil || len(leases) < limit {
			return claimed, err
		}
	}
}

func (t *leaseHolder) room(polls bool) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if polls {
		return maxPollRunners - t.polls
	}
	return maxPlanRunners - (len(t.runners) - t.polls)
}

func (t *leaseHolder) start(ctx context.Context, workers *sync.WaitGroup, lease *db.Lease, node *model.Node) {
	ctx, cancel := context.WithCancel(ctx)
	j := &runner{holder: t, lease: lease, cancel: cancel, node: node}
	t.track(j, true)
	workers.Go(func() {
		defer cancel()
		released := j.run(ctx)
		t.track(j, false)
		if !released {
			nudge(t.revoked)
		} else if !lease.Polling {
			nudge(t.due)
		}
	})
}

func (t *leaseHolder) track(j *runner, running bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	change := 1
	if running {
		t.runners[j] = struct{}{}
	} else {
		delete(t.runners, j)
		change = -1
	}
	if j.lease.Polling {
		t.polls += change
	}
}

// reconcile cancels the jobs whose lease was revoked, and lets go of nodes that no job works on:
// those of jobs that have stopped, and claims whose answer never arrived.
func (t *leaseHolder) reconcile(ctx context.Context) error {
	held, err := t.Store.HeldLeases(ctx, t.id)
	if err != nil {
		return err
	}
	working := map[int64]bool{}
	t.mutex.Lock()
	for j := range t.runners {
		working[j.lease.NodeID] = true
		if held[j.lease.NodeID] != j.lease.Epoch {
			j.cancel()
		}
	}
	t.mutex.Unlock()

	var idle []int64
	for nodeID := range held {
		if !working[nodeID] {
			idle = append(idle, nodeID)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	return t.Store.LetGo(ctx, t.id, idle)
}
