package db

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/budget"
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
	// paged, if set, is a cheaper way to read for a Cursor. It is for a large table, where the best index depends on how
	// common a filter's value is, so no plan of a filtered page is kept.
	paged *pagedReading[T]
}

// pagedReading has only the fields that a list shows. Its scanner may give each row in the same item.
type pagedReading[T any] struct {
	fields     string
	newScanner func(*Store) func(pgx.Row) (*T, error)
}

// Kind is how messages name one item.
func (v *View[T]) Kind() string { return v.kind }

// Find returns the item whose column has the value, or a NotFound refusal.
func (v *View[T]) Find(ctx context.Context, from Reader, column, value string, within ...Condition) (*T, error) {
	item, err := v.one(ctx, from, append(slices.Clip(within), Equal(column, value))...)
	return item, notFound(err, v.kind, value)
}

var errLargeRow = errors.New("the row is large")

// one reads an ordinary item with one query. A large one waits for the memory budget, and is read again.
func (v *View[T]) one(ctx context.Context, from Reader, conditions ...Condition) (*T, error) {
	store, q := from.reader()
	where, args := whereClause(conditions)
	query := `SELECT ` + v.fields + ` FROM ` + v.source + where
	if mayWait(ctx, from) {
		rows, err := q.Query(ctx, query, args...)
		if err != nil {
			return nil, err
		}
		item, err := pgx.CollectOneRow(rows, func(row pgx.CollectableRow) (*T, error) {
			if extentOf(rows).footprint() > budget.Free {
				return nil, errLargeRow
			}
			return v.scan(store, row)
		})
		if !errors.Is(err, errLargeRow) {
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

func (v *View[T]) list(ctx context.Context, from Reader, page Page, conditions []Condition, asStored bool) ([]*T, error) {
	selected, err := v.selectPage(ctx, from, page, conditions)
	if err != nil {
		return nil, err
	}
	store, q := from.reader()
	if mayWait(ctx, from) {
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
	scan := func(row pgx.Row) (*T, error) { return v.scan(store, row) }
	err = visitRows(ctx, q, scan, asStored, func(item *T) { items = append(items, item) },
		`SELECT `+v.fields+selected.from, selected.args...)
	return items, err
}

// visitRows scans each row of a query.
func visitRows[T any](
	ctx context.Context, q querier, scan func(pgx.Row) (*T, error), asStored bool, visit func(*T), sql string, args ...any,
) error {
	rows, err := q.Query(ctx, sql, args...)
	if err != nil {
		return translate(err)
	}
	defer rows.Close()
	row := rowOf(rows, asStored)
	for rows.Next() {
		item, err := scan(row)
		if err != nil {
			return translate(err)
		}
		visit(item)
	}
	return translate(rows.Err())
}

// selection is a query without its columns.
type selection struct {
	// from ends with the order, and with the limit if there is one.
	from  string
	args  []any
	limit int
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
	orderBy := orderClause(order, page.Descending)
	stretches := []Condition{{sql: "true"}}
	if page.Marker != "" {
		var err error
		if stretches, err = v.afterMarker(ctx, q, page, order, conditions); err != nil {
			return selection{}, err
		}
	}
	if !isUnique(order) {
		stretches = []Condition{v.firstOf(stretches, conditions, orderBy, page.Limit)}
	}
	conditions = slices.Concat(conditions, stretches)
	where, args := whereClause(conditions)
	selected := selection{from: ` FROM ` + v.source + where + orderBy, args: args, limit: page.Limit}
	if page.Limit > 0 {
		selected.args = append(selected.args, page.Limit)
		selected.from += fmt.Sprintf(" LIMIT $%d", len(selected.args))
	}
	return selected, nil
}

// isUnique is true of the orders that have no ties and no nulls, so that their unique index gives them.
func isUnique(order string) bool { return order == "n.id" || order == "n.uuid" }

func orderClause(order string, descending bool) string {
	switch {
	case isUnique(order) && descending:
		return " ORDER BY " + order + " DESC"
	case isUnique(order):
		return " ORDER BY " + order
	case descending:
		return " ORDER BY " + order + " DESC NULLS LAST, n.id DESC"
	default:
		return " ORDER BY " + order + " NULLS FIRST, n.id"
	}
}

// afterMarker returns the rows that follow the marker in the page's order, as stretches at whose start an index scan
// can begin. There are two if both nulls and values follow.
func (v *View[T]) afterMarker(
	ctx context.Context, q querier, page Page, order string, list []Condition,
) ([]Condition, error) {
	search := append([]Condition{Equal(v.key, page.Marker)}, page.MarkerAmong...)
	if v.localMarker {
		search = append(search, list...)
	}
	where, args := whereClause(search)
	var id int64
	var value any
	if err := q.QueryRow(ctx, `SELECT n.id, `+order+` FROM `+v.source+where, args...).Scan(&id, &value); err != nil {
		return nil, notFound(err, v.kind, page.Marker)
	}
	switch {
	case isUnique(order) && page.Descending:
		return []Condition{{order + " < ?", []any{value}}}, nil
	case isUnique(order):
		return []Condition{{order + " > ?", []any{value}}}, nil
	case value == nil && page.Descending:
		return []Condition{{order + " IS NULL AND n.id < ?", []any{id}}}, nil
	case value == nil:
		return []Condition{{order + " IS NULL AND n.id > ?", []any{id}}, {sql: order + " IS NOT NULL"}}, nil
	case page.Descending:
		return []Condition{{"(" + order + ", n.id) < (?, ?)", []any{value, id}}, {sql: order + " IS NULL"}}, nil
	default:
		return []Condition{{"(" + order + ", n.id) > (?, ?)", []any{value, id}}}, nil
	}
}

// firstOf keeps the list's first rows in each stretch. An OR of the stretches would scan an index from its start. An
// order without an index sorts only ids here, which is cheaper than sorting whole rows.
func (v *View[T]) firstOf(stretches, list []Condition, order string, limit int) Condition {
	var queries []string
	var args []any
	for _, stretch := range stretches {
		kept := allOf(append(slices.Clip(list), stretch))
		queries = append(queries, `(SELECT n.id FROM `+v.source+` WHERE `+kept.sql+order+` LIMIT nullif(?, 0))`)
		args = append(append(args, kept.args...), limit)
	}
	return Condition{"n.id = ANY (ARRAY(" + strings.Join(queries, " UNION ALL ") + "))", args}
}

// InByteOrder names a column of text for a condition, so that the index of its order serves the condition too.
func InByteOrder(column string) string { return column + ` COLLATE "C"` }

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
