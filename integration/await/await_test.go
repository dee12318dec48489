package await_test

import (
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/integration/await"
)

// doomed is a test that is expected to fail.
type doomed struct{ testing.TB }

func (*doomed) Fatalf(string, ...any) { runtime.Goexit() }

func TestAWaitFailsOnlyOnceItsTestHasStalled(t *testing.T) {
	waits := map[string]func(testing.TB){
		"Until":   func(t testing.TB) { await.Until(t, func() error { return errors.New("not yet") }) },
		"Receive": func(t testing.TB) { await.Receive(t, make(chan int)) },
	}
	tests := map[string]struct {
		// everyMinute runs five times beside the wait.
		everyMinute  func(t testing.TB, reach func(string))
		lastProgress time.Duration
	}{
		"nothing happens":      {func(testing.TB, func(string)) {}, 0},
		"other waits end":      {func(t testing.TB, _ func(string)) { await.Until(t, func() error { return nil }) }, 5 * time.Minute},
		"new stages come":      {func(_ testing.TB, reach func(string)) { reach(time.Now().String()) }, 5 * time.Minute},
		"one stage repeats":    {func(_ testing.TB, reach func(string)) { reach("the same") }, time.Minute},
		"another test thrives": {func(t testing.TB, _ func(string)) { await.NoteProgress(&doomed{t}) }, 0},
	}
	for kind, wait := range waits {
		for name, test := range tests {
			synctest.Test(t, func(t *testing.T) {
				waiter, start, lasted := &doomed{t}, time.Now(), make(chan time.Duration, 1)
				go func() {
					defer func() { lasted <- time.Since(start) }()
					wait(waiter)
				}()
				reach := await.Stages(waiter)
				for range 5 {
					time.Sleep(time.Minute)
					test.everyMinute(waiter, reach)
				}
				want := test.lastProgress + await.StallLimit
				assert.InDelta(t, want.Seconds(), (<-lasted).Seconds(), 1.5, "%s: %s", kind, name)
			})
		}
	}
}
