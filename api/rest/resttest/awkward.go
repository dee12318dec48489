// Package resttest holds the awkward inputs that the tests of the API send.
package resttest

import (
	"encoding/json"
	"strings"

	"unironic/db/model"
)

var AwkwardTexts = []string{
	"", " ", "\x00", "a\x00b", "\xff\xfe", "%", `\`, "?", "'; DROP TABLE nodes; --", "-1", "0", "1e999", "true",
	"é", "a,b,,", "{}",
	"99999999999999999999999999", strings.Repeat("x", 5000), "00000000-0000-4000-8000-000000000000", "fake", "CUSTOM_A",
}

// AwkwardValues are the texts, and JSON values of every other type.
func AwkwardValues() []any {
	var values []any
	for _, text := range AwkwardTexts {
		values = append(values, text)
	}
	return append(values, nil, true, false, json.Number("1e999999"), json.Number("-0.5"), json.Number("7"),
		json.Number("99999999999999999999"), model.Object{}, model.Object{"\x00": nil},
		[]any{}, []any{nil}, []any{model.Object{}}, []any{[]any{"x"}})
}
