package find

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"unironic/conductor/find/query"
	"unironic/db/model"
	"unironic/internal/spreadsheet"
)

// MaxColumns has room for the usual ones and a query's keys. An SQL function may have 100 arguments.
const MaxColumns = 80

// UsualColumns are all the keys but the families.
func UsualColumns() []query.Key {
	return slices.DeleteFunc(slices.Clone(query.Keys()), query.Key.IsFamily)
}

// Columns finds the keys with some names, each once. Without names, it returns UsualColumns.
func Columns(names []string) ([]query.Key, error) {
	if len(names) == 0 {
		return UsualColumns(), nil
	}
	if len(names) > MaxColumns {
		return nil, model.Refuse(model.Invalid, "There are %d columns; the most is %d.", len(names), MaxColumns)
	}
	var columns []query.Key
	for _, name := range names {
		key, err := query.Lookup(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(Names(columns), key.Name) {
			columns = append(columns, key)
		}
	}
	return columns, nil
}

// Names lists the names of some keys.
func Names(keys []query.Key) []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	return names
}

// Text returns a column's value as one text, which is empty if there is none.
func (r Row) Text(column query.Key) string { return strings.Join(textsOf(r.Values[column.Name]), ", ") }

// Cells returns the row for a spreadsheet.
func (r Row) Cells(columns []query.Key) []spreadsheet.Cell {
	cells := make([]spreadsheet.Cell, len(columns))
	for i, column := range columns {
		value := r.Values[column.Name]
		if items, isList := value.([]any); isList && len(items) == 1 {
			value = items[0]
		}
		switch value := value.(type) {
		case float64:
			cells[i] = spreadsheet.Number(value)
		case json.Number:
			number, _ := value.Float64() // The index has no number that is too large.
			cells[i] = spreadsheet.Number(number)
		case bool:
			cells[i] = spreadsheet.Bool(value)
		default:
			cells[i] = spreadsheet.Text(r.Text(column))
		}
	}
	return cells
}

// textsOf spells a JSON value, or each item of a list. An object and a null have no text.
func textsOf(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case json.Number:
		return []string{value.String()}
	case float64:
		return []string{strconv.FormatFloat(value, 'f', -1, 64)}
	case bool:
		return []string{strconv.FormatBool(value)}
	case []any:
		for _, item := range value {
			texts = append(texts, textsOf(item)...)
		}
	}
	return texts
}
