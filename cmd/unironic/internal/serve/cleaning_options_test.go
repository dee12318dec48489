package serve

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunbooksByResourceClass(t *testing.T) {
	t.Parallel()
	given := runbooksByClass{}
	require.NoError(t, given.Set("CUSTOM_ALL, large = CUSTOM_FULL,"))
	require.NoError(t, given.Set("gpu:a100:quick"))
	assert.Equal(t, runbooksByClass{"": "CUSTOM_ALL", "large": "CUSTOM_FULL", "gpu:a100": "quick"}, given)
	for _, bad := range []string{"small=", "=quick", "large=another", "another"} {
		assert.Error(t, given.Set(bad), bad)
	}
}

func TestRunbooksByResourceClassReadWhatTheyPrint(t *testing.T) {
	t.Parallel()
	const letters = "ab =:,"
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := make([]byte, random.IntN(12))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		first, second := runbooksByClass{}, runbooksByClass{}
		if first.Set(string(text)) == nil {
			require.NoError(t, second.Set(first.String()), "%q", text)
			require.Equal(t, first, second, "%q", text)
		}
	}
}
