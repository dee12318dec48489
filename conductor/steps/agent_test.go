package steps

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/pxe"
)

// The writes that many plans share, by virtual media.
const (
	bootAgent    = "insert cdrom, boot cdrom, power on"
	releaseAgent = "power off, eject cdrom"
	rebootAgent  = releaseAgent + ", " + bootAgent
	bootDisk     = "eject cdrom, boot disk always, power on"
)

// withIdleAgent leaves the agent of a fast-track inspection running.
func withIdleAgent(r *rig) {
	r.tools.FastTrack = true
	r.prepare(verb("inspect"), "")
}

// before runs a plan until that step is next. The case goes on from there with resumed.
func before(step string, newPlan planner) func(*rig) {
	return func(r *rig) { r.prepare(newPlan, step) }
}

// oneMoreStep runs the one step that the setup has stopped before.
func oneMoreStep(r *rig) *model.Plan {
	work := r.store.load()
	work.Steps = work.Steps[:work.Next+1]
	return work
}

func agentFails(step, words string) func(*rig) {
	return func(r *rig) { r.agent.failures[step] = words }
}

func agentTakes(length time.Duration) func(*rig) { return func(r *rig) { r.agent.stepTime = length } }

// heartbeatsFor has the agent heard from before each attempt, until the test is that old.
func heartbeatsFor(length time.Duration) func(*rig) {
	return func(r *rig) {
		r.beforeAttempt = func() {
			if boot := r.store.boot; boot != nil && boot.Agent.URL != "" && r.elapsed() <= length {
				boot.Agent.LastHeartbeat = new(r.now)
			}
		}
	}
}

func agentNeverStarts(r *rig) { r.agent.neverStarts = true }

func TestWaitForAgent(t *testing.T) {
	t.Parallel()
	gotTo := func(milestone string) func(*rig) {
		return func(r *rig) { r.after(time.Minute, func() { r.store.reach(milestone) }) }
	}
	silent := func(given func(*rig), writes, advice string) stepCase {
		return stepCase{
			given: all(agentNeverStarts, given), writes: writes, takes: 30 * time.Minute,
			fails: advice, problem: model.ProblemAgentSilent,
		}
	}
	const netboot = "boot pxe, power on"
	runCases(t, verb("provide"), map[string]stepCase{
		"an ISO that nobody opened": silent(all(), bootAgent, "check that the BMC can reach the boot URL"),
		"an ISO that only the BMC opened": silent(
			gotTo(string(pxe.MilestoneISOProbed)), bootAgent, "never read, though the BMC can reach it"),
		"an ISO that was read": silent(
			gotTo(string(pxe.MilestoneISORead)), bootAgent, "No agent looked its node up"),
		"an agent that only looked up": silent(gotTo(model.MilestoneLookup), bootAgent, "never sent a valid heartbeat"),
		"a network boot that fetched nothing": silent(
			withBasicBMC, netboot, "was that the machine was powered on. The machine was given the boot URL "+bootURL),
		"a network boot that got its script": silent(
			all(withBasicBMC, gotTo(string(pxe.MilestoneScript))), netboot, "never asked for the kernel"),
		"a node with no port": silent(func(r *rig) { r.store.ports = nil }, bootAgent, "The node has no port"),
		"an ISO from its origin": silent(func(r *rig) {
			r.node.DriverInfo["deploy_iso"], r.tools.ISODownloadSource = r.origin+"/live.iso", "http"
		}, bootAgent, "Look at the machine's console"),
		"an override that never showed is the likely cause": {
			given: next("boot", ignored), writes: bootAgent, warns: "boot_override_not_shown",
			fails: "may follow its own boot order", problem: model.ProblemOverrideIgnored,
		},
		"media that never showed is mentioned": {
			given: all(agentNeverStarts, next("insert", ignored)), writes: bootAgent, warns: "media_not_shown",
			fails: "no slot shows it", problem: model.ProblemAgentSilent,
		},
		"an idle agent that never calls is a warning, without the boot's secret": {
			given: all(func(r *rig) { r.tools.FastTrack = true }, before(plan.StepWaitForIdleAgent, verb("inspect")),
				func(r *rig) { r.store.boot.Agent.URL = "" }),
			plan: resumed, warns: "agent_silent", takes: 2 * time.Minute,
			then: func(t *testing.T, r *rig) { assert.NotContains(t, r.warnings[0].Text, r.store.boot.Secret) },
		},
		"a boot that has ended": {plan: only(model.OpClean, plan.StepWaitForAgent), fails: "has ended"},
	})
}

