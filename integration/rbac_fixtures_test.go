//go:build rbac

package integration

import (
	"fmt"

	"unironic/integration/await"
)

// Ironic's cases name these in their bodies and headers.
const (
	ownerProject  = "70e5e25a-2ca2-4cb1-8ae8-7d8739cee205"
	lesseeProject = "f11853c7-fa9c-4db3-a477-c9d8e0dbbf13"
	firstNode     = "1be26c0b-03f2-4d2e-ae87-c02d7f33c123"
	ownedNode     = "1ab63b9e-66d7-4cd7-8618-dddd0f9f7881"
	leasedNode    = "38d5abed-c585-4fce-a57e-a2ffc2a2ec6f"
	otherNode     = "573208e5-cd41-4e26-8f06-ef44022b3793"
	allocatedNode = "22e26c0b-03f2-4d2e-ae87-c02d7f33c000"
	firstChassis  = "e74c40e0-d825-11e2-a28f-0800200c9a66"
)

// fixture is what a file of cases expects to find. idents has the value of each {name} in the file.
type fixture struct {
	*site
	idents map[string]string
	made   int
}

// emptied lets the last case's work end, and removes everything.
func emptied(s *site) *fixture {
	await.Until(s.t, func() error {
		return await.Check(s.count(`SELECT count(*) FROM node_work WHERE holder IS NOT NULL OR due_at <= now()`) == 0,
			"a plan is running")
	})
	s.sql(`DELETE FROM allocations; DELETE FROM nodes; DELETE FROM chassis; DELETE FROM runbooks;
		DELETE FROM deploy_templates; DELETE FROM node_history`)
	return &fixture{site: s, idents: map[string]string{
		"node_ident": firstNode, "driver_name": "fake-driverz", "conductor_ident": "one", "trait": "CUSTOM_MEOW",
		"vif_ident": "0e21d58f-5de2-4956-85ff-33935ea1ca01", "component": "system",
		"bios_setting": "virtualization",
	}}
}

func (f *fixture) add(collection string, fields object) string {
	f.t.Helper()
	var made struct{ UUID string }
	f.insist(201, "POST", "/v1/"+collection, fields).into(&made)
	return made.UUID
}

func (f *fixture) addNode(fields object) string {
	fields["driver"], fields["driver_info"] = "fake-hardware", object{"foo": "bar", "fake_password": "secret"}
	return f.add("nodes", fields)
}

// addTo gives a node a port, a port group or a volume.
func (f *fixture) addTo(node, collection string) string {
	f.made++
	fields := map[string]object{
		"ports":             {"address": fmt.Sprintf("52:54:00:00:00:%02x", f.made)},
		"portgroups":        {},
		"volume/targets":    {"volume_type": "iscsi", "volume_id": "v", "boot_index": 0},
		"volume/connectors": {"type": "iqn", "connector_id": fmt.Sprint("iqn.", f.made)},
	}[collection]
	fields["node_uuid"] = node
	return f.add(collection, fields)
}

func (f *fixture) addRunbook(owner any) string {
	return f.add("runbooks", object{"name": "CUSTOM_DT1", "owner": owner,
		"steps": []object{{"interface": "raid", "step": "noop", "args": object{}, "order": 0}}})
}

func (f *fixture) addAllocation(node, owner, class string) string {
	uuid := fmt.Sprintf("a110ca7e-0000-4000-8000-%s", node[24:])
	f.sql(fmt.Sprintf(`INSERT INTO allocations
		(uuid, node_id, owner, resource_class, traits, candidate_nodes, state, last_error, extra)
		SELECT '%[1]s', id, nullif('%s', ''), '%s', '{}', '{}', 'active', '', '{}' FROM nodes WHERE uuid = '%[4]s';
		UPDATE nodes SET allocation_uuid = '%[1]s', instance_uuid = '%[1]s' WHERE uuid = '%[4]s'`,
		uuid, owner, class, node))
	return uuid
}

