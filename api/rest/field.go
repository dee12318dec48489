package rest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"unironic/db/model"
)

// Use is a set of things that a client does with a field.
type Use int

const (
	OnCreate Use = 1 << iota
	OnPatch
	// OnSelect is naming the field in fields= or sort_key=.
	OnSelect

	OnWrite = OnCreate | OnPatch
	OnAny   = OnWrite | OnSelect
)

// Field is one row of a resource's table.
type Field[T any] struct {
	Name  string
	Value Binding[T]
	// Set says when a client may give the field.
	Set Use
	// Required fields must be given at creation. They and NotNull ones cannot be removed or made null.
	Required, NotNull bool
	// Secret objects are masked as Ironic masks them, even for a user who may write.
	Secret bool
	// Unlisted fields cannot be named in fields=.
	Unlisted bool

	// Since is the first minor version that shows the field. Using it earlier is refused, with the
	// status EarlyStatus or else 406, except for the uses in Ungated.
	Since, EarlyStatus int
	Ungated            Use
}

// Binding ties a field to its place in T.
type Binding[T any] struct {
	// Get returns a JSON value, or a time. It must not be changed.
	Get func(*Request, *T) any
	// Append, if set, encodes what Get returns, without allocating it. It is for fields that each item of a long list has.
	Append func(out []byte, r *Request, item *T) []byte
	// Put stores a value that Shape has checked, or nil.
	Put   func(*T, any)
	Shape Shape
	Sorts bool
}

func (f *Field[T]) checkVersion(r *Request, used Use) error {
	if r.Version >= f.Since || f.Ungated&used != 0 {
		return nil
	}
	return TooEarly(cmp.Or(f.EarlyStatus, http.StatusNotAcceptable), "The field "+f.Name, f.Since)
}

// Optional binds a value that may be null.
func Optional[T any, V string | bool](check Shape, at func(*T) **V) Binding[T] {
	return Binding[T]{
		Get: func(_ *Request, item *T) any {
			if value := *at(item); value != nil {
				return *value
			}
			return nil
		},
		Put: func(item *T, value any) {
			*at(item) = nil
			if value, given := value.(V); given {
				*at(item) = &value
			}
		},
		Shape: check, Sorts: true,
	}
}

// Plain binds a value that is never null.
func Plain[T any, V string | bool](check Shape, at func(*T) *V) Binding[T] {
	return Binding[T]{
		Get:   func(_ *Request, item *T) any { return *at(item) },
		Put:   func(item *T, value any) { *at(item), _ = value.(V) },
		Shape: check, Sorts: true,
	}
}

// Blankable binds a string that shows as null when empty.
func Blankable[T any, V ~string](check Shape, at func(*T) *V) Binding[T] {
	return Binding[T]{
		Get: func(_ *Request, item *T) any { return OrNull(*at(item)) },
		Put: func(item *T, value any) {
			text, _ := value.(string)
			*at(item) = V(text)
		},
		Shape: check, Sorts: true,
	}
}

func Number[T any](check Shape, at func(*T) *int64) Binding[T] {
	return Binding[T]{
		Get:   func(_ *Request, item *T) any { return json.Number(strconv.FormatInt(*at(item), 10)) },
		Put:   func(item *T, value any) { *at(item), _ = value.(json.Number).Int64() },
		Shape: check, Sorts: true,
	}
}

func Object[T any](check Shape, at func(*T) *model.Object) Binding[T] {
	return Binding[T]{
		Get: func(_ *Request, item *T) any {
			if *at(item) == nil {
				return model.Object{}
			}
			return *at(item)
		},
		Put:   func(item *T, value any) { *at(item) = value.(model.Object) },
		Shape: check,
	}
}

func Items[T any, V string | model.Object](check Shape, at func(*T) *[]V) Binding[T] {
	return Binding[T]{
		Get:   func(_ *Request, item *T) any { return AnyList(*at(item)) },
		Put:   func(item *T, value any) { *at(item) = ListOfType[V](value) },
		Shape: check,
	}
}

func Timestamp[T any](of func(*T) *time.Time) Binding[T] {
	return Binding[T]{Sorts: true, Get: func(_ *Request, item *T) any {
		if at := of(item); at != nil {
			return *at
		}
		return nil
	}}
}

// Computed binds what clients can only read.
func Computed[T any](get func(*Request, *T) any) Binding[T] { return Binding[T]{Get: get} }

func (b Binding[T]) Sortable() Binding[T] {
	b.Sorts = true
	return b
}
