package steps

import (
	"context"
	"fmt"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
)

const (
	// logsProbeTimeout limits how long a dead agent delays the report of a failure.
	logsProbeTimeout = 2 * time.Second
	logsTimeout      = 30 * time.Second
)

// CollectLogsFirst makes the clean-up of a plan that has just failed begin by fetching the agent's logs.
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

// LogsLost is the warning that the logs of a running agent could not be fetched or stored.
func LogsLost(cause error) Warning {
	return Warning{"agent_logs_lost", fmt.Sprintf("The agent's logs could not be kept: %v.", cause)}
}
