package db

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// NodeByID returns the node, or a NotFound refusal.
func (s *Store) NodeByID(ctx context.Context, id int64) (*model.Node, error) {
	node, err := Nodes.one(ctx, s, Equal("id", id))
	return node, nodeGone(err)
}

// NodeByUUID returns the node, or a NotFound refusal.
func (s *Store) NodeByUUID(ctx context.Context, ident string) (*model.Node, error) {
	return s.nodeByUUID(ctx, Nodes, ident)
}

// BareNodeByUUID is NodeByUUID without any free-form object.
func (s *Store) BareNodeByUUID(ctx context.Context, ident string) (*model.Node, error) {
	return s.nodeByUUID(ctx, BareNodes, ident)
}

func (s *Store) nodeByUUID(ctx context.Context, view *View[model.Node], ident string) (*model.Node, error) {
	id, err := uuid.Parse(ident)
	if err != nil {
		return nil, notFound(pgx.ErrNoRows, "Node", ident)
	}
	node, err := view.one(ctx, s, Equal("uuid", id.String()))
	return node, notFound(err, "Node", ident)
}

// NodesByMAC returns the nodes that have a port with one of the addresses, without extra and network_data.
func (s *Store) NodesByMAC(ctx context.Context, addresses []string) ([]*model.Node, error) {
	return slimNodes.List(ctx, s, Page{},
		Condition{`n.id IN (SELECT node_id FROM ports WHERE address = ANY (?))`, []any{addresses}})
}

func (s *Store) nodesWhere(ctx context.Context, q querier, condition string, args ...any) ([]*model.Node, error) {
	scan := func(row pgx.CollectableRow) (*model.Node, error) { return s.scanNode(row) }
	return collect(ctx, q, scan, `SELECT `+nodeFields+` FROM `+nodeSource+` WHERE `+condition+` ORDER BY n.id`, args...)
}

// nodeGone is for a node that was found a moment ago, and is now asked for by its id.
func nodeGone(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return model.Refuse(model.NotFound, "The node could not be found: it has just been deleted.")
	}
	return translate(err)
}

// CreateNode stores a new node, with the reason for its first state, and fills in its ID and times.
func (tx *Tx) CreateNode(ctx context.Context, node *model.Node, reason model.Reason) error {
	if node.UUID == "" {
		node.UUID = uuid.NewString()
	}
	*node = *node.Clone()
	reason = storableReason(reason, tx.secretsOf(node))
	node.StateCause = reason
	if node.Maintenance {
		node.MaintenanceCause = &reason
	}
	tidyNode(node)

	names, marks, args := []string{"state_cause_for"}, []string{"$1"}, []any{node.State}
	for _, column := range nodeColumns {
		args = append(args, tx.store.argument(column, node))
		names, marks = append(names, column.name), append(marks, "$"+strconv.Itoa(len(args)))
	}
	insert := fmt.Sprintf(`
		WITH node AS (INSERT INTO nodes (%s) VALUES (%s) RETURNING id, created_at, provision_state),
		work AS (INSERT INTO node_work (node_id, poll_at)
			SELECT id, CASE WHEN provision_state <> 'enroll' THEN now() END FROM node)
		SELECT id, created_at FROM node`, strings.Join(names, ", "), strings.Join(marks, ", "))
	if err := tx.conn.QueryRow(ctx, insert, args...).Scan(&node.ID, &node.CreatedAt); err != nil {
		return translate(err)
	}
	tx.now = node.CreatedAt
	tx.locked[node.ID] = node.Clone()
	if err := tx.keepConsolePortInStep(ctx, nil, node); err != nil {
		return err
	}
	return tx.recordEvents(ctx, node, creationEvents(node, reason))
}

