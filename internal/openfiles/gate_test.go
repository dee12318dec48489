package openfiles

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errSilent = errors.New("no answer")

// fleet sends requests through a gate, and checks that they never hold more than its files.
type fleet struct {
	t    *testing.T
	gate *Gate
	open atomic.Int32
}

// ask makes a request that takes its time, and then ends with result. It counts the tries.
func (f *fleet) ask(ctx context.Context, peer string, takes time.Duration, result error, keep bool) (int, error) {
	tries := 0
	err := f.gate.Do(ctx, peer, func(ctx context.Context, turn *Turn) error {
		tries++
		assert.LessOrEqual(f.t, int(f.open.Add(1)), f.gate.files)
		defer f.open.Add(-1)
		if keep {
			assert.NoError(f.t, turn.Keep())
		}
		select {
		case <-time.After(takes):
			return result
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return tries, err
}

func TestSilentPeersHoldUpOnlyEachOther(t *testing.T) {
	for _, timeout := range []time.Duration{time.Second, 5 * time.Second, 12 * time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			f := &fleet{t: t, gate: NewGate(80)}
			ctx, stop := context.WithCancel(t.Context())
			var polls sync.WaitGroup
			var timedOut [300]atomic.Int32
			for i := range timedOut {
				polls.Go(func() {
					for ctx.Err() == nil {
						if _, err := f.ask(ctx, fmt.Sprint("192.0.2.1:", i), timeout, errSilent, false); errors.Is(err, errSilent) {
							timedOut[i].Add(1)
						}
					}
				})
			}
			synctest.Wait()
			for i, start := 0, time.Now(); time.Since(start) < 40*timeout; i++ {
				asked := time.Now()
				_, err := f.ask(ctx, "192.0.2.2:443", 0, nil, false)
				require.NoError(t, err)
				if i == 0 { // Nothing is known of any peer yet.
					assert.LessOrEqual(t, time.Since(asked), 4*firstPatience, timeout)
				} else {
					require.Less(t, time.Since(asked), firstPatience+time.Millisecond, timeout)
				}
				time.Sleep(1700 * time.Millisecond)
			}
			stop()
			polls.Wait()
			for i := range timedOut {
				require.GreaterOrEqual(t, timedOut[i].Load(), int32(2), "peer %d got its whole timeout of %s", i, timeout)
			}
		})
	}
}

func TestOnlyWhatMayBeRepeatedGivesWay(t *testing.T) {
	for keep, wantTries := range map[bool]int{true: MinGateFiles, false: MinGateFiles + 1} {
		synctest.Test(t, func(t *testing.T) {
			f := &fleet{t: t, gate: NewGate(MinGateFiles)}
			var slow sync.WaitGroup
			var tries atomic.Int32
			for range MinGateFiles {
				slow.Go(func() {
					count, err := f.ask(t.Context(), "192.0.2.1", 5*time.Second, nil, keep)
					assert.NoError(t, err)
					tries.Add(int32(count))
				})
			}
			synctest.Wait()
			ctx, waited := MeasureWait(t.Context())
			_, err := f.ask(ctx, "192.0.2.2", 0, nil, false)
			require.NoError(t, err)
			assert.Equal(t, map[bool]time.Duration{true: 5 * time.Second, false: firstPatience}[keep], waited())
			slow.Wait()
			assert.GreaterOrEqual(t, int(tries.Load()), wantTries)
			if keep {
				assert.EqualValues(t, wantTries, tries.Load())
			}
		})
	}
}

func TestARequestThatGetsNoTurnBlamesUs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{t: t, gate: NewGate(MinGateFiles)}
		var slow sync.WaitGroup
		for range MinGateFiles / 2 { // A name takes two files.
			slow.Go(func() { _, _ = f.ask(t.Context(), "bmc.example:443", time.Minute, nil, true) })
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		tries, err := f.ask(ctx, "192.0.2.2", 0, nil, false)
		assert.Zero(t, tries)
		assert.True(t, IsShortage(err), err)
		slow.Wait()
		assert.Zero(t, f.gate.held)
	})
}
