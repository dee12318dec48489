package db_test

import (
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
