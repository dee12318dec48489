package serve

import (
	"bytes"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestTheBallastTakesNoMemoryWhereTheHeapWasUsedBefore(t *testing.T) {
	runtime.KeepAlive(bytes.Repeat([]byte{1}, 2*ballastBytes))
	runtime.GC()
	ballast := newBallast()

	resident := make([]byte, len(ballast)/os.Getpagesize())
	_, _, errno := unix.Syscall(unix.SYS_MINCORE,
		uintptr(unsafe.Pointer(&ballast[0])), uintptr(len(ballast)), uintptr(unsafe.Pointer(&resident[0])))
	require.Zero(t, errno)
	assert.Zero(t, bytes.Count(resident, []byte{1}), "pages in memory")
}
