package db

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/internal/redact"
)

// Erasures lists erase records.
var Erasures = &View[model.Erasure]{
	kind: "Erase record", key: "uuid", source: "erasures n", fields: "n.record",
	size: rowSize{}.withText("record"),
	scan: func(_ *Store, row pgx.Row) (*model.Erasure, error) {
		erasure := &model.Erasure{}
		return erasure, row.Scan(erasure)
	},
}

// AddErasure stores the record of an erase on a locked node.
func (tx *Tx) AddErasure(ctx context.Context, node *model.Node, erasure model.Erasure) error {
	const longestName = 300
	erasure.Error = storableText(redact.Text(erasure.Error, tx.secretsOf(node)...), maxReasonLength)
	erasure.RequestedBy = storableText(redact.Text(erasure.RequestedBy, tx.secretsOf(node)...), 3*longestName)
	serials := []string{serialKey(erasure.Node.Serial)}
	for _, disk := range erasure.Disks {
		serials = append(serials, serialKey(disk.Serial), serialKey(disk.WWN))
	}
	serials = slices.DeleteFunc(serials, func(key string) bool { return key == "" })
	const insert = `
		INSERT INTO erasures (uuid, node_uuid, node_name, owner, ended_at, serials, record)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`
	err := exec(ctx, tx.conn, insert, erasure.UUID, node.UUID, erasure.Node.Name, node.Owner, erasure.EndedAt, serials,
		erasure)
	if err != nil {
		return fmt.Errorf("record the erase of node %s: %w", node.UUID, err)
	}
	return nil
}

// serialKey keeps a serial number's letters and digits, since labels and programs differ in the rest.
func serialKey(serial string) string {
	return strings.Map(func(char rune) rune {
		if unicode.IsLetter(char) || unicode.IsDigit(char) {
			return unicode.ToLower(char)
		}
		return -1
	}, serial)
}

// WithSerial keeps the erase records of a machine or a disk.
func WithSerial(serial string) Condition {
	return Condition{"n.serials @> ARRAY[?::text]", []any{serialKey(serial)}}
}

// OfNodesNamed keeps the erase records made under a name, and those of a visible node that has it or was deleted with it.
func OfNodesNamed(name string, visible Visible) Condition {
	living := allOf(append(visible.Nodes, Equal("name", name)))
	deleted := allOf(append(visible.Events, isDeletion, Equal("node_name", name)))
	return Condition{
		`(n.node_name = ? OR n.node_uuid = ANY (ARRAY(
			SELECT uuid FROM nodes n WHERE ` + living.sql + `
			UNION SELECT node_uuid FROM node_history n WHERE ` + deleted.sql + `)))`,
		slices.Concat([]any{name}, living.args, deleted.args),
	}
}

// EndedSince and EndedBefore keep the erase records of a period.
func EndedSince(at time.Time) Condition  { return Condition{"n.ended_at >= ?", []any{at}} }
func EndedBefore(at time.Time) Condition { return Condition{"n.ended_at < ?", []any{at}} }

// PruneErasures forgets the records that are older than the retention. One of 0 keeps them all.
func (s *Store) PruneErasures(ctx context.Context, retention time.Duration) error {
	if retention <= 0 {
		return nil
	}
	return exec(connection.AsLongWork(ctx), s.pool, `DELETE FROM erasures WHERE ended_at < now() - $1::interval`, retention)
}
