package rest

import (
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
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

func TestTimesHaveSixDecimalsInUTC(t *testing.T) {
	t.Parallel()
	for nanoseconds, want := range map[int]string{0: "000000", 1999: "000001", 120_000_000: "120000", 999_999_999: "999999"} {
		moment := time.Date(2026, 1, 2, 3, 4, 5, nanoseconds, time.FixedZone("", 3600))
		assert.Equal(t, `"2026-01-02T02:04:05.`+want+`+00:00"`, string(AppendJSON(nil, moment)))
	}
}
