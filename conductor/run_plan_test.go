package conductor

import (
	"context"
	"errors"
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

var errRefused = errors.New("the BMC refuses")

func TestEachStepIsCommittedBeforeTheNextBegins(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.on(callOn, func(ctx context.Context) error {
		stored, err := s.store.NodeDetails(ctx, s.nodeID, db.Visible{})
		if assert.NoError(t, err) {
			assert.Equal(t, 1, stored.Plan.Next)
			assert.Equal(t, model.PowerOff, stored.Node.Power)
			assert.True(t, stored.Node.Busy)
		}
		s.clock.Advance(3 * time.Second)
		return nil
	})
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff, plan.StepPowerOn))
	s.runToTheEnd()

	assert.Equal(t, []string{callOff, callOn}, s.machine.asked())
	assert.Equal(t, []model.State{model.Deploying, model.Active}, s.states())
	assert.Equal(t, "The work that client a test asked for is done.", s.reason("deploy_done").Text)
	assert.Equal(t, []string{"deploy power_off done 0s", "deploy power_on done 3s"}, s.observer.steps)
	assert.Len(t, s.details().Steps, 2)
	assert.Zero(t, s.runDue())
}

func TestMoveCursor(t *testing.T) {
	outer, own := &model.RequestedStep{Name: "outer"}, &model.RequestedStep{Name: "own"}
	first, last := model.Step{Name: "first", Requested: outer}, model.Step{Name: "last"}
	parts := []model.Step{{Name: "a"}, {Name: "b", Requested: own}}
	for name, test := range map[string]struct {
		out  outcome
		want []model.Step
	}{
		"a step that is done adds nothing": {outcome{}, []model.Step{first, last}},
		"an expansion is part of the same requested step": {
			outcome{expand: parts}, []model.Step{first, {Name: "a", Requested: outer}, parts[1], last},
		},
		"a replacement drops the rest": {outcome{expand: parts, replace: true}, []model.Step{first, parts[0], parts[1]}},
	} {
		work := &model.Plan{Steps: []model.Step{first, last}, Progress: model.Progress{Failures: 1}}
		moveCursor(work, test.out)
		assert.Equal(t, &model.Plan{Steps: test.want, Next: 1}, work, name)
	}
}

func TestAFailingStepIsRetriedForItsBudget(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		err     error
		took    time.Duration
		problem model.Problem
	}{
		"a silent BMC":        {drivers.ErrUnreachable, time.Minute, model.ProblemNoAnswer},
		"a timeout":           {context.DeadlineExceeded, time.Minute, model.ProblemNoAnswer},
		"a busy BMC":          {drivers.ErrBusy, 5 * time.Minute, model.ProblemDeviceBusy},
		"refused credentials": {drivers.ErrCredentials, 0, model.ProblemCredentials},
		"a refusal":           {errRefused, 0, model.ProblemStepFailed},
		"a known problem":     {model.ProblemChecksum.Wrap(errRefused), 0, model.ProblemChecksum},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Available)
			s.machine.fail(callRead, test.err)
			s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
			assert.Equal(t, test.took, s.runToTheEnd().Truncate(100*time.Millisecond))

			node := s.node()
			assert.Equal(t, model.DeployFailed, node.State)
			assert.Equal(t, test.problem, node.StateCause.Problem)
			assert.Equal(t, test.problem.ReasonCode(), node.StateCause.Code)
			assert.Contains(t, node.LastError, "The work failed at step power_off: "+test.err.Error())
			assert.False(t, node.Maintenance)
		})
	}
}

func TestAGoodAttemptRenewsTheRetryBudget(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.stuck = true
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
	for range 2 {
		s.machine.fail(callRead, drivers.ErrUnreachable)
		s.runFor(50 * time.Second)
		require.NotNil(t, s.plan())
		assert.Equal(t, "a retry after: no usable answer", s.plan().Progress.WaitingFor)
		s.machine.fail(callRead, nil)
		s.runFor(10 * time.Second)
	}
	s.machine.power = drivers.PowerOff
	s.runToTheEnd()
	assert.Equal(t, []model.State{model.Deploying, model.Active}, s.states())
}

