package dbtest

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// mountAndHold mounts $2 bytes on $1, and keeps the mount namespace alive until its input ends.
const mountAndHold = `mount -t tmpfs -o "size=$2,mode=0755" small "$1" && echo mounted && read -r _`

// Disk is a real file system of a fixed size. It is mounted in a namespace of its own, so it cannot outlive the test.
type Disk struct {
	// Dir is its top folder. Only processes of the test's own user can follow this path; others need an open folder,
	// which is how the private database gets its own.
	Dir string

	t testing.TB
}

// SmallDisk returns an empty file system of size bytes. Call it before starting what will use it.
func SmallDisk(t testing.TB, size int64) *Disk {
	t.Helper()
	point, args := t.TempDir(), []string{"--mount"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	args = append(args, "sh", "-c", mountAndHold, "sh", point, strconv.FormatInt(size, 10))
	holder := exec.Command("unshare", args...) //nolint:noctx // ends with its input
	holder.Stderr = os.Stderr
	lifeline, err := holder.StdinPipe()
	require.NoError(t, err)
	output, err := holder.StdoutPipe()
	require.NoError(t, err)
	if err = holder.Start(); err == nil {
		t.Cleanup(func() {
			_ = lifeline.Close()
			_ = holder.Wait()
		})
		_, err = bufio.NewReader(output).ReadString('\n')
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("a small file system needs unshare, and root or user namespaces: %v", err)
	}
	require.NoError(t, err, "mount a small file system")
	return &Disk{Dir: fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, point), t: t}
}

// Free returns the bytes that can still be written.
func (d *Disk) Free() int64 {
	var stat syscall.Statfs_t
	require.NoError(d.t, syscall.Statfs(d.Dir, &stat))
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:gosec,unconvert // the types differ between systems
}

// Fill writes, as another program might, until at most leave bytes are free. It may be called again.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(d.t, err)
	defer file.Close()
	zeros := make([]byte, 1<<20)
	for excess := d.Free() - leave; excess > 0; excess = d.Free() - leave {
		if _, err := file.Write(zeros[:min(excess, int64(len(zeros)))]); !errors.Is(err, syscall.ENOSPC) {
			require.NoError(d.t, err)
		}
	}
}

// Unfill gives back the space that Fill took. A removed file would keep it while a child that another test has just
// forked still holds the descriptor.
func (d *Disk) Unfill() {
	d.t.Helper()
	require.NoError(d.t, os.WriteFile(d.filler(), nil, 0o600))
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }
