package seal

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func key(t *testing.T, text string) *Key {
	k, err := NewKey([]byte(text))
	require.NoError(t, err)
	return k
}

func TestOnlyItsKeyOpensASealedValue(t *testing.T) {
	sealed := key(t, "0123456789abcdef").Seal([]byte("password"))
	assert.NotContains(t, string(sealed), "password")

	opened, err := key(t, "\xef\xbb\xbf0123456789abcdef\r\n").Open(sealed)
	require.NoError(t, err, "as an editor saves it")
	assert.Equal(t, "password", string(opened))

	for _, wrong := range []*Key{nil, key(t, "0123456789abcdeF")} {
		_, err = wrong.Open(sealed)
		assert.ErrorIs(t, err, ErrWrongKey)
	}
	sealed[len(sealed)-1] ^= 1
	_, err = key(t, "0123456789abcdef").Open(sealed)
	assert.Error(t, err)
}

func TestWhatWasStoredWithoutAKeyOpensWithOne(t *testing.T) {
	opened, err := key(t, "0123456789abcdef").Open((*Key)(nil).Seal([]byte("password")))
	require.NoError(t, err)
	assert.Equal(t, "password", string(opened))
}

func TestEnsureKeyMakesOnePrivateKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first, err := EnsureKey(path)
	require.NoError(t, err)
	second, err := EnsureKey(path)
	require.NoError(t, err)
	_, err = second.Open(first.Seal([]byte("x")))
	require.NoError(t, err)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	_, err = NewKey([]byte("short\n"))
	assert.ErrorContains(t, err, "at least 16")
}
