package db

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/uuid"

	"unironic/db/connection"
)

const (
	servingCacheTime = time.Second
	// deadConductorTime is how long a stopped conductor stays in the list.
	deadConductorTime = 24 * time.Hour
)

// conductorHeardAt is the last sign of life of the conductor c: a renewal, or its process's heartbeat.
const conductorHeardAt = `greatest(c.updated_at, (SELECT max(seen_at) FROM uptime WHERE process = c.process))`

// conductorIsUp is how the conductor c is shown. A killed one is down once another process has been heard for three
// heartbeats without it, which an outage of the database cannot bring about. Its leases last until they expire, since it
// may only be cut off, and still be talking to a BMC.
const conductorIsUp = `(c.expires_at > now() AND (c.process IS NULL OR (
	SELECT heard.at > now() - interval '3 s' OR NOT EXISTS (
		SELECT FROM uptime WHERE seen_at >= greatest(started_at, heard.at) + interval '3 s')
	FROM (SELECT ` + conductorHeardAt + ` AS at OFFSET 0) heard)))`

// servedGroups selects the groups that have a conductor which is up.
const servedGroups = `SELECT c.conductor_group FROM conductors c WHERE ` + conductorIsUp

// RegisterConductor makes a new holder of leases, alive for ttl, and returns its id.
func (s *Store) RegisterConductor(ctx context.Context, name, group string, ttl time.Duration) (string, error) {
	if err := s.requireWhole(ctx); err != nil {
		return "", err
	}
	id := uuid.NewString()
	const insert = `
		INSERT INTO conductors (id, name, conductor_group, expires_at, leaves_newer_plans)
		VALUES ($1, $2, $3, now() + $4::interval, true)`
	return id, exec(ctx, s.renewals, insert, id, name, group, ttl)
}

// SetConductorProcess says which process a holder is, by its id in NoteUptime and by the host's.
func (s *Store) SetConductorProcess(ctx context.Context, id, process string, pid int) error {
	return exec(ctx, s.renewals, `UPDATE conductors SET process = $2, pid = $3 WHERE id = $1`, id, process, pid)
}

// RenewConductor extends all of a holder's leases, or fails with ErrLeaseLost if they have expired.
func (s *Store) RenewConductor(ctx context.Context, id string, ttl time.Duration) error {
	const renew = `
		UPDATE conductors SET updated_at = now(), expires_at = now() + $2::interval
		WHERE id = $1 AND expires_at > clock_timestamp()`
	tag, err := s.renewals.Exec(ctx, renew, id, ttl)
	if errors.Is(err, connection.ErrCrowded) {
		tag, err = s.pool.Exec(ctx, renew, id, ttl)
	}
	if err == nil && tag.RowsAffected() == 0 {
		return ErrLeaseLost
	}
	return translate(err)
}

// RetireConductor hands a holder's nodes over at once. It must have stopped all work on them.
func (s *Store) RetireConductor(ctx context.Context, id string) error {
	const update = `UPDATE conductors SET expires_at = least(expires_at, now()) WHERE id = $1`
	if err := exec(ctx, s.pool, update, id); err != nil {
		return err
	}
	_, err := s.FreeExpiredLeases(ctx)
	return err
}

// OldConductors names the live conductors of release 00c43e1, which fail the plans of later ones.
func (s *Store) OldConductors(ctx context.Context) (names []string, err error) {
	const query = `SELECT ARRAY(SELECT name FROM conductors WHERE expires_at > now() AND NOT leaves_newer_plans)`
	err = s.pool.QueryRow(ctx, query).Scan(&names)
	return names, translate(err)
}

// PruneConductors forgets holders that expired long ago and hold nothing.
func (s *Store) PruneConductors(ctx context.Context) error {
	const prune = `
		DELETE FROM conductors c
		WHERE expires_at < now() - $1::interval AND NOT EXISTS (SELECT FROM node_work WHERE holder = c.id)`
	return exec(ctx, s.pool, prune, deadConductorTime)
}

type servingCache struct {
	sync.Mutex
	byGroup map[string]string
	readAt  time.Time
}

// ServingConductors names, for each group that has a live conductor, the first by name. Any of a
// group's conductors may work on its nodes. The answer may be a second old, and must not be changed.
func (s *Store) ServingConductors(ctx context.Context) (map[string]string, error) {
	if byGroup := s.serving.fresh(); len(byGroup) > 0 {
		return byGroup, nil
	}
	return s.readServingConductors(ctx, s.pool)
}

// LiveGroups is ServingConductors, read afresh unless the cached answer has the group. A refusal must not be stale.
func (tx *Tx) LiveGroups(ctx context.Context, group string) (map[string]string, error) {
	if byGroup := tx.store.serving.fresh(); byGroup[group] != "" {
		return byGroup, nil
	}
	return tx.store.readServingConductors(ctx, tx.conn)
}

func (c *servingCache) fresh() map[string]string {
	c.Lock()
	defer c.Unlock()
	if time.Since(c.readAt) > servingCacheTime {
		return nil
	}
	return c.byGroup
}

func (s *Store) readServingConductors(ctx context.Context, q querier) (map[string]string, error) {
	const first = `
		SELECT coalesce(jsonb_object_agg(conductor_group, name), '{}') FROM (
			SELECT conductor_group, min(name) AS name FROM conductors WHERE expires_at > now() GROUP BY 1) AS live`
	var byGroup map[string]string
	if err := q.QueryRow(ctx, first).Scan(&byGroup); err != nil {
		return nil, translate(err)
	}
	s.serving.Lock()
	defer s.serving.Unlock()
	s.serving.byGroup, s.serving.readAt = byGroup, time.Now()
	return byGroup, nil
}
