package db

import (
	"context"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// ConsolePortChanged says that a console's TCP port is to open or close.
const ConsolePortChanged ConsoleNews = "console port"

// portIsHeld is true of a row p of console_ports whose holder is alive, and in the node's group.
const portIsHeld = `EXISTS (
	SELECT FROM conductors c JOIN nodes n USING (conductor_group)
	WHERE c.id = p.holder AND n.id = p.node_id AND c.expires_at > now())`

const selectPorts = `SELECT node_id, state, generation, host, port, ` + portIsHeld + ` FROM console_ports p `

// OfferConsolePorts tells the API that a registered conductor opens console ports.
func (s *Store) OfferConsolePorts(ctx context.Context, holder string) error {
	return exec(ctx, s.pool, `UPDATE conductors SET opens_console_ports = true WHERE id = $1`, holder)
}

// ConsolePortsOffered reports whether a live conductor of the group opens console ports.
func (s *Store) ConsolePortsOffered(ctx context.Context, group string) (offered bool, err error) {
	const query = `
		SELECT EXISTS (SELECT FROM conductors WHERE conductor_group = $1 AND opens_console_ports AND expires_at > now())`
	err = s.pool.QueryRow(ctx, query, group).Scan(&offered)
	return offered, translate(err)
}

// ConsolePort returns a node's port, or the zero value.
func (s *Store) ConsolePort(ctx context.Context, nodeID int64) (model.ConsolePort, error) {
	ports, err := collect(ctx, s.pool, pgx.RowToStructByPos[model.ConsolePort], selectPorts+`WHERE node_id = $1`, nodeID)
	if len(ports) == 0 {
		return model.ConsolePort{}, err
	}
	return ports[0], nil
}

// OpenConsolePort has a conductor listen for a locked node, unless one does. That conductor sets console_enabled.
func (tx *Tx) OpenConsolePort(ctx context.Context, nodeID int64) error {
	tx.signal(consoleSignal(ConsolePortChanged, nodeID))
	// The number of a port that was closing may be another node's by now.
	return exec(ctx, tx.conn, `
		INSERT INTO console_ports AS p (node_id) VALUES ($1)
		ON CONFLICT (node_id) DO UPDATE SET state = 'opening', generation = p.generation + 1,
			port = CASE WHEN p.state = 'closing' THEN 0 ELSE p.port END
		WHERE p.state IN ('suspended', 'closing')`, nodeID)
}

// CloseConsolePort has a locked node's port closed, if it has one.
func (tx *Tx) CloseConsolePort(ctx context.Context, nodeID int64) error {
	return tx.stopConsolePort(ctx, nodeID, model.ConsolePortClosing)
}

func (tx *Tx) stopConsolePort(ctx context.Context, nodeID int64, state model.ConsolePortState) error {
	tx.signal(consoleSignal(ConsolePortChanged, nodeID))
	const stop = `
		UPDATE console_ports SET state = $2, generation = generation + 1 WHERE node_id = $1 AND state <> 'closing'`
	return exec(ctx, tx.conn, stop, nodeID, state)
}

// keepConsolePortInStep follows a change of a node, whoever made it. before is nil for a new node.
func (tx *Tx) keepConsolePortInStep(ctx context.Context, before, after *model.Node) error {
	used := before != nil && before.UsesSocat()
	switch {
	case !after.UsesSocat() && !used:
		return nil
	case !after.UsesSocat(), used && before.ConsoleEnabled && !after.ConsoleEnabled:
		return tx.CloseConsolePort(ctx, after.ID)
	case used && before.State != model.Deleting && after.State == model.Deleting:
		// The instance's user must not see the cleaning, or the next user's deploy.
		if !after.ConsoleEnabled {
			return tx.CloseConsolePort(ctx, after.ID)
		}
		return tx.stopConsolePort(ctx, after.ID, model.ConsolePortSuspended)
	case after.ConsoleEnabled && (!used || !before.ConsoleEnabled || before.State != model.Active && after.State == model.Active):
		return tx.OpenConsolePort(ctx, after.ID)
	}
	return nil
}

// ClaimConsolePorts takes the ports of the holder's group that nobody holds, and returns all that it holds.
func (s *Store) ClaimConsolePorts(ctx context.Context, holder string) (ports []model.ConsolePort, err error) {
	const claim = `
		UPDATE console_ports SET holder = $1 WHERE node_id IN (
			SELECT node_id FROM console_ports p
			WHERE NOT ` + portIsHeld + ` AND EXISTS (
				SELECT FROM conductors c JOIN nodes n USING (conductor_group)
				WHERE c.id = $1 AND n.id = p.node_id AND c.expires_at > now())
			FOR UPDATE SKIP LOCKED)`
	err = s.forConsole(ctx, func() error {
		if err := exec(ctx, s.pool, claim, holder); err != nil {
			return err
		}
		ports, err = collect(ctx, s.pool, pgx.RowToStructByPos[model.ConsolePort],
			selectPorts+`WHERE holder = $1 AND `+portIsHeld+` ORDER BY port = 0, node_id`, holder)
		return err
	})
	return ports, err
}

// ConsolePortsTaken lists the ports that other nodes have at a host, open or not.
func (s *Store) ConsolePortsTaken(ctx context.Context, host string, nodeID int64) ([]int, error) {
	const query = `SELECT port FROM console_ports WHERE host = $1 AND port > 0 AND state <> 'closing' AND node_id <> $2`
	return collect(ctx, s.pool, pgx.RowTo[int], query, host, nodeID)
}

// SettleConsolePort stores the state and address that a locked node's port has come to. It fails with ErrLeaseLost if
// the port is another's by now, or of a later generation.
func (tx *Tx) SettleConsolePort(ctx context.Context, holder string, port model.ConsolePort) error {
	const settle = `
		UPDATE console_ports p SET state = $4, host = $5, port = $6
		WHERE node_id = $1 AND generation = $2 AND holder = $3 AND ` + portIsHeld
	tag, err := tx.conn.Exec(ctx, settle, port.NodeID, port.Generation, holder, port.State, port.Host, port.Port)
	if err == nil && tag.RowsAffected() == 0 {
		return ErrLeaseLost
	}
	return translate(err)
}

// ForgetConsolePort removes a closing port once its holder has stopped listening.
func (s *Store) ForgetConsolePort(ctx context.Context, port model.ConsolePort) error {
	const forget = `DELETE FROM console_ports WHERE node_id = $1 AND generation = $2 AND state = 'closing'`
	return exec(ctx, s.pool, forget, port.NodeID, port.Generation)
}
