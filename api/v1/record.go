package v1

import (
	"time"

	"unironic/api/rest"
	"unironic/db/model"
)

// recordHolder is a pointer to a struct that embeds model.Record.
type recordHolder[T any] interface {
	*T
	Base() *model.Record
}

// withRecord adds the fields that all stored resources have. Path is where their links point.
func withRecord[T any, P recordHolder[T]](path string, own []rest.Field[T]) []rest.Field[T] {
	return append([]rest.Field[T]{
		{Name: "uuid", Set: rest.OnCreate, Value: rest.Plain(rest.UUID, func(item *T) *string { return &P(item).Base().UUID })},
		{Name: "created_at", Value: rest.Timestamp(func(item *T) *time.Time { return &P(item).Base().CreatedAt })},
		{Name: "updated_at", Value: rest.Timestamp(func(item *T) *time.Time { return P(item).Base().UpdatedAt })},
		{Name: "links", Value: rest.Computed(func(r *rest.Request, item *T) any { return r.Links(path + "/" + P(item).Base().UUID) })},
	}, own...)
}
