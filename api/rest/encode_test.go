package rest

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"unironic/api/rest/resttest"
)

func FuzzEncodeString(f *testing.F) {
	for _, text := range append(resttest.AwkwardTexts, "\"\\\n\u2028\ufffd😀\x7f") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		encoded := appendString(nil, text)
		require.True(t, utf8.Valid(encoded))
		var decoded string
		require.NoError(t, json.Unmarshal(encoded, &decoded))
		require.Equal(t, string([]rune(text)), decoded)
	})
}
