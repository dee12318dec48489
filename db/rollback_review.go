package db

import (
	"cmp"
	"context"
	"time"

	"unironic/db/connection"
	"unironic/db/journal"
	"unironic/db/model"
)

const (
	// A writer was running when a server was lost if it had been seen within runningWindow of the last one seen.
	runningWindow = 5 * sightingInterval
	// reportWait is how long a review waits for those writers.
	reportWait = 10 * time.Second
	// synchronousTrust is how soon after a synchronous commit another server is taken for the standby that confirmed it.
	// A recovery from an archive or a snapshot looks the same, but shows an older commit.
	synchronousTrust = 2 * time.Minute
)

// verdict is what a review has come to.
type verdict struct {
	// ended is false while other writers have yet to report.
	ended bool
	// loss is 0 if nothing was lost, or nothing that had not been dealt with.
	loss model.Rollback
	// stale are the nodes that lost commits are known to have changed.
	stale []int64
}

// report does this process's part for a database that is not in order.
func (g *rollbackGuard) report(ctx context.Context, claims journal.Claims) (sighting *journal.Sighting, err error) {
	var found lineage
	var result verdict
	var stopped int
	err = g.store.InTx(ctx, func(tx *Tx) error {
		turn, err := tx.lockLineage(ctx)
		if !turn {
			return err
		}
		if found, err = g.store.connector.lineageThrough(ctx, tx.conn, claims.Writer); err != nil {
			return err
		}
		pruned := found.SeenAt.IsZero() && found.Now.Sub(claims.Sighting.At) > journal.Retention
		if pruned || found.Database != g.database {
			g.journal.Forget()
			claims, g.database = g.journal.Read(), found.Database
		}
		if result, err = tx.judge(ctx, found, claims, g.journal.StaleNodes(found.Marks)); !result.ended {
			return err
		}
		if result.loss != 0 {
			stopped, err = tx.settleRollback(ctx, result.loss, result.stale, g.Settle)
		} else if len(result.stale) > 0 {
			stopped, err = tx.settleLate(ctx, result.stale, found.RolledBackAt, g.Settle)
		}
		if err == nil {
			found.RolledBackAt, err = tx.endReview(ctx, found.Server)
		}
		if err == nil {
			sighting, err = tx.recordSighting(ctx, claims.Writer, found)
		}
		return err
	})
	if err != nil || !result.ended {
		return nil, cmp.Or(err, connection.Unavailable(connection.ErrUnderReview))
	}
	if claims.MissingFrom(found.Marks) {
		g.journal.Forget()
	}
	switch {
	case result.loss != 0:
		g.Log.Error().Int("nodes", stopped).Msg(result.loss.Reason().Text +
			" Work under way has stopped, and its nodes are in maintenance; see unironic explain")
	case stopped > 0:
		g.Log.Error().Int("nodes", stopped).
			Msg("the commits that the database has lost changed more nodes, which are now in maintenance too")
	case found.moved():
		g.Log.Info().Msg("the database has moved to another server, and lost no commits")
	}
	return sighting, nil
}

