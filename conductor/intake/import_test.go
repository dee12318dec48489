package intake

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/importing"
	"unironic/db"
	"unironic/db/model"
)

func shownNode(id string, state model.State) importing.Node {
	node := &model.Node{UUID: id, State: state, Driver: "fake-hardware", Interfaces: map[string]string{}}
	port := &model.Port{Record: model.Record{UUID: id}, Address: "52:54:01:" + id[0:2] + ":" + id[2:4] + ":" + id[4:6]}
	return importing.Node{
		Source: "http://192.0.2.1", Node: node.Clone(), Parts: db.NodeParts{Ports: []*model.Port{port}},
	}
}

func TestImportNode(t *testing.T) {
	type (
		source = importing.Node
		test   struct {
			change func(*source)
			dryRun bool
			want   refusal
		}
	)
	noChassis := func(n *source) { n.Node.ChassisUUID = new(uuid.NewString()) }
	noParent := func(n *source) { n.Node.ParentNode = new(uuid.NewString()) }
	allocated := func(n *source) {
		n.Parts.Allocations = []*model.Allocation{
			{Record: model.Record{UUID: n.Node.UUID}, State: model.AllocationActive},
		}
	}
	runTable(newSite(t), map[string]test{
		"with its allocation":      {func(n *source) { allocated(n); n.Node.InstanceUUID = new(n.Node.UUID) }, false, isAccepted},
		"an unsettled allocation":  {allocated, false, isInvalid("is not active with")},
		"no chassis":               {noChassis, false, isInvalid("Chassis")},
		"no chassis, in a dry run": {noChassis, true, isAccepted},
		"no parent":                {noParent, false, isInvalid("could not be found")},
		"no parent, in a dry run":  {noParent, true, isAccepted},
		"an unknown driver":        {func(n *source) { n.Node.Driver = "none" }, false, refusal{model.Unsupported, "is not supported"}},
		"a port of a bad form":     {func(n *source) { n.PortErrs = map[string]error{n.Node.UUID: errArgument} }, false, isBadArgument},
		"a port against the rules": {func(n *source) {
			n.Parts.Ports[0].IsSmartNIC, n.Parts.Ports[0].LocalLinkConnection = true, obj{"port_id": "1"}
		}, false, isInvalid("Smart NIC")},
	}, func(s site, test test) {
		id := uuid.NewString()
		theirs := shownNode(id, model.Active)
		theirs.DryRun = test.dryRun
		test.change(&theirs)
		result, err := s.ImportNode(s.ctx, theirs, client)
		accepted := s.expect(test.want, err)
		if accepted {
			assert.Equal(s.t, importing.Imported, result.Outcome)
		}
		node, err := s.store.NodeByUUID(s.ctx, id)
		if !accepted || test.dryRun {
			s.expect(isNotFound(id), err)
			return
		}
		require.NoError(s.t, err)
		assert.Equal(s.t, model.Active, node.State)
		assert.Equal(s.t, &id, node.AllocationUUID)
		assert.Nil(s.t, s.planOf(node))
	})
}

func TestImportingAgain(t *testing.T) {
	s := newSite(t)
	id := uuid.NewString()
	importAs := func(state model.State, want importing.Outcome) *model.Node {
		t.Helper()
		result, err := s.ImportNode(s.ctx, shownNode(id, state), client)
		require.NoError(t, err)
		require.Equal(t, want, result.Outcome)
		node, err := s.store.NodeByUUID(s.ctx, id)
		require.NoError(t, err)
		return node
	}
	require.NoError(t, s.HoldRefused(s.ctx, shownNode(id, model.Active), client), "there is no copy to hold")
	importAs(model.Manageable, importing.Imported)
	importAs(model.Manageable, importing.Unchanged)
	node := importAs(model.Available, importing.Updated)
	assert.Equal(t, model.Available, node.State)

	require.NoError(t, s.EditNodeTraits(s.ctx, node.ID, TraitEdit{Add: []string{"A"}}, client))
	assert.Equal(t, []string{"A"}, importAs(model.Available, importing.Unchanged).Traits)
	assert.False(t, importAs(model.Manageable, importing.Conflicting).Maintenance)
	require.NoError(t, s.HoldRefused(s.ctx, shownNode(id, model.Active), client))
	assert.True(t, s.reread(node).Maintenance, "the copy looks free while its machine is in use")
}

func TestImportingOtherItems(t *testing.T) {
	s := newSite(t)
	masked := []obj{{"interface": "bios", "step": "set", "args": obj{"password": model.Masked}}}
	hidden := isInvalid("hides a secret in the arguments of its step bios.set")
	s.expect(hidden, Runbooks.Import(s.ctx, s.Intake, &model.Runbook{Steps: masked}, false, client))
	s.expect(hidden, DeployTemplates.Import(s.ctx, s.Intake, &model.DeployTemplate{Steps: masked}, false, client))
	active := &model.Allocation{State: model.AllocationActive}
	s.expect(isInvalid("comes with its node"), Allocations.Import(s.ctx, s.Intake, active, false, client))

	for _, dryRun := range []bool{true, false} {
		failed := &model.Allocation{State: model.AllocationFailed}
		require.NoError(t, Allocations.Import(s.ctx, s.Intake, failed, dryRun, client))
		assert.Equal(t, dryRun, stored(s, db.Allocations, failed) == nil)
	}
}
