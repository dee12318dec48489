package intake

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/access"
)

func TestCreateNode(t *testing.T) {
	s := newSite(t)
	s.requireMaintenanceReason = true
	parent := s.node(named("parent"))
	type test struct {
		node tweak
		want refusal
	}
	childOf := func(ident string) tweak { return func(n *model.Node) { n.ParentNode = &ident } }
	runTable(s, map[string]test{
		"a parent by name":             {childOf("parent"), isAccepted},
		"a parent by UUID":             {childOf(parent.UUID), isAccepted},
		"maintenance with a reason":    {all(childOf("parent"), maintained, func(n *model.Node) { n.MaintenanceReason = new("new") }), isAccepted},
		"maintenance without a reason": {maintained, isInvalid("requires a reason")},
		"an unknown parent":            {childOf("nobody"), isInvalid("Node nobody could not be found")},
		"a parent of another owner":    {all(childOf("parent"), ownedBy("team")), isInvalid("it has another owner")},
		"an unknown chassis":           {func(n *model.Node) { n.ChassisUUID = new(uuid.NewString()) }, isInvalid("Chassis")},
		"an unknown driver":            {func(n *model.Node) { n.Driver = "none" }, isInvalid("No conductor supports the driver")},
		"a group that nobody serves":   {unserved, isInvalid("No conductor serves")},
		"a name in use":                {named("parent"), isConflict("already has name parent")},
	}, func(s site, test test) {
		node := &model.Node{State: model.Enroll, Driver: "fake-hardware", ResourceClass: new("")}
		test.node(node)
		if s.expect(test.want, s.CreateNode(s.ctx, node, client)) {
			node = s.reread(node)
			assert.Equal(s.t, &parent.UUID, node.ParentNode)
			assert.Nil(s.t, node.ResourceClass)
			assert.Equal(s.t, "fake", node.Interfaces["power"])
			assert.Equal(s.t, client.Actor, node.StateCause.Actor)
		}
	})
}

func TestDeleteNode(t *testing.T) {
	type test struct {
		node tweak
		want refusal
	}
	runTable(newSite(t), map[string]test{
		"idle":                           {nil, isAccepted},
		"busy":                           {busy, isBusy},
		"with an instance":               {withInstance, isConflict("is associated with instance")},
		"deployed":                       {in(model.Active), isConflict("cannot be deleted in provision state")},
		"maintenance allows all that":    {all(in(model.Active), busy, withInstance, maintained), isAccepted},
		"maintenance keeps a protection": {all(in(model.Active), maintained, protected), refusal{model.Forbidden, "is protected"}},
	}, func(s site, test test) {
		node := s.node(test.node)
		if s.expectOn(node, test.want, s.DeleteNode(s.ctx, node.ID, client)) {
			_, err := s.store.NodeByID(s.ctx, node.ID)
			s.expect(isNotFound("deleted"), err)
			assert.Contains(s.t, s.codes(node), "deleted")
		}
	})
}

