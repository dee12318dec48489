package model

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func second(n int) time.Time { return time.Unix(int64(1000+n), 0) }

func TestOverlappingOutagesCountOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var outages Outages
		since, down := random.IntN(50), map[int]bool{}
		for range random.IntN(6) {
			from := random.IntN(50)
			to := from + random.IntN(20)
			outages = append(outages, Outage{From: second(from), To: second(to)})
			for i := max(from, since); i < to; i++ {
				down[i] = true
			}
		}
		require.Equal(t, time.Duration(len(down))*time.Second, outages.Since(second(since)), outages)
	}
}

func TestEachTimerIsExcusedTheOutagesAfterItsStart(t *testing.T) {
	plan := &Plan{Change: &BMCChange{TaskMovedAt: second(0)}, Progress: Progress{
		Since: second(0), Deadline: second(60), AskedAt: second(15), FailingSince: second(25),
		Write: &Write{At: second(0), Error: "no answer"},
	}}
	outages := Outages{{From: second(10), To: second(20)}}
	plan.Excuse(outages, second(30))
	plan.Excuse(outages, second(31))
	assert.Equal(t, &Plan{Change: &BMCChange{TaskMovedAt: second(10)}, Progress: Progress{
		Since: second(0), Deadline: second(70), AskedAt: second(20), FailingSince: second(25),
		Write: &Write{At: second(0), Error: "no answer"}, Excused: 10 * time.Second, OutagesCountedTo: second(30),
	}}, plan)
}
