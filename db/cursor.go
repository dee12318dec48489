package db

import (
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"unironic/internal/budget"
)

const (
	// wholePageBytes lets a full page of ordinary nodes be one batch. A larger page goes on batchBytes at a time.
	wholePageBytes = 4 << 20
	batchBytes     = 512 << 10
	// mostPassedOver is how much is received only to be measured, before PostgreSQL is asked to measure the rest.
	mostPassedOver = 8 << 20
)

// Cursor reads one page of a list in batches, and holds no connection in between.
//
// Which items the page has, and their order, is fixed by the first batch. An item that is then deleted, or no longer
// meets the conditions, is left out.
type Cursor[T any] struct {
	view       *View[T]
	from       Reader
	conditions []Condition
	page       selection

	begun bool
	// visited is what begin has visited.
	visited batchSize
	// held is what the budget has granted for that.
	held   int64
	keys   []string
	unread []listedRow
}

// listedRow is what is known of a row before it is decoded.
type listedRow struct {
	// id is as text.
	id string
	extent
}

// batchSize is the memory that a batch takes: the answer, and one decoded item.
type batchSize struct {
	answer, widest int64
}

func (b batchSize) with(row extent, asStored bool) batchSize {
	decoded := row.footprint()
	if !asStored {
		decoded *= 2 // Hiding secrets makes a copy.
	}
	return batchSize{b.answer + rowBytes + row.json + row.text, max(b.widest, decoded)}
}

// Open begins one page of the items that meet all the conditions.
func (v *View[T]) Open(ctx context.Context, from Reader, page Page, conditions []Condition) (*Cursor[T], error) {
	selected, err := v.selectPage(ctx, from, page, conditions)
	if err != nil {
		return nil, err
	}
	return &Cursor[T]{view: v, from: from, conditions: conditions, page: selected}, nil
}

// Keys are the markers of the page's items, once the first batch has been read.
func (c *Cursor[T]) Keys() []string { return c.keys }

// More reports whether a batch is left.
func (c *Cursor[T]) More() bool { return !c.begun || len(c.unread) > 0 }

// Next visits the items of one batch. It grows the context's hold by their answer and by one decoded item, so visit
// must neither keep nor change them. Nor may it use the database, since a connection is held meanwhile.
//
// asStored is for items that will be encoded without a search for secrets: see shallowRow.
func (c *Cursor[T]) Next(ctx context.Context, asStored bool, visit func(*T)) error {
	if !c.begun {
		c.begun = true
		// A short beginning is not sent by itself, so that a wait for the first large item can still fail the request.
		if err := c.begin(ctx, asStored, visit); err != nil || len(c.unread) == 0 || c.visited.answer > batchBytes {
			return err
		}
	}
	var ids []string
	var size batchSize
	for _, row := range c.unread {
		grown := size.with(row.extent, asStored)
		if len(ids) > 0 && grown.answer > batchBytes {
			break
		}
		ids, size = append(ids, row.id), grown
	}
	if mayWait(ctx, c.from) {
		if err := budget.Reserve(ctx, size.answer+size.widest); err != nil {
			return err
		}
	}
	c.unread = c.unread[len(ids):]
	where, args := whereClause(append(slices.Clip(c.conditions), Condition{sql: "n.id = listed_id"}))
	listed := `unnest($` + strconv.Itoa(len(args)+1) + `::text[]::bigint[]) WITH ORDINALITY AS listed (listed_id, place), `
	q, fields, scan := c.reading()
	return visitRows(ctx, q, scan, asStored, visit,
		`SELECT `+fields+` FROM `+listed+c.view.source+where+` ORDER BY listed.place`, append(args, ids)...)
}

func (c *Cursor[T]) reading() (q querier, fields string, scan func(pgx.Row) (*T, error)) {
	store, q := c.from.reader()
	if paged := c.view.paged; paged != nil {
		return q, paged.fields, paged.newScanner(store)
	}
	return q, c.view.fields, func(row pgx.Row) (*T, error) { return c.view.scan(store, row) }
}

// begin asks for the whole page, so that an ordinary one takes one query. It visits rows until one is large, or would
// have to wait for the budget. The rest are only measured.
func (c *Cursor[T]) begin(ctx context.Context, asStored bool, visit func(*T)) error {
	q, fields, scan := c.reading()
	reading, abandon := context.WithCancel(ctx)
	defer abandon()
	rows, err := c.queryPage(reading, q, fields)
	if err != nil {
		return translate(err)
	}
	defer rows.Close()
	row := rowOf(keyedRow{rows}, asStored)
	for passedOver := int64(0); rows.Next(); {
		raw := rows.RawValues()
		id, key, measured := raw[len(raw)-2], raw[len(raw)-1], extentOf(rows)
		if c.keys = append(c.keys, string(key)); len(c.unread) > 0 || !c.admit(ctx, measured, asStored) {
			c.unread = append(c.unread, listedRow{string(id), measured})
			if passedOver += measured.json + measured.text; passedOver > mostPassedOver && mayWait(ctx, c.from) {
				abandon() // This costs the connection.
				rows.Close()
				return c.MeasureRest(ctx)
			}
			continue
		}
		item, err := scan(row)
		if err != nil {
			return translate(err)
		}
		visit(item)
	}
	return translate(rows.Err())
}

// queryPage selects each row's id and key after the fields.
func (c *Cursor[T]) queryPage(ctx context.Context, q querier, fields string) (pgx.Rows, error) {
	args := c.page.args
	if c.view.paged != nil && len(allOf(c.conditions).args) > 0 {
		args = append([]any{pgx.QueryExecModeCacheDescribe}, args...)
	}
	return q.Query(ctx, `SELECT `+fields+`, n.id::text AS page_id, n.`+c.view.key+`::text AS page_key`+c.page.from, args...)
}

// MeasureRest completes Keys without reading any item.
func (c *Cursor[T]) MeasureRest(ctx context.Context) error {
	_, q := c.from.reader()
	rows, err := c.queryPage(ctx, q, c.view.size.jsonBytes()+`, `+c.view.size.textBytes())
	if err != nil {
		return translate(err)
	}
	listed := make(map[string]bool, len(c.keys))
	for _, key := range c.keys {
		listed[key] = true
	}
	c.begun = true
	var row listedRow
	var key string
	_, err = pgx.ForEachRow(rows, []any{&row.json, &row.text, &row.id, &key}, func() error {
		if !listed[key] && (c.page.limit == 0 || len(c.keys) < c.page.limit) {
			c.unread, c.keys = append(c.unread, row), append(c.keys, key)
		}
		return nil
	})
	return translate(err)
}

// admit counts a row as visited, unless it is large, the batch is full, or the budget has no room now.
func (c *Cursor[T]) admit(ctx context.Context, row extent, asStored bool) bool {
	grown := c.visited.with(row, asStored)
	if row.footprint() > budget.Free || grown.answer > wholePageBytes {
		return false
	}
	if needed := grown.answer + grown.widest; needed > max(c.held, budget.Free) {
		if !budget.From(ctx).TryGrow(needed + batchBytes - c.held) {
			return false
		}
		c.held = needed + batchBytes
	}
	c.visited = grown
	return true
}

// keyedRow keeps a view's scan from the id and the key that follow its fields.
type keyedRow struct{ pgx.Rows }

func (r keyedRow) Scan(targets ...any) error {
	if _, isWide := targets[0].(wideRow); isWide {
		return r.Rows.Scan(targets...)
	}
	return r.Rows.Scan(append(targets, nil, nil)...)
}
