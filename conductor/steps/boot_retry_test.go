package steps

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

const (
	bootFromNetwork = "boot pxe, power on"
	retryNetwork    = "power off, " + bootFromNetwork
)

func retriesAfter20Minutes(r *rig) {
	r.tools.BootRetryTime, r.tools.AgentTimeout = 20*time.Minute, 50*time.Minute
}

var withBootRetry = all(withBasicBMC, retriesAfter20Minutes)

// firstBootFails keeps the agent from starting until a retry has been recorded.
func firstBootFails(r *rig) {
	boot := r.bmc.onBoot
	r.bmc.onBoot = func(device drivers.BootDevice) {
		if len(r.warnings) > 0 {
			boot(device)
		}
	}
}

// untilTheAgentCalls is a plan of that operation with nothing but the boot.
func untilTheAgentCalls(operation model.Operation) planner {
	return func(r *rig) *model.Plan {
		return &model.Plan{Operation: operation, Steps: plan.RebootAgentSequence(r.node, false)}
	}
}

// whenNext changes the rig once, right before the first attempt at a step.
func whenNext(name string, change func(*rig)) func(*rig) {
	return func(r *rig) {
		r.beforeAttempt = func() {
			if r.store.load().Current().Name == name {
				r.beforeAttempt = nil
				change(r)
			}
		}
	}
}

func reached(milestone pxe.Milestone) func(*rig) {
	return func(r *rig) { r.store.reach(string(milestone)) }
}

func TestBootRetry(t *testing.T) {
	t.Parallel()
	lookUp := func(r *rig) { r.store.reach(model.MilestoneLookup) }
	neverRetried := func(writes string, given ...func(*rig)) stepCase {
		return stepCase{
			given: all(agentNeverStarts, all(given...)), writes: writes, takes: 50 * time.Minute,
			fails: "timeout after 50m0s", problem: model.ProblemAgentSilent,
		}
	}
	inspection := neverRetried(bootFromNetwork, withBootRetry)
	inspection.plan = untilTheAgentCalls(model.OpInspect)
	runCases(t, untilTheAgentCalls(model.OpDeploy), map[string]stepCase{
		"the second boot works": {
			given:  all(withBootRetry, firstBootFails, whenNext(plan.StepWaitForAgent, reached(pxe.MilestoneKernel))),
			writes: bootFromNetwork + ", " + retryNetwork, warns: "boot_retried", takes: 22 * time.Minute,
			then: func(t *testing.T, r *rig) {
				assert.Contains(t, r.warnings[0].Text, "20m0s (--boot-retry-time); the last thing seen was that "+
					"the machine fetched the kernel")
			},
		},
		"all the tries share one timeout": {
			given: all(withBootRetry, agentNeverStarts), writes: bootFromNetwork + strings.Repeat(", "+retryNetwork, 2),
			warns: "boot_retried, boot_retried", takes: 50 * time.Minute,
			fails: "The machine was booted 3 times", problem: model.ProblemAgentSilent,
		},
		"our own outage does not count": {
			given: all(withBootRetry, firstBootFails, func(r *rig) {
				r.store.outages = model.Outages{{From: r.now, To: r.now.Add(7 * time.Minute), Role: model.RoleBoot}}
			}),
			writes: bootFromNetwork + ", " + retryNetwork, warns: "boot_retried", takes: 29 * time.Minute,
		},
		"a machine that is never off is reset": {
			given:  all(withBootRetry, neverOff, firstBootFails),
			writes: "boot pxe, power restart, boot pxe, power restart", warns: "boot_retried",
		},
		"a rescue shuts down what may be the instance": {
			given: all(withBootRetry, firstBootFails), plan: untilTheAgentCalls(model.OpRescue),
			writes: bootFromNetwork + ", power soft off, " + bootFromNetwork, warns: "boot_retried",
		},
		"an agent that calls at the last moment": {
			given: all(withBootRetry, firstBootFails,
				whenNext(plan.StepRetryBoot, func(r *rig) { r.agent.boot(drivers.BootPXE) })),
			writes: bootFromNetwork,
		},
		"a lookup at the last moment": neverRetried(bootFromNetwork, withBootRetry,
			whenNext(plan.StepRetryBoot, lookUp)),
		"an agent that has looked up": neverRetried(bootFromNetwork, withBootRetry,
			whenNext(plan.StepWaitForAgent, lookUp)),
		"virtual media": neverRetried(bootAgent, retriesAfter20Minutes),
		"switched off": neverRetried(bootFromNetwork, withBootRetry,
			func(r *rig) { r.tools.BootRetryTime = 0 }),
		"an inspection": inspection,
		"a POST that applies a change": {
			given: all(withBootRetry, agentNeverStarts),
			plan: func(r *rig) *model.Plan {
				work := untilTheAgentCalls(model.OpClean)(r)
				work.Change = &model.BMCChange{Subject: "bios"}
				return work
			},
			writes: bootFromNetwork, fails: "timeout after 50m0s", problem: model.ProblemAgentSilent,
		},
	})
}
