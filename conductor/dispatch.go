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
func (h *leaseHolder) dispatch(ctx context.Context, workers *sync.WaitGroup) {
	// The safety net for lost signals, and the pace of takeovers.
	tick := min(time.Second, h.LeaseTTL/4, h.PowerSyncInterval/2)
	var nextTick time.Time
	polls := pollPace{pause: tick, longest: tick}
	var revoked, failing bool
	for {
		ticked := !time.Now().Before(nextTick)
		if ticked {
			nextTick = time.Now().Add(tick)
		}
		wakeAt, err := h.round(ctx, workers, ticked, revoked, nextTick)
		if err == nil && !time.Now().Before(polls.next) {
			var claimed int
			claimed, err = h.claim(ctx, workers, true)
			polls.adjust(claimed)
		}
		if err != nil && !failing && ctx.Err() == nil {
			h.Log.Error().Err(err).Msg("cannot claim work")
		}
		if failing = err != nil; failing && !sleep(ctx, databasePause) {
			return
		}
		revoked = false
		select {
		case <-ctx.Done():
			return
		case <-h.revoked:
			revoked = true
		case <-h.due:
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
func (h *leaseHolder) round(ctx context.Context, workers *sync.WaitGroup, ticked, revoked bool, nextTick time.Time) (time.Time, error) {
	if ticked || revoked {
		if err := h.reconcile(ctx); err != nil {
			return nextTick, err
		}
	}
	if ticked {
		freed, err := h.Store.FreeExpiredLeases(ctx)
		if err != nil {
			return nextTick, err
		}
		h.Observer.LeasesTakenOver(freed)
	}
	// Before the claim, so that no plan falls due between the two unseen.
	wait, err := h.Store.UntilDue(ctx, time.Until(nextTick))
	if err != nil {
		return nextTick, err
	}
	wakeAt := time.Now().Add(wait)
	_, err = h.claim(ctx, workers, false)
	return wakeAt, err
}

func (h *leaseHolder) claim(ctx context.Context, workers *sync.WaitGroup, polls bool) (claimed int, err error) {
	claim := h.Store.ClaimWork
	if polls {
		claim = h.Store.ClaimPolls
	}
	for {
		limit := min(claimBatch, h.room(polls))
		if limit <= 0 {
			return claimed, nil
		}
		leases, err := claim(ctx, h.id, limit)
		// If this fails, each job reads its own node, and one that cannot be read stops no other.
		nodes, _ := h.Store.LeasedNodes(ctx, leases)
		for _, lease := range leases {
			h.start(ctx, workers, lease, nodes[lease.NodeID])
		}
		if claimed += len(leases); err != nil || len(leases) < limit {
			return claimed, err
		}
	}
}

func (h *leaseHolder) room(polls bool) int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if polls {
		return maxPollRunners - h.polls
	}
	return maxPlanRunners - (len(h.runners) - h.polls)
}

func (h *leaseHolder) start(ctx context.Context, workers *sync.WaitGroup, lease *db.Lease, node *model.Node) {
	ctx, cancel := context.WithCancel(ctx)
	r := &runner{holder: h, lease: lease, cancel: cancel, node: node}
	h.track(r, true)
	workers.Go(func() {
		defer cancel()
		released := r.run(ctx)
		h.track(r, false)
		if !released {
			nudge(h.revoked)
		} else if !lease.Polling {
			nudge(h.due)
		}
	})
}

func (h *leaseHolder) track(r *runner, running bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change := 1
	if running {
		h.runners[r] = struct{}{}
	} else {
		delete(h.runners, r)
		change = -1
	}
	if r.lease.Polling {
		h.polls += change
	}
}

// reconcile cancels the jobs whose lease was revoked, and lets go of nodes that no job works on:
// those of jobs that have stopped, and claims whose answer never arrived.
func (h *leaseHolder) reconcile(ctx context.Context) error {
	held, err := h.Store.HeldLeases(ctx, h.id)
	if err != nil {
		return err
	}
	working := map[int64]bool{}
	h.mutex.Lock()
	for r := range h.runners {
		working[r.lease.NodeID] = true
		if held[r.lease.NodeID] != r.lease.Epoch {
			r.cancel()
		}
	}
	h.mutex.Unlock()

	var idle []int64
	for nodeID := range held {
		if !working[nodeID] {
			idle = append(idle, nodeID)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	return h.Store.LetGo(ctx, h.id, idle)
}
