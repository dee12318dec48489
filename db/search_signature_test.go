package db

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestASignatureHasTheProbeOfEveryPatternThatMatches(t *testing.T) {
	t.Parallel()
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune(`ab01 %_\é`)
	escape := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)
	for range 2000 {
		var text, pattern string
		for range random.IntN(30) {
			letter := string(letters[random.IntN(len(letters))])
			text += letter
			pattern += []string{"%", "_", escape.Replace(letter)}[min(random.IntN(10), 2)]
		}
		signed := signatureOf([]model.SearchEntry{{Spellings: model.Spellings{Name: "other"}}, {Spellings: model.Spellings{Serials: text}}})
		require.True(t, signed.has(probeFor(pattern)), "%q LIKE %q", text, pattern)
	}
}

// Stored signatures were made by earlier releases, so these bits may never change.
func TestTheBitsOfASignatureArePinned(t *testing.T) {
	t.Parallel()
	var want signature
	want[0] = 0b0111_1110 // Every field but the name is unknown.
	want.set(7 + 0x352441c2%505)
	assert.Equal(t, want, signatureOf([]model.SearchEntry{{Spellings: model.Spellings{Name: "abc"}}}))
	assert.False(t, want.has(probeFor("%abd%")))
}
