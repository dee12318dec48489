package db

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// SetConductorPolicy replaces the policy of a conductor group.
func (s *Store) SetConductorPolicy(ctx context.Context, group string, policy model.ConductorPolicy) error {
	const upsert = `
		INSERT INTO conductor_policies (conductor_group, policy) VALUES ($1, $2)
		ON CONFLICT (conductor_group) DO UPDATE SET policy = excluded.policy`
	return exec(ctx, s.pool, upsert, group, policy)
}

// SetConductorBootFiles replaces what a registered conductor has found out about its default files.
func (s *Store) SetConductorBootFiles(ctx context.Context, id string, files model.BootFiles) error {
	return exec(ctx, s.pool, `UPDATE conductors SET boot_files = $2 WHERE id = $1`, id, files)
}

// ConductorPolicy is nil if no conductor of the group has told its policy.
func (s *Store) ConductorPolicy(ctx context.Context, group string) (*model.ConductorPolicy, error) {
	return conductorPolicy(ctx, s.pool, group)
}

// ConductorPolicy is Store.ConductorPolicy inside a transaction.
func (tx *Tx) ConductorPolicy(ctx context.Context, group string) (*model.ConductorPolicy, error) {
	return conductorPolicy(ctx, tx.conn, group)
}

func conductorPolicy(ctx context.Context, q querier, group string) (*model.ConductorPolicy, error) {
	const query = `
		SELECT policy, ARRAY(
			SELECT boot_files FROM conductors WHERE conductor_group = $1 AND expires_at > now() ORDER BY name)
		FROM conductor_policies WHERE conductor_group = $1`
	policy := &model.ConductorPolicy{}
	err := q.QueryRow(ctx, query, group).Scan(wideRow{policy, &policy.BootFiles})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return policy, translate(err)
}
