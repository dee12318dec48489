package confine

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenStaysInsideTheRoots(t *testing.T) {
	t.Parallel()
	top, err := Resolve(t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{"a/kernel", "b/ramdisk", "a-private/key"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(name), 0o600))
	}
	for link, target := range map[string]string{
		"a/latest": top + "/a/kernel", "a/across": "../b/ramdisk", "a/escape": "../a-private/key", "a/up": top,
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(top, link)))
	}
	require.NoError(t, syscall.Mkfifo(top+"/a/pipe", 0o600))
	roots := []string{top + "/a", top + "/b"}

	for name, want := range map[string]string{
		"/a/kernel": "a/kernel", "/a/latest": "a/kernel", "/a/across": "b/ramdisk", "/a/pipe": "",
	} {
		file, err := Open(top+name, roots...)
		require.NoError(t, err, name)
		content, err := io.ReadAll(file)
		require.NoError(t, err, name)
		assert.Equal(t, want, string(content), name)
		require.NoError(t, file.Close())
	}
	for name, want := range map[string]error{
		"/a/escape": ErrOutside, "/a/up/a-private/key": ErrOutside, "/a/../a-private/key": ErrOutside,
		"/a-private/key": ErrOutside, "/a/missing": fs.ErrNotExist,
	} {
		_, err := Open(top+name, roots...)
		assert.ErrorIs(t, err, want, name)
	}
}
