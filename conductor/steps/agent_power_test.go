package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// withAgentPower leaves a running agent. The other interfaces keep their BMC, by which a duplicate node is known.
func withAgentPower(r *rig) {
	withIdleAgent(r)
	r.node.Interfaces["power"], r.node.Interfaces["management"], r.node.Interfaces["boot"] = "agent", "noop", "ipxe"
}

// guardedReboot is a client's reboot as intake stores it.
func guardedReboot(r *rig) *model.Plan {
	work, _, _ := plan.Power(r.node, model.Reboot, 0)
	return plan.Guard(work, r.node)
}

func TestRebootThroughTheAgent(t *testing.T) {
	t.Parallel()
	const reboot = "agent run_image"
	keepsToken := func(t *testing.T, r *rig) { assert.NotNil(t, r.store.boot) }
	runCases(t, guardedReboot, map[string]stepCase{
		"it ends the boot, and waits until the agent is gone": {
			given: withAgentPower, writes: reboot, takes: shutdownTime,
			then: func(t *testing.T, r *rig) { assert.Nil(t, r.store.boot) },
		},
		"a lost answer is found in the agent's list": {given: all(withAgentPower, next(reboot, answerLost)), writes: reboot},
		"a lost request is sent again": {
			given: all(withAgentPower, next(reboot, unreachable)), writes: reboot + ", " + reboot,
		},
		"an agent that goes down before it answers": {
			given: all(withAgentPower, next(reboot, answerLost), func(r *rig) {
				r.beforeAttempt = func() { r.agent.up = len(r.writes) == 0 }
			}),
			writes: reboot, warns: "restart_unanswered",
		},
		"a refusal": {given: all(withAgentPower, next(reboot, refused)), writes: reboot, fails: "says no"},
		"a machine that stays up": {
			given: all(withAgentPower, func(r *rig) { r.beforeAttempt = func() { r.timers = nil } }), writes: reboot,
			fails: "the agent to reboot the machine", problem: model.ProblemTimeout,
		},
		"a silent agent": {
			given: all(withAgentPower, func(r *rig) { r.advance(time.Hour) }),
			fails: "last heard at", problem: model.ProblemNoAnswer, then: keepsToken,
		},
		"a busy agent": {
			given: all(withAgentPower, func(r *rig) {
				r.agent.commands = append(r.agent.commands, &agentCommand{ID: "1", Name: "erase", Status: "RUNNING"})
			}),
			fails: "still running erase", problem: model.ProblemDeviceBusy, then: keepsToken,
		},
	})
}
