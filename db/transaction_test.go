package db_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestAWriteThatWaitsForTheNextStatementIsAsIfSentAtOnce(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	node := dbtest.Node(t, store, model.Available)
	save := func(value string, then func(*db.Tx, *model.Node) error) error {
		return dbtest.Change(t, store, node.ID, func(tx *db.Tx, node *model.Node) error {
			node.Extra["a"], node.Description = value, &value
			require.NoError(t, tx.SaveNode(t.Context(), node, model.Reason{}))
			return then(tx, node)
		})
	}
	readAgain := func(tx *db.Tx, _ *model.Node) error {
		again, err := tx.LockNode(t.Context(), node.ID)
		if err == nil {
			assert.Equal(t, "read", again.Extra["a"])
		}
		return err
	}
	editUnsaved := func(_ *db.Tx, node *model.Node) error {
		node.Extra["a"], node.Description = "unsaved", nil
		return nil
	}
	require.NoError(t, save("read", readAgain))
	require.NoError(t, save("saved", editUnsaved))

	require.NoError(t, dbtest.Exec(t, url, `ALTER TABLE nodes ADD CONSTRAINT for_a_test CHECK (description <> 'refused')`))
	require.Error(t, save("refused", readAgain))
	require.Error(t, save("refused", editUnsaved))
	stored, err := store.NodeByID(t.Context(), node.ID)
	require.NoError(t, err)
	assert.Equal(t, []any{"saved", new("saved")}, []any{stored.Extra["a"], stored.Description})
}

func TestAValueThatCannotBeEncodedIsNoOutage(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	node := dbtest.Node(t, store, model.Available)
	err := dbtest.Change(t, store, node.ID, func(tx *db.Tx, node *model.Node) error {
		node.Description = new("edited")
		require.NoError(t, tx.SaveNode(t.Context(), node, model.Reason{}))
		return tx.Exec(t.Context(), `SELECT $1::int`, int64(1)<<40)
	})
	require.ErrorContains(t, err, "encode")
	assert.False(t, model.Refused(err, model.Unavailable), "%v", err)
}

func TestAQueuedStatementIsCommittedThoughItIsTheOnlyOne(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	node := dbtest.Node(t, store, model.Available)
	require.NoError(t, store.InTx(t.Context(), func(tx *db.Tx) error {
		return tx.TakeOver(node.ID, &model.Plan{Operation: model.OpDeploy})
	}))
	plan, err := store.Plan(t.Context(), node.ID)
	require.NoError(t, err)
	require.NotNil(t, plan)
	assert.Equal(t, model.OpDeploy, plan.Operation)
}
