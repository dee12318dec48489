package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"unironic/db/connection"
	"unironic/db/journal"
)

// maxLostSighting lets a database lack a process's last sighting. If it lacks more, it had fallen behind.
const maxLostSighting = sightingInterval * 3 / 2

// lineage is what a database says of its own past, and of one writer.
type lineage struct {
	Database string    `json:"database"`
	Now      time.Time `json:"now"`
	// Server is the one that answers, and WholeOn the one on which the data was last known to be whole.
	Server       journal.Server  `json:"server"`
	WholeOn      *journal.Server `json:"whole_on"`
	RolledBackAt time.Time       `json:"rolled_back_at"`
	Restored     bool            `json:"restored"`
	SeenAt       time.Time       `json:"seen_at"`
	Marks        map[int]int64   `json:"marks"`
}

const (
	// The name of the current WAL file begins with the timeline. pg_control_checkpoint() shows a promotion only later.
	serverIdentity = `jsonb_build_object('table', 'nodes'::regclass::oid::bigint,
		'system', (SELECT system_identifier::text FROM pg_control_system()),
		'timeline', ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint)`
	// Some hosted servers withhold those functions. The marks still show what a running process has lost.
	bareServerIdentity = `jsonb_build_object('table', 'nodes'::regclass::oid::bigint)`
)

// readLineage asks through query, which runs a statement with the writer as its argument, and returns its one value.
func (c *connector) readLineage(query func(statement string) ([]byte, error)) (found lineage, err error) {
	identity := serverIdentity
	if c.withholdsIdentity.Load() {
		identity = bareServerIdentity
	}
	answer, err := query(`
		SELECT (SELECT json_build_object('database', id, 'now', now(), 'server', ` + identity + `, 'whole_on', server,
			'rolled_back_at', rolled_back_at, 'restored', to_regclass('restored_from_backup') IS NOT NULL,
			'seen_at', (SELECT seen_at FROM writers WHERE id = $1),
			'marks', (SELECT json_object_agg(slot, mark) FROM commit_marks WHERE writer = $1))
		FROM lineage)`)
	withheld := connection.HasCode(err, pgerrcode.InsufficientPrivilege) ||
		connection.HasCode(err, pgerrcode.FeatureNotSupported)
	switch {
	case withheld && identity == serverIdentity:
		c.withholdsIdentity.Store(true)
		if found, err = c.readLineage(query); err != nil {
			c.withholdsIdentity.Store(false) // It was not the functions.
		}
		return found, err
	case err != nil:
		return found, err
	case answer == nil:
		return found, connection.Unavailable(connection.ErrNoTables) // as while a dump is loaded
	default:
		return found, json.Unmarshal(answer, &found)
	}
}

func (c *connector) lineageThrough(ctx context.Context, q querier, writer string) (lineage, error) {
	return c.readLineage(func(statement string) (answer []byte, err error) {
		err = q.QueryRow(ctx, statement, writer).Scan(&answer)
		return answer, translate(err)
	})
}

// lineageAt takes the bare connection, which is all that there is while pgx chooses among a URL's hosts.
func (c *connector) lineageAt(ctx context.Context, conn *pgconn.PgConn, writer string) (lineage, error) {
	return c.readLineage(func(statement string) ([]byte, error) {
		result := conn.ExecParams(ctx, statement, [][]byte{[]byte(writer)}, nil, nil, nil).Read()
		if result.Err != nil {
			return nil, result.Err
		}
		return result.Rows[0][0], nil
	})
}

// inOrder reports whether nothing has happened to the database since the journal's last sighting.
func (l lineage) inOrder(claims journal.Claims) bool {
	return !l.Restored && !l.moved() && l.WholeOn != nil && !l.lacks(claims) &&
		l.RolledBackAt.Equal(claims.Sighting.RolledBackAt)
}

// moved reports whether the data is on another server than before, and that has not been reviewed.
func (l lineage) moved() bool { return l.WholeOn != nil && *l.WholeOn != l.Server }

func (l lineage) lacks(claims journal.Claims) bool {
	return claims.MissingFrom(l.Marks) || claims.Sighting.At.After(l.SeenAt.Add(maxLostSighting)) ||
		claims.Sighting.RolledBackAt.After(l.RolledBackAt)
}

// settledSince reports whether a loss has been dealt with since the journal's last sighting.
func (l lineage) settledSince(claims journal.Claims) bool {
	return l.RolledBackAt.After(claims.Sighting.RolledBackAt)
}

// refuseFormerPrimary keeps a process from going back and forth between two servers that both take writes.
func (l lineage) refuseFormerPrimary(claims journal.Claims) error {
	known := claims.Sighting.Server
	if l.Server.System != known.System || l.Server.Timeline >= known.Timeline || l.Restored || l.settledSince(claims) {
		return nil
	}
	return fmt.Errorf("%w: it is on timeline %d, and the data has moved on to timeline %d. "+
		"Stop it; or, to go back to its data, stop unironic and run: unironic restore --in-place",
		connection.ErrFormerPrimary, l.Server.Timeline, known.Timeline)
}
