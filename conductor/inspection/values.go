package inspection

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
)

// object returns nil for a value of another type.
func object(value any) model.Object {
	members, _ := value.(model.Object)
	return members
}

// list returns nil for a value of another type.
func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func listOf(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

func number(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }

// integer returns 0 for what is not a whole number.
func integer(members model.Object, key string) int64 {
	n, err := strconv.ParseInt(model.Text(members, key), 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// numeric reads a number, or a string that holds one.
func numeric(value any) (*big.Float, bool) {
	const maxDigits, precision = 100, 400
	text := strings.TrimSpace(pythonText(value))
	if len(text) > maxDigits {
		return nil, false
	}
	n, _, err := big.ParseFloat(text, 10, precision, big.ToNearestEven)
	return n, err == nil
}

func isEmpty(value any) bool {
	return slices.Contains([]string{"", "None", "[]", "{}"}, pythonText(value))
}

// pythonText writes a value as Python's str does, since rules written for Ironic compare with that.
func pythonText(value any) string {
	switch value := value.(type) {
	case nil:
		return "None"
	case bool:
		if value {
			return "True"
		}
		return "False"
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = pythonLiteral(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	case model.Object:
		var items []string
		for _, key := range slices.Sorted(maps.Keys(value)) {
			items = append(items, pythonLiteral(key)+": "+pythonLiteral(value[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	default:
		return fmt.Sprint(value)
	}
}

func pythonLiteral(value any) string {
	text, ok := value.(string)
	if !ok {
		return pythonText(value)
	}
	quoted := strconv.Quote(text)
	if strings.Contains(text, "'") {
		return quoted
	}
	return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
}
