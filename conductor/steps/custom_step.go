package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// longStepTimeout is for the steps whose time grows with the size of the disks.
const longStepTimeout = 7 * 24 * time.Hour

// stockSteps are the other steps of ironic-python-agent's own, none of which has a reason to run for hours.
var stockSteps = []string{
	"write_image", "execute_bootc_install", "inject_files", "erase_devices_metadata", "erase_pstore",
	"clean_uefi_nvram", "create_configuration", "apply_configuration", "delete_configuration",
}

// stockStepTimeout returns how long one of the agent's own steps may take. Nobody knows that of a custom step: the
// assisted installer's runs until a person starts the installation.
func (r *Run) stockStepTimeout(requested model.RequestedStep) (limit time.Duration, isStock bool) {
	if plan.ErasesWholeDisks(requested) || strings.HasPrefix(requested.Name, "burnin_") {
		return longStepTimeout, true
	}
	return r.AgentStepTimeout, slices.Contains(stockSteps, requested.Name)
}

// followCustomStep waits for a step under way for as long as its agent sends heartbeats. unanswered is the error of an
// agent that could not be asked about the step, or nil.
func (r *Run) followCustomStep(ctx context.Context, requested model.RequestedStep, unanswered error) (Result, error) {
	boot, _, err := r.currentBoot(ctx)
	if err != nil || boot.Agent.LastHeartbeat == nil {
		return done, cmp.Or(err, unanswered, errors.New("the agent was stopped during the step"))
	}
	silence, err := r.uptimeSince(ctx, *boot.Agent.LastHeartbeat, model.RoleAPI)
	if err != nil {
		return done, err
	}
	advice := fmt.Sprintf("A custom step lasts while its agent sends heartbeats, and the last one came at %s.",
		boot.Agent.LastHeartbeat.UTC().Format(time.RFC3339))
	if unanswered != nil {
		// An agent that is heard and cannot be reached gets the usual retries. One that is off the network
		// altogether gets the whole timeout, as in Ironic: its step may be configuring that network.
		if silence < plan.HeartbeatTimeout {
			return done, unanswered
		}
		advice += fmt.Sprintf(" The agent does not answer either: %v.", unanswered)
	}
	if refusals := boot.AgentsTurnedAway(r.Plan.Operation); len(refusals) > 0 {
		advice += " " + model.DescribeTurnedAway(refusals)
	}
	progress := &r.Plan.Progress
	deadline := r.Store.Now().Add(r.AgentTimeout - silence)
	if !progress.Deadline.IsZero() && deadline.After(progress.Deadline) { // The first wait sets a full one.
		progress.Deadline = deadline
	}
	return wait("the agent to finish "+requested.String(), r.AgentTimeout, agentRecheck,
		advice+" Look at the machine's console for the agent's log."), nil
}
