package db

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// checkKey stops a process whose key is not the one that sealed this database. The first process
// that brings a key decides which that is.
func (s *Store) checkKey(ctx context.Context) error {
	if s.key != nil {
		const remember = `INSERT INTO key_check (sealed) VALUES ($1) ON CONFLICT DO NOTHING`
		if err := exec(ctx, s.pool, remember, s.key.Seal([]byte("unironic"))); err != nil {
			return fmt.Errorf("check the secret key: %w", err)
		}
	}
	var sealed []byte
	err := s.pool.QueryRow(ctx, `SELECT sealed FROM key_check`).Scan(&sealed)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return fmt.Errorf("check the secret key: %w", err)
	}
	if _, err := s.key.Open(sealed); err != nil {
		if s.key == nil {
			return errors.New("this database is sealed with a secret key, and none was given: name it with --secret-key-file")
		}
		return errors.New("wrong secret key: this database was sealed with another; name that one with --secret-key-file")
	}
	return nil
}
