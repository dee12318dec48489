package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// ConsoleChunk is a piece of a console's output, with its secrets masked.
type ConsoleChunk struct {
	NodeID, Epoch int64
	// EndsAt counts the console's bytes up to the end of this chunk.
	EndsAt    int64
	Recording int64
	Content   []byte
}

// AppendConsoleOutput stores a chunk for each of some nodes, and deletes the output that is no longer among the newest.
// It skips a chunk whose lease is lost, or that is stored already, so it can be repeated. It does not wait for the disk.
func (s *Store) AppendConsoleOutput(ctx context.Context, holder string, chunks []ConsoleChunk) error {
	var nodes, epochs, ends, sizes, recordings []int64
	var contents [][]byte
	for _, chunk := range chunks {
		nodes, epochs, ends = append(nodes, chunk.NodeID), append(epochs, chunk.Epoch), append(ends, chunk.EndsAt)
		sizes, recordings = append(sizes, int64(len(chunk.Content))), append(recordings, chunk.Recording)
		contents = append(contents, s.key.Seal(chunk.Content))
	}
	// The subqueries keep the planner to the indexes, however stale the statistics of these fast-changing tables are.
	const write = `
		WITH chunk AS (
			SELECT * FROM unnest($2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::bigint[], $7::bytea[])
				AS given (node_id, epoch, ends_at, size, recording_id, content)
			WHERE (SELECT holder = $1 AND epoch = given.epoch FROM consoles WHERE node_id = given.node_id)),
		trimmed AS (
			DELETE FROM console_output WHERE ctid = ANY (ARRAY(
				SELECT old.ctid FROM chunk, LATERAL (
					SELECT ctid FROM console_output
					WHERE node_id = chunk.node_id AND ends_at <= chunk.ends_at - $8 OFFSET 0) AS old))),
		written AS (
			INSERT INTO console_output SELECT node_id, ends_at, size, recording_id, content FROM chunk
			ON CONFLICT DO NOTHING)
		SELECT set_config('synchronous_commit', 'off', true), (
			SELECT count(pg_notify($9, node_id::text)) FROM chunk
			WHERE EXISTS (SELECT FROM console_viewers WHERE node_id = chunk.node_id))`
	return s.forConsole(ctx, func() error {
		return exec(ctx, s.pool, write, holder, nodes, epochs, ends, sizes, recordings, contents,
			model.ConsoleBytesKept, viewerChannel)
	})
}

// MergeConsoleOutput joins a console's chunks, so that a trickle of output does not take a row for each byte.
func (s *Store) MergeConsoleOutput(ctx context.Context, nodeID int64) error {
	type run struct {
		Recording, EndsAt int64
		Chunks            [][]byte
	}
	// The difference of the two row numbers is the same for all the chunks of one stretch.
	const take = `
		WITH taken AS (DELETE FROM console_output WHERE node_id = $1 RETURNING *)
		SELECT recording_id, max(ends_at), array_agg(content ORDER BY ends_at) FROM (
			SELECT *, row_number() OVER (ORDER BY ends_at) -
				row_number() OVER (PARTITION BY recording_id ORDER BY ends_at) AS stretch FROM taken) AS numbered
		GROUP BY recording_id, stretch`
	merge := func(conn *connection.Transaction) error {
		runs, err := collect(ctx, conn, pgx.RowToStructByPos[run], take, nodeID)
		for i := 0; i < len(runs) && err == nil; i++ {
			output := s.joinChunks(runs[i].Chunks, model.ConsoleBytesKept)
			err = exec(ctx, conn, `INSERT INTO console_output VALUES ($1, $2, $3, $4, $5)`,
				nodeID, runs[i].EndsAt, len(output), runs[i].Recording, s.key.Seal(output))
		}
		return err
	}
	return s.forConsole(ctx, func() error { return translate(s.pool.InTransaction(ctx, merge)) })
}

// ConsoleTokens returns, by node, the agent tokens and URL secrets of the boots that a console may print.
func (s *Store) ConsoleTokens(ctx context.Context, nodeIDs []int64) (map[int64][]string, error) {
	const query = `
		SELECT node_id, secret, token FROM boots WHERE node_id = ANY ($1)
		UNION ALL SELECT node_id, secret, token FROM console_tokens WHERE node_id = ANY ($1)`
	tokens := map[int64][]string{}
	return tokens, s.forConsole(ctx, func() error {
		_, err := collect(ctx, s.pool, func(row pgx.CollectableRow) (nodeID int64, err error) {
			var sealed [2][]byte
			err = row.Scan(&nodeID, &sealed[0], &sealed[1])
			for _, value := range sealed {
				plain, _ := s.key.Open(value) // What cannot be decrypted lets nobody in.
				tokens[nodeID] = append(tokens[nodeID], string(plain))
			}
			return nodeID, err
		}, query, nodeIDs)
		return err
	})
}

// TakeConsoleInput deletes all that waits for a console, and returns what was typed for one session with the BMC.
func (s *Store) TakeConsoleInput(ctx context.Context, lease ConsoleLease, connection int64) ([]byte, error) {
	const take = `
		WITH taken AS (
			DELETE FROM console_input
			WHERE node_id = $1 AND EXISTS (SELECT FROM consoles c WHERE ` + consoleLeaseIsGood + `) RETURNING *)
		SELECT content FROM taken WHERE connection = $4 ORDER BY id`
	var keys []byte
	err := s.forConsole(ctx, func() error {
		pieces, err := collect(ctx, s.pool, pgx.RowTo[[]byte], take, lease.NodeID, lease.Holder, lease.Epoch, connection)
		keys = s.joinChunks(pieces, model.ConsoleBytesKept)
		return err
	})
	return keys, err
}
