package cache

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALoanStaysOpenUntilItsLastReaderIsDone(t *testing.T) {
	t.Parallel()
	c := newCache(t, Config{})
	pin, err := c.Store([]byte("kernel"))
	require.NoError(t, err)
	_, found := c.Borrow(pinOf([]byte("another")))
	assert.False(t, found)

	first, _ := c.Borrow(pin)
	second, found := c.Borrow(pin)
	require.True(t, found)
	require.NoError(t, first.Close())
	c.loans.end()
	content := make([]byte, 3)
	_, err = second.ReadAt(content, 3)
	require.NoError(t, err)
	assert.Equal(t, "nel", string(content))
	require.NoError(t, second.Close())
	assert.False(t, isLocked(filepath.Join(c.disk.dir, pin.SHA256)))
}