// furnishNode gives it a trait, an inventory, a BIOS setting and a single event, which it returns.
func (f *fixture) furnishNode(node string) (event string) {
	path := "/v1/nodes/" + node
	f.insist(204, "PUT", path+"/traits/"+f.idents["trait"], nil)
	f.sql(fmt.Sprintf(`
		INSERT INTO node_facts (node_id, kind, content) SELECT id, kind, content::json FROM nodes, (VALUES
			('inventory', '{"inventory": {}, "plugin_data": {}}'), ('bios', '[{"name": "virtualization", "value": "on"}]')
		) AS facts (kind, content) WHERE uuid = '%[1]s';
		DELETE FROM node_history WHERE node_uuid = '%[1]s' AND id > (
			SELECT min(id) FROM node_history WHERE node_uuid = '%[1]s');
		UPDATE nodes SET last_error = 'meow' WHERE uuid = '%[1]s'`, node))
	var page struct{ History []struct{ UUID string } }
	f.expect(200, "GET", path+"/history", nil).into(&page)
	return page.History[0].UUID
}

func (f *fixture) makeAvailable() {
	f.sql(`UPDATE nodes SET provision_state = 'available', state_cause_for = 'available'`)
}

// projectFixture follows TestRBACProjectScoped in Ironic's test_acl.py.
func projectFixture(f *fixture) {
	id := f.idents
	f.addNode(object{"uuid": firstNode})
	id["runbook_ident"] = f.addRunbook(ownerProject)

	id["owner_node_ident"] = f.addNode(object{"uuid": ownedNode, "owner": ownerProject})
	// The API would refuse a child with another owner.
	f.sql(`UPDATE nodes SET parent_node = '` + ownedNode + `' WHERE uuid = '` + f.addNode(object{}) + `'`)
	f.addNode(object{"parent_node": ownedNode, "owner": ownerProject})
	id["owner_port_ident"] = f.addTo(ownedNode, "ports")
	id["owner_portgroup_ident"] = f.addTo(ownedNode, "portgroups")
	for _, collection := range []string{"ports", "volume/targets", "volume/connectors"} {
		f.addTo(ownedNode, collection)
	}
	id["owner_allocation"] = f.addAllocation(ownedNode, ownerProject, "CUSTOM_TEST")
	id["owned_history_ident"] = f.furnishNode(ownedNode)

	id["lessee_node_ident"] = f.addNode(object{"uuid": leasedNode, "owner": ownerProject, "lessee": lesseeProject})
	id["allocated_node_ident"] = leasedNode
	id["volume_target_ident"] = f.addTo(leasedNode, "volume/targets")
	id["volume_connector_ident"] = f.addTo(leasedNode, "volume/connectors")
	id["lessee_port_ident"] = f.addTo(leasedNode, "ports")
	id["lessee_portgroup_ident"] = f.addTo(leasedNode, "portgroups")
	id["lessee_allocation"] = f.addAllocation(leasedNode, lesseeProject, "CUSTOM_LEASED")
	id["lessee_history_ident"] = f.furnishNode(leasedNode)

	f.addNode(object{"uuid": otherNode})
	id["other_port_ident"] = f.addTo(otherNode, "ports")
	id["other_portgroup_ident"] = f.addTo(otherNode, "portgroups")
	f.makeAvailable()
}

// systemFixture is inferred from the cases, since Ironic has dropped the class that ran them.
func systemFixture(f *fixture) {
	id := f.idents
	id["chassis_ident"] = f.add("chassis", object{"uuid": firstChassis})
	f.addNode(object{"uuid": firstNode})
	id["allocated_node_ident"] = f.addNode(object{"uuid": allocatedNode})
	f.addNode(object{"uuid": "18a552fb-dcd2-43bf-9302-e4c93287be11"})
	id["port_ident"] = f.addTo(firstNode, "ports")
	id["portgroup_ident"] = f.addTo(firstNode, "portgroups")
	id["volume_target_ident"] = f.addTo(firstNode, "volume/targets")
	id["volume_connector_ident"] = f.addTo(firstNode, "volume/connectors")
	id["allocation_ident"] = f.addAllocation(allocatedNode, "", "CUSTOM_TEST")
	id["runbook_ident"] = f.addRunbook(nil)
	id["deploy_template_ident"] = f.add("deploy_templates", object{"name": "CUSTOM_DT1",
		"steps": []object{{"interface": "raid", "step": "noop", "args": object{}, "priority": 0}}})
	id["history_ident"] = f.furnishNode(firstNode)
	f.makeAvailable()
}
