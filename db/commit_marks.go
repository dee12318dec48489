package db

import (
	"context"
	"reflect"

	"unironic/db/model"
)

// mark is the last statement of a transaction that has written anything. The caller calls committed once the database
// has confirmed the commit, and before anything is done on the strength of it.
func (tx *Tx) mark(ctx context.Context) (committed func(), err error) {
	g := tx.store.connector.guard.Load()
	if g == nil || !tx.store.pool.Guarded() || !tx.conn.Begun() {
		return func() {}, nil
	}
	const mark = `
		INSERT INTO commit_marks (writer, slot, mark)
		SELECT $1, $2, $3 WHERE pg_current_xact_id_if_assigned() IS NOT NULL
		ON CONFLICT (writer, slot) DO UPDATE SET mark = greatest(commit_marks.mark, excluded.mark)`
	commit := g.journal.Next()
	tag, err := tx.conn.Exec(ctx, mark, g.journal.Writer, commit.Slot, commit.Mark)
	if tag.RowsAffected() == 0 {
		return func() { g.journal.Unused(commit) }, err
	}
	return func() { g.journal.Committed(commit, tx.decisive) }, err
}

// noteDecisive notes a change of a node without which a client or a plan could harm its machine.
func (tx *Tx) noteDecisive(before, after *model.Node) {
	byClient := after.Maintenance && !before.Maintenance && after.Fault == model.NoFault
	if before.State != after.State || byClient || before.Protected != after.Protected ||
		!reflect.DeepEqual(before.AutomatedClean, after.AutomatedClean) ||
		!reflect.DeepEqual(before.DriverInfo, after.DriverInfo) {
		tx.decisive = append(tx.decisive, after.ID)
	}
}
