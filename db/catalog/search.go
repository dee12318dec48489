package catalog

import (
	"context"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/access"
)

type Searcher = db.Searcher

// asInternals keeps the nodes whose driver_info and inventory the caller may read.
var asInternals = visibility{access.ReadInternals, db.HeldBy}

// Searcher first brings the search index up to date, so that a search finds whatever was stored before it.
func (s Scope) Searcher(ctx context.Context, index db.Indexer) (Searcher, error) {
	return s.store.Searcher(asNodes.conditions(s), asInternals.conditions(s)), s.store.UpdateSearchIndex(ctx, index)
}

// DeletedNodes finds deleted nodes by terms on their names and UUIDs, among those whose history the caller may read.
func (s Scope) DeletedNodes(ctx context.Context, terms []model.SearchTerm, limit int) ([]model.DeletedNode, error) {
	return s.store.DeletedNodes(ctx, terms, limit, asEvents.conditions(s))
}