func TestPatchNode(t *testing.T) {
	type test struct {
		node, change tweak
		field        string
		options      NodePatch
		want         refusal
		// then is what the stored node has beyond the change.
		then tweak
	}
	describe := func(n *model.Node) { n.Description = new("new") }
	dropInstance := func(n *model.Node) { n.InstanceUUID = nil }
	display := func(name string) tweak { return func(n *model.Node) { n.InstanceInfo = obj{"display_name": name} } }
	manual := func(n *model.Node) { n.Driver = "manual-management" }
	cleaning, active := heading(model.CleanWait, model.Available), in(model.Active)
	runTable(newSite(t), map[string]test{
		"idle":                           {change: describe},
		"busy":                           {node: busy, change: describe, want: isBusy},
		"in transition":                  {node: cleaning, change: describe, want: isConflict(`on its way to "available"`)},
		"failed, with a target":          {node: heading(model.DeployFailed, model.Active), change: describe},
		"inspecting":                     {node: in(model.Inspecting), change: describe, want: isConflict("cannot be updated")},
		"inspecting, for an old client":  {node: in(model.Inspecting), change: describe, options: NodePatch{AllowInspecting: true}},
		"freeing in transition":          {node: all(cleaning, withInstance), change: dropInstance, options: NodePatch{OnlyRemovesInstance: true}, want: isConflict("cannot be updated")},
		"freeing in maintenance":         {node: all(cleaning, withInstance, maintained), change: dropInstance, field: "instance_uuid", options: NodePatch{OnlyRemovesInstance: true}},
		"a second instance":              {node: withInstance, change: withInstance, field: "instance_uuid", want: isConflict("Remove that first")},
		"its own parent":                 {change: func(n *model.Node) { n.ParentNode = new(n.UUID) }, field: "parent_node", want: isInvalid("its own parent")},
		"an unknown chassis":             {change: func(n *model.Node) { n.ChassisUUID = new(n.UUID) }, field: "chassis_uuid", want: isInvalid("Chassis")},
		"a display name":                 {change: display("web"), field: "instance_info", then: func(n *model.Node) { n.InstanceName = new("web") }},
		"a display name too long":        {change: display(strings.Repeat("é", 256)), field: "instance_info"},
		"protecting an instance":         {node: active, change: protected, field: "protected"},
		"protecting no instance":         {change: protected, field: "protected", want: isConflict("can only be made protected")},
		"retiring an available node":     {node: in(model.Available), change: func(n *model.Node) { n.Retired = true }, field: "retired", want: isConflict("Use manage first")},
		"a reason without its flag":      {change: func(n *model.Node) { n.RetiredReason = new("old") }, field: "retired_reason", want: isInvalid("only be set when retired is true")},
		"an interface at rest":           {change: using("raid", "no-raid"), field: "raid_interface"},
		"an interface in use":            {node: active, change: using("raid", "no-raid"), field: "raid_interface", want: isConflict("raid_interface changed only")},
		"an interface in maintenance":    {node: all(active, maintained), change: using("raid", "no-raid"), field: "raid_interface"},
		"a driver with old interfaces":   {change: manual, field: "driver", want: isInvalid("is not enabled")},
		"a driver with the console on":   {node: func(n *model.Node) { n.ConsoleEnabled = true }, change: manual, field: "driver", want: isConflict("Stop the console")},
		"a first resource class in use":  {node: active, change: ofClass("gold"), field: "resource_class"},
		"a second resource class in use": {node: all(active, ofClass("tin")), change: ofClass("gold"), field: "resource_class", want: isConflict("resource_class changed only")},
		"a flag takes its reason along": {
			node:   all(active, protected, func(n *model.Node) { n.ProtectedReason = new("live") }),
			change: func(n *model.Node) { n.Protected = false }, field: "protected",
			then: func(n *model.Node) { n.ProtectedReason = nil },
		},
		"a driver with its own interfaces": {
			change: manual, field: "driver", options: NodePatch{ResetInterfaces: true},
			then: func(n *model.Node) {
				hardware, _ := registry.HardwareTypeNamed(n.Driver)
				for kind, choices := range hardware.Interfaces {
					n.Interfaces[kind] = choices[0]
				}
			},
		},
	}, func(s site, test test) {
		node, patch := s.node(test.node), test.options
		patch.Apply = setting(test.change, test.field)
		err := s.patch(node, patch)
		if s.expectOn(node, test.want, err) {
			got := s.reread(node)
			all(test.change, test.then)(node)
			node.UpdatedAt = got.UpdatedAt
			assert.Equal(s.t, node, got)
		}
	})
}

func TestABusyNodeIsTriedAgain(t *testing.T) {
	s := newSite(t)
	s.busyTimeout = time.Hour
	attempts := 0
	require.NoError(t, s.withNode(s.ctx, s.node().ID, client, func(*db.Tx, *model.Node) error {
		if attempts++; attempts < 3 {
			return model.Refuse(model.Busy, "Not yet.")
		}
		return nil
	}))
	assert.Equal(t, 3, attempts)
}

func TestABusyNodeSaysWhatItIsDoing(t *testing.T) {
	s := newSite(t)
	node := s.node(named("n"))
	require.NoError(t, s.RequireIdle(s.ctx, node.ID, client))
	require.NoError(t, s.SetPower(s.ctx, node.ID, model.PowerOn, 0, client))
	work := s.planOf(node)
	work.Progress.WaitingFor = "the BMC"
	s.givePlan(node, work)
	doing := fmt.Sprintf("Node n is locked by %s that %s asked for, at step %s, waiting for the BMC.",
		work.Purpose, client.Actor, work.Steps[0].Name)
	s.expect(refusal{model.Busy, doing}, s.RequireIdle(s.ctx, node.ID, client))
}

func TestMaintenance(t *testing.T) {
	s := newSite(t)
	node := s.node(busy, powerFault)
	require.NoError(t, s.SetMaintenance(s.ctx, node.ID, true, new("a new fan"), client))
	got := s.reread(node)
	assert.Equal(t, new("a new fan"), got.MaintenanceReason)
	assert.Equal(t, "maintenance_requested", got.MaintenanceCause.Code)
	assert.Empty(t, got.Fault, "a successful poll would lift the client's maintenance")
	assert.Empty(t, got.LastError)

	got, err := s.PatchMaintenance(s.ctx, got, setting(all()), client)
	require.NoError(t, err)
	assert.Equal(t, new("a new fan"), s.reread(got).MaintenanceReason, "a patch that changes nothing keeps the reason")

	got, err = s.PatchMaintenance(s.ctx, got, setting(func(n *model.Node) { n.Maintenance = false }, "maintenance"),
		client)
	require.NoError(t, err)
	assert.False(t, got.Maintenance)
	assert.Nil(t, got.MaintenanceReason)

	got, err = s.PatchMaintenance(s.ctx, s.node(powerFault), setting(all()), client)
	require.NoError(t, err)
	assert.True(t, got.Maintenance)
	assert.Empty(t, got.Fault)

	s.requireMaintenanceReason = true
	node = s.node()
	s.expectOn(node, isInvalid("requires a reason"), s.SetMaintenance(s.ctx, node.ID, true, new(" "), client))
	err = s.patch(node, NodePatch{Apply: setting(maintained, "maintenance")})
	s.expectOn(node, isInvalid("requires a reason"), err)
}

