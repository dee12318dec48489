package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ConsoleLease is a conductor's sole right to a node's console. It ends with the holder's registration.
type ConsoleLease struct {
	NodeID int64
	Holder string
	Epoch  int64
}

// HeldConsole is what is asked of a console's holder, at one moment.
type HeldConsole struct {
	ConsoleLease
	Wakes int64
	// Edits rises when the node's BMC or its credentials change.
	Edits int64
	// Refusal is the BMC's answer to a login, for as long as that bars the next. PollRefused says that the BMC refused
	// the last power poll.
	Refusal     string
	PollRefused bool
	// BMCSession names a session that an earlier holder may have left open at the BMC.
	BMCSession string
	// InGroup is false once the node has moved to another conductor group.
	InGroup  bool
	Watched  bool
	HasInput bool
	// Recording is the id of the one that runs, or 0. WasConnected means that it has had a session with the BMC.
	Recording    int64
	WasConnected bool
	// HasEnded means that a recording waits for KeepRecordings.
	HasEnded bool
	// Position is where the stored output ends.
	Position int64
}

// barringRefusal is HeldConsole.Refusal of a row of consoles.
const barringRefusal = `CASE WHEN retry_at > now() THEN refusal ELSE '' END`

// among narrows a statement to the nodes in $2, unless there are none.
func among(nodeIDs []int64) string {
	if nodeIDs == nil {
		return `$2::bigint[] IS NULL`
	}
	return `c.node_id = ANY ($2)`
}

// ClaimConsoles leases the wanted consoles of the holder's group that no live conductor has, and counts them. With
// nodeIDs it looks only at those.
func (s *Store) ClaimConsoles(ctx context.Context, holder string, nodeIDs []int64, limit int) (claimed int, err error) {
	claim := `
		UPDATE consoles SET holder = $1, epoch = epoch + 1, state = 'connecting', reason = '',
			bmc_session = CASE WHEN (SELECT expires_at FROM conductors WHERE id = holder) > now() - interval '5 minutes'
				THEN bmc_session ELSE '' END
		WHERE node_id = ANY (ARRAY(
			SELECT node_id FROM consoles c
			WHERE wanted AND holder IS DISTINCT FROM $1 AND ` + among(nodeIDs) + `
				AND (holder IS NULL OR holder <> ALL (ARRAY(SELECT id FROM conductors WHERE expires_at > now())))
				AND (SELECT conductor_group FROM nodes WHERE id = c.node_id) =
					(SELECT conductor_group FROM conductors WHERE id = $1 AND expires_at > now())
			LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED))`
	err = s.forConsole(ctx, func() error {
		tag, err := s.pool.Exec(ctx, claim, holder, nodeIDs, limit)
		claimed = int(tag.RowsAffected())
		return translate(err)
	})
	return claimed, err
}

// HeldConsoles lists those that holder has. With nodeIDs it looks only at those.
func (s *Store) HeldConsoles(ctx context.Context, holder string, nodeIDs []int64) (held []HeldConsole, err error) {
	list := `
		SELECT c.node_id, c.holder::text, c.epoch, c.wakes, c.edits, ` + barringRefusal + `,
			(SELECT poll_refused AND poll_failures > 0 FROM node_work WHERE node_id = c.node_id), c.bmc_session,
			(SELECT conductor_group FROM nodes WHERE id = c.node_id) =
				(SELECT conductor_group FROM conductors WHERE id = $1),
			EXISTS (SELECT FROM console_viewers WHERE node_id = c.node_id AND expires_at > now()),
			EXISTS (SELECT FROM console_input WHERE node_id = c.node_id),
			recordings.*, coalesce((SELECT max(ends_at) FROM console_output WHERE node_id = c.node_id), 0)
		FROM consoles c, LATERAL (
			SELECT coalesce(max(id) FILTER (WHERE runs), 0), coalesce(bool_or(runs AND live_at IS NOT NULL), false),
				coalesce(bool_or(NOT runs), false)
			FROM (
				SELECT id, live_at, ended_at IS NULL AND NOT ` + planIsGone + ` AS runs FROM console_recordings r
				WHERE node_id = c.node_id AND size IS NULL OFFSET 0) AS unkept) AS recordings
		WHERE c.wanted AND c.holder = $1 AND ` + consoleIsHeld + ` AND ` + among(nodeIDs)
	err = s.forConsole(ctx, func() error {
		held, err = collect(ctx, s.pool, pgx.RowToStructByPos[HeldConsole], list, holder, nodeIDs)
		return err
	})
	return held, err
}

