package agent

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestLongStringsAreCutAndTheJSONStaysWhole(t *testing.T) {
	t.Parallel()
	const longest = 20
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{"a", "u", `\`, `"`, "<", "\n", "]"}
	for range 1000 {
		given := make([]string, 3)
		for i := range given {
			for range random.IntN(30) {
				given[i] += pieces[random.IntN(len(pieces))]
			}
		}
		encoded, err := json.Marshal(given)
		require.NoError(t, err)
		cutter := &stringCutter{from: iotest.HalfReader(strings.NewReader(string(encoded))), longest: longest}
		var got []string
		require.NoError(t, json.NewDecoder(cutter).Decode(&got), "%s", encoded)
		require.Len(t, got, len(given))
		for i, text := range got {
			require.True(t, strings.HasPrefix(given[i], text), "%q is not the start of %q", text, given[i])
			require.LessOrEqual(t, len(text), longest)
			kept, _ := json.Marshal(text)
			require.True(t, text == given[i] || len(kept) >= longest, "%q was cut too soon", given[i])
		}
	}
}