func TestTraits(t *testing.T) {
	s := newSite(t)
	type test struct {
		edit   TraitEdit
		want   refusal
		traits []string
	}
	var many []string
	for i := range maxTraits - 1 {
		many = append(many, fmt.Sprint("T", i))
	}
	runTable(s, map[string]test{
		"adding":        {TraitEdit{Add: []string{"C", "A", "B"}}, isAccepted, []string{"A", "B", "C", "D"}},
		"replacing":     {TraitEdit{Clear: true, Add: []string{"A"}}, isAccepted, []string{"A"}},
		"clearing":      {TraitEdit{Clear: true}, isAccepted, []string{}},
		"removing":      {TraitEdit{Remove: []string{"B"}}, isAccepted, []string{"D"}},
		"removing none": {TraitEdit{Remove: []string{"A"}}, isNotFound("does not have the trait"), nil},
		"one too many":  {TraitEdit{Add: many}, isInvalid("51 traits"), nil},
	}, func(s site, test test) {
		node := s.node(withTraits("B", "D"))
		if s.expectOn(node, test.want, s.EditNodeTraits(s.ctx, node.ID, test.edit, client)) {
			assert.Equal(s.t, test.traits, s.reread(node).Traits)
		}
	})

	runbook := insert(s, db.Runbooks, &model.Runbook{Name: "r", Traits: []string{"B"}})
	edit := TraitEdit{Add: []string{"A"}, Remove: []string{"absent"}}
	require.NoError(t, s.EditRunbookTraits(s.ctx, runbook, edit, client))
	assert.Equal(t, []string{"A", "B"}, stored(s, db.Runbooks, runbook).Traits)
}

func TestConsole(t *testing.T) {
	type test struct {
		node   tweak
		enable bool
		want   refusal
	}
	none, unsupported := using("console", "no-console"), refusal{model.Unsupported, "does not support a console"}
	runTable(newSite(t), map[string]test{
		"on":                     {nil, true, isAccepted},
		"on, with no console":    {none, true, unsupported},
		"off, with no console":   {none, false, unsupported},
		"off, if it was left on": {all(none, func(n *model.Node) { n.ConsoleEnabled = true }), false, isAccepted},
	}, func(s site, test test) {
		node := s.node(test.node)
		if s.expectOn(node, test.want, s.SetConsole(s.ctx, node, test.enable, client)) {
			assert.Equal(s.t, test.enable, s.reread(node).ConsoleEnabled)
		}
	})
}

func TestTargetRAID(t *testing.T) {
	type test struct {
		node    tweak
		request RAIDRequest
		want    refusal
	}
	config, none := obj{"logical_disks": []any{}}, using("raid", NoRAID)
	runTable(newSite(t), map[string]test{
		"a sound one":              {nil, RAIDRequest{Config: config}, isAccepted},
		"a bad one":                {nil, RAIDRequest{config, errArgument}, isBadArgument},
		"no RAID comes first":      {none, RAIDRequest{config, errArgument}, isNotFound("does not support RAID")},
		"busy comes before that":   {all(none, busy), RAIDRequest{config, errArgument}, isBusy},
		"clearing always succeeds": {none, RAIDRequest{obj{}, errArgument}, isAccepted},
	}, func(s site, test test) {
		node := s.node(test.node, func(n *model.Node) { n.TargetRAIDConfig = obj{"old": true} })
		if s.expectOn(node, test.want, s.SetTargetRAID(s.ctx, node.ID, test.request, client)) {
			assert.Equal(s.t, test.request.Config, s.reread(node).TargetRAIDConfig)
		}
	})
}

func TestValidate(t *testing.T) {
	s := newSite(t)
	problems, err := s.Validate(s.ctx, s.node(func(n *model.Node) {
		n.InstanceInfo = obj{"traits": []any{"CUSTOM_A"}}
	}))
	require.NoError(t, err)
	assert.ErrorContains(t, problems["deploy"], `asks for the trait "CUSTOM_A"`)
	assert.Contains(t, problems, "power")
	assert.NoError(t, problems["power"])
	assert.NotContains(t, problems, "vendor")
}

func (s site) patch(node *model.Node, patch NodePatch) error {
	_, err := s.PatchNode(s.ctx, s.catalog.For(client), node.UUID, patch,
		func(access.Holders) (model.Caller, error) { return client, nil })
	return err
}
