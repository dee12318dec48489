package db_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/internal/budget"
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

func TestACursorThatMustWaitForMemoryLosesNoItem(t *testing.T) {
	t.Parallel()
	const count = 400
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	require.NoError(t, dbtest.Exec(t, url, fmt.Sprintf(
		`INSERT INTO chassis (uuid, extra) SELECT gen_random_uuid(), '{}' FROM generate_series(1, %d)`, count)))
	pool := budget.NewPool(time.Minute, budget.Lane{Capacity: 8 << 20})
	for taken, batches := range map[int64]int{0: 1, 8 << 20: 2} {
		other, own := pool.Open(), pool.Open()
		require.NoError(t, other.Grow(t.Context(), taken))
		cursor, err := db.Chassis.Open(t.Context(), store, db.Page{SortKey: "uuid"}, nil)
		require.NoError(t, err)
		var seen []string
		for range batches {
			require.True(t, cursor.More())
			require.NoError(t, cursor.Next(budget.With(t.Context(), own), true, func(c *model.Chassis) { seen = append(seen, c.UUID) }))
		}
		assert.False(t, cursor.More())
		assert.Len(t, seen, count)
		assert.Equal(t, cursor.Keys(), seen)
		assert.IsIncreasing(t, seen)
		other.Release()
		own.Release()
	}
}

func TestAPageOfManyLargeItemsIsWhole(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	require.NoError(t, dbtest.Exec(t, url, `INSERT INTO chassis (uuid, extra)
		SELECT gen_random_uuid(), json_build_object('a', repeat('x', i % 2 << 20)) FROM generate_series(2, 30) i`))
	hold := budget.New(time.Minute).Work.Open()
	ctx := budget.With(t.Context(), hold)
	cursor, err := db.Chassis.Open(ctx, store, db.Page{Limit: 25}, nil)
	require.NoError(t, err)
	var seen []int64
	for ; cursor.More(); hold.Release() {
		require.NoError(t, cursor.Next(ctx, true, func(c *model.Chassis) { seen = append(seen, c.ID) }))
	}
	require.Len(t, seen, 25)
	assert.IsIncreasing(t, seen)
	assert.EqualValues(t, 24, seen[24]-seen[0])
}

func TestEachOrderIsWalkedWholeAcrossItsNulls(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	var ascending []int64
	for _, shard := range []*string{nil, nil, nil, new("B"), new("a"), new("a"), new("b")} {
		id := dbtest.Node(t, store, model.Enroll).ID
		require.NoError(t, dbtest.Change(t, store, id, func(tx *db.Tx, node *model.Node) error {
			node.Shard = shard
			return tx.SaveNode(t.Context(), node, model.Reason{})
		}))
		ascending = append(ascending, id)
	}
	for _, page := range []db.Page{{Limit: 1}, {Limit: 2}, {Limit: 1, Descending: true}, {Limit: 3, Descending: true}} {
		var walked []int64
		for page.SortKey = "shard"; len(walked) < len(ascending); {
			nodes, err := db.Nodes.List(t.Context(), store, page, db.Equal("retired", false))
			require.NoError(t, err)
			require.Len(t, nodes, min(page.Limit, len(ascending)-len(walked)))
			for _, node := range nodes {
				walked, page.Marker = append(walked, node.ID), node.UUID
			}
		}
		if page.Descending {
			slices.Reverse(walked)
		}
		assert.Equal(t, ascending, walked, "%+v", page)
	}
}
