package catalog

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestFilters(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	scope := New(store).For(dbtest.Admin)
	owned, leased := dbtest.Node(t, store, model.Enroll), dbtest.Node(t, store, model.Active)
	for id, change := range map[int64]func(*model.Node){
		owned.ID:  func(n *model.Node) { n.Owner, n.Description, n.Retired = new("us"), new("Rack Seven"), true },
		leased.ID: func(n *model.Node) { n.Owner, n.Lessee, n.Shard = new("them"), new("us"), new("east") },
	} {
		require.NoError(t, dbtest.Change(t, store, id, func(tx *db.Tx, node *model.Node) error {
			change(node)
			return tx.SaveNode(t.Context(), node, dbtest.Tester.Because("edited", "For a test."))
		}))
	}
	type filters = []Filter[model.Node]
	for name, test := range map[string]struct {
		filters filters
		want    []int64
	}{
		"none":                   {nil, []int64{owned.ID, leased.ID}},
		"a text":                 {filters{NodeOwner.Is("us")}, []int64{owned.ID}},
		"a flag":                 {filters{NodeRetired.Is(false)}, []int64{leased.ID}},
		"a part, in any case":    {filters{NodeDescription.Contains("k sev")}, []int64{owned.ID}},
		"one of several":         {filters{NodeShard.OneOf([]string{"east", "west"})}, []int64{leased.ID}},
		"null":                   {filters{NodeShard.IsSet(false)}, []int64{owned.ID}},
		"an owner or a lessee":   {filters{NodesOfProject("us")}, []int64{owned.ID, leased.ID}},
		"every filter must hold": {filters{NodesOfProject("us"), NodeState.Is("active")}, []int64{leased.ID}},
	} {
		found, err := Nodes.All(t.Context(), scope, test.filters...)
		require.NoError(t, err, name)
		var ids []int64
		for _, node := range found {
			ids = append(ids, node.ID)
		}
		assert.Equal(t, test.want, ids, name)
	}

	_, err := Nodes.Find(t.Context(), scope, ByUUID(leased.UUID), NodeOwner.Is("us"))
	assert.True(t, model.Refused(err, model.NotFound), "an item that fails a filter gave %v", err)
}

func TestAScopeInATransactionSeesItsWrites(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	scope := New(store).For(dbtest.Admin)
	require.NoError(t, store.InTx(t.Context(), func(tx *db.Tx) error {
		runbook := &model.Runbook{Name: "new"}
		require.NoError(t, db.Runbooks.Insert(t.Context(), tx, runbook))
		for _, ident := range []string{runbook.Name, runbook.UUID} {
			_, err := Runbooks.Find(t.Context(), scope.In(tx), ByUUIDOrName(ident))
			assert.NoError(t, err)
			_, err = Runbooks.Find(t.Context(), scope, ByUUIDOrName(ident))
			assert.True(t, model.Refused(err, model.NotFound), "outside the transaction it gave %v", err)
		}
		return nil
	}))
}
