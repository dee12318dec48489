package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/internal/access"
)

const (
	detailEvents  = 200
	maxDuplicates = 5
)

// Visible narrows the nodes and the events that a read may find. The zero value leaves them all.
type Visible struct {
	Nodes, Events []Condition
}

// NodeEver returns the id and the holders of the node whose "uuid" or "name" column has the value, or else of the
// last one that had it when it was deleted, or a NotFound refusal.
func (s *Store) NodeEver(
	ctx context.Context, column, value string, visible Visible,
) (id int64, holders access.Holders, err error) {
	find := func(idColumn, table string, conditions ...Condition) error {
		where, args := whereClause(conditions)
		query := `SELECT ` + idColumn + `, coalesce(owner, ''), coalesce(lessee, '') FROM ` + table + ` n` + where
		// OFFSET keeps the planner from walking the whole table in the hope of reaching the limit early.
		return s.pool.QueryRow(ctx, `SELECT * FROM (`+query+` OFFSET 0) found ORDER BY 1 DESC LIMIT 1`, args...).
			Scan(&id, &holders.Owner, &holders.Lessee)
	}
	if err = find("id", "nodes", append(visible.Nodes, Equal(column, value))...); errors.Is(err, pgx.ErrNoRows) {
		err = find("node_id", "node_history", append(visible.Events, isDeletion, Equal("node_"+column, value))...)
	}
	return id, holders, notFound(err, "Node", value)
}

var isDeletion = Condition{sql: `n.event_type = 'deletion'`}

// snapshot is a Reader that sees one moment, and locks nothing.
type snapshot struct {
	store   *Store
	conn    querier
	visible Visible
}

func (s snapshot) reader() (*Store, querier) { return s.store, s.conn }

// NodeDetails gathers what is known of a node, which may have been deleted.
func (s *Store) NodeDetails(ctx context.Context, nodeID int64, visible Visible) (*model.NodeDetails, error) {
	if err := s.reserveNode(ctx, 1, nodeID); err != nil {
		return nil, err
	}
	d := &model.NodeDetails{NodeID: nodeID}
	err := s.pool.InSnapshot(ctx, func(conn *connection.Transaction) error {
		return snapshot{s, conn, visible}.fill(ctx, d)
	})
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
		append(s.visible.Events, Equal("node_id", d.NodeID))...); err != nil {
		return err
	}
	d.HistoryIsCut = len(d.History) == detailEvents
	nodes, err := Nodes.List(ctx, s, Page{}, append(s.visible.Nodes, Equal("id", d.NodeID))...)
	switch {
	case err != nil:
		return err
	case len(nodes) > 0:
		d.Node = nodes[0]
		return s.fillLiving(ctx, d)
	case len(d.History) == 0 || d.History[0].Reason.Code == model.OwnerRemovedCode:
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
		SELECT w.plan, coalesce(c.name, ''), c.id IS NOT NULL AND NOT ` + conductorIsUp + ` FROM node_work w
		LEFT JOIN conductors c ON c.id = w.holder AND NOT w.polling WHERE w.node_id = $1`
	var sealedPlan []byte
	if err := s.conn.QueryRow(ctx, work, d.NodeID).Scan(&sealedPlan, &d.Holder, &d.HolderGone); err != nil {
		return err
	}
	if d.FailedRequest, err = s.store.failedRequest(ctx, s.conn, d.Node); err != nil {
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
		status, err := Statuses.Find(ctx, s, "uuid", duplicate.UUID, s.visible.Nodes...)
		if model.Refused(err, model.NotFound) {
			d.HiddenDuplicates++
			continue
		} else if err != nil {
			return err
		}
		d.Duplicates = append(d.Duplicates, *status)
	}
	// The subquery keeps to the index of deletions.
	deletions, err := History.List(ctx, s, Page{}, append(s.visible.Events, Condition{`n.id = (
		SELECT id FROM node_history WHERE event_type = 'deletion'
			AND (node_uuid = ? OR node_name = ?) ORDER BY created_at DESC LIMIT 1)`,
		[]any{d.Node.UUID, d.Node.Name}})...)
	if len(deletions) > 0 {
		d.Predecessor = deletions[0]
	}
	return err
}