// consoleLeaseIsGood fences a write to the row c of consoles; its arguments are the node, the holder and the epoch.
const consoleLeaseIsGood = `c.node_id = $1 AND c.holder = $2 AND c.epoch = $3 AND ` + consoleIsHeld

// ErrConsoleChanged means that a HeldConsole is out of date.
var ErrConsoleChanged = errors.New("the console's credentials or its holder have changed")

// CheckConsole comes before a login. It fails with ErrConsoleChanged if the lease, the credentials or their refusal are
// not as held says.
func (tx *Tx) CheckConsole(ctx context.Context, held HeldConsole) error {
	const check = `SELECT FROM consoles c WHERE ` + consoleLeaseIsGood + ` AND edits = $4 AND $5 = ` + barringRefusal
	err := tx.conn.QueryRow(ctx, check, held.NodeID, held.Holder, held.Epoch, held.Edits, held.Refusal).Scan()
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrConsoleChanged
	}
	return translate(err)
}

// SetConsoleStatus tells the viewers, or fails with ErrLeaseLost. A new session with the BMC gets a new number, by
// which it knows its own input, and clears any refusal.
func (s *Store) SetConsoleStatus(
	ctx context.Context, lease ConsoleLease, status model.ConsoleStatus, newSession bool, bmcSession string,
) (connection int64, err error) {
	const set = `
		UPDATE consoles c SET state = $4, reason = $5, connection = connection + $6::bool::int, bmc_session = $8,
			refusal = CASE WHEN $6 THEN '' ELSE refusal END
		WHERE ` + consoleLeaseIsGood + ` RETURNING connection, pg_notify($7, node_id::text)::text`
	err = s.forConsole(ctx, func() error {
		return s.pool.QueryRow(ctx, set, lease.NodeID, lease.Holder, lease.Epoch, status.State,
			storableText(status.Reason, maxReasonLength), newSession, viewerChannel, bmcSession).Scan(&connection, nil)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, ErrLeaseLost
	}
	return connection, translate(err)
}

// NoteRecordingStatus adds to a recording that its console is connected, or a trouble, or both.
func (s *Store) NoteRecordingStatus(ctx context.Context, nodeID, id int64, connected bool, trouble string) error {
	const note = `
		UPDATE console_recordings
		SET live_at = coalesce(live_at, CASE WHEN $3 THEN now() END), trouble = coalesce(nullif($4, ''), trouble)
		WHERE node_id = $1 AND id = $2`
	return s.forConsole(ctx, func() error {
		return exec(ctx, s.pool, note, nodeID, id, connected, storableText(trouble, maxReasonLength))
	})
}

// RefuseConsoleLogins bars logins for a pause, or for good if the last one was refused too. It does nothing if they are
// barred already, or the credentials have changed since edits was read. It needs no lease, since the refusal holds
// whoever has the console now.
func (s *Store) RefuseConsoleLogins(
	ctx context.Context, nodeID, edits int64, refusal string, pause time.Duration,
) error {
	const refuse = `
		UPDATE consoles SET refusal = $3, retry_at = CASE WHEN refusal = '' THEN now() + $4 ELSE 'infinity' END
		WHERE node_id = $1 AND edits = $2 AND '' = ` + barringRefusal
	return s.forConsole(ctx, func() error {
		return exec(ctx, s.pool, refuse, nodeID, edits, storableText(refusal, maxReasonLength), pause)
	})
}

// noteConsoleEdit has the console opened anew if it is now reached in another way.
func (tx *Tx) noteConsoleEdit(ctx context.Context, before, after *model.Node) error {
	if model.SameConsoleLogin(before, after) {
		return nil
	}
	tag, err := tx.conn.Exec(ctx, `UPDATE consoles SET edits = edits + 1, refusal = '' WHERE node_id = $1`, after.ID)
	if tag.RowsAffected() > 0 {
		tx.signal(consoleSignal(ConsoleChanged, after.ID))
	}
	return translate(err)
}

// WithdrawConsole ends the state live before an unwanted session is closed, so that no new viewer types into it. It
// does nothing if somebody has asked for the console since held was read.
func (s *Store) WithdrawConsole(ctx context.Context, held HeldConsole) (withdrawn bool, err error) {
	const withdraw = `
		WITH withdrawn AS (
			UPDATE consoles c SET state = 'connecting', reason = '' WHERE ` + consoleLeaseIsGood + ` AND wakes = $4 RETURNING 1)
		SELECT EXISTS (TABLE withdrawn)`
	err = s.forConsole(ctx, func() error {
		return s.pool.QueryRow(ctx, withdraw, held.NodeID, held.Holder, held.Epoch, held.Wakes).Scan(&withdrawn)
	})
	return withdrawn, translate(err)
}

// ReleaseConsole gives up a console that nobody needs, and deletes its output. It does nothing if somebody has asked
// for the console since held was read.
func (s *Store) ReleaseConsole(ctx context.Context, held HeldConsole) (released bool, err error) {
	const release = `
		WITH released AS (
			UPDATE consoles c SET wanted = false, holder = NULL, handed_over = false
			WHERE ` + consoleLeaseIsGood + ` AND wakes = $4 RETURNING 1),
		output AS (DELETE FROM console_output WHERE node_id = $1 AND EXISTS (TABLE released)),
		input AS (DELETE FROM console_input WHERE node_id = $1 AND EXISTS (TABLE released)),
		tokens AS (DELETE FROM console_tokens WHERE node_id = $1 AND EXISTS (TABLE released))
		SELECT EXISTS (TABLE released)`
	err = s.forConsole(ctx, func() error {
		return s.pool.QueryRow(ctx, release, held.NodeID, held.Holder, held.Epoch, held.Wakes).Scan(&released)
	})
	return released, translate(err)
}

// HandConsoleOver frees a console that is still wanted, for another conductor to claim.
func (s *Store) HandConsoleOver(ctx context.Context, lease ConsoleLease) error {
	return s.forConsole(ctx, func() error {
		defer s.announce(ctx, consoleSignal(ConsoleChanged, lease.NodeID))
		return exec(ctx, s.pool, `UPDATE consoles c SET holder = NULL WHERE `+consoleLeaseIsGood,
			lease.NodeID, lease.Holder, lease.Epoch)
	})
}

// dropConsole keeps the recordings of a locked node that is about to be deleted. It leaves the output to PruneConsoles,
// since the holder may be deleting the same rows.
func (tx *Tx) dropConsole(ctx context.Context, nodeID int64) error {
	tag, err := tx.conn.Exec(ctx, `DELETE FROM consoles WHERE node_id = $1 AND wanted`, nodeID)
	if tag.RowsAffected() == 0 {
		return translate(err)
	}
	tx.signal(consoleSignal(ConsoleChanged, nodeID))
	tx.EndRecording(nodeID, model.StepInterrupted)
	return tx.store.keepRecordings(ctx, tx.conn, nodeID)
}

// InConsoleTx is InTx on one of the connections that consoles may use.
func (s *Store) InConsoleTx(ctx context.Context, do func(*Tx) error) error {
	return s.forConsole(ctx, func() error { return s.InTx(ctx, do) })
}

// PeekAtNode reads a node without a lock, so it keeps no plan waiting. It has no extra and no network_data.
func (tx *Tx) PeekAtNode(ctx context.Context, id int64) (*model.Node, error) {
	nodes, err := slimNodes.List(ctx, tx, Page{}, Equal("id", id))
	if err == nil && len(nodes) == 0 {
		err = nodeGone(pgx.ErrNoRows)
	}
	if err != nil {
		return nil, err
	}
	return nodes[0], nil
}

// HostKey returns the SSH host key that is pinned for a node's console at an address, or "".
func (tx *Tx) HostKey(ctx context.Context, nodeID int64, address string) (key string, err error) {
	const query = `SELECT CASE WHEN host_key_for = $2 THEN host_key ELSE '' END FROM consoles WHERE node_id = $1`
	err = tx.conn.QueryRow(ctx, query, nodeID, address).Scan(&key)
	return key, nodeGone(err)
}

// PinHostKey replaces the pin of a locked node, whichever address it was for.
func (tx *Tx) PinHostKey(ctx context.Context, nodeID int64, address, key string) error {
	return exec(ctx, tx.conn, `UPDATE consoles SET host_key_for = $2, host_key = $3 WHERE node_id = $1`,
		nodeID, address, key)
}
