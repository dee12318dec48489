package db

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// SensorSchedule says whose sensors a conductor reads, and how often.
type SensorSchedule struct {
	Group string
	// Interfaces are the management interfaces that have sensors.
	Interfaces []string
	// Undeployed adds the nodes that are not active, except for those in enroll, whose login is unproven.
	Undeployed bool
	Interval   time.Duration
}

// onSensorSchedule is a condition on nodes n, with a schedule's first three fields as its arguments.
const onSensorSchedule = `n.conductor_group = $1 AND n.interfaces->>'management' = ANY ($2) AND NOT n.maintenance
	AND (n.provision_state = 'active' OR ($3 AND n.provision_state <> 'enroll'))`

// loginNodes have driver_info, and no other free-form object.
var loginNodes = nodesWithout(slices.Concat(jsonNodeColumns, []string{"instance_info"})...)

// SensorTrouble is empty for a good reading.
type SensorTrouble string

const (
	SensorsIncomplete SensorTrouble = "incomplete"
	SensorsFailed     SensorTrouble = "failed"
)

// SensorClaim is the sole right to read a node's sensors. It is no lease, and keeps nobody from the node.
type SensorClaim struct {
	NodeID, Epoch int64
	// Trouble is that of the last reading.
	Trouble SensorTrouble
	Cache   string
	// Late is how long the reading had been due.
	Late time.Duration
	Node *model.Node `db:"-"`
}

// ScheduleSensors brings the schedule up to date with the nodes and with its interval. New nodes come within one
// interval, and sooner if they are few.
func (s *Store) ScheduleSensors(ctx context.Context, of SensorSchedule) error {
	// The foreign key would wait for a locked node, while keeping those before it locked.
	const add = `
		WITH new AS MATERIALIZED (
			SELECT n.id FROM nodes n WHERE ` + onSensorSchedule + `
				AND NOT EXISTS (SELECT FROM sensor_reads WHERE node_id = n.id)
			LIMIT $5 FOR KEY SHARE SKIP LOCKED)
		INSERT INTO sensor_reads (node_id, due_at)
		SELECT id, now() + random() * least($4::interval, (SELECT count(*) FROM new) * interval '1 second') FROM new
		ON CONFLICT DO NOTHING`
	const batch = 2000
	for added := int64(batch); added == batch; {
		tag, err := s.pool.Exec(ctx, add, of.Group, of.Interfaces, of.Undeployed, of.Interval, batch)
		if err != nil {
			return translate(err)
		}
		added = tag.RowsAffected()
	}
	// A row that is long overdue is wanted by no other conductor either, whatever its flags.
	const drop = `
		DELETE FROM sensor_reads WHERE node_id = ANY (ARRAY(
			SELECT r.node_id FROM sensor_reads r JOIN nodes n ON n.id = r.node_id
			WHERE r.due_at < now() - 3 * $4::interval AND n.conductor_group = $1 AND NOT (` + onSensorSchedule + `)
			LIMIT $5 FOR UPDATE OF r SKIP LOCKED))`
	if err := exec(ctx, s.pool, drop, of.Group, of.Interfaces, of.Undeployed, of.Interval, batch); err != nil {
		return err
	}
	const shorten = `
		UPDATE sensor_reads SET due_at = now() + random() * $2::interval WHERE node_id = ANY (ARRAY(
			SELECT r.node_id FROM sensor_reads r JOIN nodes n ON n.id = r.node_id
			WHERE r.due_at > now() + 2 * $2::interval AND n.conductor_group = $1 FOR UPDATE OF r SKIP LOCKED))`
	return exec(ctx, s.pool, shorten, of.Group, of.Interval)
}

