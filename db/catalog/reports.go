package catalog

import (
	"context"
	"time"

	"unironic/db"
	"unironic/db/model"
)

// This file holds the reads whose results are not items of a kind.

// Now returns the database's time, from which every stored time counts.
func (s Scope) Now(ctx context.Context) (time.Time, error) { return s.store.Clock(ctx) }

// Facts returns what a node's machine has reported of one kind. The content is nil if there is none.
func (s Scope) Facts(ctx context.Context, node *model.Node, kind model.FactKind) (model.Facts, error) {
	return s.store.Facts(ctx, node.ID, kind)
}

// NodeEver is a node that a caller has found, and that may have been deleted.
type NodeEver struct {
	id int64
}

// FindNodeEver returns the node that has the key, or else the last one that had it when it was deleted.
func (s Scope) FindNodeEver(ctx context.Context, key Key) (NodeEver, error) {
	id, err := s.store.NodeIDEver(ctx, key.column, key.value)
	return NodeEver{id}, err
}

// NodeDetails gathers all that is known of a node.
func (s Scope) NodeDetails(ctx context.Context, node NodeEver) (*model.NodeDetails, error) {
	return s.store.NodeDetails(ctx, node.id)
}

// AgentLog returns one of a node's archives of agent logs.
func (s Scope) AgentLog(ctx context.Context, node NodeEver, id int64) ([]byte, error) {
	return s.store.AgentLog(ctx, node.id, id)
}

// Recordings lists the recordings of a node's console, oldest first.
func (s Scope) Recordings(ctx context.Context, node NodeEver) ([]model.Recording, error) {
	return s.store.Recordings(ctx, node.id)
}

// RecordedOutput returns what one of them holds, as the machine printed it.
func (s Scope) RecordedOutput(ctx context.Context, node NodeEver, id int64) ([]byte, error) {
	return s.store.RecordedOutput(ctx, node.id, id)
}

// Shards counts the nodes of each shard, the largest first.
func (s Scope) Shards(ctx context.Context) ([]db.Shard, error) { return s.store.Shards(ctx) }

// ServingConductors names a live conductor for each conductor group. The result must not be changed.
func (s Scope) ServingConductors(ctx context.Context) (map[string]string, error) {
	return s.store.ServingConductors(ctx)
}

// ConductorLoads says what each conductor is working on, with up to nodesShown of its nodes.
func (s Scope) ConductorLoads(ctx context.Context, nodesShown int) ([]model.ConductorLoad, error) {
	return s.store.ConductorLoads(ctx, nodesShown)
}

// GroupLoads says how much work each conductor group has.
func (s Scope) GroupLoads(ctx context.Context) ([]model.GroupLoad, error) {
	return s.store.GroupLoads(ctx)
}

type HistoryTail = db.HistoryTail

// TailHistory follows the history from now on.
func (s Scope) TailHistory() *HistoryTail { return s.store.TailHistory() }

// EventIsUnknown reports whether an event's id is another database's, or was lost in a failover or a restore.
func (s Scope) EventIsUnknown(ctx context.Context, id int64) (bool, error) {
	return s.store.EventIsUnknown(ctx, id)
}

// EventsBetween returns up to limit events whose ids are above after, and not above upTo.
func (s Scope) EventsBetween(ctx context.Context, after, upTo int64, limit int) ([]*model.Event, error) {
	return s.store.EventsBetween(ctx, after, upTo, limit)
}

// SensorSeriesAfter returns the next batch of sensor readings of the metrics with a prefix. An empty one is the end.
func (s Scope) SensorSeriesAfter(
	ctx context.Context, prefix string, last model.SensorSeries,
) ([]model.SensorSeries, error) {
	return s.store.SensorSeriesAfter(ctx, prefix, last)
}