func TestAWaitIsRecheckedEverMoreRarelyUntilItsDeadline(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.stuck = true
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
	start := s.clock.Now()
	pause := func() time.Duration {
		require.Equal(t, 1, s.runDue())
		return s.plan().Due.Sub(s.clock.Now())
	}
	assert.Equal(t, 50*time.Millisecond, pause())
	assert.Zero(t, s.runDue(), "it is not due yet")
	s.clock.Advance(800 * time.Millisecond)
	assert.Equal(t, 400*time.Millisecond, pause())
	s.runFor(time.Minute)
	assert.Equal(t, 5*time.Second, s.plan().Due.Sub(s.clock.Now()))
	assert.True(t, s.node().Busy, "a wait for the BMC is not a wait state")

	s.runToTheEnd()
	assert.Equal(t, 3*time.Minute, s.clock.Now().Sub(start))
	assert.Equal(t, []model.State{model.Deploying, model.DeployFailed}, s.states())
	assert.Contains(t, s.reason("timeout").Text, "timeout after 3m0s of waiting for the BMC")
	assert.Equal(t, []string{callOff}, s.machine.asked())
	assert.Equal(t, []string{"deploy power_off failed 3m0s"}, s.observer.steps)
}

func TestAHeartbeatWakesAWaitingPlan(t *testing.T) {
	s := newSite(t, model.Available)
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPrepareAgent, plan.StepWaitForAgent, plan.StepPowerOff))
	s.runFor(5 * time.Minute)
	waiting := s.details()
	assert.Equal(t, model.DeployWait, waiting.Node.State)
	assert.False(t, waiting.Node.Busy)
	assert.Empty(t, waiting.Holder, "a parked plan holds no lease")

	s.heartbeat()
	assert.Zero(t, s.runToTheEnd())
	assert.Equal(t, []model.State{model.Deploying, model.DeployWait, model.Deploying, model.Active}, s.states())
	assert.Empty(t, s.node().Agent.URL, "the agent went down with its machine")
}

func TestAWakeDuringAStepMakesTheParkedPlanDueAtOnce(t *testing.T) {
	s := newSite(t, model.Available)
	s.machine.stuck = true
	s.machine.once(callOff, func(context.Context) error { s.wake(); return nil })
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPowerOff))
	assert.Equal(t, []int{1, 1, 0}, []int{s.runDue(), s.runDue(), s.runDue()})
}

func TestAnAgentThatNeverCallsFailsThePlanAtTheDeadline(t *testing.T) {
	s := newSite(t, model.Available)
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPrepareAgent, plan.StepWaitForAgent))
	assert.Equal(t, 30*time.Minute, s.runToTheEnd())
	assert.Equal(t, []model.State{model.Deploying, model.DeployWait, model.Deploying, model.DeployFailed}, s.states())
	assert.Equal(t, model.ProblemAgentSilent, s.reason("timeout").Problem)
	assert.Contains(t, s.reason("cleaning_up").Text, "waiting for the agent to call back")
	assert.Equal(t, []string{callOff}, s.machine.asked())
	assert.False(t, s.hasBoot())
}

func TestAHeldPlanWaitsForUnholdHoweverLong(t *testing.T) {
	s := newSite(t, model.Manageable)
	s.begin(lifecycle.Clean, planOf(model.OpClean, plan.StepHold, plan.StepPowerOff))
	s.runDue()
	s.clock.Advance(48 * time.Hour)
	require.Equal(t, 1, s.runDue())
	require.Equal(t, model.CleanHold, s.node().State)
	assert.False(t, s.node().Busy)
	assert.Empty(t, s.machine.asked())

	s.replacePlan(func(tx *db.Tx, node *model.Node, work *model.Plan) (*model.Plan, error) {
		return work, transition.Unhold(t.Context(), tx, node, work, dbtest.Tester)
	})
	s.runToTheEnd()
	assert.Equal(t,
		[]model.State{model.Cleaning, model.CleanHold, model.CleanWait, model.Cleaning, model.Manageable}, s.states())
	assert.Equal(t, []string{callOff}, s.machine.asked())
}