// SaveNode writes the fields that changed since LockNode, and no others. A change of provision
// state, power, maintenance or fault needs a reason, and goes into the history with it.
func (tx *Tx) SaveNode(ctx context.Context, node *model.Node, reason model.Reason) error {
	before := tx.locked[node.ID]
	if before == nil {
		return fmt.Errorf("save node %s: it is not locked", node.UUID)
	}
	tidyNode(node)
	if before.Power != node.Power || before.State != node.State || maintenanceChanged(before, node) {
		reason = storableReason(reason, tx.secretsOf(node)) // Only such a change stores it.
	}
	events := changeEvents(before, node, reason, tx.now)

	if node.State != before.State {
		node.StateCause, node.ProvisionUpdatedAt = reason, new(tx.now)
	}
	if maintenanceChanged(before, node) {
		node.MaintenanceCause = nil
		if node.Maintenance {
			node.MaintenanceCause = &reason
		}
	}
	node.NoteHandover(before)
	var changed []nodeColumn
	for _, column := range nodeColumns {
		if !reflect.DeepEqual(column.field(before), column.field(node)) {
			if object, ok := column.field(node).(*model.Object); ok && model.IsUnreadable(*object) {
				delete(*object, model.UnreadableKey) // What the client has added to the stand-in is the new value.
			}
			changed = append(changed, column)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	node.UpdatedAt = new(tx.now)
	saved := node.Clone()
	if err := tx.updateNode(ctx, saved, changed); err != nil {
		return err
	}
	if err := tx.reschedulePoll(ctx, before, node); err != nil {
		return err
	}
	if err := tx.noteConsoleEdit(ctx, before, node); err != nil {
		return err
	}
	if err := tx.keepConsolePortInStep(ctx, before, node); err != nil {
		return err
	}
	if err := tx.recordHandover(ctx, before, node, reason.Actor); err != nil {
		return err
	}
	tx.auditBMCEdits(before, node, reason.Actor)
	tx.noteDecisive(before, node)
	tx.locked[node.ID] = saved
	return tx.recordEvents(ctx, node, events)
}

// updateNode writes some columns of a node that nobody will change.
func (tx *Tx) updateNode(ctx context.Context, node *model.Node, columns []nodeColumn) error {
	update, args := `UPDATE nodes SET updated_at = $2`, []any{node.ID, tx.now}
	for _, column := range columns {
		args = append(args, tx.store.argument(column, node))
		value := " = $" + strconv.Itoa(len(args))
		if update += ", " + column.name + value; column.name == "provision_state" {
			update += ", state_cause_for" + value
		}
	}
	if update += ` WHERE id = $1`; slices.ContainsFunc(columns, func(column nodeColumn) bool { return column.constrained }) {
		return exec(ctx, tx.conn, update, args...)
	}
	return tx.later(ctx, update, args...)
}

// tidyNode gives a node the form that it has when read back, and that text columns can hold.
func tidyNode(node *model.Node) {
	for _, list := range []*[]string{&node.Traits, &node.MachineIdentities} {
		if *list == nil {
			*list = []string{}
		}
	}
	for _, column := range nodeColumns {
		if object, ok := column.field(node).(*model.Object); ok && *object == nil {
			*object = model.Object{}
		}
	}
	for i, identity := range node.MachineIdentities {
		node.MachineIdentities[i] = storableText(identity, 500)
	}
	redactMessages(node)
	node.LastError = storableText(node.LastError, maxReasonLength)
	node.Learned.Vendor = storableText(node.Learned.Vendor, 200)
	node.Learned.Manufacturer = storableText(node.Learned.Manufacturer, 200)
	node.Learned.Model = storableText(node.Learned.Model, 200)
	node.Learned.Serial = storableText(node.Learned.Serial, 200)
	node.Learned.RootUUID = storableText(node.Learned.RootUUID, 200)
	if node.Fault != model.NoFault && node.MaintenanceReason != nil {
		node.MaintenanceReason = new(storableText(*node.MaintenanceReason, maxReasonLength))
	}
}

// DeleteNode removes a locked node and all that belongs to it, except its history. A conductor at
// work on it is told to stop.
func (tx *Tx) DeleteNode(ctx context.Context, node *model.Node, reason model.Reason) error {
	if err := tx.Record(ctx, node, EventDeletion, reason); err != nil {
		return err
	}
	if err := tx.FreeCleanSlot(ctx, node.ID); err != nil {
		return err
	}
	if err := tx.releaseChildren(ctx, node, reason.Actor); err != nil {
		return err
	}
	if err := tx.dropConsole(ctx, node.ID); err != nil {
		return err
	}
	tx.signal(SignalRevoked)
	tx.decisive = append(tx.decisive, node.ID)
	return exec(ctx, tx.conn, `DELETE FROM nodes WHERE id = $1`, node.ID)
}

// FirstNodes returns the oldest nodes, up to a limit.
func (s *Store) FirstNodes(ctx context.Context, limit int) ([]*model.Node, error) {
	return s.nodesWhere(ctx, s.pool, `n.id IN (SELECT id FROM nodes ORDER BY id LIMIT $1)`, limit)
}
