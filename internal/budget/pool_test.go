package budget

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func twoLanes() *Pool { return NewPool(time.Minute, Lane{10, 20}, Lane{Capacity: 100}) }

func holding(t *testing.T, pool *Pool, bytes int64) *Hold {
	hold := pool.Open()
	require.NoError(t, hold.Grow(t.Context(), bytes))
	return hold
}

// queued returns once the hold waits in the largest lane. The channel gives the result.
func queued(ctx context.Context, t *testing.T, hold *Hold, bytes int64) <-chan error {
	waiting := func() int {
		hold.pool.mutex.Lock()
		defer hold.pool.mutex.Unlock()
		return len(hold.pool.lanes[1].queue)
	}
	before, result := waiting(), make(chan error, 1)
	go func() { result <- hold.Grow(ctx, bytes) }()
	require.Eventually(t, func() bool { return waiting() > before }, time.Minute, time.Millisecond)
	return result
}

func TestLargeWorkGoesInOrderAndSmallWorkPassesIt(t *testing.T) {
	t.Parallel()
	pool := twoLanes()
	first, huge, later := holding(t, pool, 60), pool.Open(), pool.Open()
	assert.False(t, first.Contended())
	hugeResult := queued(t.Context(), t, huge, 500)
	laterResult := queued(t.Context(), t, later, 30) // It would fit, and would starve the huge one.
	assert.True(t, first.Contended())
	holding(t, pool, 10).Release()

	first.Release()
	require.NoError(t, <-hugeResult)
	assert.EqualValues(t, 500, pool.Held(), "what is larger than its lane runs alone")
	huge.ShrinkTo(70)
	require.NoError(t, <-laterResult)
}

func TestAFutileWaitEndsAndLetsOthersPass(t *testing.T) {
	t.Parallel()
	pool := twoLanes()
	holding(t, pool, 60)
	futile, decided := pool.Open(), make(chan struct{})
	futile.Futile = func() error {
		<-decided
		return assert.AnError
	}
	futileResult, laterResult := queued(t.Context(), t, futile, 50), queued(t.Context(), t, pool.Open(), 30)
	close(decided)
	require.ErrorIs(t, <-futileResult, assert.AnError)
	require.NoError(t, <-laterResult)
	assert.EqualValues(t, 90, pool.Held())
}

func TestHoldersThatAllWantMoreGoOneAtATime(t *testing.T) {
	t.Parallel()
	pool := twoLanes()
	newcomer, older, younger := pool.Open(), holding(t, pool, 50), holding(t, pool, 50)
	newcomerResult, youngerResult := queued(t.Context(), t, newcomer, 50), queued(t.Context(), t, younger, 50)
	require.NoError(t, older.Grow(t.Context(), 50))
	assert.EqualValues(t, 150, pool.Held())
	older.Release()
	require.NoError(t, <-youngerResult)
	younger.Release()
	require.NoError(t, <-newcomerResult)
}

func TestWorkThatComesBackTakesANewTurn(t *testing.T) {
	t.Parallel()
	pool := twoLanes()
	list, next, last := holding(t, pool, 100), pool.Open(), pool.Open()
	nextResult, lastResult := queued(t.Context(), t, next, 100), queued(t.Context(), t, last, 100)
	list.Release()
	require.NoError(t, <-nextResult)
	listResult := queued(t.Context(), t, list, 100)
	next.Release()
	require.NoError(t, <-lastResult)
	last.Release()
	require.NoError(t, <-listResult)
}

func TestAWaiterThatLeavesLetsTheNextIn(t *testing.T) {
	t.Parallel()
	pool := twoLanes()
	holding(t, pool, 60)
	ctx, cancel := context.WithCancel(t.Context())
	leaving, next := queued(ctx, t, pool.Open(), 60), queued(t.Context(), t, pool.Open(), 30)
	cancel()
	require.ErrorIs(t, <-leaving, context.Canceled)
	require.NoError(t, <-next)

	ctx, cancel = context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	require.ErrorIs(t, pool.Open().Grow(ctx, 60), ErrExhausted, "a step's timeout must not blame its machine")
	assert.EqualValues(t, 90, pool.Held())
}

func TestWorkWaitsLongerWhileItsQueueMoves(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		pool, results := twoLanes(), make(chan error)
		for range 6 {
			go func() {
				hold := pool.Open()
				err := hold.Grow(t.Context(), 100)
				time.Sleep(50 * time.Second)
				hold.Release()
				results <- err
			}()
		}
		admitted := 0
		for range 6 {
			if <-results == nil {
				admitted++
			}
		}
		assert.Equal(t, 4, admitted, "those whose turn comes within three minutes")
	})
}

func TestAnyMixOfWorkFinishesWithinBounds(t *testing.T) {
	t.Parallel()
	const steps, largestStep = 3, 60
	pool := twoLanes()
	var running sync.WaitGroup
	for seed := range uint64(32) {
		running.Go(func() {
			random, hold := rand.New(rand.NewPCG(seed, 0)), pool.Open()
			for range 200 {
				for range steps {
					assert.NoError(t, hold.Grow(t.Context(), 1+random.Int64N(1+random.Int64N(largestStep))))
					assert.LessOrEqual(t, pool.Held(), int64(20+10+100+2*steps*largestStep))
				}
				hold.ShrinkTo(random.Int64N(hold.Size()))
				hold.Release()
			}
		})
	}
	running.Wait()
	assert.Zero(t, pool.Held())
}