func TestMaintenanceKeepsAnAgentsStepFromStartingButNotFromEnding(t *testing.T) {
	s := newSite(t, model.Manageable, func(c *Config) { c.Tools.AgentTimeout = time.Minute })
	ramdisk := s.bootAgent()
	work := planOf(model.OpClean)
	work.Steps = []model.Step{agentStep("deploy", "first", true), agentStep("deploy", "second", true)}
	s.begin(lifecycle.Clean, work)
	s.runDue()

	s.setMaintenance(true)
	s.runFor(3 * time.Minute)
	require.Equal(t, model.CleanWait, s.node().State, "a running step has no deadline in maintenance")
	ramdisk.finish(agent.Succeeded)
	s.runFor(2 * time.Hour)
	assert.Equal(t, "maintenance to be lifted", s.plan().Progress.WaitingFor)
	assert.Equal(t, []string{"first"}, ramdisk.started())

	s.setMaintenance(false)
	s.runDue()
	assert.Equal(t, []string{"first", "second"}, ramdisk.started())
	assert.Equal(t, "second", s.node().CleanStep["step"])
}

func TestAnOptionalStepsFailureIsOnlyAWarning(t *testing.T) {
	s := newSite(t, model.Enroll)
	s.machine.fail(callBIOS, drivers.ErrUnreachable)
	s.begin(lifecycle.Manage, planOf(model.OpVerify, plan.StepReadFacts, plan.StepPowerOff))
	s.runToTheEnd()
	assert.Equal(t, model.Manageable, s.node().State)
	assert.Empty(t, s.node().LastError)
	assert.Equal(t, drivers.PowerOff, s.machine.power, "the next step ran")
	assert.Equal(t, model.Warning, s.reason("no_answer").Severity)
	assert.Contains(t, s.reason("no_answer").Text, "The work goes on, though it had trouble")
}

func TestWhatStepsLearnIsStored(t *testing.T) {
	s := newSite(t, model.Enroll)
	s.machine.power = drivers.PowerOff
	s.edit(func(node *model.Node) { node.DriverInfo["cleaning_network"] = "none" })
	s.begin(lifecycle.Manage, planOf(model.OpVerify, plan.StepVerify, plan.StepReadFacts))
	s.runToTheEnd()

	details := s.details()
	assert.Equal(t, model.PowerOff, details.Node.Power)
	assert.Equal(t, "Acme", details.Node.Learned.Vendor)
	assert.Contains(t, details.Node.MachineIdentities, machineIdentity)
	assert.Equal(t, model.Warning, s.reason("setting_ignored").Severity)
	facts, err := s.store.Facts(t.Context(), s.nodeID, model.FactBIOS)
	require.NoError(t, err)
	assert.Contains(t, string(facts.Content), "Turbo")
}

func TestAnInventoryIsAppliedAndEndsTheInspection(t *testing.T) {
	s := newSite(t, model.Manageable)
	s.startBoot()
	s.begin(lifecycle.Inspect, planOf(model.OpInspect, plan.StepWaitForInventory))
	s.runFor(time.Minute)
	require.Equal(t, model.InspectWait, s.node().State)

	var report model.Report
	require.NoError(t, model.Decode([]byte(`{"plugin_data": {}, "inventory": {"cpu": {"architecture": "x86_64"},
		"interfaces": [{"name": "eth0", "mac_address": "52:54:00:00:00:01", "ipv4_address": "192.0.2.1"}]}}`), &report))
	s.change(func(tx *db.Tx, node *model.Node) error { return tx.LeaveReport(t.Context(), node.ID, report) })
	s.wake()
	s.runToTheEnd()

	node := s.node()
	require.Equal(t, model.Manageable, node.State, node.LastError)
	assert.Equal(t, "x86_64", node.Properties["cpu_arch"])
	assert.WithinDuration(t, s.clock.Now(), *node.InspectionFinishedAt, 0)
	ports, err := s.store.PortsOfNode(t.Context(), s.nodeID)
	require.NoError(t, err)
	require.Len(t, ports, 1)
	assert.Equal(t, "52:54:00:00:00:01", ports[0].Address)
}

