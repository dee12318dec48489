package db

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Facts returns what a node's machine has told of one kind. Its content is nil if that is nothing.
func (s *Store) Facts(ctx context.Context, nodeID int64, kind model.FactKind) (model.Facts, error) {
	if err := s.reserve(ctx, `SELECT `+rowSize{}.withJSON("content").footprint()+
		` FROM node_facts n WHERE node_id = $1 AND kind = $2`, nodeID, kind); err != nil {
		return model.Facts{}, err
	}
	return factsOf(ctx, s.pool, nodeID, kind)
}

// Facts is Store.Facts for a locked node.
func (tx *Tx) Facts(ctx context.Context, nodeID int64, kind model.FactKind) (model.Facts, error) {
	return factsOf(ctx, tx.conn, nodeID, kind)
}

func factsOf(ctx context.Context, q querier, nodeID int64, kind model.FactKind) (facts model.Facts, err error) {
	const query = `SELECT content, created_at, updated_at FROM node_facts WHERE node_id = $1 AND kind = $2`
	err = q.QueryRow(ctx, query, nodeID, kind).
		Scan((*[]byte)(&facts.Content), &facts.CreatedAt, &facts.UpdatedAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return facts, nil
	}
	return facts, translate(err)
}

// SetFacts replaces a locked node's facts of one kind.
func (tx *Tx) SetFacts(ctx context.Context, nodeID int64, kind model.FactKind, content json.RawMessage) error {
	const upsert = `
		INSERT INTO node_facts (node_id, kind, content) VALUES ($1, $2, $3)
		ON CONFLICT (node_id, kind) DO UPDATE SET content = excluded.content, updated_at = now()
		WHERE node_facts.content::text <> excluded.content::text`
	return exec(ctx, tx.conn, upsert, nodeID, kind, string(content))
}

// TakeFacts removes a locked node's facts of some kinds, and returns those that it had.
func (tx *Tx) TakeFacts(
	ctx context.Context, nodeID int64, kinds ...model.FactKind,
) (map[model.FactKind]json.RawMessage, error) {
	type row struct {
		Kind    model.FactKind
		Content []byte
	}
	rows, err := collect(ctx, tx.conn, pgx.RowToStructByPos[row],
		`DELETE FROM node_facts WHERE node_id = $1 AND kind = ANY ($2) RETURNING kind, content`, nodeID, kinds)
	taken := map[model.FactKind]json.RawMessage{}
	for _, row := range rows {
		taken[row.Kind] = row.Content
	}
	return taken, err
}

// LeaveReport keeps an inspection report with the boot under way, unless that has one already. It
// fails with ErrNoBoot if no agent is expected.
func (tx *Tx) LeaveReport(ctx context.Context, nodeID int64, report model.Report) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	const update = `UPDATE boots SET report = coalesce(report, $2) WHERE node_id = $1 AND runs_agent`
	tag, err := tx.conn.Exec(ctx, update, nodeID, string(encoded))
	if err == nil && tag.RowsAffected() == 0 {
		return ErrNoBoot
	}
	return translate(err)
}

// Report returns the report that a node's boot has left, or nil.
func (s *Store) Report(ctx context.Context, nodeID int64) (*model.Report, error) {
	if err := s.reserveCopies(ctx, copiesToWrite, `SELECT `+rowSize{}.withJSON("report").footprint()+
		` FROM boots n WHERE node_id = $1`, nodeID); err != nil {
		return nil, err
	}
	left, err := collect(ctx, s.pool, pgx.RowTo[[]byte],
		`SELECT report FROM boots WHERE node_id = $1 AND report IS NOT NULL`, nodeID)
	if len(left) == 0 {
		return nil, err
	}
	var report model.Report
	return &report, model.Decode(left[0], &report)
}

// NodesInspecting returns the nodes whose inspection is under way, without extra and network_data.
func (s *Store) NodesInspecting(ctx context.Context) ([]*model.Node, error) {
	return slimNodes.List(ctx, s, Page{},
		Condition{`b.runs_agent AND n.provision_state IN (?, ?)`, []any{model.Inspecting, model.InspectWait}})
}
