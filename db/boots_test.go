package db_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestABootIsUnchangedUntilItIsRewrittenOrEnds(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store, revisions := dbtest.Store(t, url), map[string]int64{"unknown": 1}
	nodes := map[string]int64{}
	for _, secret := range []string{"kept", "rewritten", "ended"} {
		nodes[secret] = dbtest.Node(t, store, model.Active).ID
		require.NoError(t, dbtest.Change(t, store, nodes[secret], func(tx *db.Tx, node *model.Node) error {
			return tx.StartBoot(t.Context(), &model.Boot{NodeID: node.ID, Secret: secret})
		}))
		boot, err := store.BootBySecret(t.Context(), secret)
		require.NoError(t, err)
		revisions[secret] = boot.Revision
	}
	require.NoError(t, dbtest.Change(t, store, nodes["rewritten"], func(tx *db.Tx, node *model.Node) error {
		return tx.SetBootRecord(t.Context(), node.ID, []byte("{}"))
	}))
	require.NoError(t, dbtest.Change(t, store, nodes["ended"], func(tx *db.Tx, node *model.Node) error {
		return tx.EndBoot(t.Context(), node.ID)
	}))
	unchanged, err := store.UnchangedBoots(t.Context(), revisions)
	require.NoError(t, err)
	assert.Equal(t, []string{"kept"}, unchanged)
}
