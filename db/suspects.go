package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// MayNeedAttention keeps every node in which package explain could find a problem, and few others: the suspects, those
// with work, and those of a group that has no live conductor. Each kind is found through an index, and the groups by
// stepping from one to the next.
var MayNeedAttention = Condition{sql: `n.id = ANY (ARRAY(
	WITH RECURSIVE groups (name) AS (
		SELECT min(conductor_group) FROM nodes
		UNION ALL
		SELECT (SELECT min(conductor_group) FROM nodes WHERE conductor_group > g.name) FROM groups g WHERE g.name IS NOT NULL
	), unserved AS MATERIALIZED (
		SELECT name FROM groups
		WHERE name IS NOT NULL AND name NOT IN (` + servedGroups + `))
	SELECT node_id FROM suspects
	UNION ALL SELECT node_id FROM node_work WHERE holder IS NULL AND due_at IS NOT NULL
	UNION ALL SELECT node_id FROM node_work WHERE holder IS NOT NULL AND due_at IS NOT NULL
	UNION ALL SELECT node_id FROM node_work WHERE clean_slot = 'queued'
	UNION ALL SELECT unnest(ARRAY(SELECT id FROM nodes WHERE conductor_group = u.name ORDER BY id)) FROM unserved u))`}

// suspectsAtOnce bounds the statuses that ClearSuspects holds.
const suspectsAtOnce = 1000

const suspectNode = `SELECT suspect($1)`

// Suspect has the attention list look at a node whose problem came about without a write, as damage on a disk does.
func (s *Store) Suspect(ctx context.Context, nodeID int64) error {
	return exec(ctx, s.pool, suspectNode, nodeID)
}

// ClearSuspects removes the suspects that are well or have been deleted. One that changes meanwhile stays.
func (s *Store) ClearSuspects(ctx context.Context, isWell func(*model.Status) bool) error {
	for after := int64(0); ; {
		suspects, err := s.suspectsAfter(ctx, after)
		if err != nil || len(suspects) == 0 {
			return err
		}
		if err := s.clearAmong(ctx, suspects, isWell); err != nil {
			return err
		}
		after = suspects[len(suspects)-1].NodeID
	}
}

type suspect struct {
	NodeID, Mark int64
	// UUID is empty once the node has been deleted.
	UUID string
}

func (s *Store) suspectsAfter(ctx context.Context, nodeID int64) ([]suspect, error) {
	const list = `
		SELECT node_id, mark, coalesce((SELECT uuid::text FROM nodes WHERE id = node_id), '') FROM suspects
		WHERE node_id > $1 ORDER BY node_id LIMIT $2`
	return collect(ctx, s.pool, pgx.RowToStructByPos[suspect], list, nodeID, suspectsAtOnce)
}

// clearAmong reads the statuses after the marks were read, so a change that it misses has drawn another mark.
func (s *Store) clearAmong(ctx context.Context, suspects []suspect, isWell func(*model.Status) bool) error {
	ids := make([]int64, len(suspects))
	for i, suspect := range suspects {
		ids[i] = suspect.NodeID
	}
	statuses, err := Statuses.List(ctx, s, Page{}, Condition{"n.id = ANY (?)", []any{ids}})
	if err != nil {
		return err
	}
	stays := map[string]bool{}
	for _, status := range statuses {
		stays[status.UUID] = !isWell(status)
	}
	var marks []int64
	for _, suspect := range suspects {
		if !stays[suspect.UUID] {
			marks = append(marks, suspect.Mark)
		}
	}
	const remove = `
		DELETE FROM suspects WHERE node_id = ANY (ARRAY(
			SELECT node_id FROM suspects WHERE node_id = ANY ($1) AND mark = ANY ($2) FOR UPDATE SKIP LOCKED))`
	return exec(ctx, s.pool, remove, ids, marks)
}

// CountNodes counts the nodes that meet all the conditions.
func (s *Store) CountNodes(ctx context.Context, conditions ...Condition) (count int, err error) {
	where, args := whereClause(conditions)
	err = s.pool.QueryRow(ctx, `SELECT count(*) FROM nodes n`+where, args...).Scan(&count)
	return count, translate(err)
}
