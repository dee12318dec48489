package conductor

import (
	"context"
	"errors"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/agent"
)

// planForLogs adds a step to the clean-up of a failed plan, if the plan had an agent that has called.
func planForLogs(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan) error {
	if len(plan.Cleanup) == 0 {
		return nil
	}
	boot, err := agentBoot(ctx, tx, node)
	if errors.Is(err, db.ErrNoBoot) {
		return nil
	}
	if err == nil && boot.Agent.URL != "" {
		steps.CollectLogsFirst(plan, boot)
	}
	return err
}

// keepReportedLogs stores the logs that come with a failed inspection, after which the agent exits.
// The report counts whether or not they are sound.
func keepReportedLogs(ctx context.Context, tx *db.Tx, node *model.Node, encoded string, actor model.Actor) error {
	if encoded == "" {
		return nil
	}
	archive, err := agent.DecodeLogs(encoded)
	if err != nil {
		lost := steps.LogsLost(err)
		return tx.Record(ctx, node, db.EventProvisioning, actor.Because(lost.Code, lost.Text).As(model.Warning))
	}
	return tx.KeepAgentLog(ctx, node.ID, model.OpInspect, archive)
}
