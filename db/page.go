package db

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// Reader is a Store or a Tx. Inside a transaction, read through it: waiting for a second connection
// while holding one can exhaust the pool.
type Reader interface {
	reader() (*Store, querier)
}

func (s *Store) reader() (*Store, querier) { return s, s.pool }
func (tx *Tx) reader() (*Store, querier)   { return tx.store, tx.conn }

// Page selects a part of a list by keyset, so that rows added or removed meanwhile shift nothing.
type Page struct {
	// Limit is the most rows to return; 0 is all of them.
	Limit int
	// Marker is the key of the row before the first one wanted.
	Marker string
	// SortKey is the order of creation if empty. Nulls are less than any value.
	SortKey    SortKey
	Descending bool
}

// SortKey names an order by the API's name for the field. A View maps the keys that it knows to SQL, and refuses
// any other.
type SortKey string

// View reads one kind of thing. Its SQL calls the main table n.
type View[T any] struct {
	// kind names one item in messages.
	kind string
	// key is the column that a marker names.
	key string
	// localMarker limits the search for a marker to the list itself, for a key that has no index.
	localMarker    bool
	fields, source string
	// orders maps each sort key to its SQL.
	orders map[SortKey]string
	scan   func(*Store, pgx.Row) (*T, error)
}

// Kind is how messages name one item.
func (v *View[T]) Kind() string { return v.kind }

// Find returns the item whose column has the value, or a NotFound refusal.
func (v *View[T]) Find(ctx context.Context, from Reader, column, value string, within ...Condition) (*T, error) {
	store, q := from.reader()
	where, args := whereClause(append(slices.Clip(within), Equal(column, value)))
	item, err := v.scan(store, q.QueryRow(ctx, `SELECT `+v.fields+` FROM `+v.source+where, args...))
	return item, notFound(err, v.kind, value)
}

// List returns one page of the items that meet all the conditions.
func (v *View[T]) List(ctx context.Context, from Reader, page Page, conditions ...Condition) ([]*T, error) {
	items := []*T{}
	err := v.Each(ctx, from, page, conditions, func(item *T) { items = append(items, item) })
	return items, err
}

// Each is like List, but holds one item at a time. Visit must not use the database, since a
// connection is held meanwhile.
func (v *View[T]) Each(ctx context.Context, from Reader, page Page, conditions []Condition, visit func(*T)) error {
	store, q := from.reader()
	order, known := v.orders[page.SortKey]
	if page.SortKey == "" || page.SortKey == "id" {
		order, known = "n.id", true
	}
	if !known {
		return model.Refuse(model.Invalid, "The list cannot be sorted by %q.", page.SortKey)
	}
	if page.Marker != "" {
		after, err := v.afterMarker(ctx, q, page, order, conditions)
		if err != nil {
			return err
		}
		conditions = append(slices.Clip(conditions), after)
	}
	where, args := whereClause(conditions)
	query := `SELECT ` + v.fields + ` FROM ` + v.source + where + orderClause(order, page.Descending)
	if page.Limit > 0 {
		args = append(args, page.Limit)
		query += fmt.Sprintf(" LIMIT $%d", len(args))
	}
	rows, err := q.Query(ctx, query, args...)
	if err != nil {
		return translate(err)
	}
	defer rows.Close()
	for rows.Next() {
		item, err := v.scan(store, rows)
		if err != nil {
			return translate(err)
		}
		visit(item)
	}
	return translate(rows.Err())
}

func orderClause(order string, descending bool) string {
	switch {
	// Without a NULLS clause, the primary key's index can give the order.
	case order == "n.id" && descending:
		return " ORDER BY n.id DESC"
	case order == "n.id":
		return " ORDER BY n.id"
	case descending:
		return " ORDER BY " + order + " DESC NULLS LAST, n.id DESC"
	default:
		return " ORDER BY " + order + " NULLS FIRST, n.id"
	}
}

// afterMarker is the condition for the rows that follow the marker in the page's order.
func (v *View[T]) afterMarker(
	ctx context.Context, q querier, page Page, order string, list []Condition,
) (Condition, error) {
	search := []Condition{Equal(v.key, page.Marker)}
	if v.localMarker {
		search = append(search, list...)
	}
	where, args := whereClause(search)
	var id int64
	var value any
	if err := q.QueryRow(ctx, `SELECT n.id, `+order+` FROM `+v.source+where, args...).Scan(&id, &value); err != nil {
		return Condition{}, notFound(err, v.kind, page.Marker)
	}
	switch {
	// Without a test for null, the primary key's index can start at the marker.
	case order == "n.id" && page.Descending:
		return Condition{"n.id < ?", []any{id}}, nil
	case order == "n.id":
		return Condition{"n.id > ?", []any{id}}, nil
	case value == nil && page.Descending:
		return Condition{"(" + order + " IS NULL AND n.id < ?)", []any{id}}, nil
	case value == nil:
		return Condition{"(" + order + " IS NOT NULL OR n.id > ?)", []any{id}}, nil
	case page.Descending:
		return Condition{"(" + order + " IS NULL OR (" + order + ", n.id) < (?, ?))", []any{value, id}}, nil
	default:
		return Condition{"(" + order + ", n.id) > (?, ?)", []any{value, id}}, nil
	}
}

// byBytes orders text the same way whatever the database's locale.
func byBytes(expression string) string { return `((` + expression + `)::text COLLATE "C")` }

// addOrder makes a column a sort key if field, the pointer that it is scanned into, has an order.
func addOrder(orders map[SortKey]string, column string, field any) {
	kind := reflect.TypeOf(field)
	for kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	switch {
	case kind.Kind() == reflect.String:
		orders[SortKey(column)] = byBytes("n." + column)
	case kind.Kind() == reflect.Bool, kind.Kind() == reflect.Int64, kind == reflect.TypeFor[time.Time]():
		orders[SortKey(column)] = "n." + column
	}
}

func timeOrders() map[SortKey]string {
	return map[SortKey]string{"created_at": "n.created_at", "updated_at": "n.updated_at"}
}
