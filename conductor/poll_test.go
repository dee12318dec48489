package conductor

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/drivers"
)

const pollInterval = time.Minute

// poll runs the node's next polls, one interval apart.
func (s *site) poll(times int) {
	s.Helper()
	for range times {
		s.clock.Advance(pollInterval)
		require.Equal(s, 1, s.pollDue())
	}
}

func TestAPollThatFindsNothingNewWritesNothing(t *testing.T) {
	s := newSite(t, model.Active)
	s.poll(2)
	assert.Zero(t, s.pollDue(), "once in each interval")
	assert.Equal(t, []string{callRead, callRead}, s.machine.calls)
	assert.Nil(t, s.node().UpdatedAt)
}

func TestAPollThatFindsThePowerChanged(t *testing.T) {
	t.Parallel()
	const on, off, unknown = model.PowerOn, model.PowerOff, model.PowerUnknown
	for name, test := range map[string]struct {
		restorePower, neverOff bool
		recorded, found, ends  model.Power
		code                   string
	}{
		"warns, and leaves it":             {false, false, on, off, off, "power_surprise"},
		"is not surprised by the first":    {true, false, unknown, off, off, "power_observed"},
		"switches it back on":              {true, false, on, off, on, "power_restored"},
		"switches it back off":             {true, false, off, on, off, "power_restored"},
		"leaves on what must never be off": {true, true, off, on, on, "power_surprise"},
		"still switches that one on":       {true, true, on, off, on, "power_restored"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Active, func(c *Config) { c.RestorePower = test.restorePower })
			s.edit(func(node *model.Node) { node.Power, node.DisablePowerOff = test.recorded, test.neverOff })
			s.machine.power = drivers.PowerState(test.found)
			s.poll(1)
			assert.Equal(t, test.found, s.node().Power)
			assert.Equal(t, test.code, s.details().History[0].Reason.Code)
			s.tick()
			assert.Equal(t, test.ends, s.node().Power)
			assert.EqualValues(t, test.ends, s.machine.power)
			assert.Nil(t, s.plan())
		})
	}
}

func TestAPowerSurpriseEndsAnIdleAgentsBoot(t *testing.T) {
	s := newSite(t, model.Available)
	s.bootAgent()
	s.poll(1)
	require.True(t, s.hasBoot())
	s.machine.power = drivers.PowerOff
	s.poll(1)
	assert.False(t, s.hasBoot())
	assert.Equal(t, model.Warning, s.reason("power_surprise").Severity)
}

func TestThreeFailedPollsInARowAreAFaultThatAGoodOneLifts(t *testing.T) {
	t.Parallel()
	for name, earlierError := range map[string]string{"with no error": "", "after another error": "It failed."} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Active)
			s.edit(func(node *model.Node) { node.LastError = earlierError })
			const silent = true
			for _, fails := range []bool{silent, silent, !silent, silent, silent} {
				if s.machine.fail(callRead, nil); fails {
					s.machine.fail(callRead, drivers.ErrUnreachable)
				}
				s.poll(1)
				require.False(t, s.node().Maintenance)
			}
			s.poll(1)
			node := s.node()
			require.Equal(t, model.PowerFailure, node.Fault)
			assert.Equal(t, model.PowerUnknown, node.Power)
			assert.Contains(t, *node.MaintenanceReason, "3 times in a row: no usable answer")
			assert.Equal(t, model.ProblemNoAnswer, node.MaintenanceCause.Problem)
			assert.Equal(t, earlierError == "", node.LastError == *node.MaintenanceReason)

			events := len(s.details().History)
			s.poll(2)
			assert.Len(t, s.details().History, events, "the fault is recorded once")

			s.machine.fail(callRead, nil)
			s.poll(1)
			node = s.node()
			assert.False(t, node.Maintenance)
			assert.Equal(t, model.NoFault, node.Fault)
			assert.Equal(t, model.PowerOn, node.Power)
			assert.Equal(t, earlierError, node.LastError)
			assert.Len(t, s.reasons("power_fault_lifted"), 1)
		})
	}
}

func TestWorkThatReachesTheBMCCountsAsAGoodPoll(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.fail(callRead, drivers.ErrUnreachable)
	s.poll(2)
	require.Equal(t, 2, s.details().Status.PollFailures)
	s.clock.Advance(pollInterval)
	s.machine.fail(callRead, nil)
	s.askPower(model.PowerOn)
	s.runToTheEnd()
	assert.Zero(t, s.details().Status.PollFailures)
	assert.Zero(t, s.pollDue())
}

func TestRefusedCredentialsSlowThePollsDown(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.fail(callRead, drivers.ErrCredentials)
	var minutes []int
	for minute := 0; minute <= 46; minute++ {
		if s.pollDue() > 0 {
			minutes = append(minutes, minute)
		}
		s.clock.Advance(pollInterval)
	}
	assert.Equal(t, []int{0, 2, 6, 14, 30, 46}, minutes)
}

func TestAPollLeavesSomeBMCsAlone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*model.Node){
		"in a person's maintenance": func(node *model.Node) { node.Maintenance = true },
		"imported with no password": func(node *model.Node) { node.DriverInfo[plan.AwaitedKey] = plan.PasswordKey(node) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Active)
			s.edit(change)
			s.poll(2)
			assert.Empty(t, s.machine.calls)
		})
	}
}

func TestMaintenanceSetDuringAPollIsNotOverwritten(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.fail(callRead, drivers.ErrUnreachable)
	s.poll(2)
	s.machine.once(callRead, func(context.Context) error {
		s.setMaintenance(true)
		return drivers.ErrUnreachable
	})
	s.poll(1)
	assert.Equal(t, model.NoFault, s.node().Fault)
	assert.Equal(t, "a new fan", *s.node().MaintenanceReason)
}

func TestABMCRequestGoesAheadOfAPollUnderWay(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.power = drivers.PowerOff
	var id int64
	s.machine.once(callRead, func(context.Context) error {
		id = s.queue(steps.RequestBootDevice)
		return nil
	})
	s.poll(1)
	assert.Equal(t, model.PowerOn, s.node().Power, "the revoked poll commits nothing")
	s.tick()
	assert.NotNil(t, s.reply(id))
}

func TestThePowerBeforeAnOutageIsRememberedUnlessAClientAskedForAnother(t *testing.T) {
	t.Parallel()
	for asked, surprises := range map[model.Power]int{model.PowerUnknown: 1, model.PowerOn: 1, model.PowerOff: 0} {
		t.Run(string(asked), func(t *testing.T) {
			s := newSite(t, model.Active, func(c *Config) { c.RestorePower = true })
			s.machine.fail(callRead, drivers.ErrUnreachable)
			s.poll(3)
			if asked != model.PowerUnknown {
				s.askPower(asked)
				s.runToTheEnd()
			}
			s.machine.fail(callRead, nil)
			s.machine.power = drivers.PowerOff
			s.poll(1)
			s.tick()
			assert.Len(t, s.reasons("power_surprise"), surprises)
			assert.Len(t, s.observer.surprises, surprises)
			assert.Equal(t, surprises > 0, s.machine.power == drivers.PowerOn)
			assert.Empty(t, s.node().Learned.PowerBeforeOutage)
		})
	}
}
