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

// Shards counts the nodes of each shard, the largest first.
func (s Scope) Shards(ctx context.Context) ([]db.Shard, error) {
	return ofSystem(s, func() ([]db.Shard, error) { return s.store.Shards(ctx) })
}

// ServingConductors names a live conductor for each conductor group. The result must not be changed.
func (s Scope) ServingConductors(ctx context.Context) (map[string]string, error) {
	return s.store.ServingConductors(ctx)
}

// ConductorLoads says what each conductor is working on, with up to nodesShown of its nodes.
func (s Scope) ConductorLoads(ctx context.Context, nodesShown int) ([]model.ConductorLoad, error) {
	return ofSystem(s, func() ([]model.ConductorLoad, error) { return s.store.ConductorLoads(ctx, nodesShown) })
}

// GroupLoads says how much work each conductor group has.
func (s Scope) GroupLoads(ctx context.Context) ([]model.GroupLoad, error) {
	return ofSystem(s, func() ([]model.GroupLoad, error) { return s.store.GroupLoads(ctx) })
}

type HistoryTail = db.HistoryTail

// TailHistory follows every node's history from now on.
func (s Scope) TailHistory() (*HistoryTail, error) {
	return ofSystem(s, func() (*HistoryTail, error) { return s.store.TailHistory(), nil })
}

// EventIsUnknown reports whether an event's id is another database's, or was lost in a failover or a restore.
func (s Scope) EventIsUnknown(ctx context.Context, id int64) (bool, error) {
	return s.store.EventIsUnknown(ctx, id)
}

// EventsBetween returns up to limit events whose ids are above after, and not above upTo.
func (s Scope) EventsBetween(ctx context.Context, after, upTo int64, limit int) ([]*model.Event, error) {
	return ofSystem(s, func() ([]*model.Event, error) { return s.store.EventsBetween(ctx, after, upTo, limit) })
}

// SensorSeriesAfter returns the next batch of sensor readings of the metrics with a prefix. An empty one is the end.
func (s Scope) SensorSeriesAfter(
	ctx context.Context, prefix string, last model.SensorSeries,
) ([]model.SensorSeries, error) {
	return ofSystem(s, func() ([]model.SensorSeries, error) { return s.store.SensorSeriesAfter(ctx, prefix, last) })
}
