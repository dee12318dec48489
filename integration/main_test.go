package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"unironic/db/dbtest"
)

// patience bounds every wait for a condition. It is long because the tests share two cores.
var patience = 2 * time.Minute

// binary is built with the race detector whenever the tests are.
var binary string

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	if everyCrashPoint {
		patience *= 5 // one plan then runs on 400 machines, through dozens of kills
	}
	if realTime {
		patience *= 10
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
	args := []string{"build", "-o", binary}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.Command("go", append(args, "../cmd/unironic")...).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the binary: %v\n%s", err, output)
		return 1
	}
	return dbtest.Main(m)
}

// eventually waits until check has no complaint.
func eventually(t testing.TB, check func() error) {
	t.Helper()
	giveUp := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(giveUp) {
			t.Fatalf("still after %s: %v", patience, err)
		}
		<-time.After(pause)
	}
}

// until is a check for eventually.
func until(holds bool, complaint string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(complaint, args...)
}

func receive[T any](t testing.TB, channel <-chan T) T {
	t.Helper()
	select {
	case value := <-channel:
		return value
	case <-time.After(patience):
		t.Fatalf("nothing came within %s", patience)
		panic("unreachable")
	}
}

// each runs do for every item at once.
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
