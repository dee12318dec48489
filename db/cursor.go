package db

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
	"unironic/internal/budget"
)

const (
	// wholePageBytes lets a full page of ordinary nodes be one batch. A larger page is read batchBytes at a time.
	wholePageBytes = 4 << 20
	batchBytes     = 512 << 10
)

// Cursor reads one page of a list in batches, and holds no connection in between.
//
// Which items the page has, and their order, is fixed when it is opened. An item that is then deleted, or no longer
// meets the conditions, is left out.
type Cursor[T any] struct {
	view       *View[T]
	from       Reader
	conditions []Condition
	order      string

	keys   []string
	unread []listedRow
	limit  int64
}

// listedRow is what is known of a row before it is read.
type listedRow struct {
	id, jsonBytes, textBytes int64
}

func (r listedRow) answerBytes() int64 { return rowBytes + r.jsonBytes + r.textBytes }

// Open finds one page of the items that meet all the conditions.
func (v *View[T]) Open(ctx context.Context, from Reader, page Page, conditions []Condition) (*Cursor[T], error) {
	selected, err := v.selectPage(ctx, from, page, conditions)
	if err != nil {
		return nil, err
	}
	c := &Cursor[T]{view: v, from: from, conditions: conditions, order: selected.order, limit: wholePageBytes}
	_, q := from.reader()
	rows, err := q.Query(ctx, `SELECT n.id, `+v.size.jsonBytes()+`, `+v.size.textBytes()+`, n.`+v.key+`::text`+
		selected.from, selected.args...)
	if err != nil {
		return nil, translate(err)
	}
	var row listedRow
	var key string
	var total int64
	_, err = pgx.ForEachRow(rows, []any{&row.id, &row.jsonBytes, &row.textBytes, &key}, func() error {
		c.unread, c.keys, total = append(c.unread, row), append(c.keys, key), total+row.answerBytes()
		return nil
	})
	if total > wholePageBytes {
		c.limit = batchBytes
	}
	return c, translate(err)
}

// Keys are the markers of the items that the page had when it was opened.
func (c *Cursor[T]) Keys() []string { return c.keys }

// More reports whether a batch is left.
func (c *Cursor[T]) More() bool { return len(c.unread) > 0 }

// Next visits the items of one batch. It grows the context's hold by their answer and by one decoded item, so visit
// must keep none of them. Nor may it use the database, since a connection is held meanwhile.
//
// asStored is for items that will be encoded without a search for secrets: see shallowRow.
func (c *Cursor[T]) Next(ctx context.Context, asStored bool, visit func(*T)) error {
	var ids []int64
	var answer, widest int64
	for _, row := range c.unread {
		if len(ids) > 0 && answer+row.answerBytes() > c.limit {
			break
		}
		ids, answer = append(ids, row.id), answer+row.answerBytes()
		widest = max(widest, row.jsonBytes*model.JSONGrowth+row.textBytes*textGrowth)
	}
	if len(ids) == 0 {
		return nil
	}
	if !asStored {
		widest *= 2 // Hiding secrets makes a copy.
	}
	if mayWait(ctx, c.from) {
		if err := budget.Reserve(ctx, answer+widest); err != nil {
			return err
		}
	}
	c.unread = c.unread[len(ids):]
	where, args := whereClause(append(slices.Clip(c.conditions), Condition{"n.id = ANY (?)", []any{ids}}))
	return c.view.each(ctx, c.from, selection{from: ` FROM ` + c.view.source + where + c.order, args: args},
		asStored && widest > budget.Free, visit)
}
