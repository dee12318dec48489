package v1

import (
	"time"

	"unironic/api/rest"
	"unironic/db/model"
)

// withRecord adds the fields that all stored resources have. Path is where their links point.
func withRecord[T any](record func(*T) *model.Record, path string, own []rest.Field[T]) []rest.Field[T] {
	return append([]rest.Field[T]{
		{Name: "uuid", Set: rest.OnCreate, Value: rest.Plain(rest.UUID, func(item *T) *string { return &record(item).UUID })},
		{Name: "created_at", Value: rest.Timestamp(func(item *T) *time.Time { return &record(item).CreatedAt })},
		{Name: "updated_at", Value: rest.Timestamp(func(item *T) *time.Time { return record(item).UpdatedAt })},
		{Name: "links", Value: rest.Computed(func(r *rest.Request, item *T) any { return r.Links(path + "/" + record(item).UUID) })},
	}, own...)
}
