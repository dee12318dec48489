package intake

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

func (s site) portgroup(node *model.Node, network *string) *model.Portgroup {
	return insert(s, db.Portgroups, &model.Portgroup{NodeID: node.ID, Mode: DefaultBondMode, PhysicalNetwork: network})
}

func (s site) portIn(group *model.Portgroup, network *string) *model.Port {
	port := &model.Port{NodeID: group.NodeID, Address: newMAC(), PortgroupUUID: &group.UUID, PhysicalNetwork: network}
	return insert(s, db.Ports, port)
}

func TestCreatePort(t *testing.T) {
	s := newSite(t)
	node := s.node(busy) // A busy node may gain a port.
	free, red, joined := s.portgroup(node, nil), s.portgroup(node, new("red")), s.portgroup(node, nil)
	foreign, taken := s.portgroup(s.node(), nil), s.portIn(joined, new("blue"))
	type test struct {
		port  model.Port
		given string
		want  refusal
	}
	runTable(s, map[string]test{
		"alone":                        {model.Port{}, "", isAccepted},
		"an address in use":            {model.Port{Address: taken.Address}, "", isConflict("already has address")},
		"a Smart NIC with no host":     {model.Port{IsSmartNIC: true, LocalLinkConnection: obj{"port_id": "1"}}, "", isInvalid("Smart NIC")},
		"an unknown group":             {model.Port{PortgroupUUID: &node.UUID}, "", isInvalid("could not be found")},
		"another node's group":         {model.Port{PortgroupUUID: &foreign.UUID}, "", isInvalid("of another node")},
		"PXE by default in a bond":     {model.Port{PortgroupUUID: &free.UUID, PXEEnabled: true}, "", isAccepted},
		"PXE asked for in a bond":      {model.Port{PortgroupUUID: &free.UUID, PXEEnabled: true}, "pxe_enabled", isConflict("standalone ports")},
		"the group's network":          {model.Port{PortgroupUUID: &red.UUID, PhysicalNetwork: new("red")}, "", isAccepted},
		"not the group's network":      {model.Port{PortgroupUUID: &red.UUID}, "", isConflict("another physical network")},
		"not the other ports' network": {model.Port{PortgroupUUID: &joined.UUID}, "", isConflict("another physical network")},
	}, func(s site, test test) {
		port := &test.port
		port.Address = cmp.Or(port.Address, newMAC())
		if s.expect(test.want, Ports.Create(s.ctx, s.Intake, port, Creation{node, fieldSet(test.given)}, client)) {
			assert.Equal(s.t, node.UUID, stored(s, db.Ports, port).NodeUUID)
		}
	})
}

func TestPatchPort(t *testing.T) {
	type (
		options = Patch[model.Port]
		test    struct {
			node    tweak
			field   string
			options options
			want    refusal
		}
	)
	changes := map[string]func(*model.Port){
		"name":             func(p *model.Port) { p.Name = new(p.Address) },
		"address":          func(p *model.Port) { p.Address = newMAC() },
		"pxe_enabled":      func(p *model.Port) { p.PXEEnabled = true },
		"physical_network": func(p *model.Port) { p.PhysicalNetwork = new("red") },
	}
	runTable(newSite(t), map[string]test{
		"a name in use":                  {in(model.Active), "name", options{}, isAccepted},
		"busy":                           {busy, "name", options{}, isBusy},
		"inspecting":                     {in(model.Inspecting), "name", options{}, isConflict("is inspecting")},
		"inspecting, for an old client":  {in(model.Inspecting), "name", options{AllowInspecting: true}, isAccepted},
		"the address of an instance":     {withInstance, "address", options{}, isConflict("address cannot change")},
		"the address in maintenance":     {all(withInstance, maintained), "address", options{}, isAccepted},
		"rewiring a manageable node":     {nil, "pxe_enabled", options{}, isAccepted},
		"rewiring an available node":     {in(model.Available), "pxe_enabled", options{}, isConflict("connectivity can change only")},
		"the network":                    {nil, "physical_network", options{}, isInvalid("Change the portgroup's")},
		"the network, for an old client": {nil, "physical_network", options{AllowOwnNetwork: true}, isAccepted},
	}, func(s site, test test) {
		port, patch := s.portIn(s.portgroup(s.node(test.node), nil), nil), test.options
		before := *port
		patch.Apply, patch.Named = setting(changes[test.field], test.field), fieldSet(test.field)
		if s.expect(test.want, Ports.Patch(s.ctx, s.Intake, port, patch, client)) {
			assert.NotNil(s.t, port.UpdatedAt)
			before = *port
		}
		assert.Equal(s.t, &before, stored(s, db.Ports, port))
	})
}

func moveTo[T any](node *model.Node) Patch[T] {
	return Patch[T]{Apply: setting(func(*T) {}, "node_uuid"), NewNode: node}
}

func TestMovingAPort(t *testing.T) {
	s := newSite(t)
	port, other := s.port(s.node()), s.node()
	stale := *port
	move := func(port *model.Port, to *model.Node) error {
		return Ports.Patch(s.ctx, s.Intake, port, moveTo[model.Port](to), client)
	}
	s.expect(isInvalid("has another owner"), move(port, s.node(ownedBy("them"))))
	s.expect(isInvalid("of another node"), move(s.portIn(s.portgroup(s.node(), nil), nil), other))
	require.NoError(t, move(port, other))
	assert.Equal(t, other.UUID, stored(s, db.Ports, port).NodeUUID)
	s.expect(isConflict("has just moved"), Ports.Delete(s.ctx, s.Intake, &stale, client))
}

