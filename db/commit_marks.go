package db

import (
	"context"
	"errors"
	"reflect"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/internal/sleep"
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
		ON CONFLICT (writer, slot) DO UPDATE SET mark = greatest(commit_marks.mark, excluded.mark)
		RETURNING 'nodes'::regclass::oid::bigint`
	commit := g.journal.Next()
	var table int64
	err = tx.conn.QueryRow(ctx, mark, g.journal.Writer, commit.Slot, commit.Mark).Scan(&table)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return func() { g.journal.Unused(commit) }, nil
	case err != nil:
		return nil, err
	case table != g.journal.LastServer().Table:
		// A dump was loaded while this connection was open. The new mark would hide that the older ones were lost.
		g.journal.Unused(commit)
		sleep.Nudge(g.doubt)
		return nil, connection.Unavailable(connection.ErrUnderReview)
	default:
		return func() { g.journal.Committed(commit, tx.decisive) }, nil
	}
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
