package dbtest

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSmallDiskFillsUp(t *testing.T) {
	t.Parallel()
	disk := SmallDisk(t, 4<<20)
	file := filepath.Join(disk.Dir, "file")

	disk.Fill(0)
	require.ErrorIs(t, os.WriteFile(file, []byte("x"), 0o600), syscall.ENOSPC)

	disk.Unfill()
	require.EqualValues(t, 4<<20, disk.Free())
	require.NoError(t, os.WriteFile(file, []byte("x"), 0o600))
}
