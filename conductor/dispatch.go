package conductor

import (
	"context"
	"maps"
	"sync"
	"time"

	"unironic/db"
	"unironic/internal/sleep"
)

// A runner that waits for a BMC holds only a goroutine and a socket, so the limits are generous. Polls are counted
// apart, so that dead BMCs cannot crowd out deploys.
const (
	maxPlanRunners = 4096
	maxPollRunners = 2048
	claimBatch     = 128

	// A large fleet's polls are claimed about pollBurst at a time, so that they do not hold up the API.
	pollBurst    = 32
	minPollPause = 50 * time.Millisecond
	// pollPatience is how long a due poll is left to the conductor that it falls to.
	pollPatience = 5 * time.Second
)

// dispatch claims what is due. Only this goroutine claims and reconciles, so the two never race.
func (h *leaseHolder) dispatch(ctx context.Context, workers *sync.WaitGroup) {
	// Each tick makes up for lost signals, and frees the leases of expired conductors.
	tick := min(time.Second, h.LeaseTTL/4, h.PowerSyncInterval/2)
	var nextTick time.Time
	polls := pollPace{pause: tick, longest: tick}
	var revoked, failing bool
	for {
		ticked := !h.Clock.Now().Before(nextTick)
		if ticked {
			nextTick = h.Clock.Now().Add(tick)
		}
		wakeAt, err := h.round(ctx, workers, ticked, revoked, nextTick)
		if err == nil && !h.Clock.Now().Before(polls.next) {
			var claimed int
			claimed, err = h.claim(ctx, workers, true)
			polls.adjust(h.Clock.Now(), claimed)
		}
		if err != nil && !failing && ctx.Err() == nil {
			h.Log.Error().Err(err).Msg("cannot claim work")
		}
		if failing = err != nil; failing && !h.sleep(ctx, databasePause) {
			return
		}
		revoked = false
		select {
		case <-ctx.Done():
			return
		case <-h.revoked:
			revoked = true
		case <-h.due:
		case <-h.Clock.After(min(h.until(wakeAt), h.until(polls.next))):
		}
	}
}

// pollPace says when to claim polls: the more are due, the more often.
type pollPace struct {
	next           time.Time
	pause, longest time.Duration
}

func (p *pollPace) adjust(now time.Time, claimed int) {
	fitting := p.pause * pollBurst / time.Duration(max(claimed, pollBurst/2))
	p.pause = min(max(fitting, minPollPause), p.longest)
	p.next = now.Add(p.pause)
}

// round claims the plans and BMC requests that are due, and returns when the next round is needed.
func (h *leaseHolder) round(
	ctx context.Context, workers *sync.WaitGroup, ticked, revoked bool, nextTick time.Time,
) (time.Time, error) {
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
	// Asked before the claim, so that a plan which falls due in between is not missed.
	wait, err := h.Store.UntilDue(ctx, h.until(nextTick))
	if err != nil {
		return nextTick, err
	}
	wakeAt := h.Clock.Now().Add(wait)
	_, err = h.claim(ctx, workers, false)
	return wakeAt, err
}

func (h *leaseHolder) claim(ctx context.Context, workers *sync.WaitGroup, polls bool) (claimed int, err error) {
	claim := h.Store.ClaimWork
	if polls {
		claim = h.claimPolls
	}
	for {
		limit := min(claimBatch, h.room(polls))
		if limit <= 0 {
			return claimed, nil
		}
		leases, err := claim(ctx, h.id, limit)
		now := h.Clock.Now()
		// If this fails, each runner reads its own node, so that one unreadable node stops no other.
		nodes, _ := h.Store.LeasedNodes(ctx, leases)
		for _, lease := range leases {
			h.start(ctx, workers, &runner{holder: h, lease: lease, claimedAt: now, node: nodes[lease.NodeID]})
		}
		if claimed += len(leases); err != nil || len(leases) < limit {
			return claimed, err
		}
	}
}

// claimPolls helps another conductor out soon, unless this one is busy too: a BMC that it does not know yet takes three
// calls for one.
func (h *leaseHolder) claimPolls(ctx context.Context, holder string, limit int) ([]*db.Lease, error) {
	patience := h.PowerSyncInterval
	if h.room(true) > maxPollRunners/2 {
		patience = min(patience/4, pollPatience)
	}
	return h.Store.ClaimPolls(ctx, holder, limit, patience)
}

func (h *leaseHolder) room(polls bool) int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if polls {
		return maxPollRunners - h.polls
	}
	return maxPlanRunners - (len(h.runners) - h.polls)
}

func (h *leaseHolder) start(ctx context.Context, workers *sync.WaitGroup, r *runner) {
	ctx, r.cancel = context.WithCancel(ctx)
	h.track(r, true)
	workers.Go(func() {
		defer r.cancel()
		released := r.run(ctx)
		h.track(r, false)
		if !released {
			sleep.Nudge(h.revoked)
		} else if !r.lease.Polling {
			sleep.Nudge(h.due)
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

// reconcile cancels the runners whose lease was revoked. It also frees held nodes that have no runner, because that has
// stopped or because the answer to the claim was lost.
func (h *leaseHolder) reconcile(ctx context.Context) error {
	held, err := h.Store.HeldLeases(ctx, h.id)
	if err != nil {
		return err
	}
	idle := maps.Clone(held)
	h.mutex.Lock()
	for r := range h.runners {
		delete(idle, r.lease.NodeID)
		if held[r.lease.NodeID] != r.lease.Epoch {
			r.cancel()
		}
	}
	h.mutex.Unlock()
	if len(idle) == 0 {
		return nil
	}
	return h.Store.LetGo(ctx, h.id, idle)
}
