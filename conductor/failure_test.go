package conductor

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
)

func TestAFailureRunsTheCleanUpAndOutlastsItsFailures(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		service  bool
		failing  string
		err      error
		asked    []string
		took     time.Duration
		warnings string
	}{
		"all of it runs": {asked: []string{callRestart, callOff, callIdentify}},
		"a refused step is passed over": {
			failing: callOff, err: errRefused, asked: []string{callRestart, callOff, callIdentify}, warnings: "step_failed",
		},
		"a silent BMC ends it, after a short budget": {
			failing: callRead, err: drivers.ErrUnreachable, asked: []string{callRestart},
			took: 10 * time.Second, warnings: "no_answer",
		},
		"a return to the instance ends at any failure": {
			service: true, failing: callOff, err: errRefused, asked: []string{callRestart, callOff}, warnings: "step_failed",
		},
		"a return to the instance has the whole budget": {
			service: true, failing: callRead, err: drivers.ErrUnreachable, asked: []string{callRestart},
			took: time.Minute, warnings: "no_answer",
		},
	} {
		t.Run(name, func(t *testing.T) {
			from, verb, operation, to := model.Available, lifecycle.Deploy, model.OpDeploy, model.DeployFailed
			if test.service {
				from, verb, operation, to = model.Active, lifecycle.Service, model.OpService, model.ServiceFailed
			}
			s := newSite(t, from)
			s.machine.on(callRestart, func(context.Context) error {
				s.machine.fail(test.failing, test.err)
				return drivers.ErrCredentials
			})
			work := planOf(operation, plan.StepRestart, plan.StepReadFacts)
			work.Cleanup = plan.Named(plan.StepPowerOff, plan.StepCheckMachine)
			s.begin(verb, work)

			assert.Equal(t, test.took, s.runToTheEnd().Truncate(time.Second))
			assert.Equal(t, test.asked, s.machine.asked())
			assert.Equal(t, to, s.node().State)
			assert.Contains(t, s.node().LastError, "failed at step restart: credentials refused")
			if test.warnings != "" {
				assert.Equal(t, model.Warning, s.reason(test.warnings).Severity)
				assert.Contains(t, s.reason(test.warnings).Text, "The clean-up failed at step power_off")
			}
		})
	}
}

func TestAFailedRequestedStepIsAFaultAndLeavesTheMachineOn(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		from        model.State
		verb        lifecycle.Event
		operation   model.Operation
		maintenance bool
		fault       model.Fault
		reason      string
	}{
		"cleaning":  {model.Manageable, lifecycle.Clean, model.OpClean, false, model.CleanFailure, "the disk is broken"},
		"servicing": {model.Active, lifecycle.Service, model.OpService, false, model.ServiceFailure, "the disk is broken"},
		"a person's reason for maintenance stays": {
			model.Manageable, lifecycle.Clean, model.OpClean, true, model.CleanFailure, "a new fan",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.from)
			ramdisk := s.bootAgent()
			work := planOf(test.operation)
			work.Steps, work.Cleanup = []model.Step{agentStep("deploy", "erase", true)}, plan.Named(plan.StepPowerOff)
			s.begin(test.verb, work)
			s.runDue()
			s.setMaintenance(test.maintenance)
			ramdisk.finish(agent.Failed)
			s.runToTheEnd()

			details := s.details()
			assert.Equal(t, model.ProblemAgentFailed, details.Node.StateCause.Problem)
			assert.Equal(t, test.fault, details.Node.Fault)
			require.True(t, details.Node.Maintenance)
			assert.Contains(t, *details.Node.MaintenanceReason, test.reason)
			assert.Empty(t, s.machine.asked(), "the step may still be writing firmware")
			assert.Len(t, details.AgentLogs, 1)
			assert.False(t, s.hasBoot(), "the agent's token is void")
		})
	}
}

func TestAServicingThatFailsWithTheMachineOffOwesItsInstanceABoot(t *testing.T) {
	s := newSite(t, model.Active)
	s.machine.fail(callOn, errRefused)
	work := planOf(model.OpService, plan.StepPowerOff, plan.StepPowerOn)
	work.Steps[1].Requested = &model.RequestedStep{Interface: "power", Name: "reboot"}
	s.begin(lifecycle.Service, work)
	s.runToTheEnd()
	assert.True(t, s.node().Learned.InstanceDown)
}

func TestASilentAgentIsNotAskedForItsLogs(t *testing.T) {
	s := newSite(t, model.Available)
	s.bootAgent().set(func(a *fakeAgent) { a.down = true })
	work := planOf(model.OpDeploy)
	work.Steps, work.Cleanup = []model.Step{agentStep("deploy", "install", false)}, plan.Named(plan.StepPowerOff)
	s.begin(lifecycle.Deploy, work)
	s.runToTheEnd()
	assert.Equal(t, []string{"deploy run_agent_step failed 5m0.05s", "deploy power_off done 0s"}, s.observer.steps)
}

func TestAPanicFailsOnlyItsPlan(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.on(callRestart, func(context.Context) error { panic("an odd answer") })
	work := planOf(model.OpDeploy, plan.StepRestart)
	work.Cleanup = plan.Named(plan.StepPowerOff)
	s.begin(lifecycle.Deploy, work)
	s.runToTheEnd()
	assert.Contains(t, s.node().LastError, "step restart: internal error: an odd answer")
	assert.Equal(t, []string{callRestart, callOff}, s.machine.asked())
}

