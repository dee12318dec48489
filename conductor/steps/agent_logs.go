package steps

import (
	"context"
	"fmt"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

const (
	// logsProbeTimeout is the most that an agent which has just died can hold back a failure.
	logsProbeTimeout = 2 * time.Second
	logsTimeout      = 30 * time.Second
)

// CollectLogsFirst has the clean-up of a plan that has just failed begin with the logs of the boot's agent.
func CollectLogsFirst(work *model.Plan, boot *model.Boot) {
	work.Failure.Agent = new(accessTo(boot))
	work.Steps = append(plan.Named(plan.StepCollectLogs), work.Steps...)
}

// collectLogs tries once, and never fails. A busy agent is left alone: it may be writing firmware.
func (r *Run) collectLogs(ctx context.Context) (Result, error) {
	client, err := r.agentAt(*r.Plan.Failure.Agent)
	if err == nil && answersIdle(ctx, client, logsProbeTimeout) {
		r.Effects.AgentLog, err = client.Logs(ctx)
	}
	if err != nil {
		r.Effects.Warnings = append(r.Effects.Warnings, LogsLost(err))
	}
	return done, nil
}

// LogsLost tells why a failure comes without the logs of an agent that was there to give them.
func LogsLost(cause error) Warning {
	return Warning{"agent_logs_lost", fmt.Sprintf("The agent's logs could not be kept: %v.", cause)}
}
