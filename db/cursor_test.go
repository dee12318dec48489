package db_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestACursorKeepsItsPageWhileTheListChanges(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	change := func(node *model.Node, edit func(*model.Node)) {
		require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, node *model.Node) error {
			edit(node)
			return tx.SaveNode(t.Context(), node, dbtest.Tester.Because("edited", "For a test."))
		}))
	}
	var nodes []*model.Node
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		nodes = append(nodes, dbtest.Node(t, store, model.Enroll))
		change(nodes[len(nodes)-1], func(n *model.Node) {
			n.Name, n.Extra = &name, model.Object{"text": strings.Repeat("x", 1<<20)}
		})
	}
	cursor, err := db.Nodes.Open(t.Context(), store, db.Page{SortKey: "name"}, []db.Condition{db.Equal("retired", false)})
	require.NoError(t, err)
	var seen []string
	visit := func(n *model.Node) { seen = append(seen, *n.Name) }
	require.NoError(t, cursor.Next(t.Context(), true, visit))

	change(nodes[0], func(n *model.Node) { n.Name = new("z") })
	change(nodes[2], func(n *model.Node) { n.Retired = true })
	change(nodes[3], func(n *model.Node) { n.Name = new("0") })
	for cursor.More() {
		require.NoError(t, cursor.Next(t.Context(), true, visit))
	}
	assert.Equal(t, []string{"a", "b", "0", "e"}, seen, "none twice, none lost, and none that the filter excludes")
}

func TestALargeExtraIsDecodedOnlyIfThatIsAskedFor(t *testing.T) {
	t.Parallel()
	store, long := dbtest.Store(t, dbtest.URL(t)), strings.Repeat("x", 1<<20)
	require.NoError(t, store.InTx(t.Context(), func(tx *db.Tx) error {
		return db.Chassis.Insert(t.Context(), tx, &model.Chassis{Extra: model.Object{"text": long}})
	}))
	for asStored, want := range map[bool]model.Object{
		false: {"text": long}, true: model.StillEncoded([]byte(`{"text":"` + long + `"}`)),
	} {
		cursor, err := db.Chassis.Open(t.Context(), store, db.Page{}, nil)
		require.NoError(t, err)
		var same bool
		require.NoError(t, cursor.Next(t.Context(), asStored, func(c *model.Chassis) {
			same = assert.ObjectsAreEqual(want, c.Extra)
		}))
		assert.True(t, same, "as stored: %t", asStored)
	}
}
