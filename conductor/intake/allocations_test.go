package intake

import (
	"cmp"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

func TestAllocate(t *testing.T) {
	type test struct {
		node       tweak
		allocation model.Allocation
		want       refusal
		// shortage is a part of last_error, if no node suits.
		shortage string
	}
	s := newSite(t)
	s.node(named("other"))
	runTable(s, map[string]test{
		"a free node":          {withTraits("A", "B"), model.Allocation{Traits: []string{"A"}, Owner: new("")}, isAccepted, ""},
		"a candidate by name":  {named("mine"), model.Allocation{CandidateNodes: []string{"mine"}}, isAccepted, ""},
		"another candidate":    {nil, model.Allocation{CandidateNodes: []string{"other"}}, isAccepted, "none of the requested nodes"},
		"a missing trait":      {nil, model.Allocation{Traits: []string{"A"}}, isAccepted, "and the traits A"},
		"another owner":        {ownedBy("them"), model.Allocation{Owner: new("us")}, isAccepted, "the owner or lessee us"},
		"in maintenance":       {maintained, model.Allocation{}, isAccepted, "no available nodes match"},
		"an unknown candidate": {nil, model.Allocation{CandidateNodes: []string{"nobody"}}, isInvalid("could not be found"), ""},
		"no resource class":    {nil, model.Allocation{ResourceClass: new("")}, isInvalid("resource_class is required"), ""},
	}, func(s site, test test) {
		node, allocation := s.node(in(model.Available), poweredOff, ofClass(s.t.Name()), test.node), &test.allocation
		allocation.ResourceClass = cmp.Or(allocation.ResourceClass, node.ResourceClass)
		if !s.expectOn(node, test.want, s.Allocate(s.ctx, allocation, client)) {
			return
		}
		allocation, got := stored(s, db.Allocations, allocation), s.reread(node)
		if test.shortage != "" {
			assert.Equal(s.t, model.AllocationFailed, allocation.State)
			assert.Contains(s.t, allocation.LastError, test.shortage)
			assert.Equal(s.t, node, got)
		} else {
			assert.Equal(s.t, model.AllocationActive, allocation.State)
			assert.Equal(s.t, &node.UUID, allocation.NodeUUID)
			assert.Equal(s.t, &allocation.UUID, got.InstanceUUID)
			assert.ElementsMatch(s.t, allocation.Traits, got.InstanceInfo["traits"])
			assert.Contains(s.t, s.codes(node), "allocated")
		}
		require.NoError(s.t, s.Deallocate(s.ctx, allocation, client))
		assert.Nil(s.t, stored(s, db.Allocations, allocation))
		assert.Nil(s.t, s.reread(node).InstanceUUID)
	})
}

func TestBackfill(t *testing.T) {
	type test struct {
		node       tweak
		allocation model.Allocation
		want       refusal
	}
	s := newSite(t)
	s.node(named("other"))
	runTable(s, map[string]test{
		"it takes the instance's UUID": {nil, model.Allocation{}, isAccepted},
		"not deployed":                 {in(model.Available), model.Allocation{}, isInvalid("must be active")},
		"another class":                {nil, model.Allocation{ResourceClass: new("tin")}, isInvalid("another resource class")},
		"a missing trait":              {nil, model.Allocation{Traits: []string{"A"}}, isInvalid("lacks some of the traits")},
		"not a candidate":              {nil, model.Allocation{CandidateNodes: []string{"other"}}, isInvalid("not among the candidate")},
		"another instance":             {nil, model.Allocation{Record: model.Record{UUID: uuid.NewString()}}, isConflict("is associated with")},
		"busy":                         {busy, model.Allocation{}, isBusy},
	}, func(s site, test test) {
		node := s.node(in(model.Active), ofClass("gold"), withInstance, test.node)
		if s.expectOn(node, test.want, s.Backfill(s.ctx, &test.allocation, node, client)) {
			assert.Equal(s.t, node.InstanceUUID, s.reread(node).AllocationUUID)
			assert.Equal(s.t, new("gold"), stored(s, db.Allocations, &test.allocation).ResourceClass)
		}
	})
}

func TestAnAllocationHoldsItsDeployedNode(t *testing.T) {
	type test struct {
		node tweak
		ask  func(site, *model.Node, *model.Allocation) error
		want refusal
	}
	deallocate := func(s site, _ *model.Node, a *model.Allocation) error { return s.Deallocate(s.ctx, a, client) }
	patching := func(change tweak, field string) func(site, *model.Node, *model.Allocation) error {
		return func(s site, n *model.Node, _ *model.Allocation) error {
			return s.patch(n, NodePatch{Apply: setting(change, field)})
		}
	}
	dropInstance := patching(func(n *model.Node) { n.InstanceUUID = nil }, "instance_uuid")
	runTable(newSite(t), map[string]test{
		"deleting it":                          {nil, deallocate, isConflict("cannot be deleted while")},
		"deleting it in maintenance":           {maintained, deallocate, isAccepted},
		"removing the instance":                {nil, dropInstance, isConflict("has an allocation")},
		"removing the instance in maintenance": {maintained, dropInstance, isAccepted},
		"changing the owner":                   {maintained, patching(ownedBy("them"), "owner"), isConflict("cannot change its owner")},
	}, func(s site, test test) {
		node, allocation := s.node(in(model.Active), test.node), &model.Allocation{Owner: new("us")}
		require.NoError(s.t, s.Backfill(s.ctx, allocation, node, client))
		ended := s.expectOn(s.reread(node), test.want, test.ask(s, node, allocation))
		assert.Equal(s.t, ended, stored(s, db.Allocations, allocation) == nil)
	})
}
