package agent

import (
	"encoding/json"
	"testing"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/stretchr/testify/require"
)

func TestTheFastEncoderSendsWhatTheStandardOneWould(t *testing.T) {
	t.Parallel()
	type state string
	const text = "<&> \\ \" \x00\b\f\n\x7f é \u2028 😀 \xff"
	free := map[string]any{
		text: text, "number": json.Number("-1.10e3"), "float": 1e21, "count": 4, "null": nil, "state": state("active"),
		"name": new(text), "no name": (*string)(nil), "traits": []string{text}, "no traits": []string(nil),
		"no object": map[string]any(nil), "no list": []any(nil), "list": []any{[]any{}, map[string]any{}, false},
	}
	for _, value := range []any{
		Subject{}.params(), Subject{Node: free, Ports: []map[string]any{free, nil}}.params(),
		Versions(nil), Versions{text: text}, Step{}, Step{Args: map[string]any{}}, Step{Name: text, Args: free},
		ImageInfo{}, ImageInfo{Layout: &Layout{}}, &ImageInfo{Layout: &Layout{RootGB: 1, DiskLabel: "gpt"}},
	} {
		params := map[string]any{"value": value}
		want, err := json.Marshal(params)
		require.NoError(t, err)
		got, err := fastjson.Append(nil, params, fastjson.SortMapKeys)
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(got))
	}
}
