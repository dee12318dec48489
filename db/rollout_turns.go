package db

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// turnsPerStatement keeps each statement of a large rollout well within its deadline.
const turnsPerStatement = 2000

const turnFields = `t.position, t.node_id, t.owner, t.lessee, t.node_uuid, t.node_name, t.action, t.erases_disks, t.value,
	t.state, t.reason, t.started_at, t.ended_at, t.put_off_at IS NOT NULL`

func turnTargets(t *model.Turn) []any {
	return []any{
		&t.Position, &t.NodeID, &t.Holders.Owner, &t.Holders.Lessee, &t.UUID, &t.Name, &t.Action, &t.ErasesDisks, &t.Value,
		&t.State, &t.Reason, &t.StartedAt, &t.EndedAt, &t.WasPutOff,
	}
}

// nextTurnOfR is the end of a query for the turn that the rollout r takes next. One that was put off comes up again
// when its group has a conductor, or has had a minute to get one. While no conductor at all is alive, none comes up.
const nextTurnOfR = `
	FROM rollout_turns t
	WHERE t.rollout_id = r.id AND t.state = 'pending' AND EXISTS (SELECT FROM conductors WHERE expires_at > now())
		AND (r.one_per = '' OR lower(t.value) NOT IN (
			SELECT lower(value) FROM rollout_turns WHERE rollout_id = r.id AND state = 'working'))
		AND (t.put_off_at IS NULL OR t.put_off_at < now() - interval '1 minute'
			OR t.awaits_group IN (SELECT conductor_group FROM conductors WHERE expires_at > now()))
	ORDER BY t.position LIMIT 1`

// turnStates are those of a node that a rollout is working on.
const turnStates = `('cleaning', 'clean wait', 'clean hold', 'servicing', 'service wait', 'service hold')`

// endedTurnsOfR is the end of a query for the working turns of the rollout r whose nodes n have left that work.
//
// The event h decides, because the node may have moved on since: an aborted servicing leads back to active. The
// events with seconds are the changes of state. New steps for a held servicing replace the runbook's.
var endedTurnsOfR = `
	FROM rollout_turns t LEFT JOIN nodes n ON n.id = t.node_id
	LEFT JOIN LATERAL (
		SELECT id, state, reason, owner, lessee, event_type FROM node_history
		WHERE node_id = t.node_id AND id > t.after_event AND (
			event_type = 'deletion' OR reason->>'code' = 'requested_service'
			OR seconds IS NOT NULL AND ` + notAudit + ` AND state NOT IN ` + turnStates + `
				AND NOT (t.action = 'clean_and_provide' AND state = 'manageable'))
		ORDER BY id LIMIT 1) h ON true
	WHERE t.rollout_id = r.id AND t.state = 'working'
		AND (h.id IS NOT NULL OR n.id IS NULL OR n.provision_state NOT IN ` + turnStates + `)`

func (tx *Tx) insertTurns(ctx context.Context, rolloutID int64, turns []model.Turn) error {
	const insert = `
		INSERT INTO rollout_turns (rollout_id, position, node_id, node_uuid, node_name, owner, lessee, action, erases_disks,
			value, state, reason)
		SELECT $1, * FROM unnest($2::int[], $3::bigint[], $4::text[]::uuid[], $5::text[], $6::text[], $7::text[], $8::text[],
			$9::bool[], $10::text[], $11::text[], $12::text[])`
	position := 0
	for some := range slices.Chunk(turns, turnsPerStatement) {
		var positions []int
		var ids []int64
		var erases []bool
		var uuids, names, owners, lessees, actions, values, states, reasons []string
		for _, t := range some {
			position++
			positions, ids, erases = append(positions, position), append(ids, t.NodeID), append(erases, t.ErasesDisks)
			uuids, names = append(uuids, t.UUID), append(names, t.Name)
			owners, lessees = append(owners, t.Holders.Owner), append(lessees, t.Holders.Lessee)
			actions, values = append(actions, string(t.Action)), append(values, t.Value)
			states, reasons = append(states, string(t.State)), append(reasons, storableText(t.Reason, maxReasonLength))
		}
		if err := exec(ctx, tx.conn, insert, rolloutID, positions, ids, uuids, names, owners, lessees, actions, erases,
			values, states, reasons); err != nil {
			return err
		}
	}
	return nil
}

// Turns lists up to limit of a rollout's turns that are in one of the states, in their order.
func (s *Store) Turns(ctx context.Context, rolloutID int64, states []string, limit int) ([]model.Turn, error) {
	const query = `
		SELECT ` + turnFields + `, coalesce(CASE WHEN t.state = 'working' THEN (
			SELECT provision_state FROM nodes
			WHERE id = t.node_id AND coalesce(owner, '') = t.owner AND coalesce(lessee, '') = t.lessee) END, '')
		FROM rollout_turns t WHERE t.rollout_id = $1 AND t.state = ANY ($2) ORDER BY t.position LIMIT $3`
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (turn model.Turn, err error) {
		err = row.Scan(append(turnTargets(&turn), &turn.NodeState)...)
		return turn, err
	}, query, rolloutID, states, limit)
}

