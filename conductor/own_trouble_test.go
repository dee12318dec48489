package conductor

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
)

var errNoFiles = fmt.Errorf("%w: socket: %w", drivers.ErrUnreachable, syscall.EMFILE)

// serveFor moves the clock on while a process serves some roles, and then runs what is due.
func (s *site) serveFor(length time.Duration, roles ...model.Role) {
	s.Helper()
	process := uuid.NewString()
	require.NoError(s, s.store.NoteUptime(s.Context(), model.Process{ID: process, Roles: roles}))
	for range length / (2 * db.UptimeInterval) {
		s.clock.Advance(2 * db.UptimeInterval)
		require.NoError(s, s.store.NoteUptime(s.Context(), model.Process{ID: process, Roles: roles}))
		s.runDue()
	}
}

var allRoles = []model.Role{model.RoleAPI, model.RoleConductor, model.RoleBoot}

func newSiteAwaitingAgent(t *testing.T) *site {
	s := newSite(t, model.Available, func(c *Config) { c.Tools.AgentTimeout = 20 * time.Second })
	s.startBoot()
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepWaitForAgent))
	s.runDue()
	s.serveFor(10*time.Second, allRoles...)
	return s
}

func TestAnOutageUsesUpNoneOfTheAgentsTime(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*site){
		"all":  func(s *site) { s.clock.Advance(40 * time.Second) },
		"api":  func(s *site) { s.serveFor(40*time.Second, model.RoleConductor, model.RoleBoot) },
		"boot": func(s *site) { s.serveFor(40*time.Second, model.RoleConductor, model.RoleAPI) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSiteAwaitingAgent(t)
			outage(s)
			s.serveFor(8*time.Second, allRoles...)
			require.Equal(t, model.DeployWait, s.node().State)
			s.serveFor(10*time.Second, allRoles...)
			require.Equal(t, model.DeployFailed, s.node().State)
			assert.Contains(t, s.node().LastError, "timeout after 20s")
			assert.Contains(t, s.node().LastError, "was down for 40s of this step")
		})
	}
}

func TestARoleThatStaysDownFailsTheWorkInOurName(t *testing.T) {
	s := newSite(t, model.Available)
	s.startBoot()
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepWaitForAgent))
	s.serveFor(0, model.RoleAPI)
	assert.InDelta(t, 90, s.runFor(2*time.Hour).Minutes(), 1)
	assert.Equal(t, model.ProblemOwnHost, s.reason("timeout").Problem)
	assert.Contains(t, s.node().LastError, "unironic itself (api) was down")
}

func TestAnOutageOfTheAPIDoesNotLengthenAWaitForPower(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.stuck = true
	s.serveFor(0, model.RoleAPI, model.RoleBoot)
	s.askPower(model.PowerOff)
	assert.Equal(t, s.holder.Tools.PowerTimeout, s.runToTheEnd())
}

func TestTimeWithoutAConductorUsesUpNoRetryBudget(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.fail(callRead, drivers.ErrUnreachable)
	s.askPower(model.PowerOff)
	s.runFor(20 * time.Second)
	s.clock.Advance(30 * time.Minute)
	assert.InDelta(t, 40, s.runToTheEnd().Seconds(), 6)
}

func TestAShortageUsesUpNoRetryBudget(t *testing.T) {
	t.Parallel()
	for _, call := range []string{callRead, callOff} {
		t.Run(call, func(t *testing.T) {
			s := newSite(t, model.Available, func(c *Config) { c.Tools.RetryTime = 4 * time.Second })
			s.machine.fail(call, errNoFiles)
			s.askPower(model.PowerOff)
			s.runFor(20 * time.Second)
			assert.Zero(t, s.plan().Progress.Failures)
			assert.Contains(t, s.plan().Progress.WaitingFor, "unironic's own host is short of open files")
			s.machine.on(call, nil)
			s.runToTheEnd()
			assert.Equal(t, model.PowerOff, s.node().Power)
			assert.Empty(t, s.node().LastError)
		})
	}
}

func TestAShortageThatStaysFailsTheWorkInOurName(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.fail(callRead, errNoFiles)
	s.askPower(model.PowerOff)
	for range 3 {
		s.runDue()
		s.clock.Advance(31 * time.Minute)
	}
	assert.Nil(t, s.plan())
	assert.Equal(t, model.ProblemOwnHost, s.reason("step_failed").Problem)
	assert.Contains(t, s.node().LastError, "unironic's own host")
}

func TestAShortageIsNoFailedPoll(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.fail(callRead, drivers.ErrUnreachable)
	s.poll(pollsToFault - 1)
	s.machine.fail(callRead, errNoFiles)
	s.poll(pollsToFault)
	assert.False(t, s.node().Maintenance)
	s.machine.fail(callRead, drivers.ErrUnreachable)
	s.poll(1)
	assert.Equal(t, model.PowerFailure, s.node().Fault, "nor is it a good one")
}
