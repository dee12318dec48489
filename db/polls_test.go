package db_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestPollsThatEndTogetherAreFencedEachAndSpreadOut(test *testing.T) {
	const count, interval = 40, 1000 * time.Hour
	t := newLeaseTest(test)
	for range count + 1 {
		dbtest.Node(t, t.store, model.Available)
	}
	leases, err := t.store.ClaimPolls(t.Context(), t.holder(""), 100, 0)
	require.NoError(t, err)
	require.Len(t, leases, count+1)
	revoked := leases[count/2]
	t.givePlan(revoked.NodeID)

	var ending sync.WaitGroup
	for _, lease := range leases {
		ending.Go(func() {
			if err := t.store.EndPoll(t.Context(), lease, 0, interval); lease == revoked {
				assert.ErrorIs(t, err, db.ErrLeaseLost)
			} else {
				assert.NoError(t, err)
			}
		})
	}
	ending.Wait()

	conn, err := pgx.Connect(t.Context(), t.url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	rows, err := conn.Query(t.Context(), `SELECT poll_at - now() FROM node_work WHERE holder IS NULL`)
	require.NoError(t, err)
	waits, err := pgx.CollectRows(rows, pgx.RowTo[time.Duration])
	require.NoError(t, err)
	require.Len(t, waits, count)
	var quarters [4]int
	for _, wait := range waits {
		require.LessOrEqual(t, wait, interval)
		quarters[4*wait/interval]++
	}
	for _, polls := range quarters {
		assert.InDelta(t, count/4, polls, 3, "%v", quarters)
	}
}

func TestConductorsDividePollsAndTakeOnlyAnothersLateOnes(test *testing.T) {
	const count = 60
	t := newLeaseTest(test)
	for range count {
		dbtest.Node(t, t.store, model.Available)
	}
	register := func(name, group string) string {
		id, err := t.store.RegisterConductor(t.Context(), name, group, time.Hour)
		require.NoError(t, err)
		return id
	}
	// share leaves the polls due.
	share := func(holder string, patience time.Duration) (nodes []int64) {
		leases, err := t.store.ClaimPolls(t.Context(), holder, count, patience)
		require.NoError(t, err)
		for _, lease := range leases {
			nodes = append(nodes, lease.NodeID)
		}
		require.NoError(t, dbtest.Exec(t, t.url, `UPDATE node_work SET holder = NULL`))
		return nodes
	}
	a, b, c := register("a", ""), register("b", ""), register("c", "")
	register("of another group", "other")
	ofA, ofB, ofC := share(a, time.Hour), share(b, time.Hour), share(c, time.Hour)
	all := share(a, 0)
	require.Len(t, all, count)
	assert.ElementsMatch(t, all, slices.Concat(ofA, ofB, ofC))
	assert.Greater(t, min(len(ofA), len(ofB), len(ofC)), count/6)

	require.NoError(t, t.store.RetireConductor(t.Context(), c))
	assert.Subset(t, share(a, time.Hour), ofA)
	assert.Len(t, slices.Concat(share(a, time.Hour), share(b, time.Hour)), count)
	assert.ElementsMatch(t, ofC, share(register("c", ""), time.Hour), "a conductor gets the same share after a restart")
}
