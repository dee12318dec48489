// Package await has the waits of the tests that drive the built binary.
//
// A wait fails when its test has stopped making progress, however long the wait itself has lasted. So a busy machine
// makes a test slower, and only a test that is stuck fails. Progress is the end of any wait of the same test, in any
// goroutine, or a call of NoteProgress.
package await

import (
	"fmt"
	"sync"
	"testing"
	"time"
)

// StallLimit is how long a test may go without progress. Only TestMain may change it.
var StallLimit = 2 * time.Minute

// lastProgress holds a time.Time for each testing.TB.
var lastProgress sync.Map

// NoteProgress gives every wait of the test a new StallLimit. Call it only for what cannot repeat for ever.
func NoteProgress(t testing.TB) { lastProgress.Store(t, time.Now()) }

// stalled reports whether the test has made no progress for StallLimit, during a wait that began at start.
func stalled(t testing.TB, start time.Time) bool {
	last, noted := lastProgress.Load(t)
	return time.Since(start) > StallLimit && (!noted || time.Since(last.(time.Time)) > StallLimit)
}

// Until repeats check until it returns no error. It can miss a state that passes by itself, so hold such a state.
func Until(t testing.TB, check func() error) {
	t.Helper()
	start := time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := check()
		if err == nil {
			NoteProgress(t)
			return
		}
		if stalled(t, start) {
			t.Fatalf("no progress for %s: %v", StallLimit, err)
		}
		<-time.After(pause)
	}
}

// Check turns a condition into the error that Until wants.
func Check(holds bool, complaint string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(complaint, args...)
}

// Receive returns the channel's next value.
func Receive[T any](t testing.TB, channel <-chan T) T {
	t.Helper()
	for start := time.Now(); ; {
		select {
		case value := <-channel:
			NoteProgress(t)
			return value
		case <-time.After(time.Second):
			if stalled(t, start) {
				t.Fatalf("no progress for %s: nothing was received", StallLimit)
			}
		}
	}
}

// Stages returns a function that notes progress whenever it is given a stage that it has not seen before.
func Stages(t testing.TB) func(stage string) {
	seen := map[string]bool{}
	return func(stage string) {
		if !seen[stage] {
			seen[stage] = true
			NoteProgress(t)
		}
	}
}
