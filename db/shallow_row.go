package db

import (
	"bytes"
	"database/sql"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// shallowColumns are those that Ironic never masks.
var shallowColumns = []string{"extra", "properties", "network_data"}

// shallowRow scans an item that will only be encoded again. The objects in shallowColumns stay
// encoded, since decoding takes up to 48 times their size, and much of a list's time.
type shallowRow struct {
	pgx.Rows
	// places are those of shallowColumns in the row, once the first has been read.
	places []int
}

// rowOf scans the current row, as a shallowRow if asStored is set.
func rowOf(rows pgx.Rows, asStored bool) pgx.Row {
	if asStored {
		return &shallowRow{Rows: rows}
	}
	return rows
}

func (r *shallowRow) Scan(targets ...any) error {
	columns := targets
	if wide, isWide := targets[0].(wideRow); isWide {
		columns = wide
	}
	if r.places == nil {
		r.places = []int{}
		for i, column := range r.FieldDescriptions() {
			if slices.Contains(shallowColumns, column.Name) {
				r.places = append(r.places, i)
			}
		}
	}
	for _, i := range r.places {
		columns[i] = madeShallow(columns[i])
	}
	return r.Rows.Scan(targets...)
}

func madeShallow(target any) any {
	switch column := target.(type) {
	case objectColumn:
		column.shallow = true
		return column
	case objectOrStandIn:
		column.column = madeShallow(column.column).(sql.Scanner)
		return column
	default:
		return target
	}
}

func decodeShallow(encoded []byte, object *model.Object) error {
	if !bytes.HasPrefix(encoded, []byte(`{"`)) { // It is empty, or no object.
		return decodeObject(encoded, object)
	}
	*object = model.StillEncoded(bytes.Clone(encoded))
	return nil
}
