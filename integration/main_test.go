package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"unironic/db/dbtest"
	"unironic/integration/await"
)

// binary is built with the race detector whenever the tests are.
var binary string

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	if realTime {
		await.StallLimit *= 10 // a single step then takes minutes
	}
	folder, err := os.MkdirTemp("", "unironic-integration-")
	if err == nil {
		defer os.RemoveAll(folder)
		// One test runs it as another user.
		err = os.Chmod(folder, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	binary = filepath.Join(folder, "unironic")
	args := []string{"build", "-ldflags=-w", "-o", binary}
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "../cmd/unironic")...).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the binary: %v\n%s", err, output)
		return 1
	}
	return dbtest.Main(m)
}

// each runs do for all items concurrently, and waits for them.
func each[T any](items []T, do func(T)) {
	finished := make(chan struct{})
	for _, item := range items {
		go func() {
			defer func() { finished <- struct{}{} }()
			do(item)
		}()
	}
	for range items {
		<-finished
	}
}