func switchingOff(operation model.Operation) *model.Plan {
	work := planOf(operation, plan.StepPowerOff)
	work.Cleanup = work.Steps
	return work
}

func powerDuring(operation model.Operation) *model.Plan {
	work := switchingOff(model.OpPower)
	work.Suspended = switchingOff(operation)
	return work
}

func TestAPlanThatIsAnHourLateGoesOn(t *testing.T) {
	s := newSite(t, model.Deploying)
	s.give(switchingOff(model.OpDeploy))
	s.clock.Advance(time.Hour)
	s.runToTheEnd()
	assert.Equal(t, model.Active, s.node().State)
	assert.Equal(t, drivers.PowerOff, s.machine.power)
}

func TestAnEraseWhoseEndNobodySawIsNoSuccess(t *testing.T) {
	t.Parallel()
	giveUp := func(s *site) {
		s.change(func(tx *db.Tx, node *model.Node) error {
			return transition.GiveUp(s.Context(), tx, node, dbtest.Tester.Because("aborted", "It was given up."))
		})
	}
	for name, lose := range map[string]func(*site){
		"overdue":  func(s *site) { s.clock.Advance(2 * time.Hour) },
		"given up": giveUp,
		"restored": func(s *site) {
			s.change(func(tx *db.Tx, node *model.Node) error {
				_, err := transition.AfterRollback(s.Context(), tx, node, 1, true)
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Manageable)
			ramdisk := s.bootAgent()
			work := planOf(model.OpClean)
			work.Steps = []model.Step{agentStep("deploy", "erase_devices", true)}
			s.begin(lifecycle.Clean, work)
			s.runDue()
			ramdisk.finish(agent.Succeeded)
			lose(s)
			s.runToTheEnd()
			records, err := db.Erasures.List(s.Context(), s.store, db.Page{})
			require.NoError(t, err)
			require.Len(t, records, 1)
			assert.NotEqual(t, model.EraseSucceeded, records[0].Outcome)
			assert.Equal(t, []model.ErasedDisk{{Name: "/dev/sda", Serial: "DISK-1", Scope: model.ScopeUnknown}}, records[0].Disks)
		})
	}
}

func TestAnOverduePlanFailsWithoutTouchingTheMachine(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		from, to model.State
		plan     *model.Plan
	}{
		"deploy":            {model.Deploying, model.DeployFailed, switchingOff(model.OpDeploy)},
		"waiting clean":     {model.CleanWait, model.CleanFailed, switchingOff(model.OpClean)},
		"undeploy":          {model.Deleting, model.Error, switchingOff(model.OpUndeploy)},
		"power":             {model.Active, model.Active, switchingOff(model.OpPower)},
		"power in the wait": {model.DeployWait, model.DeployFailed, powerDuring(model.OpDeploy)},
		"power in a hold":   {model.CleanHold, model.CleanHold, switchingOff(model.OpPower)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.from)
			s.startBoot()
			s.give(test.plan)
			s.clock.Advance(time.Hour + time.Second)
			s.runToTheEnd()
			assert.Equal(t, test.to, s.node().State)
			assert.Contains(t, s.node().LastError, "without touching the machine")
			assert.NotEmpty(t, s.reasons("overdue"))
			assert.Empty(t, s.machine.calls)
			assert.Equal(t, test.from == test.to, s.hasBoot(), "a failed operation's boot ends")
		})
	}
}

func TestAPlanFromABackupFailsWithoutTouchingTheMachine(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		from, to model.State
		plan     *model.Plan
	}{
		"working":         {model.Deploying, model.DeployFailed, switchingOff(model.OpDeploy)},
		"waiting":         {model.CleanWait, model.CleanFailed, switchingOff(model.OpClean)},
		"a held cleaning": {model.CleanHold, model.CleanFailed, switchingOff(model.OpClean)},
		"a held deploy":   {model.DeployHold, model.DeployFailed, switchingOff(model.OpDeploy)},
		"a held service":  {model.ServiceHold, model.ServiceFailed, switchingOff(model.OpService)},
		"power in a hold": {model.DeployHold, model.DeployFailed, powerDuring(model.OpDeploy)},
		"no plan":         {model.Active, model.Active, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.from)
			s.give(test.plan)
			s.clock.Advance(24 * time.Hour)
			s.change(func(tx *db.Tx, node *model.Node) error {
				hadPlan, err := transition.AfterRollback(t.Context(), tx, node, model.Restored, false)
				assert.Equal(t, test.plan != nil, hadPlan)
				return err
			})
			s.runToTheEnd()

			node := s.node()
			assert.Equal(t, test.to, node.State)
			assert.Equal(t, model.PowerUnknown, node.Power)
			assert.Empty(t, s.machine.calls)
			assert.Equal(t, test.plan != nil, node.Maintenance)
			if test.plan != nil {
				assert.Equal(t, "restored", node.StateCause.Code)
				assert.Contains(t, node.LastError, "restored from a backup")
				assert.Equal(t, model.StaleRecord, node.Fault)
				assert.Contains(t, *node.MaintenanceReason, "shows the work under way")
			}
		})
	}
}
