package v1

import (
	"time"

	"unironic/api/rest"
	"unironic/db/model"
)

// readFacts decodes what a node's machine has reported. If there is nothing, into stays as it is.
func readFacts[T any](h *Handlers, r *rest.Request, n *node, kind model.FactKind, into *T) (model.Facts, error) {
	facts, err := h.scope(r).Facts(r.Ctx, n, kind)
	if err != nil || facts.Content == nil {
		return facts, err
	}
	return facts, model.Decode(facts.Content, into)
}

func only(whole model.Object, names ...string) model.Object {
	part := model.Object{}
	for _, name := range names {
		part[name] = whole[name]
	}
	return part
}

func timeOrNull(moment *time.Time) any {
	if moment == nil {
		return nil
	}
	return *moment
}
