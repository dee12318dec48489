package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// configDriveCopies are the driver's buffer, the decrypted bytes and the string.
const configDriveCopies = 3

// ConfigDrive returns a node's config drive as it was stored, or "" if it has none.
func (s *Store) ConfigDrive(ctx context.Context, nodeID int64) (string, error) {
	const size = `SELECT octet_length(content) FROM config_drives WHERE node_id = $1`
	if err := s.reserveCopies(ctx, configDriveCopies, size, nodeID); err != nil {
		return "", err
	}
	var content string
	const query = `SELECT content FROM config_drives WHERE node_id = $1`
	err := s.pool.QueryRow(ctx, query, nodeID).Scan(sealedText(s.key, &content))
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return content, translate(err)
}

// SetConfigDrive replaces a locked node's config drive; "" removes it.
func (tx *Tx) SetConfigDrive(ctx context.Context, nodeID int64, content string) error {
	if content == "" {
		return tx.later(ctx, `DELETE FROM config_drives WHERE node_id = $1`, nodeID)
	}
	const upsert = `
		INSERT INTO config_drives (node_id, content) VALUES ($1, $2)
		ON CONFLICT (node_id) DO UPDATE SET content = excluded.content`
	return exec(ctx, tx.conn, upsert, nodeID, sealedText(tx.store.key, &content))
}
