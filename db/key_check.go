package db

import (
	"context"
	"fmt"

	"unironic/db/seal"
)

const keyCheckText = "unironic"

type wrongKey string

func (w wrongKey) Error() string { return string(w) }
func (wrongKey) Unwrap() error   { return seal.ErrWrongKey }

// checkKey stops a process whose key is not the one that sealed this database. The first process
// that brings a key decides which that is.
func checkKey(ctx context.Context, q querier, key *seal.Key) error {
	sealed, err := sealedKeyCheck(ctx, q)
	if err == nil && sealed == nil && key != nil {
		if err = rememberKey(ctx, q, key); err == nil {
			sealed, err = sealedKeyCheck(ctx, q)
		}
	}
	if err != nil {
		return fmt.Errorf("check the secret key: %w", err)
	} else if sealed == nil {
		return nil
	}
	if _, err := key.Open(sealed); err != nil {
		if key == nil {
			return wrongKey("this database is encrypted with a secret key, and none was given: " +
				"name it with --secret-key-file")
		}
		return wrongKey("wrong secret key: this database was encrypted with another; name that one with --secret-key-file")
	}
	return nil
}

// rememberKey changes nothing if the database knows a key already.
func rememberKey(ctx context.Context, q querier, key *seal.Key) error {
	const insert = `INSERT INTO key_check (sealed) VALUES ($1) ON CONFLICT DO NOTHING`
	return exec(ctx, q, insert, key.Seal([]byte(keyCheckText)))
}

// sealedKeyCheck returns nil if the database knows no key.
func sealedKeyCheck(ctx context.Context, q querier) (sealed []byte, err error) {
	err = q.QueryRow(ctx, `SELECT (SELECT sealed FROM key_check)`).Scan(&sealed)
	return sealed, translate(err)
}