func TestPortgroups(t *testing.T) {
	s := newSite(t)
	group := &model.Portgroup{}
	require.NoError(t, Portgroups.Create(s.ctx, s.Intake, group, Creation{Node: s.node()}, client))
	assert.Equal(t, DefaultBondMode, group.Mode)
	port := s.portIn(group, nil)
	patch := func(patch Patch[model.Portgroup]) error {
		return Portgroups.Patch(s.ctx, s.Intake, stored(s, db.Portgroups, group), patch, client)
	}

	require.NoError(t, patch(Patch[model.Portgroup]{
		Apply: setting(func(g *model.Portgroup) { g.PhysicalNetwork = new("red") }, "physical_network"),
		Named: fieldSet("physical_network"),
	}))
	assert.Equal(t, new("red"), stored(s, db.Ports, port).PhysicalNetwork)

	s.expect(isConflict("is inspecting"), patch(moveTo[model.Portgroup](s.node(in(model.Inspecting)))))
	s.expect(isConflict("can move to node"), patch(moveTo[model.Portgroup](s.node(in(model.Active)))))
	s.expect(isInvalid("still has ports"), patch(moveTo[model.Portgroup](s.node())))
	s.expect(isInvalid("still has ports"), Portgroups.Delete(s.ctx, s.Intake, group, client))
	require.NoError(t, Ports.Delete(s.ctx, s.Intake, port, client))
	require.NoError(t, Portgroups.Delete(s.ctx, s.Intake, group, client))
	assert.Nil(t, stored(s, db.Portgroups, group))
}

func TestVolumesFollowThePower(t *testing.T) {
	type test struct {
		node          tweak
		patch, delete refusal
	}
	notOff := isInvalid(`"volume target update" can not be performed`)
	runTable(newSite(t), map[string]test{
		"powered off": {all(in(model.Active), poweredOff), isAccepted, isAccepted},
		"unused":      {nil, notOff, isAccepted},
		"running":     {in(model.Active), notOff, isInvalid("can be deleted only")},
	}, func(s site, test test) {
		target := insert(s, db.VolumeTargets, &model.VolumeTarget{NodeID: s.node(test.node).ID})
		patch := Patch[model.VolumeTarget]{
			Apply: setting(func(v *model.VolumeTarget) { v.BootIndex = 1 }, "boot_index"),
		}
		patched := s.expect(test.patch, VolumeTargets.Patch(s.ctx, s.Intake, target, patch, client))
		assert.Equal(s.t, patched, stored(s, db.VolumeTargets, target).BootIndex == 1)
		deleted := s.expect(test.delete, VolumeTargets.Delete(s.ctx, s.Intake, target, client))
		assert.Equal(s.t, deleted, stored(s, db.VolumeTargets, target) == nil)
	})
}

func TestADuplicateVolumeRecordIsNamed(t *testing.T) {
	s := newSite(t)
	on := Creation{Node: s.node()}
	for _, duplicate := range []bool{false, true} {
		ofConnector, ofTarget := isAccepted, isAccepted
		if duplicate {
			ofConnector, ofTarget = isConflict(`type "iqn" and id "a"`),
				isConflict("boot index 0 on node "+on.Node.UUID)
		}
		connector := &model.VolumeConnector{Type: "iqn", ConnectorID: "a"}
		s.expect(ofConnector, VolumeConnectors.Create(s.ctx, s.Intake, connector, on, client))
		s.expect(ofTarget,
			VolumeTargets.Create(s.ctx, s.Intake, &model.VolumeTarget{NodeUUID: on.Node.UUID}, on, client))
	}
}

func TestAChassisIsDeletedOnlyWhenEmpty(t *testing.T) {
	s := newSite(t)
	chassis := insert(s, db.Chassis, &model.Chassis{})
	node := s.node(named("blade"), func(n *model.Node) { n.ChassisUUID = &chassis.UUID })
	s.expect(isInvalid("such as blade"), Chassis.Delete(s.ctx, s.Intake, chassis, client))
	require.NoError(t, s.DeleteNode(s.ctx, node.ID, client))
	require.NoError(t, Chassis.Delete(s.ctx, s.Intake, chassis, client))
	assert.Nil(t, stored(s, db.Chassis, chassis))
}

func TestAPublicRunbookHasNoOwner(t *testing.T) {
	s := newSite(t)
	runbook := &model.Runbook{Name: "r", Owner: new("us"), Public: true}
	s.expect(isInvalid("cannot have an owner"), Runbooks.Create(s.ctx, s.Intake, runbook, Creation{}, client))
	runbook.Public = false
	require.NoError(t, Runbooks.Create(s.ctx, s.Intake, runbook, Creation{}, client))

	publish := Patch[model.Runbook]{Apply: setting(func(r *model.Runbook) { r.Public = true }, "public")}
	publish.Named = fieldSet("public", "owner")
	s.expect(isInvalid("cannot have an owner"), Runbooks.Patch(s.ctx, s.Intake, runbook, publish, client))
	publish.Named = fieldSet("public")
	require.NoError(t, Runbooks.Patch(s.ctx, s.Intake, runbook, publish, client))
	assert.Nil(t, stored(s, db.Runbooks, runbook).Owner)
}

func TestASensitiveRuleStaysSo(t *testing.T) {
	s := newSite(t)
	rule := &model.InspectionRule{Phase: "main", Sensitive: true, Actions: []obj{{"op": "fail", "args": []any{"no"}}}}
	require.NoError(t, InspectionRules.Create(s.ctx, s.Intake, rule, Creation{}, client))
	reveal := Patch[model.InspectionRule]{
		Apply: setting(func(r *model.InspectionRule) { r.Sensitive = false }, "sensitive"),
	}
	s.expect(isInvalid("sensitive flag"), InspectionRules.Patch(s.ctx, s.Intake, rule, reveal, client))
	assert.True(t, stored(s, db.InspectionRules, rule).Sensitive)
}
