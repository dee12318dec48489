package conductor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
)

// claimAsNewer leases what is due to a second conductor, and runs nothing.
func (s *site) claimAsNewer() []*db.Lease {
	leases, err := s.store.ClaimWork(s.Context(), s.register().id, 10)
	require.NoError(s, err)
	return leases
}

func TestAPlanWithAnUnknownStepIsLookedAtEverMoreRarely(t *testing.T) {
	s := newSite(t, model.Available)
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff, "teleport"))
	before := s.plan()
	var seconds []int
	for second := 0; second <= 200; second += 5 {
		s.wake() // as a heartbeat does
		if s.runDue() > 0 {
			seconds = append(seconds, second)
		}
		s.clock.Advance(5 * time.Second)
	}
	assert.Equal(t, []int{0, 5, 10, 20, 40, 80, 140, 200}, seconds)
	assert.Equal(t, before, s.plan())
	assert.Empty(t, s.machine.calls)
	assert.Contains(t, s.reason(string(model.ProblemNewerPlan)).Text, `the step "teleport"`)
	assert.Len(t, s.claimAsNewer(), 1, "another conductor need not wait")
}

func TestOnlyTheLastConductorToLeaveAPlanReportsIt(t *testing.T) {
	s := newSite(t, model.Available)
	second := s.register()
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, "teleport"))
	require.Equal(t, 1, s.runDue())
	assert.Zero(t, s.details().Status.Obstacle)
	assert.Empty(t, s.reasons(string(model.ProblemNewerPlan)))
	s.holder = second
	require.Equal(t, 1, s.runDue())
	assert.Equal(t, model.ProblemNewerPlan, s.details().Status.Obstacle.Problem)
}

func TestOnlyAWaitThatAConductorSawIsNotOverdue(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		unseenBefore, unseenAfter time.Duration
		overdue                   bool
	}{
		"three hours of waiting":   {},
		"no conductor before them": {unseenBefore: 2 * time.Hour, overdue: true},
		"no conductor after them":  {unseenAfter: 2 * time.Hour, overdue: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Available)
			s.begin(lifecycle.Deploy, planOf(model.OpDeploy, "teleport"))
			s.clock.Advance(test.unseenBefore)
			for range 6 {
				require.Equal(t, 1, s.runDue())
				s.clock.Advance(30 * time.Minute)
			}
			s.clock.Advance(test.unseenAfter)
			leases := s.claimAsNewer()
			require.Len(t, leases, 1)
			newer := &runner{holder: s.holder, lease: leases[0], claimedAt: s.clock.Now()}
			assert.Equal(t, test.overdue, newer.lateness(s.plan()) > overdueLimit)
		})
	}
}

func TestAPlanWhoseProgressCannotBeStoredDoesNotSpin(t *testing.T) {
	s := newSite(t, model.Available)
	s.give(planOf(model.OpDeploy, plan.StepEndBoot)) // No deploy ends from available.
	require.Equal(t, 1, s.runDue())
	s.tick()
	assert.Zero(t, s.runDue())
	obstacle := s.details().Status.Obstacle
	assert.Equal(t, model.ProblemStalled, obstacle.Problem)
	assert.Contains(t, obstacle.Text, `has no move "done"`)
}

type panickingObserver struct{ unobserved }

func (panickingObserver) StepEnded(model.Operation, string, string, time.Duration) { panic("a bug") }

func TestAPanicBetweenStepsHoldsOnlyItsPlanUp(t *testing.T) {
	s := newSite(t, model.Available, func(c *Config) { c.Observer = panickingObserver{} })
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepEndBoot, plan.StepEndBoot))
	require.Equal(t, 1, s.runDue())
	assert.Zero(t, s.runDue())
	assert.Contains(t, s.details().Status.Obstacle.Text, "internal error: a bug")
	s.clock.Advance(5 * time.Second)
	s.runDue()
	assert.Equal(t, model.Active, s.node().State)
}

func TestAnUnknownBMCRequestIsRefusedOnlyByTheLastConductor(t *testing.T) {
	s := newSite(t, model.Active)
	second := s.register()
	unknown, known := s.queue("teleport"), s.queue(steps.RequestBootDevice)
	require.Equal(t, 1, s.runDue())
	assert.Zero(t, s.runDue())
	assert.Nil(t, s.reply(unknown))

	s.holder = second
	require.Equal(t, 1, s.runDue())
	assert.Equal(t, model.Unsupported, s.reply(unknown).Refusal.Kind)
	assert.Nil(t, s.reply(known).Refusal)
	assert.Zero(t, s.details().Status.Obstacle)
}