func TestAMachineThatAnotherNodeUsesIsNotTouched(t *testing.T) {
	s := newSite(t, model.Available)
	s.withNode(s.addNode(model.Active)).edit(func(node *model.Node) {
		node.MachineIdentities = []string{machineIdentity}
	})
	s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepCheckMachine, plan.StepPowerOff))
	s.runToTheEnd()
	assert.Equal(t, model.ProblemSameMachine, s.node().StateCause.Problem)
	assert.Contains(t, s.node().MachineIdentities, machineIdentity, "so that the next request is refused at once")
	assert.Equal(t, []string{callIdentify}, s.machine.asked())
}

func TestACleaningsEndWakesTheNextInTheQueue(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]error{"done": nil, "failed": errRefused} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Manageable, func(c *Config) { c.Tools.MaxConcurrentCleans = 1 })
			s.machine.stuck = true
			s.begin(lifecycle.Clean, planOf(model.OpClean, plan.StepTakeCleanSlot, plan.StepPowerOff))
			s.runDue()
			next := s.withNode(s.addNode(model.Manageable))
			next.begin(lifecycle.Clean, planOf(model.OpClean, plan.StepTakeCleanSlot))
			s.runDue()
			require.Equal(t, model.CleanWait, next.node().State)

			s.machine.power = drivers.PowerOff
			s.machine.fail(callRead, failure)
			s.wake()
			assert.Zero(t, s.runToTheEnd())
			assert.Zero(t, next.runToTheEnd())
			assert.Equal(t, model.Manageable, next.node().State)
		})
	}
}

func TestAnUndeployForgetsTheInstanceHoweverItEnds(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		failure error
		clean   bool
		states  []model.State
		cause   string
	}{
		"without cleaning": {nil, false, []model.State{model.Deleting, model.Cleaning, model.Available}, "clean_skipped"},
		"with cleaning":    {nil, true, []model.State{model.Deleting, model.Cleaning, model.CleanWait}, "waiting"},
		"in failure":       {errRefused, true, []model.State{model.Deleting, model.Error}, "step_failed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Active)
			s.edit(func(node *model.Node) {
				node.InstanceInfo["image_source"], node.Learned.RootUUID, node.AutomatedClean = "x", "root", &test.clean
			})
			s.change(func(tx *db.Tx, node *model.Node) error { return tx.SetConfigDrive(t.Context(), node.ID, "keys") })
			s.machine.fail(callOff, test.failure)
			s.begin(lifecycle.Undeploy, planOf(model.OpUndeploy, plan.StepPowerOff))
			s.runDue()

			node := s.node()
			assert.Equal(t, test.states, s.states())
			assert.Equal(t, test.cause, node.StateCause.Code)
			assert.Empty(t, node.InstanceInfo)
			assert.Empty(t, node.Learned.RootUUID)
			drive, err := s.store.ConfigDrive(t.Context(), s.nodeID)
			require.NoError(t, err)
			assert.Empty(t, drive)
		})
	}
}

func TestAPowerActionSuspendsAWaitingPlanAndHandsBack(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		failure error
		asked   []string
	}{
		"when it is done": {nil, []string{callIdentify, callOff, callOn}},
		"when it fails":   {errRefused, []string{callIdentify, callOff}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, model.Available)
			s.begin(lifecycle.Deploy, planOf(model.OpDeploy, plan.StepPrepareAgent, plan.StepWaitForAgent))
			s.runFor(time.Minute)
			deadline := s.plan().Progress.Deadline

			s.machine.fail(callOff, test.failure)
			s.askPower(model.Reboot)
			assert.True(t, s.node().Busy)
			s.runDue()
			assert.Equal(t, test.asked, s.machine.asked())
			node := s.node()
			assert.Equal(t, test.failure != nil, node.LastError != "")
			assert.False(t, node.Busy)
			assert.Equal(t, model.PowerUnknown, node.TargetPower)
			assert.Equal(t, []model.State{model.Deploying, model.DeployWait}, s.states())
			assert.WithinDuration(t, deadline, s.plan().Progress.Deadline, 0)

			s.heartbeat()
			s.runToTheEnd()
			assert.Equal(t, model.Active, s.node().State)
			assert.Empty(t, s.node().LastError)
		})
	}
}
