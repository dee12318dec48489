package conductor

import (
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

// interrupt stores an abort or undeploy as a request does.
func (s *site) interrupt(verb lifecycle.Event) {
	request := model.Interrupt{Verb: string(verb), AskedBy: dbtest.Tester}
	s.replacePlan(func(tx *db.Tx, node *model.Node, work *model.Plan) (*model.Plan, error) {
		if plan.Uninterruptible(work) {
			work.Interrupt = &request
			return work, nil
		}
		return transition.Interrupt(s.Context(), tx, node, work, request)
	})
}

func TestAbortAndUndeployDuringAnAgentsStep(t *testing.T) {
	t.Parallel()
	const clean, deploy, service = model.OpClean, model.OpDeploy, model.OpService
	const abort, undeploy = lifecycle.Abort, lifecycle.Undeploy
	const on, off = drivers.PowerOn, drivers.PowerOff
	starts := map[model.Operation]struct {
		state model.State
		verb  lifecycle.Event
	}{
		clean:   {model.Manageable, lifecycle.Clean},
		deploy:  {model.Available, lifecycle.Deploy},
		service: {model.Active, lifecycle.Service},
	}
	erase, raid := agentStep("deploy", "erase", true), agentStep("raid", "create_configuration", false)
	for name, test := range map[string]struct {
		operation model.Operation
		step      model.Step
		verb      lifecycle.Event
		// deferredUntil is how the step ends, if the verb waits for that. One left Running times out.
		deferredUntil agent.Status
		state         model.State
		power         drivers.PowerState
		history       string
	}{
		"abort at once":                   {clean, erase, abort, "", model.CleanFailed, off, "aborted"},
		"undeploy at once":                {deploy, erase, undeploy, "", model.Available, off, "requested_deleted"},
		"abort of a servicing":            {service, erase, abort, "", model.Active, on, "aborted"},
		"abort after the step":            {clean, raid, abort, agent.Succeeded, model.CleanFailed, off, "aborted"},
		"abort overtaken by a failure":    {clean, raid, abort, agent.Failed, model.CleanFailed, on, "step_failed"},
		"undeploy after the step":         {deploy, raid, undeploy, agent.Succeeded, model.Available, off, "requested_deleted"},
		"undeploy after the step's fault": {deploy, raid, undeploy, agent.Failed, model.Available, off, "step_failed"},
		"no undeploy while it may run":    {deploy, raid, undeploy, agent.Running, model.DeployFailed, on, "timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			start := starts[test.operation]
			s := newSite(t, start.state, func(c *Config) { c.Tools.AgentStepTimeout = time.Minute })
			ramdisk := s.bootAgent()
			work := planOf(test.operation)
			work.Steps = []model.Step{test.step, agentStep("deploy", "later", true)}
			work.Cleanup = plan.Named(plan.StepPowerOff)
			s.begin(start.verb, work)
			s.runDue()
			s.interrupt(test.verb)
			if test.deferredUntil != "" {
				s.runFor(10 * time.Second)
				require.Equal(t, lifecycle.Waiting, lifecycle.KindOf(s.node().State))
				require.Empty(t, s.machine.asked())
				ramdisk.finish(test.deferredUntil)
			}
			s.runToTheEnd()

			assert.Equal(t, test.state, s.node().State)
			assert.Equal(t, test.power, s.machine.power)
			assert.NotEmpty(t, s.reasons(test.history))
			assert.Equal(t, []string{test.step.Requested.Name}, ramdisk.started())
			assert.False(t, s.hasBoot())
		})
	}
}

func TestAnAbortWaitsForTheRebootThatAStepAskedFor(t *testing.T) {
	s := newSite(t, model.Manageable)
	flash := &model.RequestedStep{Interface: "deploy", Name: "flash", RebootRequested: true}
	work := planOf(model.OpClean, plan.StepPowerOff, plan.StepPowerOn, plan.StepReadFacts)
	work.Steps[0].Requested, work.Steps[1].Requested = flash, flash
	work.Interrupt = &model.Interrupt{Verb: string(lifecycle.Abort), AskedBy: dbtest.Tester}
	s.begin(lifecycle.Clean, work)
	s.runToTheEnd()
	assert.Equal(t, []string{callOff, callOn}, s.machine.asked())
	assert.Equal(t, []model.State{model.Cleaning, model.CleanWait, model.CleanFailed}, s.states())
	assert.Contains(t, s.node().LastError, "aborted by client a test")
}