func TestRunAgentStep(t *testing.T) {
	t.Parallel()
	ready := before(plan.StepRunAgentStep, verb("clean", "deploy.polish"))
	failsAs := func(words string, problem model.Problem) stepCase {
		return stepCase{
			given: all(ready, agentFails("polish", words)), writes: "agent polish", fails: words, problem: problem,
		}
	}
	const once, twice = "agent polish", "agent polish, agent polish"
	runCases(t, oneMoreStep, map[string]stepCase{
		"it is followed to its end, and gets no password": {
			given: all(driverInfo("a_password", "hunter2"), ready, agentTakes(time.Minute)), writes: once,
			takes: time.Minute,
			then: func(t *testing.T, r *rig) {
				assert.Contains(t, r.agent.params["polish"], `"address":"52:54:00:00:00:01"`)
				assert.Contains(t, r.agent.params["polish"], `"a_password":"******"`)
			},
		},
		"a lost answer is not repeated":        {given: all(ready, next("agent", answerLost)), writes: once},
		"a lost request is":                    {given: all(ready, next("agent", unreachable)), writes: twice},
		"a crash before the receipt is stored": {given: all(ready, next("agent", crashAfter)), writes: once},
		"a crash before the request has left":  {given: all(ready, next("agent", crashBefore)), writes: twice},
		"the same step twice is not taken for one": {
			plan:   verb("clean", "deploy.polish", "deploy.polish"),
			writes: bootAgent + ", " + twice + ", " + releaseAgent,
		},
		"a lease lost after the intent leaves the request to the next holder": {
			given: all(ready, loseLeaseAfterIntent, func(r *rig) { r.advance(time.Hour - r.elapsed()) }), writes: once,
			then: func(t *testing.T, r *rig) {
				assert.Equal(t, time.Hour+time.Second, r.writes[0].at.Sub(startOfTest))
			},
		},
		"an agent that has restarted is not given it again": {
			given: all(ready, agentTakes(time.Hour), func(r *rig) {
				r.after(5*time.Second, func() { r.agent.commands = nil })
			}),
			writes: once, fails: "may be half done",
		},
		"an agent that has died fails it after the retry budget": {
			given: all(ready, func(r *rig) { r.agent.up = false }),
			fails: "list commands", problem: model.ProblemNoAnswer, takes: 5 * time.Minute,
		},
		"a stock step that never ends times out": {
			given: all(func(r *rig) { r.tools.AgentStepTimeout = time.Minute }, heartbeatsFor(time.Hour),
				before(plan.StepRunAgentStep, verb("clean", "deploy.erase_devices_metadata")), agentTakes(time.Hour)),
			writes: "agent erase_devices_metadata", fails: "the agent to finish deploy.erase_devices_metadata",
			problem: model.ProblemTimeout, takes: time.Minute,
		},
		"a custom step lasts while its agent heartbeats": {
			given:  all(ready, heartbeatsFor(3*time.Hour), agentTakes(2*time.Hour)),
			writes: once, takes: 2 * time.Hour,
		},
		"and times out once they stop": {
			given:  all(ready, heartbeatsFor(time.Hour), agentTakes(2*time.Hour)),
			writes: once, fails: "the last one came at", problem: model.ProblemTimeout,
			then: func(t *testing.T, r *rig) { assert.InDelta(t, 90, r.elapsed().Minutes(), 1) },
		},
		"it may take its agent off the network for longer than the retry budget": {
			given: all(ready, agentTakes(20*time.Minute), func(r *rig) {
				r.after(time.Minute, func() { r.agent.up = false })
				r.after(19*time.Minute, func() { r.agent.up = true })
			}),
			writes: once, takes: 20 * time.Minute,
		},
		"but not for good": {
			given: all(ready, agentTakes(time.Hour),
				func(r *rig) { r.after(time.Minute, func() { r.agent.up = false }) }),
			writes: once, fails: "does not answer either", problem: model.ProblemTimeout,
		},
		"an agent that is heard and cannot be reached fails it": {
			given: all(ready, heartbeatsFor(time.Hour), agentTakes(time.Hour),
				func(r *rig) { r.after(time.Minute, func() { r.agent.up = false }) }),
			writes: once, fails: "list commands", problem: model.ProblemNoAnswer,
		},
		"erasing whole disks may take longer": {
			given: all(func(r *rig) { r.tools.AgentStepTimeout = time.Minute }, agentTakes(2*time.Minute),
				before(plan.StepRunAgentStep, verb("clean", "deploy.erase_devices"))),
			writes: "agent erase_devices",
		},
		"a failure is the agent's":  failsAs("out of wax", model.ProblemAgentFailed),
		"or the root device hints'": failsAs("No suitable device was found", model.ProblemNoRootDevice),
		"or the checksum's":         failsAs("Error verifying image checksum", model.ProblemChecksum),
		"a step may ask for a reboot": {
			given: before(plan.StepRunAgentStep, verb("clean", "deploy.flash")), writes: "agent flash, " + rebootAgent,
		},
		"new hardware managers get the step with their versions": {
			given: all(ready, func(r *rig) { r.agent.version = "2" }), writes: once,
		},
		"an automated cleaning starts over with their steps": {
			given: func(r *rig) {
				r.agent.nextVersions = []string{"1", "2"}
				r.agent.offers = []agent.Step{
					{Interface: "deploy", Name: "flash", Priority: 9, RebootRequested: true},
					{Interface: "deploy", Name: "polish", Priority: 8},
				}
				r.prepare(verb("provide"), plan.StepRunAgentStep)
				r.agent.offers = []agent.Step{{Interface: "deploy", Name: "wax", Priority: 7}}
			},
			plan: resumed, writes: "agent flash, " + rebootAgent + ", agent wax, " + releaseAgent,
		},
		"an agent that refuses its own versions": {
			given: all(ready, func(r *rig) { r.agent.rejectsVersion = true }), fails: "that it reports itself",
		},
	})
}

