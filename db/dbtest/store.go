package dbtest

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
	"unironic/db/seal"
)

// Tester is the actor of what tests do.
var Tester = model.Actor{Client: "a test"}

// Store opens the database at url, migrated and sealed, until the test ends.
func Store(t testing.TB, url string) *db.Store {
	t.Helper()
	key, err := seal.NewKey([]byte("a key for the tests and nothing else"))
	require.NoError(t, err)
	store, err := db.Open(t.Context(), db.Config{URL: url, Key: key})
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return store
}

// Node stores a node of fake hardware in a state.
func Node(t testing.TB, store *db.Store, state model.State) *model.Node {
	t.Helper()
	node := &model.Node{
		State: state, Driver: "fake-hardware", Interfaces: map[string]string{"power": "fake", "deploy": "fake"},
	}
	require.NoError(t, store.InTx(t.Context(), func(tx *db.Tx) error {
		return tx.CreateNode(t.Context(), node, Tester.Because("created", "A test needs it."))
	}))
	return node
}

// Change runs a transaction on a locked node.
func Change(t testing.TB, store *db.Store, nodeID int64, change func(*db.Tx, *model.Node) error) error {
	return store.InTx(t.Context(), func(tx *db.Tx) error {
		node, err := tx.LockNode(t.Context(), nodeID)
		if err != nil {
			return err
		}
		return change(tx, node)
	})
}

// Exec runs SQL behind the store's back, as to move a stored time.
func Exec(t testing.TB, url, statement string) error {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	return err
}

// Admin is the caller of tests that are not about access.
var Admin = Tester.Unlimited()
