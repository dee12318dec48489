package catalog

import (
	"context"

	"github.com/google/uuid"

	"unironic/db"
	"unironic/db/model"
)

// Kind reads one type of resource.
type Kind[T any] struct {
	view    *db.View[T]
	visible visibility
}

var (
	Nodes            = Kind[model.Node]{db.Nodes, asNodes}
	BareNodes        = Kind[model.Node]{db.BareNodes, asNodes}
	Statuses         = Kind[model.Status]{db.Statuses, asNodes}
	History          = Kind[model.Event]{db.History, asEvents}
	Conductors       = Kind[model.Conductor]{db.ConductorNames, asSystem}
	Ports            = Kind[model.Port]{&db.Ports.View, asParts}
	Portgroups       = Kind[model.Portgroup]{&db.Portgroups.View, asParts}
	Chassis          = Kind[model.Chassis]{&db.Chassis.View, asChassis}
	VolumeConnectors = Kind[model.VolumeConnector]{&db.VolumeConnectors.View, asParts}
	VolumeTargets    = Kind[model.VolumeTarget]{&db.VolumeTargets.View, asParts}
	Allocations      = Kind[model.Allocation]{&db.Allocations.View, asAllocations}
	DeployTemplates  = Kind[model.DeployTemplate]{&db.DeployTemplates.View, asSystem}
	Runbooks         = Kind[model.Runbook]{&db.Runbooks.View, asRunbooks}
	InspectionRules  = Kind[model.InspectionRule]{&db.InspectionRules.View, asSystem}
)

// Key names one item.
type Key struct {
	column, value string
}

// ByUUID takes a UUID in its canonical form.
func ByUUID(id string) Key { return Key{"uuid", id} }

// ByName is for the kinds whose items have names.
func ByName(name string) Key { return Key{"name", name} }

// ByUUIDOrName takes a UUID in its canonical form as a UUID, and any other text as a name.
func ByUUIDOrName(text string) Key {
	if id, err := uuid.Parse(text); err == nil && id.String() == text {
		return ByUUID(text)
	}
	return ByName(text)
}

type (
	Page    = db.Page
	SortKey = db.SortKey
)

// Title is how a message names one item, such as "Volume target".
func (k Kind[T]) Title() string { return k.view.Kind() }

// Find returns the item that has the key and passes the filters, or a NotFound refusal.
func (k Kind[T]) Find(ctx context.Context, scope Scope, key Key, filters ...Filter[T]) (*T, error) {
	return k.view.Find(ctx, scope.reader, key.column, key.value, k.conditions(scope, filters)...)
}

// LockNode begins a transaction by locking the node that has the UUID, or returns a NotFound refusal.
func (s Scope) LockNode(ctx context.Context, tx *db.Tx, id string) (*model.Node, error) {
	return tx.FindAndLockNode(ctx, id, Nodes.conditions(s, nil)...)
}

// All returns every item that passes the filters, oldest first.
func (k Kind[T]) All(ctx context.Context, scope Scope, filters ...Filter[T]) ([]*T, error) {
	return k.view.List(ctx, scope.reader, Page{}, k.conditions(scope, filters)...)
}

// Page returns one page of the items that pass the filters.
func (k Kind[T]) Page(ctx context.Context, scope Scope, page Page, filters ...Filter[T]) ([]*T, error) {
	page.MarkerAmong = k.visible.conditions(scope)
	return k.view.List(ctx, scope.reader, page, k.conditions(scope, filters)...)
}

// Open finds one page of the items that pass the filters.
func (k Kind[T]) Open(ctx context.Context, scope Scope, page Page, filters ...Filter[T]) (*db.Cursor[T], error) {
	page.MarkerAmong = k.visible.conditions(scope)
	return k.view.Open(ctx, scope.reader, page, k.conditions(scope, filters))
}

// conditions builds the WHERE clause of every read of a kind.
func (k Kind[T]) conditions(scope Scope, filters []Filter[T]) []db.Condition {
	conditions := k.visible.conditions(scope)
	for _, filter := range filters {
		conditions = append(conditions, filter.condition)
	}
	return conditions
}
