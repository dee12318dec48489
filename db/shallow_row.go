package db

import (
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// shallowFrom is the size from which a column is worth leaving encoded.
const shallowFrom = 16 << 10

// shallowColumns are those that Ironic never masks.
var shallowColumns = []string{"extra", "properties", "network_data"}

// shallowRow scans an item that will only be encoded again. The members of a large object in shallowColumns stay
// json.RawMessage, since decoding many small objects takes up to 48 times their size, and most of a list's time.
type shallowRow struct {
	pgx.Rows
}

func (r shallowRow) Scan(targets ...any) error {
	columns := targets
	if wide, isWide := targets[0].(wideRow); isWide {
		columns = wide
	}
	for i, raw := range r.RawValues() {
		if len(raw) >= shallowFrom && slices.Contains(shallowColumns, r.FieldDescriptions()[i].Name) {
			columns[i] = madeShallow(columns[i])
		}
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
	var members map[string]json.RawMessage
	err := decodeStored(encoded, &members)
	*object = make(model.Object, len(members))
	for key, member := range members {
		(*object)[key] = member
	}
	return err
}
