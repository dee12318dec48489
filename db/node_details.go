package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

const (
	detailEvents  = 200
	maxDuplicates = 5
)

// NodeIDEver returns the id of the node whose "uuid" or "name" column has the value, or else of the
// last one that had it when it was deleted, or a NotFound refusal.
func (s *Store) NodeIDEver(ctx context.Context, column, value string) (id int64, err error) {
	find := `
		SELECT id FROM (SELECT coalesce(
			(SELECT id FROM nodes WHERE ` + column + ` = $1),
			(SELECT max(node_id) FROM node_history WHERE event_type = 'deletion'
				AND node_` + column + ` = $1)) AS id) found
		WHERE id IS NOT NULL`
	err = s.pool.QueryRow(ctx, find, value).Scan(&id)
	return id, notFound(err, "Node", value)
}

// snapshot is a Reader that sees one moment, and locks nothing.
type snapshot struct {
	store *Store
	conn  querier
}

func (s snapshot) reader() (*Store, querier) { return s.store, s.conn }

// NodeDetails gathers what is known of a node, which may have been deleted.
func (s *Store) NodeDetails(ctx context.Context, nodeID int64) (*model.NodeDetails, error) {
	if err := s.reserveNode(ctx, 1, nodeID); err != nil {
		return nil, err
	}
	d := &model.NodeDetails{NodeID: nodeID}
	err := s.pool.InSnapshot(ctx, func(conn *connection.Transaction) error { return snapshot{s, conn}.fill(ctx, d) })
	if err != nil {
		return nil, translate(err)
	}
	if d.Steps, err = s.StepRuns(ctx, nodeID); err != nil {
		return nil, err
	}
	d.AgentLogs, err = s.AgentLogs(ctx, nodeID)
	return d, err
}

func (s snapshot) fill(ctx context.Context, d *model.NodeDetails) (err error) {
	if err := s.conn.QueryRow(ctx, `SELECT now()`).Scan(&d.Now); err != nil {
		return err
	}
	if d.History, err = History.List(ctx, s, Page{Limit: detailEvents, Descending: true},
		Equal("node_id", d.NodeID)); err != nil {
		return err
	}
	nodes, err := Nodes.List(ctx, s, Page{}, Equal("id", d.NodeID))
	switch {
	case err != nil:
		return err
	case len(nodes) > 0:
		d.Node = nodes[0]
		return s.fillLiving(ctx, d)
	case len(d.History) == 0:
		return nodeGone(pgx.ErrNoRows)
	default:
		return nil
	}
}

func (s snapshot) fillLiving(ctx context.Context, d *model.NodeDetails) error {
	status, err := Statuses.Find(ctx, s, "uuid", d.Node.UUID)
	if err != nil {
		return err
	}
	d.Status = *status
	d.Status.UnreadableFields = d.Node.UnreadableFields() // A status leaves large values unread.

	const log = `SELECT (SELECT content FROM node_facts WHERE node_id = $1 AND kind = $2)`
	var content []byte
	if err := s.conn.QueryRow(ctx, log, d.NodeID, model.FactHardwareLog).Scan(&content); err != nil {
		return err
	}
	d.HardwareLog = model.DecodeHardwareLog(content)

	const work = `
		SELECT w.plan, coalesce(c.name, '') FROM node_work w
		LEFT JOIN conductors c ON c.id = w.holder AND NOT w.polling WHERE w.node_id = $1`
	var sealedPlan []byte
	if err := s.conn.QueryRow(ctx, work, d.NodeID).Scan(&sealedPlan, &d.Holder); err != nil {
		return err
	}
	if d.Plan, err = s.store.openPlan(sealedPlan); err != nil {
		d.Status.Obstacle = model.UnreadablePlan(err)
	}
	if d.Boot, err = s.store.bootWhere(ctx, s.conn, `node_id = $1`, d.NodeID); err != nil &&
		!errors.Is(err, ErrNoBoot) {
		return err
	}

	duplicates, err := s.store.duplicatesOf(ctx, s.conn, d.Node)
	if err != nil {
		return err
	}
	for _, duplicate := range duplicates[:min(len(duplicates), maxDuplicates)] {
		status, err := Statuses.Find(ctx, s, "uuid", duplicate.UUID)
		if err != nil {
			return err
		}
		d.Duplicates = append(d.Duplicates, *status)
	}
	// The subquery keeps to the index of deletions.
	deletions, err := History.List(ctx, s, Page{}, Condition{`n.id = (
		SELECT id FROM node_history WHERE event_type = 'deletion'
			AND (node_uuid = ? OR node_name = ?) ORDER BY created_at DESC LIMIT 1)`,
		[]any{d.Node.UUID, d.Node.Name}})
	if len(deletions) > 0 {
		d.Predecessor = deletions[0]
	}
	return err
}
