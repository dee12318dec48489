package steps

import (
	"context"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// Definition is a step's code, and how the conductor is to run it.
type Definition struct {
	Run stepFunc
	// Waits marks a step that depends on the agent or a queue. While it waits the node is in a wait
	// state, where it can be aborted, and maintenance keeps it from starting.
	Waits bool
	// OnAgent marks a step that puts the node in its wait state before it has had to wait.
	OnAgent bool
	// Optional marks a step whose failure is only a warning.
	Optional bool
	// Timeout bounds one attempt.
	Timeout time.Duration
	// RetryBudget is how long retryable errors are retried, counted from the first.
	RetryBudget time.Duration
	// FailsQuickly marks a step whose verdict must come within 30 s, if the device answers or refuses connections.
	FailsQuickly bool
}

type stepFunc = func(*Run, context.Context) (Result, error)

// row is a step in the catalog.
type row struct {
	run    stepFunc
	class  class
	traits traits
}

// class gives a step its timeout, its retry budget and its wait state, from the operator's settings.
type class func(plan.Settings) Definition

const (
	// bmcTimeout is a backstop. Each request has its own timeout, and an attempt may make hundreds.
	bmcTimeout      = time.Hour
	downloadTimeout = time.Hour
	attemptTimeout  = 2 * time.Minute
	// agentAttemptTimeout covers a few requests to an agent that is slow to answer.
	agentAttemptTimeout = 10 * time.Minute

	// verifyRetryBudget outlasts a BMC's hiccup.
	verifyRetryBudget   = 15 * time.Second
	downloadRetryBudget = 15 * time.Second
	agentRetryFactor    = 5
	// changeRetryFactor outlasts a BMC's restart into its new firmware.
	changeRetryFactor = 20
)

// onMachine is the usual class: the step talks to the BMC, or to nothing.
func onMachine(s plan.Settings) Definition {
	return Definition{Timeout: bmcTimeout, RetryBudget: s.RetryTime}
}

// probing only reads from the BMC, and gives up soon.
func probing(s plan.Settings) Definition {
	return Definition{Timeout: bmcTimeout, RetryBudget: min(verifyRetryBudget, s.RetryTime)}
}

func downloads(s plan.Settings) Definition {
	return Definition{Timeout: downloadTimeout, RetryBudget: min(downloadRetryBudget, s.RetryTime)}
}

// waiting puts the node in its wait state only if the step has to wait.
func waiting(s plan.Settings) Definition {
	budget := min(agentRetryFactor*s.RetryTime, s.AgentTimeout)
	return Definition{Waits: true, Timeout: agentAttemptTimeout, RetryBudget: budget}
}

// onAgent puts the node in its wait state from the start.
func onAgent(s plan.Settings) Definition {
	definition := waiting(s)
	definition.OnAgent = true
	return definition
}

// inChange follows a change that the BMC is making.
func inChange(s plan.Settings) Definition {
	return Definition{Waits: true, Timeout: bmcTimeout, RetryBudget: changeRetryFactor * s.RetryTime}
}

func forIdleAgent(plan.Settings) Definition { return Definition{Waits: true, Timeout: attemptTimeout} }

func forLogs(plan.Settings) Definition { return Definition{Timeout: logsTimeout} }

// traits are the ways in which a step differs from the others of its class.
type traits uint8

const plain traits = 0

const (
	// optional and failsQuickly set the fields of Definition with those names.
	optional traits = 1 << iota
	failsQuickly
	// rebootsIfPending marks a step whose write a BMC may refuse until a reboot has applied an earlier change.
	rebootsIfPending
	// partOfReboot marks a step that may run in the reboot that applies a change.
	partOfReboot
)

func (t traits) has(trait traits) bool { return t&trait != 0 }

// Definition returns the step of that name.
func (t *Tools) Definition(name string) (Definition, bool) {
	step, known := catalog[name]
	if !known {
		return Definition{}, false
	}
	definition := step.class(t.Settings)
	definition.Run = step.run
	if step.traits.has(rebootsIfPending) {
		definition.Run = afterPendingChange(step.run)
	}
	definition.Run = guarded(definition.Run)
	definition.Optional, definition.FailsQuickly = step.traits.has(optional), step.traits.has(failsQuickly)
	return definition, true
}

// DuringChange adapts a step to a firmware update under way, in which the BMC may restart at any moment.
func (t *Tools) DuringChange(definition Definition, work *model.Plan) Definition {
	bmcMayRestart := work.Change != nil && plan.MayRestartBMC(work.Change.Subject)
	if !bmcMayRestart || !catalog[work.Current().Name].traits.has(partOfReboot) {
		return definition
	}
	step := definition.Run
	definition.RetryBudget = changeRetryFactor * t.RetryTime
	definition.Run = func(r *Run, ctx context.Context) (Result, error) {
		result, err := step(r, ctx)
		return result, r.duringUpdate(err)
	}
	return definition
}
