package db_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

type leaseTest struct {
	*testing.T
	url   string
	store *db.Store
}

func newLeaseTest(t *testing.T) leaseTest {
	t.Parallel()
	url := dbtest.URL(t)
	return leaseTest{t, url, dbtest.Store(t, url)}
}

func (t leaseTest) holder(group string) string {
	id, err := t.store.RegisterConductor(t.Context(), "conductor", group, time.Hour)
	require.NoError(t, err)
	return id
}

func (t leaseTest) givePlan(nodeID int64) {
	require.NoError(t, dbtest.Change(t, t.store, nodeID, func(tx *db.Tx, node *model.Node) error {
		return tx.TakeOver(node.ID, &model.Plan{Operation: model.OpPower})
	}))
}

func (t leaseTest) claim(holder string) []*db.Lease {
	leases, err := t.store.ClaimWork(t.Context(), holder, 10)
	require.NoError(t, err)
	return leases
}

func (t leaseTest) leaseNewNode(holder string) *db.Lease {
	t.givePlan(dbtest.Node(t, t.store, model.Available).ID)
	leases := t.claim(holder)
	require.Len(t, leases, 1)
	return leases[0]
}

func (t leaseTest) park(lease *db.Lease) error {
	return t.store.UnderLease(t.Context(), lease, func(tx *db.Tx, _ *model.Node) error {
		return tx.ParkPlan(t.Context(), lease, &model.Plan{Next: 1}, time.Hour)
	})
}

func TestAnExpiredHolderCommitsNothingAndStaysExpired(test *testing.T) {
	t := newLeaseTest(test)
	sleeper := t.holder("")
	stale := t.leaseNewNode(sleeper)
	require.NoError(t, dbtest.Exec(t, t.url, `UPDATE conductors SET expires_at = now()`))
	require.ErrorIs(t, t.park(stale), db.ErrLeaseLost)
	require.ErrorIs(t, t.store.RenewConductor(t.Context(), sleeper, time.Hour), db.ErrLeaseLost)

	freed, err := t.store.FreeExpiredLeases(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 1, freed)
	assert.Empty(t, t.claim(sleeper))
	fresh := t.claim(t.holder(""))
	require.Len(t, fresh, 1)
	require.ErrorIs(t, t.park(stale), db.ErrLeaseLost)
	require.NoError(t, t.park(fresh[0]))
}

func TestATakeoverFencesTheHolderAndWaitsForItToLetGo(test *testing.T) {
	t := newLeaseTest(test)
	first, second := t.holder(""), t.holder("")
	revoked := t.leaseNewNode(first)
	t.givePlan(revoked.NodeID)
	require.ErrorIs(t, t.park(revoked), db.ErrLeaseLost, "only the epoch tells: the holder is alive and on record")

	freed, err := t.store.FreeExpiredLeases(t.Context())
	require.NoError(t, err)
	assert.Zero(t, freed)
	assert.Empty(t, t.claim(second))
	require.NoError(t, t.store.LetGo(t.Context(), first, map[int64]int64{revoked.NodeID: revoked.Epoch + 1}))
	assert.Len(t, t.claim(second), 1)
}

func TestAWakeDuringAStepIsNotLost(test *testing.T) {
	t := newLeaseTest(test)
	holder := t.holder("")
	lease := t.leaseNewNode(holder)
	require.NoError(t, t.store.InTx(t.Context(), func(tx *db.Tx) error { return tx.Wake(t.Context(), lease.NodeID) }))
	require.NoError(t, t.park(lease))
	again := t.claim(holder)
	require.Len(t, again, 1)

	require.NoError(t, t.park(again[0]))
	assert.Empty(t, t.claim(holder), "without a wake it sleeps")
}

func TestEachNodeGoesToOneConductorOfItsGroup(test *testing.T) {
	t := newLeaseTest(test)
	for range 30 {
		t.givePlan(dbtest.Node(t, t.store, model.Available).ID)
	}
	assert.Empty(t, t.claim(t.holder("another-site")))

	claimed := make(chan int64, 60)
	var claimers sync.WaitGroup
	for range 6 {
		holder := t.holder("")
		claimers.Go(func() {
			for _, lease := range t.claim(holder) {
				claimed <- lease.NodeID
			}
		})
	}
	claimers.Wait()
	distinct := map[int64]bool{}
	assert.Len(t, claimed, 30)
	for len(claimed) > 0 {
		distinct[<-claimed] = true
	}
	assert.Len(t, distinct, 30)
}

func TestAFreedCleanSlotWakesWhoeverQueuedFirst(test *testing.T) {
	t := newLeaseTest(test)
	holder := t.holder("")
	cleaning, late, early := t.leaseNewNode(holder), t.leaseNewNode(holder), t.leaseNewNode(holder)
	for _, lease := range []*db.Lease{cleaning, early, late, early} {
		require.NoError(t, dbtest.Change(t, t.store, lease.NodeID, func(tx *db.Tx, _ *model.Node) error {
			taken, err := tx.TakeCleanSlot(t.Context(), lease.NodeID, 1)
			assert.Equal(t, lease == cleaning, taken)
			return err
		}))
	}
	require.NoError(t, t.park(early))
	require.NoError(t, t.park(late))

	require.NoError(t, dbtest.Change(t, t.store, cleaning.NodeID, func(tx *db.Tx, node *model.Node) error {
		return tx.FreeCleanSlot(t.Context(), node.ID)
	}))
	woken := t.claim(holder)
	require.Len(t, woken, 1)
	assert.Equal(t, early.NodeID, woken[0].NodeID)
}
