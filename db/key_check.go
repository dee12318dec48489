package db

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"unironic/db/seal"
)

const keyCheckText = "unironic"

type wrongKey string

func (w wrongKey) Error() string { return string(w) }
func (wrongKey) Unwrap() error   { return seal.ErrWrongKey }

// checkKey stops a process whose key is not the one that sealed this database. The first process
// that brings a key decides which that is.
func (s *Store) checkKey(ctx context.Context) error {
	if s.key != nil {
		if err := rememberKey(ctx, s.pool, s.key); err != nil {
			return fmt.Errorf("check the secret key: %w", err)
		}
	}
	return s.VerifyKey(ctx)
}

// rememberKey changes nothing if the database knows a key already.
func rememberKey(ctx context.Context, q querier, key *seal.Key) error {
	const insert = `INSERT INTO key_check (sealed) VALUES ($1) ON CONFLICT DO NOTHING`
	return exec(ctx, q, insert, key.Seal([]byte(keyCheckText)))
}

// VerifyKey fails with seal.ErrWrongKey if this store's key does not open the database.
func (s *Store) VerifyKey(ctx context.Context) error {
	var sealed []byte
	err := s.pool.QueryRow(ctx, `SELECT sealed FROM key_check`).Scan(&sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return fmt.Errorf("check the secret key: %w", err)
	}
	if _, err := s.key.Open(sealed); err != nil {
		if s.key == nil {
			return wrongKey("this database is encrypted with a secret key, and none was given: " +
				"name it with --secret-key-file")
		}
		return wrongKey("wrong secret key: this database was encrypted with another; name that one with --secret-key-file")
	}
	return nil
}
