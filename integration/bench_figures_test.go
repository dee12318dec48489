//go:build bench

package integration

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// samples collects measurements from many goroutines.
type samples[T any] struct {
	mutex  sync.Mutex
	values []T
}

func (s *samples[T]) add(value T) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.values = append(s.values, value)
}

func (s *samples[T]) take() []T {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	taken := s.values
	s.values = nil
	return taken
}

// quantile returns the zero value if there are no values.
func quantile[T cmp.Ordered](values []T, share float64) (value T) {
	if len(values) == 0 {
		return value
	}
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1)+0.5)]
}

// spread is the median, with the least and the greatest.
func spread(values []float64) string {
	return fmt.Sprintf("%.1f (%.1f to %.1f)", quantile(values, 0.5), quantile(values, 0), quantile(values, 1))
}

func milliseconds(length time.Duration) float64 { return float64(length) / float64(time.Millisecond) }

// say prints at once; a benchmark's log comes only at its end, and is cut short.
func say(format string, args ...any) { fmt.Printf(format+"\n", args...) }

// across calls do with 0 to count-1, over as many connections as the workloads use.
func across(count int, do func(int)) {
	var next atomic.Int64
	each(make([]struct{}, benchConnections), func(struct{}) {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			do(i)
		}
	})
}

// lengthFrom reads a length of time from the environment.
func lengthFrom(b *testing.B, variable string, usual time.Duration) time.Duration {
	length, err := time.ParseDuration(cmp.Or(os.Getenv(variable), usual.String()))
	require.NoError(b, err, variable)
	return length
}
