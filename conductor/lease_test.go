package conductor

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers/agent"
)

const leaseTTL = 200 * time.Second

func shortLeases(c *Config) { c.LeaseTTL = leaseTTL }

// tick is one round of the dispatcher, with the runners that it starts.
func (s *site) tick() {
	var runners sync.WaitGroup
	_, err := s.holder.round(s.Context(), &runners, true, false, s.clock.Now())
	runners.Wait()
	require.NoError(s, err)
}

// takeOver lets the holder expire, and has a second conductor go on with its work.
func (s *site) takeOver() {
	s.config.Name = "second"
	s.clock.Advance(leaseTTL)
	s.holder = s.register()
	s.tick()
}

func TestAStepStopsBeforeItsLeaseCouldPassOn(t *testing.T) {
	s := newSite(t, model.Available, shortLeases)
	s.machine.once(callRead, func(context.Context) error {
		s.clock.Advance(leaseTTL * 9 / 10)
		return nil
	})
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
	s.runDue()
	assert.Empty(t, s.machine.asked())
	assert.Zero(t, s.plan().Progress.Failures, "a lost lease is no failure of the step")

	s.holder = s.register()
	s.tick()
	assert.Empty(t, s.machine.asked(), "the first holder has not expired yet")

	s.takeOver()
	assert.Equal(t, []string{callOff}, s.machine.asked())
	assert.Equal(t, "second", s.reason("deploy_done").Actor.Conductor)
	assert.EqualValues(t, 1, s.observer.takenOver)
}

func TestARevokedRunnerCommitsNothing(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.once(callOff, func(context.Context) error {
		s.give(planOf(model.OpPower, plan.StepReadFacts))
		return nil
	})
	s.askPower(model.Reboot)
	s.runDue()
	assert.Equal(t, model.PowerOn, s.node().Power)
	assert.Equal(t, plan.StepReadFacts, s.plan().Current().Name)
	assert.Len(t, s.observer.steps, 1, "only the check before the power-off has ended")
	assert.Zero(t, s.runDue(), "the new plan waits until the holder lets go")

	s.tick()
	assert.Equal(t, []string{callIdentify, callOff, callBIOS}, s.machine.asked())
}

func TestARunnerIsCancelledWhenItsLeaseIsRevoked(t *testing.T) {
	t.Parallel()
	for name, revoke := range map[string]func(*site){
		"by a request": func(s *site) { s.give(planOf(model.OpPower)) },
		"by deletion": func(s *site) {
			s.change(func(tx *db.Tx, node *model.Node) error {
				return tx.DeleteNode(s.Context(), node, dbtest.Tester.Because("deleted", "A test needs it."))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Active)
			reading := make(chan context.Context)
			s.machine.once(callRead, func(ctx context.Context) error {
				reading <- ctx
				<-ctx.Done()
				return ctx.Err()
			})
			s.askPower(model.PowerOff)
			var runners sync.WaitGroup
			t.Cleanup(runners.Wait)
			_, err := s.holder.claim(t.Context(), &runners, false)
			require.NoError(t, err)
			step := <-reading

			require.NoError(t, s.holder.reconcile(t.Context()))
			require.NoError(t, step.Err())
			assert.Equal(t, "first", s.details().Holder)
			revoke(s)
			require.NoError(t, s.holder.reconcile(t.Context()))
			require.ErrorIs(t, step.Err(), context.Canceled)
		})
	}
}

func TestADatabaseOutageIsNoFailureOfTheStep(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.once(callRead, func(context.Context) error {
		return model.Refuse(model.Unavailable, "The database is unavailable.")
	})
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
	start := s.clock.Now()
	s.runDue()
	assert.Equal(t, databasePause, s.clock.Now().Sub(start))
	s.tick()
	assert.Equal(t, []model.State{model.Deploying, model.Active}, s.states())
}

func TestAfterACrashBetweenIntentAndReceiptTheAgentRunsItsStepOnce(t *testing.T) {
	t.Parallel()
	for name, arrived := range map[string]bool{"the agent had taken it": true, "it was lost on the way": false} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Available, shortLeases)
			ramdisk := s.bootAgent()
			process, crash := context.WithCancel(t.Context())
			defer crash()
			ramdisk.set(func(a *fakeAgent) {
				a.onStep = func() bool { crash(); return arrived }
			})
			work := planOf(model.OpDeploy)
			work.Steps = []model.Step{agentStep("deploy", "install", false)}
			s.begin(lifecycle.Deploy, work)
			s.claim(process, false)
			require.Equal(t, &model.Intent{}, s.plan().Progress.Intent, "an intent without a receipt")

			s.takeOver()
			assert.Equal(t, &model.Intent{Receipt: "command-0"}, s.plan().Progress.Intent)
			ramdisk.finish(agent.Succeeded)
			s.runToTheEnd()
			assert.Equal(t, model.Active, s.node().State)
			assert.Equal(t, []string{"install"}, ramdisk.started())
		})
	}
}

func TestAfterACrashACommandThatLeavesNoReceiptIsNotRepeated(t *testing.T) {
	s := newSite(t, model.Manageable, shortLeases)
	process, crash := context.WithCancel(t.Context())
	defer crash()
	s.machine.once(callRaw, func(context.Context) error { crash(); return nil })
	work := planOf(model.OpClean, plan.StepSendRaw)
	work.Steps[0].Requested = &model.RequestedStep{Interface: "vendor", Name: "send_raw"}
	s.begin(lifecycle.Clean, work)
	s.claim(process, false)
	s.takeOver()
	assert.Equal(t, []string{callRaw}, s.machine.asked())
	assert.Equal(t, model.CleanFailed, s.node().State)
	assert.Contains(t, s.node().LastError, "may have run")
}
