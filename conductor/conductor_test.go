package conductor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

// start runs a whole conductor, whose loops pause until the test advances the clock.
func (s *site) start(name string) *Conductor {
	config := s.config
	config.Name, config.Clock = name, s.clock
	conductor, err := Start(s.Context(), config)
	require.NoError(s, err)
	s.Cleanup(conductor.Stop)
	return conductor
}

// await waits for a running conductor's progress. The limit only keeps a broken test from hanging.
func (s *site) await(what string, reached func() bool) {
	s.Helper()
	require.Eventually(s, reached, time.Minute, 2*time.Millisecond, what)
}

func (s *site) awaitState(state model.State) {
	s.Helper()
	s.await(string(state), func() bool { return s.isIn(state) })
}

func (s *site) isIn(state model.State) bool {
	node, err := s.store.NodeByID(s.Context(), s.nodeID)
	return err == nil && node.State == state
}

func (s *site) awaitPause(length time.Duration) {
	s.Helper()
	s.await("a pause of "+length.String(), func() bool { return s.clock.HasTimer(length) })
}

// startHungDeploy returns once a conductor named "first" is in a step that lasts until it is cancelled.
func (s *site) startHungDeploy() *Conductor {
	hung := s.machine.hang(callOff)
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
	conductor := s.start("first")
	<-hung
	return conductor
}

func TestAConductorNeedsAName(t *testing.T) {
	_, err := Start(t.Context(), Config{})
	assert.ErrorContains(t, err, "needs a name")
}

func TestARequestIsTakenUpWithoutWaitingForATick(t *testing.T) {
	s := newSite(t, model.Enroll)
	s.start("first")
	s.awaitPause(time.Second)
	s.begin(lifecycle.Manage, planOf(model.OpVerify, plan.StepVerify))
	s.awaitState(model.Manageable)
}

func TestARequestCutsARunningStepOffWithoutWaitingForATick(t *testing.T) {
	s := newSite(t, model.Available)
	s.startHungDeploy()
	s.give(planOf(model.OpDeploy))
	s.awaitState(model.Active)
	assert.Equal(t, model.PowerOn, s.node().Power)
}

func TestAStoppedConductorHandsItsWorkOverAtOnce(t *testing.T) {
	s := newSite(t, model.Available)
	first := s.startHungDeploy()
	first.Stop()
	first.Stop()
	s.config.Name = "second"
	s.holder = s.register()
	s.tick()
	assert.Equal(t, "second", s.reason("deploy_done").Actor.Conductor)
}

func TestRenewalsKeepALeaseBeyondItsTTL(t *testing.T) {
	s := newSite(t, model.Available, shortLeases)
	s.startHungDeploy()
	for range 8 {
		s.awaitPause(leaseTTL / 4)
		s.clock.Advance(leaseTTL / 4)
	}
	s.awaitPause(leaseTTL / 4)
	s.holder = s.register()
	s.tick()
	assert.Equal(t, model.Deploying, s.node().State)
	assert.Equal(t, []string{callOff}, s.machine.asked())
}

func TestAConductorThatWasPausedStopsItsWorkAndRegistersAgain(t *testing.T) {
	s := newSite(t, model.Available, shortLeases)
	s.startHungDeploy()
	s.awaitPause(leaseTTL / 4)
	s.clock.Advance(leaseTTL)
	s.await("the deploy, under a new lease", func() bool {
		s.clock.Advance(databasePause / 10)
		return s.isIn(model.Active)
	})
	assert.Equal(t, []string{callOff, callOff}, s.machine.asked())
}

func TestAConductorForgetsNodesDeletedLongAgo(t *testing.T) {
	s := newSite(t, model.Enroll, func(c *Config) { c.HistoryRetention = 30 * time.Minute })
	s.change(func(tx *db.Tx, node *model.Node) error {
		return tx.DeleteNode(t.Context(), node, dbtest.Tester.Because("deleted", "A test needs it."))
	})
	s.start("first")
	s.awaitPause(pruneInterval)
	require.NotEmpty(t, s.details().History)
	s.clock.Advance(pruneInterval)
	s.awaitPause(pruneInterval)
	_, err := s.store.NodeDetails(t.Context(), s.nodeID, db.Visible{})
	assert.True(t, model.Refused(err, model.NotFound), err)
}

func TestPollsAreClaimedMoreOftenTheMoreAreDue(t *testing.T) {
	pace, now := pollPace{pause: time.Second, longest: time.Second}, time.Now()
	var pauses []time.Duration
	for _, claimed := range []int{0, 4 * pollBurst, pollBurst, 1000, 0, 0} {
		pace.adjust(now, claimed)
		pauses = append(pauses, pace.next.Sub(now)/time.Millisecond)
	}
	assert.Equal(t, []time.Duration{1000, 250, 250, 50, 100, 200}, pauses)
}
