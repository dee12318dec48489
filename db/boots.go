package db

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ErrNoBoot means that no boot is under way.
var ErrNoBoot = errors.New("the node has no boot under way")

func secretHash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// Boot returns a node's boot, or ErrNoBoot.
func (s *Store) Boot(ctx context.Context, nodeID int64) (*model.Boot, error) {
	return s.bootWhere(ctx, s.pool, `node_id = $1`, nodeID)
}

// BootBySecret returns the boot whose URLs hold the secret, or ErrNoBoot.
func (s *Store) BootBySecret(ctx context.Context, secret string) (*model.Boot, error) {
	return s.bootWhere(ctx, s.pool, `secret_hash = $1`, secretHash(secret))
}

// BootByMAC returns the boot of the node that may network-boot from that address, or ErrNoBoot.
func (s *Store) BootByMAC(ctx context.Context, address string) (*model.Boot, error) {
	return s.bootWhere(ctx, s.pool, `node_id = (SELECT node_id FROM ports WHERE address = $1 AND pxe_enabled)`, address)
}

// LockBoot is Boot for a transaction that will change it. It needs no lock on the node.
func (tx *Tx) LockBoot(ctx context.Context, nodeID int64) (*model.Boot, error) {
	return tx.store.bootWhere(ctx, tx.conn, `node_id = $1 FOR UPDATE`, nodeID)
}

func (s *Store) bootWhere(ctx context.Context, q querier, condition string, args ...any) (*model.Boot, error) {
	const fields = `node_id, secret, record, runs_agent, token, token_in_iso, agent_url, agent_version, agent_ca,
		last_heartbeat, milestones, turned_away, nullif(refused_files, '{}'), ` + rowRevision
	boot := &model.Boot{}
	var secret, record, token []byte
	err := q.QueryRow(ctx, `SELECT `+fields+` FROM boots WHERE `+condition, args...).Scan(
		&boot.NodeID, &secret, &record, &boot.RunsAgent, &token, &boot.TokenInISO, &boot.Agent.URL,
		&boot.Agent.Version, &boot.AgentCA, &boot.Agent.LastHeartbeat,
		bestEffort[[]model.Milestone]{&boot.Milestones}, bestEffort[[]model.TurnedAway]{&boot.TurnedAway},
		refusedFiles{&boot.RefusedFiles}, &boot.Revision)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNoBoot
	} else if err != nil {
		return nil, translate(err)
	}
	if errors.Join(sealedText(s.key, &boot.Secret).open(secret), sealedText(s.key, &boot.Record).open(record),
		sealedText(s.key, &boot.Token).open(token)) != nil {
		// The boot can still be shown and ended. No agent has this token, and lookup would fill in an empty one.
		boot.Record, boot.Token = nil, rand.Text()
	}
	return boot, nil
}

// rowRevision is the transaction that last wrote a row. It needs no column, and so counts an older release's writes too.
const rowRevision = `xmin::text::bigint`

// UnchangedBoots takes the revisions of boots, under way or retained, by their secrets. It returns the secrets of those
// that still have them.
func (s *Store) UnchangedBoots(ctx context.Context, revisions map[string]int64) ([]string, error) {
	secrets := slices.Collect(maps.Keys(revisions))
	hashes, known := make([][]byte, len(secrets)), make([]int64, len(secrets))
	for i, secret := range secrets {
		hashes[i], known[i] = secretHash(secret), revisions[secret]
	}
	const unchanged = `
		SELECT place - 1 FROM unnest($1::bytea[], $2::bigint[]) WITH ORDINALITY AS asked (hash, revision, place)
		WHERE revision = coalesce((SELECT ` + rowRevision + ` FROM boots WHERE secret_hash = hash),
			(SELECT ` + rowRevision + ` FROM retained_boots WHERE secret_hash = hash))`
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (string, error) {
		place, err := pgx.RowTo[int](row)
		return secrets[place], err
	}, unchanged, pgx.QueryExecModeCacheDescribe, hashes, known) // A kept plan may date from when the table was empty.
}

// StartBoot replaces a locked node's boot.
func (tx *Tx) StartBoot(ctx context.Context, boot *model.Boot) error {
	if err := tx.EndBoot(ctx, boot.NodeID); err != nil {
		return err
	}
	const insert = `
		INSERT INTO boots (node_id, secret_hash, secret, record, runs_agent, token, token_in_iso)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`
	key := tx.store.key
	err := exec(ctx, tx.conn, insert, boot.NodeID, secretHash(boot.Secret), sealedText(key, &boot.Secret),
		sealedText(key, &boot.Record), boot.RunsAgent, sealedText(key, &boot.Token), boot.TokenInISO)
	if err != nil {
		return err
	}
	return tx.storeBootDrive(ctx, boot)
}

// SetBootRecord replaces the record of a locked node's boot.
func (tx *Tx) SetBootRecord(ctx context.Context, nodeID int64, record []byte) error {
	const update = `UPDATE boots SET record = $2 WHERE node_id = $1`
	return exec(ctx, tx.conn, update, nodeID, sealedText(tx.store.key, &record))
}

