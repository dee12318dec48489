package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// pxeMACs lists the addresses from which the node $1 may network-boot.
const pxeMACs = `ARRAY(SELECT address::text FROM ports WHERE node_id = $1 AND pxe_enabled)`

// RetainBoot keeps the boot of a locked node beyond the node's deletion, with the record given.
func (tx *Tx) RetainBoot(ctx context.Context, node *model.Node, record []byte) error {
	// An adopted boot is there already, under the node that had it before.
	const forget = `DELETE FROM retained_boots WHERE secret_hash = (SELECT secret_hash FROM boots WHERE node_id = $1)`
	if err := exec(ctx, tx.conn, forget, node.ID); err != nil {
		return err
	}
	const retain = `
		WITH retained AS (
			INSERT INTO retained_boots (secret_hash, secret, record, runs_agent, node_uuid, systems, serial, macs)
			SELECT secret_hash, secret, $2, runs_agent, $3, coalesce($4::text[], '{}'), $5, ` + pxeMACs + `
			FROM boots WHERE node_id = $1 RETURNING secret_hash)
		INSERT INTO retained_drive_parts (secret_hash, part, content)
		SELECT secret_hash, part, content FROM retained, boot_drive_parts WHERE node_id = $1`
	return exec(ctx, tx.conn, retain, node.ID, sealedText(tx.store.key, &record), node.UUID, node.MachineIdentities,
		node.Learned.Serial)
}

// RetainedBootBySecret returns the retained boot whose URLs hold the secret, or ErrNoBoot.
func (s *Store) RetainedBootBySecret(ctx context.Context, secret string) (model.RetainedBoot, error) {
	return s.newestRetainedBoot(ctx, `secret_hash = $1`, secretHash(secret))
}

// RetainedBootOfNode returns the boot that a deleted node left, or ErrNoBoot.
func (s *Store) RetainedBootOfNode(ctx context.Context, nodeUUID string) (model.RetainedBoot, error) {
	return s.newestRetainedBoot(ctx, `node_uuid = $1`, nodeUUID)
}

// RetainedBootByMAC returns the boot of the last deleted node that could network-boot from an address, or ErrNoBoot.
func (s *Store) RetainedBootByMAC(ctx context.Context, address string) (model.RetainedBoot, error) {
	return s.newestRetainedBoot(ctx, `macs @> ARRAY[$1::text]`, address)
}

func (s *Store) newestRetainedBoot(ctx context.Context, condition string, args ...any) (model.RetainedBoot, error) {
	boots, err := s.retainedBootsWhere(ctx, s.pool, condition, args...)
	if err != nil {
		return model.RetainedBoot{}, err
	}
	if len(boots) == 0 {
		return model.RetainedBoot{}, ErrNoBoot
	}
	return boots[0], nil
}

// RetainedBootsOn returns the boots that deleted nodes have left on a node's machine, the newest first.
func (tx *Tx) RetainedBootsOn(ctx context.Context, node *model.Node) (found []model.RetainedBoot, err error) {
	candidates, err := tx.store.retainedBootsWhere(ctx, tx.conn, `systems && $2 OR macs && `+pxeMACs, node.ID,
		append(node.AddressSpellings(), node.UUIDIdentities()...))
	if err != nil || len(candidates) == 0 {
		return nil, err
	}
	var macs []string
	if err := tx.conn.QueryRow(ctx, `SELECT `+pxeMACs, node.ID).Scan(&macs); err != nil {
		return nil, translate(err)
	}
	for _, boot := range candidates {
		if boot.IsOn(node, macs) {
			found = append(found, boot)
		}
	}
	return found, nil
}

func (s *Store) retainedBootsWhere(
	ctx context.Context, q querier, condition string, args ...any,
) ([]model.RetainedBoot, error) {
	scan := func(row pgx.CollectableRow) (boot model.RetainedBoot, err error) {
		var record []byte
		err = row.Scan(&boot.SecretHash, &record, &boot.RunsAgent, &boot.NodeUUID, &boot.MachineIdentities,
			&boot.Serial, &boot.MACs, &boot.Revision)
		if sealedText(s.key, &boot.Record).open(record) != nil { // It can still be ended.
			boot.Record = nil
		}
		return boot, err
	}
	const fields = `secret_hash, record, runs_agent, node_uuid::text, systems, serial, macs, ` + rowRevision
	return collect(ctx, q, scan,
		`SELECT `+fields+` FROM retained_boots WHERE `+condition+` ORDER BY retained_at DESC`, args...)
}

// AdoptBoot makes a copy of a retained boot the boot of a locked node, with the record given.
func (tx *Tx) AdoptBoot(ctx context.Context, nodeID int64, boot model.RetainedBoot, record []byte) error {
	if err := tx.EndBoot(ctx, nodeID); err != nil {
		return err
	}
	// A duplicate node may have adopted it first.
	const adopt = `
		WITH adopted AS (
			INSERT INTO boots (node_id, secret_hash, secret, record, runs_agent, token, token_in_iso)
			SELECT $1, secret_hash, secret, $3, false, $4, false FROM retained_boots WHERE secret_hash = $2
			ON CONFLICT DO NOTHING RETURNING node_id, secret_hash)
		INSERT INTO boot_drive_parts (node_id, part, content)
		SELECT node_id, part, content FROM adopted JOIN retained_drive_parts USING (secret_hash)`
	key := tx.store.key
	return exec(ctx, tx.conn, adopt, nodeID, boot.SecretHash, sealedText(key, &record), key.Seal(nil))
}

// EndRetainedBoot voids a retained boot's URLs.
func (tx *Tx) EndRetainedBoot(ctx context.Context, boot model.RetainedBoot) error {
	return exec(ctx, tx.conn, `DELETE FROM retained_boots WHERE secret_hash = $1`, boot.SecretHash)
}

// PruneRetainedBoots ends the boots of nodes that were deleted longer ago than the retention.
func (s *Store) PruneRetainedBoots(ctx context.Context, retention time.Duration) error {
	const prune = `DELETE FROM retained_boots WHERE retained_at < now() - $1::interval`
	return exec(connection.AsLongWork(ctx), s.pool, prune, retention)
}
