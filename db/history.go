package db

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"unironic/db/connection"
	"unironic/db/model"
)

// The types of history events.
const (
	EventProvisioning = "provisioning"
	EventPower        = "power"
	EventMaintenance  = "maintenance"
	EventManagement   = "management"
	EventDeletion     = "deletion"
)

const maxReasonLength = 4000

// Record adds to the history something that changed no state, such as a warning.
func (tx *Tx) Record(ctx context.Context, node *model.Node, eventType string, reason model.Reason) error {
	return tx.recordEvents(ctx, node, []model.Event{newEvent(eventType, "", storableReason(reason, tx.secretsOf(node)))})
}

func newEvent(eventType, change string, reason model.Reason) model.Event {
	summary := fmt.Sprintf("%s [%s]", reason.Text, reason.Actor)
	if change != "" {
		summary = change + ": " + summary
	}
	return model.Event{Type: eventType, Summary: summary, Reason: reason}
}

func creationEvents(node *model.Node, reason model.Reason) []model.Event {
	events := []model.Event{newEvent(EventProvisioning, "Created in "+string(node.State), reason)}
	if node.Maintenance {
		events = append(events, newEvent(EventMaintenance, "Created in maintenance", reason))
	}
	return events
}

func changeEvents(before, after *model.Node, reason model.Reason, now time.Time) []model.Event {
	var events []model.Event
	if before.Power != after.Power {
		events = append(events, newEvent(EventPower,
			fmt.Sprintf("%s -> %s", powerWords(before.Power), powerWords(after.Power)), reason))
	}
	if before.State != after.State {
		event := newEvent(EventProvisioning, fmt.Sprintf("%s -> %s", before.State, after.State), reason)
		event.Seconds = new(secondsInState(before, now))
		events = append(events, event)
	}
	if maintenanceChanged(before, after) {
		change := "Maintenance lifted"
		if after.Fault != model.NoFault {
			change = "Maintenance set for " + string(after.Fault)
		} else if after.Maintenance {
			change = "Maintenance set"
		}
		events = append(events, newEvent(EventMaintenance, change, reason))
	}
	return events
}

func secondsInState(node *model.Node, now time.Time) int64 {
	return int64(now.Sub(*cmp.Or(node.ProvisionUpdatedAt, &node.CreatedAt)).Seconds())
}

func maintenanceChanged(before, after *model.Node) bool {
	return before.Maintenance != after.Maintenance || before.Fault != after.Fault ||
		!reflect.DeepEqual(before.MaintenanceReason, after.MaintenanceReason)
}

func powerWords(power model.Power) string {
	if power == model.PowerUnknown {
		return "power unknown"
	}
	return string(power)
}

// recordEvents stores the events, after those that are queued.
func (tx *Tx) recordEvents(ctx context.Context, node *model.Node, events []model.Event) error {
	if len(events) == 0 {
		return nil
	}
	for _, event := range events {
		tx.queueEvent(node, event)
	}
	return tx.sendEvents(ctx)
}

// queueEvent takes the node's state and holders as they are now.
func (tx *Tx) queueEvent(node *model.Node, event model.Event) {
	var name string
	if node.Name != nil {
		name = *node.Name
	}
	tx.events = append(tx.events, []any{node.ID, node.UUID, name, event.Type, event.Summary, event.Reason,
		node.State, node.TargetState, event.Seconds, node.Owner, node.Lessee})
}

// sendEvents inserts the queued events with one statement.
func (tx *Tx) sendEvents(ctx context.Context) error {
	if len(tx.events) == 0 {
		return nil
	}
	var rows []string
	var args []any
	for _, values := range tx.events {
		marks := make([]string, len(values))
		for i := range marks {
			marks[i] = "$" + strconv.Itoa(len(args)+i+1)
		}
		rows, args = append(rows, "("+strings.Join(marks, ", ")+")"), append(args, values...)
	}
	tx.events = nil
	const insert = `
		INSERT INTO node_history
			(node_id, node_uuid, node_name, event_type, summary, reason, state, target_state, seconds, owner, lessee)
		VALUES `
	return tx.later(ctx, insert+strings.Join(rows, ", "), args...)
}

// PruneHistory keeps the newest events of each node, and forgets a deleted node after the retention.
func (s *Store) PruneHistory(ctx context.Context, perNode int, retention time.Duration) error {
	ctx = connection.AsLongWork(ctx)
	const ofDeleted = `
		DELETE FROM node_history WHERE node_id IN (
			SELECT node_id FROM node_history WHERE event_type = 'deletion' AND created_at < now() - $1::interval)`
	if err := exec(ctx, s.pool, ofDeleted, retention); err != nil {
		return err
	}
	const surplus = `
		DELETE FROM node_history h
		USING nodes n,
			LATERAL (SELECT id FROM node_history WHERE node_id = n.id ORDER BY id DESC OFFSET $1 LIMIT 1) AS cut
		WHERE h.node_id = n.id AND h.id <= cut.id`
	return exec(ctx, s.pool, surplus, perNode)
}

// PruneEvents keeps the newest of a node's events that have one code, so that they cannot push out the others.
func (tx *Tx) PruneEvents(ctx context.Context, nodeID int64, code string, kept int) error {
	const surplus = `
		DELETE FROM node_history WHERE id IN (
			SELECT id FROM node_history WHERE node_id = $1 AND reason->>'code' = $2 ORDER BY id DESC OFFSET $3)`
	return exec(ctx, tx.conn, surplus, nodeID, code, kept)
}

// storableReason keeps a client's or a BMC's text from failing the change that it explains, and hides its secrets.
func storableReason(reason model.Reason, known []string) model.Reason {
	reason.Redact(known...)
	reason.Text = storableText(reason.Text, maxReasonLength)
	reason.Actor.Client = storableText(reason.Actor.Client, 300)
	reason.Actor.User = storableText(reason.Actor.User, 300)
	reason.Actor.UserID = storableText(reason.Actor.UserID, 300)
	reason.Actor.Project = storableText(reason.Actor.Project, 300)
	reason.Actor.Step = storableText(reason.Actor.Step, 300)
	if reason.Severity == "" {
		reason.Severity = model.Info
	}
	return reason
}

func storableText(text string, limit int) string {
	const ellipsis = "..."
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?")
}