// lockLineage takes the turn to review, if it is free. It does not wait, since dealing with a loss can take long.
func (tx *Tx) lockLineage(ctx context.Context) (locked bool, err error) {
	err = tx.conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM lineage FOR UPDATE SKIP LOCKED)`).Scan(&locked)
	return locked, err
}

func (tx *Tx) judge(ctx context.Context, found lineage, claims journal.Claims, stale []int64) (verdict, error) {
	news := found.lacks(claims) && !found.settledSince(claims)
	switch {
	case found.Restored:
		return verdict{true, model.Restored, stale}, nil
	case found.moved():
		return tx.reviewMove(ctx, found, claims, news || len(stale) > 0, stale)
	case news:
		return verdict{true, model.CommitsLost, stale}, nil
	default:
		return verdict{ended: true, stale: stale}, nil
	}
}

// reviewMove stores this writer's report on a new server. Once the others have reported, or have had their time, it
// says what was lost, if anything.
func (tx *Tx) reviewMove(
	ctx context.Context, found lineage, claims journal.Claims, lost bool, stale []int64,
) (verdict, error) {
	// A report of loss still holds on a later server.
	const begin = `
		WITH begun AS (
			UPDATE lineage SET review_of = $1, review_since = now() WHERE review_of IS DISTINCT FROM $1 RETURNING 1)
		UPDATE writers SET report = NULL WHERE report = 'whole' AND EXISTS (SELECT FROM begun)`
	if err := exec(ctx, tx.conn, begin, found.Server); err != nil {
		return verdict{}, err
	}
	if lost || !claims.Partial {
		const report = `
			INSERT INTO writers (id, report, stale_nodes) VALUES ($1, CASE WHEN $2 THEN 'lost' ELSE 'whole' END, $3)
			ON CONFLICT (id) DO UPDATE SET report = excluded.report, stale_nodes = excluded.stale_nodes`
		if err := exec(ctx, tx.conn, report, claims.Writer, lost, stale); err != nil {
			return verdict{}, err
		}
	}
	const tally = `
		WITH recent AS (SELECT * FROM writers WHERE seen_at >= (SELECT max(seen_at) FROM writers) - $1::interval)
		SELECT EXISTS (SELECT FROM writers WHERE report = 'lost'),
			EXISTS (SELECT FROM recent WHERE report = 'whole'),
			EXISTS (SELECT FROM recent WHERE report IS NULL AND NOT stopped),
			(SELECT review_since > now() - $2::interval FROM lineage),
			coalesce((SELECT synchronous AND seen_at > now() - $3::interval FROM recent ORDER BY seen_at DESC LIMIT 1),
				false),
			ARRAY(SELECT DISTINCT unnest(stale_nodes) FROM writers)`
	var someLost, someWhole, someSilent, inTime, synchronous bool
	err := tx.conn.QueryRow(ctx, tally, runningWindow, reportWait, synchronousTrust).
		Scan(&someLost, &someWhole, &someSilent, &inTime, &synchronous, &stale)
	promoted := found.Server.System == found.WholeOn.System && found.Server.Table == found.WholeOn.Table
	switch {
	case err != nil || someSilent && inTime:
		return verdict{}, err
	case someLost && promoted:
		return verdict{true, model.FailoverLost, stale}, nil
	case !someLost && (someWhole && !someSilent || promoted && synchronous):
		return verdict{ended: true}, nil
	case promoted:
		return verdict{true, model.FailoverInDoubt, stale}, nil
	default:
		return verdict{true, model.Restored, stale}, nil
	}
}

// endReview records that the data is whole on a server, and returns when the last loss was dealt with.
func (tx *Tx) endReview(ctx context.Context, server journal.Server) (time.Time, error) {
	// Claims are not marked, so the last few may be lost. Their epochs must not be given out again.
	const skipEpochs = `
		UPDATE node_work SET epoch = epoch + 1000
		WHERE holder IS NULL AND due_at IS NOT NULL AND (SELECT review_of IS NOT NULL FROM lineage)`
	for _, statement := range []string{
		skipEpochs, `UPDATE writers SET report = NULL, stale_nodes = '{}' WHERE report IS NOT NULL`,
	} {
		if err := exec(ctx, tx.conn, statement); err != nil {
			return time.Time{}, err
		}
	}
	const end = `UPDATE lineage SET server = $1, review_of = NULL, review_since = NULL RETURNING rolled_back_at`
	var rolledBackAt *time.Time
	if err := tx.conn.QueryRow(ctx, end, server).Scan(&rolledBackAt); err != nil || rolledBackAt == nil {
		return time.Time{}, err
	}
	return *rolledBackAt, nil
}

// PruneWriters forgets the processes that have not run for longer than their journals remember.
func (s *Store) PruneWriters(ctx context.Context) error {
	const prune = `
		WITH gone AS (DELETE FROM writers WHERE seen_at < now() - $1::interval RETURNING id)
		DELETE FROM commit_marks WHERE writer IN (SELECT id FROM gone)`
	return exec(ctx, s.pool, prune, journal.Retention+24*time.Hour)
}
