package cache

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFilesOfBootsAreEvictedLast(t *testing.T) {
	t.Parallel()
	c := newCache(t, Config{MaxBytes: 300})
	store := func(letter string, size int) string {
		pin, err := c.Store([]byte(strings.Repeat(letter, size)))
		require.NoError(t, err)
		return pin.SHA256
	}
	inUse, retained := store("a", 100), store("b", 100)
	c.Keep(map[string]Priority{inUse: InUse, retained: Retained})
	store("c", 100)
	assert.ElementsMatch(t, []string{inUse, retained, store("d", 100)}, c.files(t))
	assert.ElementsMatch(t, []string{inUse, store("e", 200)}, c.files(t))
}
