package db

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"unironic/db/connection"
	"unironic/db/model"
)

// Table reads and writes a resource that is one row, beginning with a model.Record.
type Table[T any] struct {
	View[T]
	name    string
	record  func(*T) *model.Record
	columns []tableColumn[T]
}

// tableColumn ties a column to the field that is scanned from it and written to it.
type tableColumn[T any] struct {
	name  string
	field func(*T) any
	// sealed columns are encrypted: they hold an object, or a list of objects, that may have secrets.
	sealed bool
	// derived is the SQL for a column that is read and not stored.
	derived string
}

const uuidOfNode = `(SELECT uuid FROM nodes WHERE id = n.node_id)`

func newTable[T any](name, kind string, record func(*T) *model.Record, columns []tableColumn[T]) *Table[T] {
	table := &Table[T]{name: name, record: record, columns: columns}
	fields, orders := []string{"n.id", "n.uuid", "n.created_at", "n.updated_at"}, timeOrders()
	orders["uuid"] = "n.uuid"
	var size rowSize
	for _, column := range columns {
		if column.derived != "" {
			fields = append(fields, column.derived)
			continue
		}
		fields = append(fields, "n."+column.name)
		addOrder(orders, column.name, column.field(new(T)))
		size = column.addedTo(size)
	}
	table.View = View[T]{
		kind: kind, key: "uuid", fields: strings.Join(fields, ", "), source: name + " n", orders: orders,
		size: size, scan: table.scanRow,
	}
	return table
}

func (c tableColumn[T]) addedTo(size rowSize) rowSize {
	if c.sealed {
		return size.withSealed(c.name)
	}
	switch c.field(new(T)).(type) {
	case *model.Object:
		return size.withJSON(c.name)
	case *string, **string, *[]string:
		return size.withText(c.name)
	default:
		return size
	}
}

// Record returns the part of an item that all tables share.
func (t *Table[T]) Record(item *T) *model.Record { return t.record(item) }

func (t *Table[T]) scanRow(store *Store, row pgx.Row) (*T, error) {
	item := new(T)
	record := t.record(item)
	targets := []any{&record.ID, &record.UUID, &record.CreatedAt, &record.UpdatedAt}
	for _, column := range t.columns {
		target := column.bind(store, item)
		switch field := column.field(item).(type) {
		case *model.Object:
			target = objectOrStandIn{target.(sql.Scanner), field}
		case *[]model.Object:
			target = listOrStandIn{target.(sql.Scanner), field}
		}
		targets = append(targets, target)
	}
	return item, row.Scan(targets...)
}

// bind returns what pgx scans the column into, or encodes it from.
func (c tableColumn[T]) bind(store *Store, item *T) any {
	switch field := c.field(item).(type) {
	case *model.Object:
		if c.sealed {
			return sealedObject(store.key, field)
		}
		return objectColumn{object: field}
	case *[]model.Object:
		return sealedJSON(store.key, field)
	case *[]string:
		if *field == nil {
			*field = []string{}
		}
		return field
	default:
		return field
	}
}

// stored lists the columns to write, with their values and placeholders. key is $1.
func (t *Table[T]) stored(store *Store, item *T, key any) (names, marks string, args []any) {
	var nameList, markList []string
	args = []any{key}
	for _, column := range t.columns {
		if column.derived == "" {
			args = append(args, column.bind(store, item))
			nameList, markList = append(nameList, column.name), append(markList, fmt.Sprintf("$%d", len(args)))
		}
	}
	return strings.Join(nameList, ", "), strings.Join(markList, ", "), args
}

// Insert stores a new item, and updates it to what was stored. It gets a UUID if it has none.
func (t *Table[T]) Insert(ctx context.Context, tx *Tx, item *T) error {
	record := t.record(item)
	if record.UUID == "" {
		record.UUID = uuid.NewString()
	}
	names, marks, args := t.stored(tx.store, item, record.UUID)
	return t.reread(ctx, tx, item, fmt.Sprintf(`INSERT INTO %s AS n (uuid, %s) VALUES ($1, %s) RETURNING %s`,
		t.name, names, marks, t.fields), args...)
}

// Lock reads an item afresh, and keeps others from changing it or referring to it until the
// transaction ends.
func (t *Table[T]) Lock(ctx context.Context, tx *Tx, item *T) error {
	return t.reread(ctx, tx, item, `SELECT `+t.fields+` FROM `+t.source+` WHERE n.id = $1 FOR UPDATE OF n`,
		t.record(item).ID)
}

// Update writes a locked item.
func (t *Table[T]) Update(ctx context.Context, tx *Tx, item *T) error {
	names, marks, args := t.stored(tx.store, item, t.record(item).ID)
	return t.reread(ctx, tx, item,
		fmt.Sprintf(`UPDATE %s n SET (updated_at, %s) = (now(), %s) WHERE n.id = $1 RETURNING %s`,
			t.name, names, marks, t.fields), args...)
}

// Delete removes a locked item.
func (t *Table[T]) Delete(ctx context.Context, tx *Tx, item *T) error {
	_, err := tx.conn.Exec(ctx, `DELETE FROM `+t.name+` WHERE id = $1`, t.record(item).ID)
	if connection.HasCode(err, pgerrcode.ForeignKeyViolation) {
		return model.Refuse(model.Conflict, "%s %s is still in use.", t.kind, t.record(item).UUID)
	}
	return translate(err)
}

func (t *Table[T]) reread(ctx context.Context, tx *Tx, item *T, query string, args ...any) error {
	stored, err := t.scanRow(tx.store, tx.conn.QueryRow(ctx, query, args...))
	if err != nil {
		return notFound(err, t.kind, t.record(item).UUID)
	}
	*item = *stored
	return nil
}
