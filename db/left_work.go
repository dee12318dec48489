package db

import (
	"context"

	"unironic/db/model"
	"unironic/internal/redact"
)

// notLeft keeps the conductor $1 from claiming work that it has left, until it is time to look again.
const notLeft = `(NOT $1 = ANY (w.left_by) OR w.retry_at <= now())`

// LeaveWork lets a node go, within UnderLease, with its work untouched and still due, so that any other conductor can
// take it at once. This one looks again after 5 s, and then ever more rarely, down to once a minute.
//
// The obstacle is zero if there is nothing to report. With excuse, the time until now does not make the plan overdue.
func (tx *Tx) LeaveWork(
	ctx context.Context, lease *Lease, node *model.Node, obstacle model.Obstacle, excuse bool, actor model.Actor,
) (isNews bool, err error) {
	// After a wake there may be a BMC request that this conductor can answer.
	const leave = `
		UPDATE node_work SET holder = NULL,
			left_by = ARRAY(SELECT id FROM conductors WHERE expires_at > now()
				AND CASE WHEN id = $2 THEN wakes = $3 ELSE id = ANY (left_by) END),
			left_at = coalesce(left_at, now()),
			retry_at = now() + least(greatest(now() - left_at, interval '5 s'), interval '1 min'),
			left_problem = coalesce(nullif($4, ''), left_problem), left_text = coalesce(nullif($5, ''), left_text),
			excused_until = CASE WHEN $6 THEN now() ELSE excused_until END
		WHERE node_id = $1`
	tx.signal(SignalDue)
	text := storableText(redact.Text(obstacle.Text), maxReasonLength)
	err = exec(ctx, tx.conn, leave, lease.NodeID, lease.Holder, lease.wakes, obstacle.Problem, text, excuse)
	if err != nil || obstacle.Problem == "" || obstacle.Problem == lease.leftProblem {
		return false, err
	}
	return tx.recordOnce(ctx, node, actor.Because(string(obstacle.Problem), text).As(model.Warning))
}

// recordOnce adds a reason to the history, unless the node's newest event has the same code.
func (tx *Tx) recordOnce(ctx context.Context, node *model.Node, reason model.Reason) (recorded bool, err error) {
	newest := `
		SELECT (SELECT reason->>'code' FROM node_history WHERE node_id = $1 AND ` + notAudit + ` ORDER BY id DESC LIMIT 1)
			IS DISTINCT FROM $2`
	if err := tx.conn.QueryRow(ctx, newest, node.ID, reason.Code).Scan(&recorded); err != nil || !recorded {
		return false, translate(err)
	}
	return true, tx.Record(ctx, node, EventProvisioning, reason)
}

// leftByAll is true if every live conductor of the group of node n has left its work w.
const leftByAll = `NOT EXISTS (SELECT FROM conductors c
	WHERE c.conductor_group = n.conductor_group AND c.expires_at > now() AND c.leaves_newer_plans
		AND NOT c.id = ANY (w.left_by))`

// LeftByAll returns why every conductor that could work on a locked node has left its plan. It is zero if one has not.
func (tx *Tx) LeftByAll(ctx context.Context, nodeID int64) (obstacle model.Obstacle, err error) {
	const query = `
		SELECT CASE WHEN ` + leftByAll + ` THEN w.left_problem ELSE '' END, w.left_text
		FROM node_work w JOIN nodes n ON n.id = w.node_id WHERE n.id = $1`
	if err := tx.conn.QueryRow(ctx, query, nodeID).Scan(&obstacle.Problem, &obstacle.Text); err != nil ||
		obstacle.Problem == "" {
		return model.Obstacle{}, nodeGone(err)
	}
	return obstacle, nil
}

// OthersMayTry reports, within UnderLease, whether another live conductor of the node's group has yet to leave its work.
func (tx *Tx) OthersMayTry(ctx context.Context, lease *Lease) (may bool, err error) {
	const query = `
		SELECT NOT ` + leftByAll + `
		FROM (SELECT left_by || holder AS left_by FROM node_work WHERE node_id = $1) w, nodes n WHERE n.id = $1`
	err = tx.conn.QueryRow(ctx, query, lease.NodeID).Scan(&may)
	return may, nodeGone(err)
}
