package db

import (
	"errors"
	"reflect"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/connection"
	"unironic/db/model"
	"unironic/internal/sleep"
)

// mark is the last statement of a transaction that has written anything. The caller passes the commit's outcome
// through ended, before anything is done on the strength of it.
func (tx *Tx) mark(g *rollbackGuard) (ended func(error) error) {
	// If a dump was loaded while this connection was open, a new mark would hide that the older ones were lost. The
	// mark is then null, which stops the commit.
	const mark = `
		INSERT INTO commit_marks (writer, slot, mark)
		SELECT $1, $2, CASE WHEN 'nodes'::regclass::oid::bigint = $4 THEN $3::bigint END
		WHERE pg_current_xact_id_if_assigned() IS NOT NULL
		ON CONFLICT (writer, slot) DO UPDATE SET mark = greatest(commit_marks.mark, excluded.mark)`
	commit, wrote := g.journal.Next(), false
	tx.conn.Queue(mark, g.journal.Writer, commit.Slot, commit.Mark, g.journal.LastServer().Table).
		Exec(func(tag pgconn.CommandTag) error {
			wrote = tag.RowsAffected() > 0
			return nil
		})
	return func(err error) error {
		switch refusal, refused := errors.AsType[*pgconn.PgError](err); {
		case refused && refusal.Code == pgerrcode.NotNullViolation && refusal.TableName == "commit_marks":
			g.journal.Unused(commit)
			sleep.Nudge(g.doubt)
			return connection.Unavailable(connection.ErrUnderReview)
		case err == nil && wrote:
			g.journal.Committed(commit, tx.decisive)
		case err == nil:
			g.journal.Unused(commit)
		}
		return err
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
