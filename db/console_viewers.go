package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// wantConsole has a conductor take up the console of node $1, and keeps its holder from giving it up.
const wantConsole = `
	INSERT INTO consoles (node_id) SELECT id FROM nodes WHERE id = $1
	ON CONFLICT (node_id) DO UPDATE SET wanted = true, wakes = consoles.wakes + 1`

// consoleIsHeld is true of a row c of consoles whose conductor is alive.
const consoleIsHeld = `EXISTS (SELECT FROM conductors WHERE id = c.holder AND expires_at > now())`

const addViewer = `
	WITH console AS (` + wantConsole + ` RETURNING node_id)
	INSERT INTO console_viewers (node_id, id, expires_at) SELECT node_id, $2, now() + $3::interval FROM console
	ON CONFLICT (node_id, id) DO UPDATE SET expires_at = excluded.expires_at`

// AddConsoleViewer has a locked node's console kept open for ttl, and returns how many viewers it has with this one.
func (tx *Tx) AddConsoleViewer(ctx context.Context, nodeID int64, viewer string, ttl time.Duration) (int, error) {
	if err := exec(ctx, tx.conn, addViewer, nodeID, viewer, ttl); err != nil {
		return 0, err
	}
	tx.signal(consoleSignal(ConsoleChanged, nodeID))
	var viewers int
	const count = `SELECT count(*) FROM console_viewers WHERE node_id = $1 AND expires_at > now()`
	err := tx.conn.QueryRow(ctx, count, nodeID).Scan(&viewers)
	return viewers, translate(err)
}

// RenewConsoleViewer also brings back a viewer that has expired, as during an outage.
func (s *Store) RenewConsoleViewer(ctx context.Context, nodeID int64, viewer string, ttl time.Duration) error {
	return s.forConsole(ctx, func() error { return exec(ctx, s.pool, addViewer, nodeID, viewer, ttl) })
}

// RemoveConsoleViewer lets the console close, unless others need it.
func (s *Store) RemoveConsoleViewer(ctx context.Context, nodeID int64, viewer string) error {
	return s.forConsole(ctx, func() error {
		defer s.announce(ctx, consoleSignal(ConsoleChanged, nodeID))
		return exec(ctx, s.pool, `DELETE FROM console_viewers WHERE node_id = $1 AND id = $2`, nodeID, viewer)
	})
}

// ConsoleView is what a viewer reads.
type ConsoleView struct {
	Status model.ConsoleStatus
	// Held means that a live conductor has the console, so that Status is true. Served means that one could take it.
	Held, Served bool
	// Output ends at Position, which counts the bytes that the console has printed.
	Output   []byte
	Position int64
	// Owner is the node's. HandedOver means that it has changed since the stored output began.
	Owner      string
	HandedOver bool
}

// ViewConsole returns the status, and the output after a position, or a NotFound refusal.
func (s *Store) ViewConsole(ctx context.Context, nodeID, after int64) (view ConsoleView, err error) {
	const query = `
		SELECT c.state, c.reason, ` + consoleIsHeld + `,
			EXISTS (SELECT FROM conductors JOIN nodes n USING (conductor_group) WHERE n.id = $1 AND expires_at > now()),
			coalesce((SELECT max(ends_at) FROM console_output WHERE node_id = $1), 0),
			ARRAY(SELECT content FROM console_output WHERE node_id = $1 AND ends_at > $2 ORDER BY ends_at),
			(SELECT coalesce(owner, '') FROM nodes WHERE id = $1), c.handed_over
		FROM consoles c WHERE node_id = $1`
	var chunks [][]byte
	err = s.forConsole(ctx, func() error {
		return nodeGone(s.pool.QueryRow(ctx, query, nodeID, after).Scan(
			&view.Status.State, &view.Status.Reason, &view.Held, &view.Served, &view.Position, &chunks,
			&view.Owner, &view.HandedOver))
	})
	view.Output = s.joinChunks(chunks, min(view.Position-after, model.ConsoleBytesKept))
	return view, err
}

// joinChunks returns the last bytes of a console's output. A chunk that cannot be decrypted is left out.
func (s *Store) joinChunks(chunks [][]byte, limit int64) (output []byte) {
	for _, sealed := range chunks {
		plain, _ := s.key.Open(sealed)
		output = append(output, plain...)
	}
	return output[max(len(output)-int(max(limit, 0)), 0):]
}

// maxQueuedInput is how many bytes may wait for a console, and maxQueuedInputs in how many pieces.
const maxQueuedInput, maxQueuedInputs = 16 << 10, 256

// QueueConsoleInput stores keys for the present session with the BMC, and for no later one. It stores nothing if the
// console is not live, or too much is waiting. connection is 0, or the result of the last call for the same text.
// owner is empty, or the project that must still own the node.
func (s *Store) QueueConsoleInput(
	ctx context.Context, nodeID, connection int64, owner string, keys []byte,
) (liveConnection int64, queued bool, err error) {
	const queue = `
		WITH live AS (
			SELECT connection FROM consoles c
			WHERE node_id = $1 AND state = 'live' AND $2 IN (0::bigint, connection) AND ` + consoleIsHeld + `
				AND ($8 = '' OR EXISTS (SELECT FROM nodes WHERE id = $1 AND owner = $8))),
		queued AS (
			INSERT INTO console_input (node_id, connection, content) SELECT $1, connection, $3 FROM live
			WHERE (SELECT coalesce(sum(length(content)), 0) < $4 AND count(*) < $5 FROM console_input WHERE node_id = $1)
			RETURNING pg_notify($6, $7))
		SELECT connection, EXISTS (SELECT FROM queued) FROM live`
	type result struct {
		Connection int64
		Queued     bool
	}
	err = s.forConsole(ctx, func() error {
		rows, err := collect(ctx, s.pool, pgx.RowToStructByPos[result], queue, nodeID, connection, s.key.Seal(keys),
			maxQueuedInput, maxQueuedInputs, consoleChannel, consoleSignal(ConsoleInput, nodeID), owner)
		if len(rows) > 0 {
			liveConnection, queued = rows[0].Connection, rows[0].Queued
		}
		return err
	})
	return liveConnection, queued, err
}
