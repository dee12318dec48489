package dbtest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// longestTempDir leaves room for the socket's name, so that its URL is a real
// path and stays the same when a server is started again.
const longestTempDir = 50

// janitor removes $1 when its input ends, as it does however the test binary
// dies. PostgreSQL may then still be writing its last checkpoint.
const janitor = `read -r _; for try in 1 2 3 4 5; do rm -rf -- "$1" && exit; sleep 1; done; exit 1`

// scratchDir is a temporary folder that does not outlive this process.
type scratchDir struct {
	path     string
	janitor  *exec.Cmd
	lifeline io.Closer
}

func newScratchDir() (*scratchDir, error) {
	parent := os.TempDir()
	if len(parent) > longestTempDir {
		parent = "/tmp"
	}
	path, err := os.MkdirTemp(parent, "dbtest-")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("/bin/sh", "-c", janitor, "dbtest-janitor", path) //nolint:noctx // must outlive us
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	return &scratchDir{path: path, janitor: cmd, lifeline: lifeline}, nil
}

func (d *scratchDir) remove() error {
	_ = d.lifeline.Close()
	if err := d.janitor.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w", d.path, err)
	}
	return nil
}
