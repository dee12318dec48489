package catalog

import (
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
)

// visibility says which items of a kind a caller may see.
type visibility struct {
	// rule is met by a system role that sees all of them.
	rule *access.Rule
	// among keeps the items of some owners and lessees. If it is nil, projects see none.
	among func(owners, lessees []string) db.Condition
}

var (
	asNodes  = visibility{access.ReadNode, db.HeldBy}
	asEvents = visibility{access.ReadInternals, db.HeldBy}
	asParts  = visibility{access.ReadNode, func(owners, lessees []string) db.Condition {
		return db.OfNodes(db.HeldBy(owners, lessees))
	}}
	// A project cannot read a chassis, but may list its own nodes by theirs.
	asChassis = visibility{access.ReadNode, func(owners, lessees []string) db.Condition {
		return db.WithNodes(db.HeldBy(owners, lessees))
	}}
	asAllocations = visibility{access.ReadAllocation, func(owners, _ []string) db.Condition {
		return db.OneOf("owner", owners)
	}}
	asRunbooks = visibility{access.ReadRunbook, func(owners, _ []string) db.Condition {
		if len(owners) == 0 {
			return db.Nothing
		}
		return db.Either(db.OneOf("owner", owners), db.Equal("public", true))
	}}
	asSystem = visibility{rule: access.ReadSystem}
)

// conditions are part of every read that the scope makes of such items.
func (v visibility) conditions(scope Scope) []db.Condition {
	switch rights := scope.caller.Rights; {
	case rights.MayEverywhere(v.rule):
		return nil
	case v.among == nil:
		return []db.Condition{db.Nothing}
	default:
		return []db.Condition{v.among(rights.Where(v.rule.Owner), rights.Where(v.rule.Lessee))}
	}
}

// ofSystem guards a read that spans all projects.
func ofSystem[T any](s Scope, read func() (T, error)) (result T, err error) {
	if !s.caller.Rights.MayEverywhere(access.ReadSystem) {
		return result, s.caller.Forbid(access.ReadSystem)
	}
	return read()
}

// SeesEvent is the narrowing of History, for events that were read for many callers at once.
func (s Scope) SeesEvent(event *model.Event) bool {
	return s.caller.Rights.May(asEvents.rule, event.Holders)
}
