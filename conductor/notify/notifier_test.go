package notify

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

var paused = model.RolloutNotice{
	UUID: "7d1f0a52-3c1e-4b7e-9f55-0c9d5a1e2b34", Runbook: "CUSTOM_BIOS", Query: "memory_gb<256", State: "paused",
	Reason: "2 nodes have failed.\x00", StartedBy: "user ann", Nodes: 200, Succeeded: 38, Failed: 2, Skipped: 1,
}

func TestANodesProblemsAreToldAsTheyComeAndGo(t *testing.T) {
	s := newSite(t)
	node := s.node("web-1")
	s.node("web-2")
	assert.Empty(t, s.work(2, time.Second))

	s.maintain(node, model.NoFault, "a new fan, password=hunter2x")
	told := s.toldWithin(2)
	assert.Equal(t, "Node `web-1` needs attention: In maintenance by request.\n`a new fan, password=******`\n"+
		"It stays until a client lifts it.\nhttps://bm.example.com/unironic#/nodes/"+node.UUID, told.Text)
	assert.Equal(t, model.NodeNotice{
		NodeName: model.NodeName{UUID: node.UUID, Name: "web-1"}, State: model.Active, Problem: "maintenance",
		Detail: "a new fan, password=******",
	}, told.Data.Nodes[0].NodeNotice)
	assert.Empty(t, s.work(2, time.Hour), "a problem that lasts is told once")

	s.maintain(node, model.PowerFailure, "no answer")
	told = s.toldWithin(3)
	assert.Equal(t, needsAttention, told.Event)
	assert.Equal(t, []model.Problem{"power_failure", "maintenance"},
		[]model.Problem{told.Data.Nodes[0].Problem, told.Data.Nodes[0].Previous})

	s.maintain(node, model.NoFault, "")
	require.NoError(t, s.Store.ClearSuspects(t.Context(), func(*model.Status) bool { return true }))
	told = s.toldWithin(4)
	assert.Equal(t, recovered, told.Event)
	assert.Contains(t, told.Text, "no longer needs attention. What has ended: The BMC's power state cannot be read.")

	s.maintain(node, model.NoFault, "scrap")
	s.toldWithin(4)
	require.NoError(t, dbtest.Change(t, s.Store, node.ID, func(tx *db.Tx, n *model.Node) error {
		return tx.DeleteNode(t.Context(), n, dbtest.Tester.Because("deleted", "It is scrap."))
	}))
	assert.Contains(t, s.toldWithin(10).Text, "Node `web-1` no longer needs attention: it was deleted.")

	assert.Empty(t, s.work(1, repeatMemory))
	watched, err := s.Store.WatchedNodes(t.Context())
	require.NoError(t, err)
	assert.Empty(t, watched)
}

func TestALostConductorIsToldAndARestartIsNot(t *testing.T) {
	s := newSite(t)
	s.node("a")
	s.node("b")
	require.NoError(t, s.Store.RetireConductor(t.Context(), s.conductor))
	assert.Empty(t, s.work(4, 2*time.Second))
	_, err := s.Store.RegisterConductor(t.Context(), "conductor", "", 20*time.Second)
	require.NoError(t, err)
	assert.Empty(t, s.work(5, 5*time.Second))
	told := s.toldWithin(7)
	assert.Regexp(t, "^2 nodes need attention.\n• `a`: No conductor serves the node.*\n• `b`: No conductor", told.Text)
	assert.Equal(t, "https://bm.example.com/unironic#/attention", told.URL)
}

func TestAStormMakesFewMessagesThatMissNoNode(t *testing.T) {
	s := newSite(t)
	var messages []body
	for i := range 60 { // A poll's interval, in which the nodes of a rack are found one after the other.
		s.maintain(s.node(fmt.Sprint("node-", i)), model.PowerFailure, "no answer")
		messages = append(messages, s.work(1, time.Second)...)
	}
	messages = append(messages, s.work(2, maxQuiet)...)
	assert.Len(t, messages, 2)
	told := map[string]int{}
	for _, message := range messages {
		for _, node := range message.Data.Nodes {
			told[node.Name]++
			assert.Equal(t, 1, told[node.Name])
		}
	}
	assert.Len(t, told, 60)
	assert.Contains(t, messages[0].Text, "cannot be read (31): `node-0`, `node-1`,")
	assert.Contains(t, messages[0].Text, "`node-9` and 21 more\n")

	s.clock.Advance(lull)
	s.maintain(s.node("alone"), model.NoFault, "a new fan")
	s.toldWithin(2)
}

