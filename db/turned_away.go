package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/redact"
)

// maxToldAtOnce bounds the work of one request that needs no login. An agent repeats its lookup, so every node that
// waits is told in the end.
const maxToldAtOnce = 20

var apiService = model.Actor{Client: "unironic's API"}

// awaitsRequest holds for the boots b, of nodes n, that are still waiting for such a request.
var awaitsRequest = map[model.AgentRequest]string{
	model.AgentInventory: `b.report IS NULL AND n.provision_state IN ('inspecting', 'inspect wait')`,
	model.AgentLookup:    `b.agent_url = '' AND NOT b.milestones @> '[{"name": "` + model.MilestoneLookup + `"}]'`,
	// While the node is busy, the agent of its last boot may not have been switched off yet.
	model.AgentHeartbeat: `NOT n.busy`,
}

// TurnAway records a refusal on those of the nodes that wait for such a request. One that names no node is recorded on
// any that waits. A boot keeps only the first of each kind, so no caller can flood a history.
func (s *Store) TurnAway(ctx context.Context, refusal model.TurnedAway, nodeIDs ...int64) error {
	refusal.Cause = storableText(redact.Text(refusal.Cause), maxRefusalLength)
	const kind = `jsonb_build_object('request', $1::text, 'named', $2::boolean)`
	untold := `b.node_id = n.id AND b.runs_agent AND ` + awaitsRequest[refusal.Request] + `
		AND NOT b.turned_away @> jsonb_build_array(` + kind + `)`
	waiting, err := collect(ctx, s.pool, pgx.RowTo[int64],
		`SELECT n.id FROM boots b, nodes n WHERE `+untold+` AND (NOT $2 OR n.id = ANY ($3)) LIMIT $4`,
		refusal.Request, refusal.Named, nodeIDs, maxToldAtOnce)
	if err != nil {
		return err
	}
	update := `
		UPDATE boots b
		SET turned_away = turned_away || (` + kind + ` || jsonb_build_object('cause', $4::text, 'at', now()))
		FROM nodes n WHERE n.id = $3 AND ` + untold
	reason := apiService.Because(string(model.ProblemAgentTurnedAway), refusal.String()).As(model.Warning)
	for _, id := range waiting {
		// Locking reads the whole node, which must have its room in the memory budget first.
		if _, err = s.NodeByID(ctx, id); err == nil {
			err = s.InTx(ctx, func(tx *Tx) error {
				node, err := tx.LockNode(ctx, id)
				if err != nil {
					return err
				}
				tag, err := tx.conn.Exec(ctx, update, refusal.Request, refusal.Named, id, refusal.Cause)
				if err != nil || tag.RowsAffected() == 0 {
					return translate(err)
				}
				return tx.Record(ctx, node, EventProvisioning, reason)
			})
		}
		if err != nil && !model.Refused(err, model.NotFound) {
			return err
		}
	}
	return nil
}
