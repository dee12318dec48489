package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"unironic/db/model"
)

// use is a set of things that a client does with a field.
type use int

const (
	onCreate use = 1 << iota
	onPatch
	// onSelect is naming the field in fields= or sort_key=.
	onSelect

	onWrite = onCreate | onPatch
	onAny   = onWrite | onSelect
)

// field is one row of a resource's table.
type field[T any] struct {
	name string
	is   binding[T]
	// set says when a client may give the field.
	set use
	// required fields must be given at creation. They and kept ones cannot be removed or made null.
	required, kept bool
	// secret objects are shown masked.
	secret bool
	// unlisted fields cannot be named in fields=.
	unlisted bool

	// since is the first minor version that shows the field. Using it earlier is refused, with the
	// status early or else 406, except for the uses in lax.
	since, early int
	lax          use
}

// binding ties a field to its place in T.
type binding[T any] struct {
	// get returns a JSON value, or a time. It must not be changed.
	get func(*call, *T) any
	// put stores a value that shape has checked, or nil.
	put   func(*T, any)
	shape shape
	sorts bool
}

func (f *field[T]) checkVersion(c *call, used use) error {
	if c.version >= f.since || f.lax&used != 0 {
		return nil
	}
	return tooEarly(cmp.Or(f.early, http.StatusNotAcceptable), "The field "+f.name, f.since)
}

// optional binds a value that may be null.
func optional[T any, V string | bool](check shape, at func(*T) **V) binding[T] {
	return binding[T]{
		get: func(_ *call, item *T) any {
			if value := *at(item); value != nil {
				return *value
			}
			return nil
		},
		put: func(item *T, value any) {
			*at(item) = nil
			if value, given := value.(V); given {
				*at(item) = &value
			}
		},
		shape: check, sorts: true,
	}
}

// plain binds a value that is never null.
func plain[T any, V string | bool](check shape, at func(*T) *V) binding[T] {
	return binding[T]{
		get:   func(_ *call, item *T) any { return *at(item) },
		put:   func(item *T, value any) { *at(item), _ = value.(V) },
		shape: check, sorts: true,
	}
}

// blankable binds a string that shows as null when empty.
func blankable[T any, V ~string](check shape, at func(*T) *V) binding[T] {
	return binding[T]{
		get: func(_ *call, item *T) any { return orNull(*at(item)) },
		put: func(item *T, value any) {
			text, _ := value.(string)
			*at(item) = V(text)
		},
		shape: check, sorts: true,
	}
}

func number[T any](check shape, at func(*T) *int64) binding[T] {
	return binding[T]{
		get:   func(_ *call, item *T) any { return json.Number(strconv.FormatInt(*at(item), 10)) },
		put:   func(item *T, value any) { *at(item), _ = value.(json.Number).Int64() },
		shape: check, sorts: true,
	}
}

func object[T any](check shape, at func(*T) *model.Object) binding[T] {
	return binding[T]{
		get: func(_ *call, item *T) any {
			if *at(item) == nil {
				return model.Object{}
			}
			return *at(item)
		},
		put:   func(item *T, value any) { *at(item) = value.(model.Object) },
		shape: check,
	}
}

func list[T any, V string | model.Object](check shape, at func(*T) *[]V) binding[T] {
	return binding[T]{
		get:   func(_ *call, item *T) any { return anyList(*at(item)) },
		put:   func(item *T, value any) { *at(item) = listOfType[V](value) },
		shape: check,
	}
}

func moment[T any](of func(*T) *time.Time) binding[T] {
	return binding[T]{sorts: true, get: func(_ *call, item *T) any {
		if at := of(item); at != nil {
			return *at
		}
		return nil
	}}
}

// computed binds what clients can only read.
func computed[T any](get func(*call, *T) any) binding[T] { return binding[T]{get: get} }

func (b binding[T]) sortable() binding[T] {
	b.sorts = true
	return b
}

// withRecord adds the fields that all stored resources have. path is where their links point.
func withRecord[T any](record func(*T) *model.Record, path string, own []field[T]) []field[T] {
	return append([]field[T]{
		{name: "uuid", set: onCreate, is: plain(uuidText, func(item *T) *string { return &record(item).UUID })},
		{name: "created_at", is: moment(func(item *T) *time.Time { return &record(item).CreatedAt })},
		{name: "updated_at", is: moment(func(item *T) *time.Time { return record(item).UpdatedAt })},
		{name: "links", is: computed(func(c *call, item *T) any { return c.links(path + "/" + record(item).UUID) })},
	}, own...)
}
