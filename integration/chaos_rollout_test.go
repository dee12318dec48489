package integration

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

const chaosRunbook = "CUSTOM_CHAOS"

// rolloutOperator runs one rollout after another on machines of its own, through the chaos. The runbook boots the agent,
// and the machines are off at any other time. So the machines that are on are those at work, whatever the database says.
type rolloutOperator struct {
	*site
	hosts []*host
	batch int

	mu       sync.Mutex
	mostOn   int
	resumed  int
	finished int
}

func newRolloutOperator(s *site, nodes, batch int) *rolloutOperator {
	o := &rolloutOperator{site: s, batch: batch}
	s.addRunbook(chaosRunbook, task("deploy", "erase_devices_metadata", nil))
	for range nodes {
		h := s.addHost(sim.MachineConfig{})
		h.request(204, "PUT", "/traits/"+chaosRunbook, nil)
		o.hosts = append(o.hosts, h)
	}
	for _, h := range o.hosts {
		h.Intercept(func(call sim.Call) sim.Verdict {
			if call.Command == "On" && !call.After {
				o.countWith(h)
			}
			return sim.Proceed
		})
	}
	return o
}

// countWith counts the machines that are on, with one that is about to be.
func (o *rolloutOperator) countWith(starting *host) {
	o.mu.Lock()
	defer o.mu.Unlock()
	on := []string{starting.Name()}
	for _, h := range o.hosts {
		if h != starting && h.Snapshot().PoweredOn {
			on = append(on, h.Name())
		}
	}
	assert.LessOrEqual(o.t, len(on), o.batch, "the batch is exceeded by %v", on)
	o.mostOn = max(o.mostOn, len(on))
}

// repeat looks at the rollouts and does what they call for, since any request or any commit may be lost. Once told to
// stop, it goes on until none is left, and one has run through without a pause.
func (o *rolloutOperator) repeat(stopping *atomic.Bool) {
	var undisturbed string
	var erasesBefore []int
	for {
		all := o.awaitRest()
		if !o.mendNodes() {
			continue
		}
		if paused := slices.IndexFunc(all, func(r rolloutAnswer) bool { return r.State == "paused" }); paused >= 0 {
			assert.Contains(o.t, all[paused].Reason, "failed over")
			undisturbed = ""
			if _, err := o.check(200, "POST", "/unironic/rollouts/"+all[paused].UUID+"/resume", nil); err == nil {
				o.resumed++
			}
			continue
		}
		if len(all) > 0 && all[0].UUID == undisturbed && all[0].Counts.Succeeded == len(o.hosts) {
			o.finished++
			for i, erases := range o.erases() {
				assert.Equal(o.t, erasesBefore[i]+1, erases, "%s must have run the runbook once", o.hosts[i].Name())
			}
		}
		if stopping.Load() && (o.finished > 0 || o.t.Failed()) {
			return
		}
		undisturbed, erasesBefore = "", o.erases()
		if got, err := o.check(201, "POST", "/unironic/rollouts", object{
			"select": "traits=" + chaosRunbook, "runbook": chaosRunbook, "batch": o.batch,
		}); err == nil {
			var started rolloutAnswer
			got.into(&started)
			undisturbed = started.UUID
		}
	}
}

func (o *rolloutOperator) erases() (counts []int) {
	for _, h := range o.hosts {
		counts = append(counts, h.Snapshot().Erases)
	}
	return counts
}

// awaitRest returns the rollouts once none is running or has a node at work.
func (o *rolloutOperator) awaitRest() []rolloutAnswer {
	var list struct{ Rollouts []rolloutAnswer }
	reach := await.Stages(o.t)
	await.Until(o.t, func() error {
		got, err := o.check(200, "GET", "/unironic/rollouts", nil)
		if err != nil {
			return err
		}
		list.Rollouts = nil
		got.into(&list)
		reach(fmt.Sprint(list))
		return await.Check(!slices.ContainsFunc(list.Rollouts, func(r rolloutAnswer) bool {
			return r.State == "running" || r.Counts.Working > 0
		}), "the rollouts are %+v", list)
	})
	return list.Rollouts
}

// mendNodes takes each node one request closer to being manageable and off, and reports whether all were so already.
func (o *rolloutOperator) mendNodes() bool {
	var mended atomic.Bool
	each(o.hosts, func(h *host) {
		switch n := h.await(func(n node) bool { return n.settled() && n.Fault != "power failure" }); {
		case h.Snapshot().PoweredOn && n.State != "enroll":
			_, _ = h.try("PUT", h.path("/states/power"), object{"target": "power off"})
		case n.Maintenance:
			_, _ = h.try("DELETE", h.path("/maintenance"), nil)
		case n.State != "manageable":
			_, _ = h.try("PUT", h.path("/states/provision"), object{"target": "manage"})
		default:
			return
		}
		mended.Store(true)
	})
	return !mended.Load()
}

func (o *rolloutOperator) report() {
	o.mu.Lock()
	defer o.mu.Unlock()
	assert.Equal(o.t, o.batch, o.mostOn, "the batch was never filled")
	o.t.Logf("rollouts over %d nodes: at most %d at work, %d ran through without a pause, %d resumes after lost commits",
		len(o.hosts), o.mostOn, o.finished, o.resumed)
}