func TestShutDownAgent(t *testing.T) {
	t.Parallel()
	ready := before(plan.StepShutDownAgent, verb("active"))
	runCases(t, resumed, map[string]stepCase{
		"the agent switches the machine off": {
			given: ready, writes: "agent power_off, " + bootDisk, takes: shutdownTime,
		},
		"the BMC does if the agent is slow": {
			given:  all(ready, next("agent", ignored)),
			writes: "agent power_off, power off, " + bootDisk, warns: "agent_shutdown_slow", takes: agentShutdownTime,
		},
		"an agent that does not confirm still gets its time": {
			given:  all(ready, next("agent", answerLost)),
			writes: "agent power_off, " + bootDisk, warns: "agent_shutdown_refused",
		},
		"a forced reboot only flushes the disks": {
			given:  all(driverInfo("deploy_forces_oob_reboot", true), ready),
			writes: "agent sync, power off, " + bootDisk,
		},
		"on a machine that must stay on, the agent is locked down": {
			given:  all(neverOff, ready),
			writes: "agent sync, agent lockdown, eject cdrom, boot disk always, power restart",
		},
	})
}

func TestCollectLogs(t *testing.T) {
	t.Parallel()
	cleanup := func(r *rig) *model.Plan {
		work := &model.Plan{
			Operation: model.OpDeploy, Failure: &model.PlanFailure{}, Steps: plan.Named(plan.StepPowerOff),
		}
		CollectLogsFirst(work, r.store.boot)
		r.store.boot = nil
		return work
	}
	logIs := func(want string) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) { assert.Equal(t, want, strings.TrimPrefix(string(r.agentLog), "\x1f\x8b")) }
	}
	runCases(t, cleanup, map[string]stepCase{
		"they are fetched before the power goes": {
			given: withIdleAgent, writes: "power off", then: logIs("the journal"),
		},
		"a busy agent is left alone": {
			given:  all(withIdleAgent, func(r *rig) { r.agent.commands = []*agentCommand{{Status: agent.Running}} }),
			writes: "power off", then: logIs(""),
		},
		"a failure is a warning": {
			given:  all(withIdleAgent, next("read collect", unreachable)),
			writes: "power off", warns: "agent_logs_lost", then: logIs(""),
		},
	})
}

func TestFinalizeRescue(t *testing.T) {
	t.Parallel()
	ready := all(withInstance, before(plan.StepFinalizeRescue, verb("rescue")))
	const once = "agent finalize_rescue"
	runCases(t, resumed, map[string]stepCase{
		"the agent gets a hash of the password, and is forgotten": {
			given: ready, writes: once,
			then: func(t *testing.T, r *rig) {
				assert.Contains(t, r.agent.params["finalize_rescue"], `"rescue_password":"$`)
				assert.NotContains(t, r.agent.params["finalize_rescue"], "hunter2")
				assert.Empty(t, r.store.boot.Agent.URL)
			},
		},
		"silence after a lost answer is the receipt": {
			given: all(ready, next("agent", answerLost)), writes: once, takes: 15 * time.Second,
		},
		"so is silence after a crash": {given: all(ready, next("agent", crashAfter)), writes: once},
		"an agent that still listens is told again": {
			given: all(ready, next("agent", unreachable)), writes: once + ", " + once,
		},
		"silence before the password was sent is a failure": {
			given: all(ready, func(r *rig) { r.agent.up = false }),
			fails: "list commands", problem: model.ProblemNoAnswer,
		},
	})
}
