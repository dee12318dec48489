package db_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestTheDatabaseRefusesEnrollAndMaintenanceWithoutAReason(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	dbtest.Node(t, dbtest.Store(t, url), model.Manageable)
	for change, constraint := range map[string]string{
		`provision_state = 'enroll'`: "nodes_state_has_reason",
		`provision_state = 'enroll', state_cause_for = 'enroll', state_cause = '{"code": "x", "text": " "}'`: "nodes_state_has_reason",
		`maintenance = true`: "nodes_maintenance_has_reason",
		`maintenance = true, maintenance_cause = '{"text": "no code"}'`: "nodes_maintenance_has_reason",
		`fault = 'power failure'`: "nodes_fault_is_maintenance",
	} {
		assert.ErrorContains(t, dbtest.Exec(t, url, `UPDATE nodes SET `+change), constraint, change)
	}
}

func TestAChangeAndItsHistoryCommitTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	id := dbtest.Node(t, store, model.Verifying).ID
	for name, change := range map[string]func(*model.Node){
		"state":       func(node *model.Node) { node.State = model.Enroll },
		"power":       func(node *model.Node) { node.Power = model.PowerOff },
		"maintenance": func(node *model.Node) { node.Maintenance = true },
	} {
		save := func(reason model.Reason) error {
			return dbtest.Change(t, store, id, func(tx *db.Tx, node *model.Node) error {
				change(node)
				return tx.SaveNode(t.Context(), node, reason)
			})
		}
		require.ErrorContains(t, save(model.Reason{}), "has_reason", name)
		require.NoError(t, save(dbtest.Tester.Because("why", "NUL \x00, bad \xff and long "+strings.Repeat("é", 9000))),
			name)
	}
	assertRows(t, url, "node_history", 4)
}

func assertRows(t *testing.T, url, table string, want int) {
	t.Helper()
	assert.NoError(t, dbtest.Exec(t, url, `DO $$ DECLARE n bigint := (SELECT count(*) FROM `+table+`);
		BEGIN ASSERT n = `+strconv.Itoa(want)+`, n || ' rows'; END $$`))
}

func TestHistoryIsBoundedAndOutlivesItsNodeForATime(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	reason := dbtest.Tester.Because("why", "Because.")
	require.NoError(t, dbtest.Change(t, store, dbtest.Node(t, store, model.Enroll).ID,
		func(tx *db.Tx, node *model.Node) error {
			return tx.DeleteNode(t.Context(), node, reason)
		}))
	living := dbtest.Node(t, store, model.Enroll)
	for range 5 {
		require.NoError(t, store.InTx(t.Context(), func(tx *db.Tx) error {
			return tx.Record(t.Context(), living, db.EventPower, reason)
		}))
	}
	require.NoError(t, store.PruneHistory(t.Context(), 3, time.Hour))
	assertRows(t, url, "node_history", 2+3)

	require.NoError(t, dbtest.Exec(t, url, `UPDATE node_history SET created_at = now() - interval '2 hours'`))
	require.NoError(t, store.PruneHistory(t.Context(), 3, time.Hour))
	assertRows(t, url, "node_history", 3)
}

func TestFreeFormObjectsComeBackAsGiven(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	given := model.Object{
		"big": json.Number("123456789012345678901234567890.10"), "huge": json.Number("1e999999"), "nul": "a\x00b",
	}
	id := dbtest.Node(t, store, model.Enroll).ID
	require.NoError(t, dbtest.Change(t, store, id, func(tx *db.Tx, node *model.Node) error {
		node.Extra, node.DriverInfo = given, given
		return tx.SaveNode(t.Context(), node, model.Reason{})
	}))
	node, err := store.NodeByID(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, given, node.Extra)
	assert.Equal(t, given, node.DriverInfo)
}
