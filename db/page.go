package db

import (
	"context"
	"errors"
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
	// MarkerAmong narrows the search for that row.
	MarkerAmong []Condition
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
	size   rowSize
	// dropsJSON means that an item keeps none of the JSON that scan decodes.
	dropsJSON bool
	scan      func(*Store, pgx.Row) (*T, error)
}

// Kind is how messages name one item.
func (v *View[T]) Kind() string { return v.kind }

// Find returns the item whose column has the value, or a NotFound refusal.
func (v *View[T]) Find(ctx context.Context, from Reader, column, value string, within ...Condition) (*T, error) {
	item, err := v.one(ctx, from, append(slices.Clip(within), Equal(column, value))...)
	return item, notFound(err, v.kind, value)
}

// one reads an ordinary item with one query. A large one is first measured, and waits for the memory budget.
func (v *View[T]) one(ctx context.Context, from Reader, conditions ...Condition) (*T, error) {
	store, q := from.reader()
	where, args := whereClause(conditions)
	query := `SELECT ` + v.fields + ` FROM ` + v.source + where
	if mayWait(ctx, from) {
		item, err := v.scan(store, q.QueryRow(ctx, query+` AND `+v.size.isFree(), args...))
		if !errors.Is(err, pgx.ErrNoRows) {
			return item, err
		}
		if err := store.reserve(ctx, `SELECT max(`+v.size.footprint()+`) FROM `+v.source+where, args...); err != nil {
			return nil, err
		}
	}
	return v.scan(store, q.QueryRow(ctx, query, args...))
}

// List returns one page of the items that meet all the conditions.
func (v *View[T]) List(ctx context.Context, from Reader, page Page, conditions ...Condition) ([]*T, error) {
	return v.list(ctx, from, page, conditions, false)
}

func (v *View[T]) list(ctx context.Context, from Reader, page Page, conditions []Condition, shallow bool) ([]*T, error) {
	selected, err := v.selectPage(ctx, from, page, conditions)
	if err != nil {
		return nil, err
	}
	if store, _ := from.reader(); mayWait(ctx, from) {
		ofJSON := "sum"
		if v.dropsJSON {
			ofJSON = "max"
		}
		measure := fmt.Sprintf(`SELECT %s(of_json) * %d + sum(of_text * %d + %d)
			FROM (SELECT %s AS of_json, %s AS of_text %s) page`,
			ofJSON, model.JSONGrowth, textGrowth, rowBytes, v.size.jsonBytes(), v.size.textBytes(), selected.from)
		if err := store.reserve(ctx, measure, selected.args...); err != nil {
			return nil, err
		}
	}
	items := []*T{}
	err = v.each(ctx, from, selected, shallow, func(item *T) { items = append(items, item) })
	return items, err
}

// selection is a query without its columns.
type selection struct {
	// from ends with order, and with the limit if there is one.
	from, order string
	args        []any
}

func (v *View[T]) selectPage(ctx context.Context, from Reader, page Page, conditions []Condition) (selection, error) {
	_, q := from.reader()
	order, known := v.orders[page.SortKey]
	if page.SortKey == "" || page.SortKey == "id" {
		order, known = "n.id", true
	}
	if !known {
		return selection{}, model.Refuse(model.Invalid, "The list cannot be sorted by %q.", page.SortKey)
	}
	if page.Marker != "" {
		after, err := v.afterMarker(ctx, q, page, order, conditions)
		if err != nil {
			return selection{}, err
		}
		conditions = append(slices.Clip(conditions), after)
	}
	where, args := whereClause(conditions)
	selected := selection{order: orderClause(order, page.Descending), args: args}
	selected.from = ` FROM ` + v.source + where + selected.order
	if page.Limit > 0 {
		selected.args = append(selected.args, page.Limit)
		selected.from += fmt.Sprintf(" LIMIT $%d", len(selected.args))
	}
	return selected, nil
}

func (v *View[T]) each(ctx context.Context, from Reader, selected selection, shallow bool, visit func(*T)) error {
	store, q := from.reader()
	rows, err := q.Query(ctx, `SELECT `+v.fields+selected.from, selected.args...)
	if err != nil {
		return translate(err)
	}
	defer rows.Close()
	var row pgx.Row = rows
	if shallow {
		row = shallowRow{rows}
	}
	for rows.Next() {
		item, err := v.scan(store, row)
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
	search := append([]Condition{Equal(v.key, page.Marker)}, page.MarkerAmong...)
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
