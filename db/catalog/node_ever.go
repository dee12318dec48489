package catalog

import (
	"context"
	"slices"
	"time"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
)

// NodeEver is a node that a caller has found, and that may have been deleted.
type NodeEver struct {
	id int64
	// Holders are those that it has, or had when it was deleted.
	Holders access.Holders
	// since is when the caller's project got the node. What is older is kept from it.
	since time.Time
}

// FindNodeEver returns the node that has the key, or else the last one that had it when it was deleted.
func (s Scope) FindNodeEver(ctx context.Context, key Key) (node NodeEver, err error) {
	node.id, node.Holders, err = s.store.NodeEver(ctx, key.column, key.value, s.nodesAndEvents())
	if err == nil && !s.caller.Rights.MayEverywhere(access.ReadInternals) {
		node.since, err = s.store.OwnedSince(ctx, node.id, node.Holders.Owner)
	}
	return node, err
}

func (s Scope) nodesAndEvents() db.Visible {
	return db.Visible{Nodes: asNodes.conditions(s), Events: asEvents.conditions(s)}
}

// keeps reports whether the caller is shown what a node's run left at some time.
func (s Scope) keeps(node NodeEver, at time.Time) bool {
	return s.caller.Rights.May(access.ReadInternals, node.Holders) && !at.Before(node.since)
}

// NodeDetails gathers all that is known of a node. Its lists are narrowed; its texts are not.
func (s Scope) NodeDetails(ctx context.Context, node NodeEver) (*model.NodeDetails, error) {
	d, err := s.store.NodeDetails(ctx, node.id, s.nodesAndEvents())
	if err != nil {
		return nil, err
	}
	d.Steps = slices.DeleteFunc(d.Steps, func(run model.StepRun) bool { return !s.keeps(node, run.StartedAt) })
	d.AgentLogs = slices.DeleteFunc(d.AgentLogs, func(log model.AgentLog) bool { return !s.keeps(node, log.CreatedAt) })
	return d, nil
}

// AgentLog returns one of a node's archives of agent logs.
func (s Scope) AgentLog(ctx context.Context, node NodeEver, id int64) ([]byte, error) {
	if !s.caller.Rights.May(access.UseConsole, node.Holders) {
		return nil, s.caller.Forbid(access.UseConsole)
	}
	return s.store.AgentLog(ctx, node.id, id, node.since)
}

// Recordings lists the recordings of a node's console, oldest first.
func (s Scope) Recordings(ctx context.Context, node NodeEver) ([]model.Recording, error) {
	if !s.caller.Rights.May(access.UseConsole, node.Holders) {
		return nil, s.caller.Forbid(access.UseConsole)
	}
	return s.store.Recordings(ctx, node.id, node.since)
}

// RecordedOutput returns what one of them holds, as the machine printed it.
func (s Scope) RecordedOutput(ctx context.Context, node NodeEver, id int64) ([]byte, error) {
	if !s.caller.Rights.May(access.UseConsole, node.Holders) {
		return nil, s.caller.Forbid(access.UseConsole)
	}
	return s.store.RecordedOutput(ctx, node.id, id, node.since)
}
