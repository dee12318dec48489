package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

func TestAbortEndsUnreadableWorkInEveryState(t *testing.T) {
	s := newSite(t)
	for _, state := range lifecycle.States() {
		node := s.node(heading(state, model.Active))
		s.givePlan(node, &model.Plan{Operation: model.OpPower, Next: 1})
		require.NoError(t, s.Provision(s.ctx, node.ID, ProvisionRequest{Verb: "abort"}, client), state)
		after := s.reread(node)
		assert.False(t, lifecycle.HasWork(after.State) || after.Busy, state)
		assert.Equal(t, lifecycle.HasWork(state), after.State != state, state)
		assert.Contains(t, after.LastError, "aborted", state)
		assert.Nil(t, s.planOf(node), state)
	}
}

func TestUnreadableWorkThatMayBeFlashingIsGivenUpOnlyInMaintenance(t *testing.T) {
	s := newSite(t)
	node := s.node(heading(model.CleanWait, model.Manageable), func(n *model.Node) {
		n.CleanStep = obj{"interface": "firmware", "step": "update", "abortable": true}
	})
	abort := func() error { return s.Provision(s.ctx, node.ID, ProvisionRequest{Verb: "abort"}, client) }
	require.ErrorContains(t, abort(), "may still be running firmware.update")
	require.NoError(t, s.SetMaintenance(s.ctx, node.ID, true, new("it is over"), client))
	require.NoError(t, abort())
	assert.Equal(t, model.CleanFailed, s.reread(node).State)
}

func TestANewerPlanIsNotGivenUpWhileAConductorMayKnowIt(t *testing.T) {
	s := newSite(t)
	node := s.node(heading(model.DeployWait, model.Active))
	s.givePlan(node, &model.Plan{Operation: model.OpDeploy, Steps: []model.Step{{Name: "teleport"}}})
	for _, verb := range []string{"abort", "deleted"} {
		require.ErrorContains(t, s.Provision(s.ctx, node.ID, ProvisionRequest{Verb: verb}, client), "a newer one")
	}
	assert.Equal(t, "teleport", s.planOf(node).Current().Name)
}