// EndBoot voids a node's boot URLs and token.
func (tx *Tx) EndBoot(ctx context.Context, nodeID int64) error {
	if err := tx.rememberAgent(ctx, nodeID); err != nil {
		return err
	}
	return exec(ctx, tx.conn, `DELETE FROM boots WHERE node_id = $1`, nodeID)
}

// ForgetAgent readies a boot for the machine to start it again: the agent that comes up has another
// certificate, and gets another token unless the ISO holds one.
func (tx *Tx) ForgetAgent(ctx context.Context, nodeID int64) error {
	if err := tx.rememberAgent(ctx, nodeID); err != nil {
		return err
	}
	const forget = `
		UPDATE boots SET agent_url = '', agent_version = '', agent_ca = '', last_heartbeat = NULL, milestones = '[]',
			report = NULL, turned_away = '[]', token = CASE WHEN token_in_iso THEN token ELSE $2 END
		WHERE node_id = $1`
	return exec(ctx, tx.conn, forget, nodeID, tx.store.key.Seal(nil))
}

// rememberAgent keeps what was last heard of a locked node's agent, whose boot is about to forget it. As in Ironic, an
// inventory counts as a heartbeat. A console in use keeps the boot's secrets, to mask them.
func (tx *Tx) rememberAgent(ctx context.Context, nodeID int64) error {
	const remember = `
		WITH masked AS (
			INSERT INTO console_tokens (node_id, secret, token)
			SELECT node_id, secret, token FROM boots JOIN consoles USING (node_id) WHERE node_id = $1 AND wanted)
		UPDATE nodes n SET former_heartbeat = coalesce(b.last_heartbeat, now()),
			former_agent_version = coalesce(nullif(b.agent_version, ''), n.former_agent_version)
		FROM boots b WHERE n.id = $1 AND b.node_id = $1 AND (b.last_heartbeat IS NOT NULL OR b.report IS NOT NULL)`
	return exec(ctx, tx.conn, remember, nodeID)
}

// SetToken stores the token that lookup hands out.
func (tx *Tx) SetToken(ctx context.Context, nodeID int64, token string) error {
	const update = `UPDATE boots SET token = $2 WHERE node_id = $1`
	return exec(ctx, tx.conn, update, nodeID, sealedText(tx.store.key, &token))
}

// SaveHeartbeat stores where a locked boot's agent listens.
func (tx *Tx) SaveHeartbeat(ctx context.Context, boot *model.Boot) error {
	const save = `
		UPDATE boots SET agent_url = $2, agent_version = $3, agent_ca = $4, last_heartbeat = now() WHERE node_id = $1`
	return exec(ctx, tx.conn, save, boot.NodeID, boot.Agent.URL, storableText(boot.Agent.Version, 200), boot.AgentCA)
}

// ReachMilestone notes the first time that a boot got this far.
func (s *Store) ReachMilestone(ctx context.Context, secret, name string) error {
	const reach = `
		UPDATE boots SET milestones = milestones || jsonb_build_object('name', $2::text, 'at', now())
		WHERE secret_hash = $1 AND NOT milestones @> jsonb_build_array(jsonb_build_object('name', $2::text))`
	return exec(ctx, s.pool, reach, secretHash(secret), name)
}

// BootVersion names a node's boot as it is now. It differs once the boot is replaced, or its record gains a file.
type BootVersion struct {
	// NodeID is zero for a retained boot.
	NodeID     int64
	SecretHash string
	RecordSize int
}

// BootVersions lists every boot under way or retained, without reading the records.
func (s *Store) BootVersions(ctx context.Context) ([]BootVersion, error) {
	const list = `
		SELECT node_id, encode(secret_hash, 'hex'), octet_length(record) FROM boots
		UNION ALL SELECT 0, encode(secret_hash, 'hex'), octet_length(record) FROM retained_boots`
	return collect(ctx, s.pool, pgx.RowToStructByPos[BootVersion], list)
}

// BootOfVersion returns a listed boot, or ErrNoBoot. Of a retained one it has only Record and RunsAgent.
func (s *Store) BootOfVersion(ctx context.Context, version BootVersion) (*model.Boot, error) {
	if version.NodeID != 0 {
		return s.Boot(ctx, version.NodeID)
	}
	retained, err := s.newestRetainedBoot(ctx, `secret_hash = decode($1, 'hex')`, version.SecretHash)
	return &model.Boot{Record: retained.Record, RunsAgent: retained.RunsAgent}, err
}

// WarnOfBoot adds the boot service's warning to a node's history, unless that is its newest event already.
func (s *Store) WarnOfBoot(ctx context.Context, nodeID int64, code, text string) error {
	return s.InTx(ctx, func(tx *Tx) error {
		node, err := tx.LockNode(ctx, nodeID)
		if err == nil {
			_, err = tx.recordOnce(ctx, node, bootService.Because(code, text).As(model.Warning))
		}
		return err
	})
}
