package find_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"unironic/conductor/find"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/internal/access"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func scopeOf(store *db.Store) catalog.Scope {
	return catalog.New(store).For(model.Caller{Rights: access.Unlimited})
}

// storeFleet gives node i the name web-i, a port, an inventory and firmware. Each tenth has 128 GB, and the others 512.
func storeFleet(t testing.TB, nodes int) (*db.Store, string) {
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	_, err := store.RegisterConductor(t.Context(), "conductor-a", "", 24*time.Hour)
	require.NoError(t, err)
	dbtest.Node(t, store, model.Active)
	require.NoError(t, dbtest.Exec(t, url, fmt.Sprintf(`
		UPDATE nodes SET name = 'web-1';
		INSERT INTO nodes OVERRIDING SYSTEM VALUE
		SELECT copy.* FROM nodes n, generate_series(2, %d) i, jsonb_populate_record(n, jsonb_build_object('id', i,
			'uuid', gen_random_uuid(), 'name', 'web-' || i, 'extra', jsonb_build_object('rack', 'r' || i / 40))) AS copy;
		INSERT INTO node_work (node_id) SELECT id FROM nodes WHERE id > 1;
		INSERT INTO ports (uuid, node_id, address, pxe_enabled, is_smartnic, for_dynamic_portgroup,
			local_link_connection, internal_info, extra)
		SELECT gen_random_uuid(), id, ('525400' || lpad(to_hex(id), 6, '0'))::macaddr, true, false, false, '{}', '{}', '{}'
		FROM nodes;
		INSERT INTO node_facts (node_id, kind, content)
		SELECT id, 'inventory', format('{"inventory": {"memory": {"physical_mb": %%s}, "bmc_address": "bmc-%%2$s.example.com",
			"cpu": {"count": 64, "architecture": "x86_64", "model_name": "AMD EPYC 7543 32-Core Processor"},
			"system_vendor": {"manufacturer": "Dell Inc.", "product_name": "PowerEdge R6525", "serial_number": "SN%%2$sX"},
			"disks": [{"size": 960197124096, "model": "MZ7KH960", "serial": "DA%%2$s"}, {"size": 4e12, "serial": "DB%%2$s"}]}}',
			CASE WHEN id %% 10 = 0 THEN 131072 ELSE 524288 END, id)::json FROM nodes
		UNION ALL SELECT id, 'firmware', format('[{"component": "bios", "current_version": "1.%%s.2"},
			{"component": "bmc", "current_version": "6.10.30.00"}]', id %% 12)::json FROM nodes`, nodes)))
	return store, url
}

func TestSelectIndexesABacklogAndCountsTheUnknown(t *testing.T) {
	t.Parallel()
	store, url := storeFleet(t, 130)
	require.NoError(t, dbtest.Exec(t, url, `
		UPDATE nodes SET extra = json_build_object('rack', 'r3', 'fat', repeat('x', 70000)) WHERE id = 130`))
	selection, err := find.Select(t.Context(), scopeOf(store), "memory_gb<256 extra.rack=r0,r3")
	require.NoError(t, err)
	var names []string
	for _, uuid := range selection.UUIDs {
		node, err := store.NodeByUUID(t.Context(), uuid)
		require.NoError(t, err)
		names = append(names, node.Label())
	}
	assert.Equal(t, []string{"web-10", "web-20", "web-30", "web-120"}, names)
	assert.Equal(t, 1, selection.Unknown, "the node whose extra is too large to index")
}

func TestEachWriterFindsItsChangeWhileOthersIndex(t *testing.T) {
	t.Parallel()
	store, url := storeFleet(t, 4)
	var writers errgroup.Group
	for i, store := range []*db.Store{store, store, dbtest.Store(t, url), dbtest.Store(t, url)} {
		writers.Go(func() error {
			for round := range 10 {
				rack := fmt.Sprintf("r%d-%d", i, round)
				if err := dbtest.Change(t, store, int64(i+1), func(tx *db.Tx, node *model.Node) error {
					node.Extra["rack"] = rack
					return tx.SaveNode(t.Context(), node, model.Reason{})
				}); err != nil {
					return err
				}
				selection, err := find.Select(t.Context(), scopeOf(store), "extra.rack="+rack)
				if err != nil {
					return err
				}
				assert.Len(t, selection.UUIDs, 1, rack)
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait())
}

func TestOnlyAChangeOfWhatIsIndexedQueuesANode(t *testing.T) {
	t.Parallel()
	store, url := storeFleet(t, 2)
	_, err := find.Select(t.Context(), scopeOf(store), "")
	require.NoError(t, err)
	const queueIsEmpty = `; DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM node_search_queue); END $$`
	assert.NoError(t, dbtest.Exec(t, url, `
		UPDATE nodes SET power_state = 'power on', description = 'x', owner = 'red', learned = learned || '{"root_uuid": "1"}';
		INSERT INTO node_facts (node_id, kind, content) VALUES (1, 'hardware_log', '{}')`+queueIsEmpty))
	assert.Error(t, dbtest.Exec(t, url, `UPDATE nodes SET learned = '{"serial": "1"}'`+queueIsEmpty))
}

func TestTheLargestQueriesRun(t *testing.T) {
	t.Parallel()
	store, _ := storeFleet(t, 2)
	list := func(format string, count int) string {
		values := make([]string, count)
		for i := range values {
			values[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(values, ",")
	}
	for _, text := range []string{
		"model=" + list(`"*a*b c*d*e*f*g(%d*\"`, 200), "serial=" + list("*1*2*3*4*5*6*7%d*", 200), list("h%d:443", 30),
		list("extra.k%d<1", 30), "extra.x<" + strings.Repeat("9", 255),
	} {
		_, err := find.Select(t.Context(), scopeOf(store), text)
		assert.NoError(t, err, model.Brief(text))
	}
}

func TestANodeThatAnOlderProcessHasIndexedIsFound(t *testing.T) {
	t.Parallel()
	store, url := storeFleet(t, 2)
	finds := func(name string) {
		selection, err := find.Select(t.Context(), scopeOf(store), name)
		require.NoError(t, err)
		assert.Len(t, selection.UUIDs, 1, name)
	}
	finds("web-2")
	require.NoError(t, dbtest.Exec(t, url, `
		UPDATE nodes SET name = 'renamed' WHERE id = 2;
		DELETE FROM node_search_queue;
		WITH old AS (DELETE FROM node_search WHERE node_id = 2 RETURNING *)
		INSERT INTO node_search SELECT renamed.* FROM old, jsonb_populate_record(NULL::node_search,
			to_jsonb(old) || '{"name": "renamed"}') AS renamed`))
	finds("renamed")

	const allAreSigned = `DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM node_search_signatures WHERE signature = ~0::bit(512)); END $$`
	require.Error(t, dbtest.Exec(t, url, allAreSigned))
	require.NoError(t, store.QueueUnsignedNodes(t.Context()))
	finds("renamed")
	assert.NoError(t, dbtest.Exec(t, url, allAreSigned))
}
