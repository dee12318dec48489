package db

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"unironic/db/model"
	"unironic/internal/budget"
)

// This file measures a read, so that it waits for the memory budget before anything is decoded or kept. A row may be
// measured as it arrives, which takes one row's bytes for each connection. PostgreSQL measures what is read together.
// A transaction never waits, since it has a connection. Its caller has read the item before, with room for the copies
// that a change makes, or else it begins with FindAndLockNode.

const (
	// textGrowth covers the driver's buffer, the string and the answer.
	textGrowth = 4
	// rowBytes is about what an item's links and the names of its fields take in an answer.
	rowBytes = 2500
	// copiesToWrite are the locked item, the two that tell what changed, and the patched one.
	copiesToWrite = 4
)

// extent is the bytes of a row, by how they grow when decoded.
type extent struct {
	json, text int64
}

// extentOf measures the current row. It gives no less than rowSize.
func extentOf(rows pgx.Rows) (e extent) {
	columns := rows.FieldDescriptions()
	for i, raw := range rows.RawValues() {
		switch size := int64(len(raw)); columns[i].DataTypeOID {
		case pgtype.JSONOID, pgtype.JSONBOID:
			e.json += size
		case pgtype.ByteaOID:
			e.json += 2 * size
		default:
			e.text += size
		}
	}
	return e
}

func (e extent) footprint() int64 { return e.json*model.JSONGrowth + e.text*textGrowth }

// rowSize is the SQL for the bytes in a row's unbounded columns, by how they grow when decoded. Each term of the two
// sums begins with its plus sign.
type rowSize struct {
	json, text string
}

func (s rowSize) withJSON(columns ...string) rowSize {
	for _, column := range columns {
		s.json += ` + octet_length(n.` + column + `::text)`
	}
	return s
}

// withSealed counts a column twice, because it is copied when its secrets are masked.
func (s rowSize) withSealed(columns ...string) rowSize {
	for _, column := range columns {
		s.json += ` + 2 * coalesce(octet_length(n.` + column + `), 0)`
	}
	return s
}

func (s rowSize) withText(columns ...string) rowSize {
	for _, column := range columns {
		s.text += ` + coalesce(octet_length(n.` + column + `::text), 0)`
	}
	return s
}

func (s rowSize) jsonBytes() string { return `(0::bigint` + s.json + `)` }
func (s rowSize) textBytes() string { return `(0::bigint` + s.text + `)` }

// footprint is the most that the row takes once decoded.
func (s rowSize) footprint() string {
	return fmt.Sprintf(`(%s * %d + %s * %d)`, s.jsonBytes(), model.JSONGrowth, s.textBytes(), textGrowth)
}

// isFree is the condition for a row that need not wait.
func (s rowSize) isFree() string { return s.footprint() + ` <= ` + strconv.Itoa(budget.Free) }

// mayWait reports whether a read is counted, and holds no connection yet.
func mayWait(ctx context.Context, from Reader) bool {
	_, pooled := from.(*Store)
	return pooled && budget.From(ctx) != nil
}

// reserve waits for the footprint that a query returns, and for its copies if the work makes any. The query's row may
// be missing.
func (s *Store) reserve(ctx context.Context, query string, args ...any) error {
	if hold := budget.From(ctx); hold != nil && hold.Copies {
		return s.reserveCopies(ctx, copiesToWrite, query, args...)
	}
	return s.reserveCopies(ctx, 1, query, args...)
}

func (s *Store) reserveCopies(ctx context.Context, copies int64, query string, args ...any) error {
	if budget.From(ctx) == nil {
		return nil
	}
	var footprint int64
	err := s.pool.QueryRow(ctx, `SELECT coalesce((`+query+`), 0)::bigint`, args...).Scan(&footprint)
	if err != nil || footprint <= budget.Free {
		return translate(err)
	}
	return budget.Reserve(ctx, copies*footprint)
}

// reserveNode is for a node that is about to be read in a transaction.
func (s *Store) reserveNode(ctx context.Context, copies, nodeID int64) error {
	return s.reserveCopies(ctx, copies, `SELECT `+Nodes.size.footprint()+` FROM nodes n WHERE id = $1`, nodeID)
}
