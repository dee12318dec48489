package catalog

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

// MayNeedAttention passes every node that has a problem, and few others.
var MayNeedAttention = Filter[model.Status]{db.MayNeedAttention}

// CountNodes counts all the nodes that the caller may see.
func (s Scope) CountNodes(ctx context.Context) (int, error) {
	return s.store.CountNodes(ctx, asNodes.conditions(s)...)
}
