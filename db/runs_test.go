package db_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

// timedPlan has ended its first step, which took 1.5 s.
func timedPlan(requestID string, start time.Time) *model.Plan {
	plan := &model.Plan{
		Operation: model.OpDeploy, AskedBy: model.Actor{RequestID: requestID},
		Steps: []model.Step{{Name: "power_off", Requested: &model.RequestedStep{Interface: "deploy", Name: "deploy"}}},
	}
	plan.StartClock(start)
	plan.StopClock(start.Add(1500*time.Millisecond), model.StepFailed)
	return plan
}

func TestStepRunsAreThoseOfTheNewestPlansAndThePresentOne(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	node, other := dbtest.Node(t, store, model.Available), dbtest.Node(t, store, model.Available)
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, _ *model.Node) error {
		require.NoError(t, tx.KeepTimings(t.Context(), other.ID, timedPlan("other", start)))
		for i := range 20 {
			require.NoError(t, tx.KeepTimings(t.Context(), node.ID, timedPlan(strconv.Itoa(i), start)))
		}
		for range 20 {
			power := timedPlan("power", start)
			power.Operation = model.OpPower
			require.NoError(t, tx.KeepTimings(t.Context(), node.ID, power))
		}
		return tx.TakeOver(node.ID, timedPlan("present", start))
	}))

	runs, err := store.StepRuns(t.Context(), node.ID)
	require.NoError(t, err)
	require.Len(t, runs, 25, "power actions push out no deploy")
	assert.Equal(t, model.StepRun{
		Operation: "deploy", Step: "power_off", Requested: "deploy.deploy", RequestID: "8",
		StartedAt: start, EndedAt: start.Add(1500 * time.Millisecond), Outcome: "failed",
	}, runs[0])
	assert.Equal(t, "present", runs[24].RequestID)
	runs, err = store.StepRuns(t.Context(), other.ID)
	require.NoError(t, err)
	assert.Len(t, runs, 1)
}

func keepLog(t *testing.T, store *db.Store, node *model.Node, content string) {
	require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, _ *model.Node) error {
		return tx.KeepAgentLog(t.Context(), node.ID, model.OpClean, []byte(content))
	}))
}

func logsOf(t *testing.T, store *db.Store, node *model.Node) (contents []string) {
	logs, err := store.AgentLogs(t.Context(), node.ID)
	require.NoError(t, err)
	for _, log := range logs {
		content, err := store.AgentLog(t.Context(), node.ID, log.ID, time.Time{})
		require.NoError(t, err)
		contents = append(contents, string(content))
	}
	return contents
}

func TestAgentLogsAreBoundedForEachNodeAndInAll(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	node, other := dbtest.Node(t, store, model.Available), dbtest.Node(t, store, model.Available)
	keepLog(t, store, other, "oldest")
	for i := range 5 {
		keepLog(t, store, node, strconv.Itoa(i))
	}
	assert.Equal(t, []string{"2", "3", "4"}, logsOf(t, store, node))
	assert.Equal(t, []string{"oldest"}, logsOf(t, store, other))
	_, err := store.AgentLog(t.Context(), node.ID, 1, time.Time{})
	assert.True(t, model.Refused(err, model.NotFound), "the id is another node's")

	require.NoError(t, dbtest.Exec(t, url, `UPDATE agent_logs SET size = 200 << 20`))
	keepLog(t, store, other, "by size")
	assert.Equal(t, []string{"3", "4"}, logsOf(t, store, node))
	assert.Equal(t, []string{"by size"}, logsOf(t, store, other))

	require.NoError(t, dbtest.Exec(t, url,
		`INSERT INTO agent_logs (node_id, operation, size, content) SELECT -n, 'clean', 1, '' FROM generate_series(1, 998) AS n`))
	keepLog(t, store, other, "by number")
	assert.Empty(t, logsOf(t, store, node))
	assert.Equal(t, []string{"by size", "by number"}, logsOf(t, store, other))
}

func TestTheRunsOfADeletedNodeGoWithItsHistory(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	node := dbtest.Node(t, store, model.Available)
	keepLog(t, store, node, "last words")
	require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, node *model.Node) error {
		require.NoError(t, tx.KeepTimings(t.Context(), node.ID, timedPlan("", time.Now())))
		return tx.DeleteNode(t.Context(), node, model.Actor{}.Because("deleted", "A test deleted it."))
	}))
	for gone, retention := range []time.Duration{time.Hour, 0} {
		require.NoError(t, store.PruneHistory(t.Context(), 10, retention))
		require.NoError(t, store.PruneRuns(t.Context()))
		runs, err := store.StepRuns(t.Context(), node.ID)
		require.NoError(t, err)
		assert.Len(t, runs, 1-gone)
		assert.Len(t, logsOf(t, store, node), 1-gone)
	}
}