// ClaimSensors claims the nodes that are longest due. It passes over those with a plan, those whose last poll failed,
// and those whose login was refused, until a poll has succeeded or driver_info has changed.
func (s *Store) ClaimSensors(
	ctx context.Context, of SensorSchedule, limit int, ttl time.Duration,
) ([]*SensorClaim, error) {
	const claim = `
		WITH due AS MATERIALIZED (
			SELECT r.node_id FROM sensor_reads r
			WHERE r.due_at <= now() AND (r.claimed_until IS NULL OR r.claimed_until < now()) AND (
				SELECT ` + onSensorSchedule + ` AND w.plan IS NULL AND w.poll_failures = 0
					AND (r.refused_until IS NULL OR w.poll_at > r.refused_until OR r.login <> sha256(n.driver_info)::text)
				FROM nodes n JOIN node_work w ON w.node_id = n.id WHERE n.id = r.node_id)
			ORDER BY r.due_at LIMIT $4 FOR UPDATE SKIP LOCKED)
		UPDATE sensor_reads r SET epoch = epoch + 1, claimed_until = now() + $5::interval, refused_until = NULL,
			login = (SELECT sha256(driver_info)::text FROM nodes WHERE id = r.node_id)
		WHERE r.node_id = ANY (ARRAY(SELECT node_id FROM due))
		RETURNING node_id, epoch, trouble, driver_cache, now() - due_at`
	claims, err := collect(ctx, s.pool, pgx.RowToAddrOfStructByPos[SensorClaim], claim,
		of.Group, of.Interfaces, of.Undeployed, limit, ttl)
	if err != nil || len(claims) == 0 {
		return nil, err
	}
	ids, _ := claimKeys(claims)
	nodes, err := loginNodes.List(ctx, s, Page{}, Condition{`n.id = ANY (?)`, []any{ids}})
	for _, node := range nodes {
		claims[slices.Index(ids, node.ID)].Node = node
	}
	return slices.DeleteFunc(claims, func(c *SensorClaim) bool { return c.Node == nil }), err
}

func claimKeys(claims []*SensorClaim) (nodes, epochs []int64) {
	for _, claim := range claims {
		nodes, epochs = append(nodes, claim.NodeID), append(epochs, claim.Epoch)
	}
	return nodes, epochs
}

// RenewSensorClaims has the claims last for ttl from now, which may be 0. It returns the nodes of those that still hold.
func (s *Store) RenewSensorClaims(ctx context.Context, claims []*SensorClaim, ttl time.Duration) ([]int64, error) {
	const renew = `
		UPDATE sensor_reads r SET claimed_until = now() + $3::interval
		FROM unnest($1::bigint[], $2::bigint[]) AS c (node_id, epoch)
		WHERE (r.node_id, r.epoch) = (c.node_id, c.epoch) RETURNING r.node_id`
	nodes, epochs := claimKeys(claims)
	return collect(ctx, s.pool, pgx.RowTo[int64], renew, nodes, epochs, ttl)
}

// SensorResult is how a reading ended.
type SensorResult struct {
	// Samples are by metric. They replace all of the node's, or after a failure only those of the same metrics.
	Samples map[string]string
	// KeepFor is the time until they are stale.
	KeepFor time.Duration
	// Cache is empty to keep the one that is stored.
	Cache   string
	Trouble SensorTrouble
	// Refused means that it failed for its login.
	Refused bool
	// PollsUseLogin means that a good power poll proves a refused login good again.
	PollsUseLogin bool
}

// EndSensorRead stores a result, unless the claim is lost. The next reading is half an interval away at least, and lies
// between the node's power polls if those have the same interval.
func (s *Store) EndSensorRead(ctx context.Context, claim *SensorClaim, result SensorResult, interval time.Duration) error {
	now, err := s.Clock(ctx)
	if err != nil {
		return err
	}
	var metrics, samples []string
	for _, metric := range slices.Sorted(maps.Keys(result.Samples)) {
		metrics, samples = append(metrics, metric), append(samples, result.Samples[metric])
	}
	const end = `
		WITH ended AS (
			UPDATE sensor_reads SET due_at = $3, claimed_until = NULL, trouble = $4,
				driver_cache = coalesce(nullif($5, ''), driver_cache),
				refused_until = CASE WHEN $6 THEN
					coalesce((SELECT poll_at FROM node_work WHERE node_id = $1 AND $7), 'infinity') END
			WHERE node_id = $1 AND epoch = $2 RETURNING node_id),
		gone AS (
			DELETE FROM sensor_series WHERE node_id = (SELECT node_id FROM ended)
				AND metric <> ALL (coalesce($8::text[], '{}')) AND ($4 <> 'failed' OR expires_at < now()))
		INSERT INTO sensor_series (metric, node_id, samples, expires_at)
		SELECT metric, node_id, samples, now() + $10::interval
		FROM ended, unnest($8::text[], $9::text[]) AS fresh (metric, samples)
		ON CONFLICT (metric, node_id) DO UPDATE SET samples = excluded.samples, expires_at = excluded.expires_at`
	due := pollSlot(claim.NodeID, now.Add(interval), interval).Add(interval / 2)
	return exec(ctx, s.pool, end, claim.NodeID, claim.Epoch, due, result.Trouble, result.Cache, result.Refused,
		result.PollsUseLogin, metrics, samples, result.KeepFor)
}