// NextTurn returns the turn that a locked rollout takes next, or nil if none can begin now.
func (tx *Tx) NextTurn(ctx context.Context, rollout *model.Rollout) (*model.Turn, error) {
	const query = `SELECT t.* FROM rollouts r, LATERAL (SELECT ` + turnFields + nextTurnOfR + `) t WHERE r.id = $1`
	turns, err := collect(ctx, tx.conn, func(row pgx.CollectableRow) (*model.Turn, error) {
		turn := &model.Turn{}
		return turn, row.Scan(turnTargets(turn)...)
	}, query, rollout.ID)
	if len(turns) == 0 {
		return nil, err
	}
	return turns[0], nil
}

// EndedTurns lists the working turns of a locked rollout whose nodes have left that work. Where the history does not
// tell how, the node's present state stands in for the event.
func (tx *Tx) EndedTurns(ctx context.Context, rollout *model.Rollout) ([]model.TurnEnd, error) {
	query := `
		SELECT ended.* FROM rollouts r, LATERAL (
			SELECT ` + turnFields + `, coalesce(n.provision_state, ''), coalesce(n.busy, false),
				coalesce(h.event_type = 'deletion', n.id IS NULL), coalesce(h.state, n.provision_state, ''),
				coalesce(h.reason::jsonb, n.state_cause::jsonb),
				coalesce(CASE WHEN h.id IS NULL THEN n.owner ELSE h.owner END, ''),
				coalesce(CASE WHEN h.id IS NULL THEN n.lessee ELSE h.lessee END, '')
			` + endedTurnsOfR + ` ORDER BY t.position) ended
		WHERE r.id = $1`
	return collect(ctx, tx.conn, func(row pgx.CollectableRow) (end model.TurnEnd, err error) {
		event := &end.Event
		err = row.Scan(append(turnTargets(&end.Turn), &end.NodeState, &end.Busy, &end.Deleted, &event.State,
			bestEffort[model.Reason]{&event.Reason}, &event.Holders.Owner, &event.Holders.Lessee)...)
		event.NodeUUID = end.UUID
		event.Redact()
		return end, err
	}, query, rollout.ID)
}

// MoveTurn stores a turn of a locked rollout in a state, which may be its present one, and keeps the rollout's counts.
// A turn is moved to working once its node's work has been started.
func (tx *Tx) MoveTurn(
	ctx context.Context, rollout *model.Rollout, turn *model.Turn, state model.TurnState, reason string,
) error {
	const update = `
		UPDATE rollout_turns t SET state = $3, reason = $4, value = $5,
			after_event = CASE WHEN $3 = 'working' THEN (SELECT max(id) FROM node_history WHERE node_id = t.node_id) END,
			started_at = CASE WHEN $3 = 'working' THEN now() ELSE started_at END,
			ended_at = CASE WHEN $3 NOT IN ('pending', 'working') THEN now() END
		WHERE rollout_id = $1 AND position = $2`
	rollout.Counts.Add(turn.State, -1)
	rollout.Counts.Add(state, 1)
	turn.State, turn.Reason = state, storableText(reason, maxReasonLength)
	return exec(ctx, tx.conn, update, rollout.ID, turn.Position, turn.State, turn.Reason, turn.Value)
}

// PutTurnOff lets the other turns of a locked rollout go first, while a conductor group has no conductor.
func (tx *Tx) PutTurnOff(ctx context.Context, rollout *model.Rollout, turn *model.Turn, group, reason string) error {
	const update = `
		UPDATE rollout_turns SET awaits_group = $3, put_off_at = now(), reason = $4 WHERE rollout_id = $1 AND position = $2`
	return exec(ctx, tx.conn, update, rollout.ID, turn.Position, group, reason)
}

// SkipPendingTurns ends all the turns of a locked rollout that have not begun.
func (tx *Tx) SkipPendingTurns(ctx context.Context, rollout *model.Rollout, reason string) error {
	const update = `
		UPDATE rollout_turns SET state = 'skipped', reason = $2, ended_at = now() WHERE rollout_id = $1 AND position = ANY (
			ARRAY(SELECT position FROM rollout_turns WHERE rollout_id = $1 AND state = 'pending' LIMIT $3))`
	for left := rollout.Counts.Pending; left > 0; left -= turnsPerStatement {
		if err := exec(ctx, tx.conn, update, rollout.ID, reason, turnsPerStatement); err != nil {
			return err
		}
	}
	rollout.Counts.Skipped, rollout.Counts.Pending = rollout.Counts.Skipped+rollout.Counts.Pending, 0
	return nil
}

// RolloutsOfNodes maps each of the nodes that has a turn in one of the states, pending or working, to that rollout's UUID.
func RolloutsOfNodes(ctx context.Context, from Reader, nodeIDs []int64, states ...model.TurnState) (map[int64]string, error) {
	const query = `
		SELECT coalesce(jsonb_object_agg(t.node_id, r.uuid), '{}') FROM rollout_turns t JOIN rollouts r ON r.id = t.rollout_id
		WHERE t.node_id = ANY ($1) AND t.state IN ('pending', 'working') AND t.state = ANY ($2)`
	_, q := from.reader()
	var rollouts map[int64]string
	err := q.QueryRow(ctx, query, nodeIDs, states).Scan(&rollouts)
	return rollouts, translate(err)
}
