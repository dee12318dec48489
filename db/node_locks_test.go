package db_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/internal/budget"
)

func TestALargeNodeWaitsForMemoryWithoutItsLock(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	small, large := dbtest.Node(t, store, model.Enroll), dbtest.Node(t, store, model.Enroll)
	edit := func(text string) error {
		return dbtest.Change(t, store, large.ID, func(tx *db.Tx, node *model.Node) error {
			node.Extra = model.Object{"text": strings.Repeat(text, 100<<10)}
			return tx.SaveNode(t.Context(), node, model.Reason{})
		})
	}
	require.NoError(t, edit("a"))
	const capacity = 64 << 20
	pool := budget.NewPool(time.Hour, budget.Lane{Capacity: capacity})
	other, own := pool.Open(), pool.Open()
	require.NoError(t, other.Grow(t.Context(), capacity))
	var locked *model.Node
	lock := func(id string) error {
		ctx := budget.With(t.Context(), own)
		return store.InTx(ctx, func(tx *db.Tx) (err error) {
			locked, err = tx.FindAndLockNode(ctx, id)
			return err
		})
	}
	require.NoError(t, lock(small.UUID))
	assert.Equal(t, small.ID, locked.ID)
	assert.True(t, model.Refused(lock(uuid.NewString()), model.NotFound))

	done := make(chan error, 1)
	go func() { done <- lock(large.UUID) }()
	require.Eventually(t, other.Contended, 2*time.Minute, time.Millisecond)
	require.NoError(t, edit("b"))
	other.Release()
	require.NoError(t, <-done)
	assert.Equal(t, strings.Repeat("b", 100<<10), locked.Extra["text"])
	assert.Greater(t, own.Size(), int64(budget.Free))
}
