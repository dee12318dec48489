package transition

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/inspection"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestAProjectsInspectionClaimsNoAddressOfAnotherOwner(t *testing.T) {
	t.Parallel()
	const address = "52:54:00:00:00:0a"
	store, ctx := dbtest.Store(t, dbtest.URL(t)), t.Context()
	theirs, mine := dbtest.Node(t, store, model.Manageable), dbtest.Node(t, store, model.Manageable)
	require.NoError(t, dbtest.Change(t, store, theirs.ID, func(tx *db.Tx, node *model.Node) error {
		node.Owner = new("blue")
		require.NoError(t, tx.SaveNode(ctx, node, dbtest.Tester.Because("tested", "For a test.")))
		return tx.SetFacts(ctx, node.ID, model.FactInventory,
			[]byte(`{"inventory": {"interfaces": [{"mac_address": "`+address+`"}]}}`))
	}))
	for ports, project := range []string{"red", ""} {
		require.NoError(t, dbtest.Change(t, store, mine.ID, func(tx *db.Tx, node *model.Node) error {
			outcome := &inspection.Outcome{NewPorts: []*model.Port{{Address: address}}}
			return storePorts(ctx, tx, node, outcome, model.Actor{Project: project})
		}))
		made, err := store.PortAddresses(ctx, mine.ID)
		require.NoError(t, err)
		assert.Len(t, made, ports, "asked for by %q", project)
	}
}
