package rest

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func randomJSON(random *rand.Rand, depth int) any {
	pieces := []string{`\`, `"`, "u", "n", "0041", "/", "<", "&", "\n", "\b", "\x00", "\x7f", "é", "\u2028", "\ufffd", "😀", "{"}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	switch kind := random.IntN(4); {
	case depth > 0 && kind == 0:
		return []any{randomJSON(random, depth-1), nil, true, []any{}, json.Number("-1.10e999")}
	case depth > 0 && kind < 3:
		return model.Object{text.String(): randomJSON(random, depth-1), "k": randomJSON(random, depth-1)}
	default:
		return text.String()
	}
}

func TestStoredJSONIsShownAsIfItWereDecoded(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		value := randomJSON(random, 3)
		stored, err := json.Marshal(value)
		require.NoError(t, err)
		require.Equal(t, string(AppendJSON(nil, value)), string(AppendJSON(nil, json.RawMessage(stored))))
	}
}

func TestALargeBodyIsDecodedAsASmallOneIs(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	var values []any
	for range 500 {
		values = append(values, randomJSON(random, 3))
	}
	small, err := json.Marshal(append(values, json.RawMessage(`{"a":"\ud83d\ude00 \ud83d \/","b":1,"b":2}`)))
	require.NoError(t, err)
	want, err := decodeBody(t.Context(), small)
	require.NoError(t, err)
	got, err := decodeBody(t.Context(), append(small, strings.Repeat(" ", maxBodyBytes)...))
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestPatchesCannotGrowAnItemWithoutEnd(t *testing.T) {
	t.Parallel()
	type item struct{ first, second model.Object }
	form := Form[item]{Fields: []Field[item]{
		{Name: "first", Set: OnPatch, Value: Object(AnyObject, func(i *item) *model.Object { return &i.first })},
		{Name: "second", Set: OnPatch, Value: Object(AnyObject, func(i *item) *model.Object { return &i.second })},
	}}
	many, one := make([]any, 300_000), model.Object{"a": true}
	for i := range many {
		many[i] = one
	}
	large := &item{first: model.Object{"many": many}, second: model.Object{"a": "b"}}
	_, err := form.Apply(nil, large, Patch{{Op: "add", Path: []string{"second", "c"}, Value: "d"}})
	require.ErrorContains(t, err, "more than 104 MiB of memory")
	_, err = form.Apply(nil, large, Patch{{Op: "replace", Path: []string{"second", "a"}, Value: "c"}})
	require.NoError(t, err, "one that is already too large may change")
}