func TestARefusedMessageIsRepeatedAndHoldsItsPlace(t *testing.T) {
	s := newSite(t)
	a, b := s.node("a"), s.node("b")
	s.answerWith(func(w http.ResponseWriter, r *http.Request) { http.Error(w, "Cannot POST "+r.URL.Path, 500) })
	s.maintain(a, model.NoFault, "a new fan")
	s.work(2, time.Second)
	s.maintain(a, model.NoFault, "")
	s.maintain(b, model.NoFault, "a new disk")
	s.work(10, 2*time.Second)
	assert.Len(t, s.attempted(), 4, "the pauses double")

	s.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	s.work(9, time.Minute)
	assert.Len(t, s.attempted(), 5)
	s.queue(paused)
	s.answerWith(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusPermanentRedirect)
	})
	s.work(2, time.Minute)
	assert.Len(t, s.attempted(), 6)
	assert.Equal(t, 4, s.backlog)
	assert.Greater(t, s.age, 11*time.Minute)

	s.answerWith(nil)
	assert.Equal(t, []string{"node.needs_attention a", "node.needs_attention b", "node.recovered a", "rollout.paused"},
		summaries(s.work(6, time.Minute)))
	for _, attempt := range s.attempted()[:7] {
		assert.Equal(t, s.attempted()[0], attempt)
	}
	assert.Zero(t, s.backlog)
	assert.Contains(t, s.log.String(), `answered 500 \"Cannot POST /******\"`)
	assert.Contains(t, s.log.String(), "redirects are not followed")
	assert.NotContains(t, s.log.String(), "k3Jd8")
}

func TestAnotherProcessGoesOnWhereOneDied(t *testing.T) {
	s := newSite(t)
	ctx := t.Context()
	s.maintain(s.node("a"), model.NoFault, "a new fan")
	stalled, err := s.Store.ClaimLook(ctx, lookTTL)
	require.NoError(t, err)
	found, err := s.find(ctx, stalled)
	require.NoError(t, err)
	require.Len(t, found.Notices, 1)
	require.NoError(t, s.look(ctx))
	require.NoError(t, s.deliver(ctx))
	assert.Zero(t, s.backlog, "the turn is taken")
	s.clock.Advance(lookTTL)
	require.NoError(t, s.look(ctx))
	require.NoError(t, s.Store.EndLook(ctx, stalled, found, time.Second))

	require.NoError(t, s.putMessage(ctx, 0))
	lost, err := s.Store.ClaimMessage(ctx, attemptTTL)
	require.NoError(t, err)
	assert.Empty(t, s.work(1, attemptTTL-time.Second), "the attempt may still be under way")
	assert.Equal(t, 1, s.backlog, "the stalled look stored nothing")
	assert.Equal(t, lost.ID, s.toldWithin(5).ID)
}

func TestARolloutIsToldAtOnceIfItsChangeCommits(t *testing.T) {
	s := newSite(t)
	require.Error(t, s.Store.InTx(t.Context(), func(tx *db.Tx) error {
		return errors.Join(tx.QueueRolloutNotice(t.Context(), paused), errors.New("rolled back"))
	}))
	s.queue(paused)
	told := s.toldWithin(1)
	assert.Equal(t, rolloutPaused, told.Event)
	assert.Equal(t, "memory_gb<256", told.Data.Rollout.Query)
	assert.Equal(t, "The rollout of runbook `CUSTOM_BIOS` has paused.\n`2 nodes have failed.?`\n"+
		"Nodes: 38 succeeded, 2 failed and 1 skipped, of 200.\nSelection: `memory_gb＜256`\nStarted by `user ann`\n"+
		"More: `unironic rollout show "+paused.UUID+"`\nhttps://bm.example.com/unironic#/rollouts/"+paused.UUID, told.Text)

	ended := paused
	ended.State, ended.Ended = "cancelled", true
	s.queue(ended)
	told = s.toldWithin(3)
	assert.Equal(t, rolloutEnded, told.Event)
	assert.Contains(t, told.Text, "has ended as `cancelled`.")
}

func TestAWebhookThatNoProcessHasIsForgotten(t *testing.T) {
	s := newSite(t)
	s.maintain(s.node("old"), model.NoFault, "a new fan")
	s.toldWithin(2)
	s.queue(paused)
	s.clock.Advance(6 * 24 * time.Hour)
	require.NoError(t, s.Store.PruneWebhook(t.Context()))
	assert.Equal(t, rolloutPaused, s.toldWithin(3).Event)

	s.queue(paused)
	s.clock.Advance(8 * 24 * time.Hour)
	require.NoError(t, s.Store.PruneWebhook(t.Context()))
	s.queue(paused)
	assert.Equal(t, []string{"node.needs_attention old"}, summaries(s.work(4, time.Second)))
}
