package api

import (
	"time"

	"unironic/db/model"
)

// readFacts decodes what a node's machine has told. It leaves into alone if that is nothing.
func readFacts[T any](c *call, n *node, kind model.FactKind, into *T) (model.Facts, error) {
	facts, err := c.store.Facts(c.ctx, n.ID, kind)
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
