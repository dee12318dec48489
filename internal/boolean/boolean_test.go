package boolean

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParse(t *testing.T) {
	t.Parallel()
	type outcome struct{ result, ok bool }
	for want, values := range map[outcome][]any{
		{result: true, ok: true}:  {true, "True", " YES\n", "on", "t", "y", "1", json.Number("1")},
		{result: false, ok: true}: {false, "false", "No", "OFF", "f", "n", "0", json.Number("0")},
		{}:                        {nil, "", "maybe", json.Number("2"), []any{true}},
	} {
		for _, value := range values {
			result, ok := Parse(value)
			assert.Equal(t, want, outcome{result, ok}, "%#v", value)
		}
	}
}
