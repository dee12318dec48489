package api

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

func (s *site) storeFreeNodes(count int) {
	s.storeNodes(count, func(i int, n *model.Node) {
		n.Name, n.ResourceClass, n.State, n.Power = new(fmt.Sprint("n", i)), new("gold"), model.Available, model.PowerOff
	})
}

func TestAHundredAllocationsOfTenNodesHaveTenWinners(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.storeFreeNodes(10)
	var requests sync.WaitGroup
	for range 100 {
		requests.Go(func() {
			assert.Equal(t, http.StatusCreated, s.serve("POST", "/v1/allocations", "", []byte(`{"resource_class": "gold"}`), "").Code)
		})
	}
	requests.Wait()

	winners, all := s.get("/v1/allocations?state=active"), s.get("/v1/nodes?fields=uuid,instance_uuid,allocation_uuid")
	assert.ElementsMatch(t, all.column("nodes", "uuid"), winners.column("allocations", "node_uuid"))
	assert.ElementsMatch(t, all.column("nodes", "instance_uuid"), winners.column("allocations", "uuid"))
	assert.Equal(t, all.column("nodes", "instance_uuid"), all.column("nodes", "allocation_uuid"))
	assert.Len(t, s.get("/v1/allocations?state=error").body["allocations"], 90)
}

func TestAnAllocationEndsWithItsInstanceOrNode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.storeFreeNodes(20)
	for _, name := range []string{"n3", "n7"} {
		s.create("allocations", obj{"resource_class": "gold", "name": name})
		assert.Equal(t, name, s.get("/v1/nodes/" + name + "/allocation").body["name"], "the namesake node comes first")
	}

	s.run("n3", "active")
	s.expect(http.StatusConflict, "DELETE", "/v1/allocations/n3", nil)
	s.run("n3", "deleted")
	assert.Subset(t, s.get("/v1/nodes/n3").body, obj{"provision_state": "available", "allocation_uuid": nil, "instance_uuid": nil})

	s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n7/maintenance", nil)
	s.expect(http.StatusNoContent, "DELETE", "/v1/nodes/n7", nil)
	assert.Empty(t, s.get("/v1/allocations").body["allocations"])
}

func TestPortsShareTheirPortgroupsNodeAndNetwork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	id, other := s.createNode("n"), s.createNode("other")
	group := s.create("portgroups", obj{"node_uuid": id, "name": "bond0", "physical_network": "red"})
	member := obj{"node_uuid": id, "address": "52:54:00:00:00:01", "portgroup_uuid": group}
	s.expect(http.StatusConflict, "POST", "/v1/ports", member)
	member["physical_network"] = "red"
	port := "/v1/ports/" + s.create("ports", member)

	s.expect(http.StatusOK, "PATCH", "/v1/portgroups/bond0", add("/physical_network", "blue"))
	assert.Equal(t, "blue", s.get(port).body["physical_network"])
	s.expect(http.StatusBadRequest, "PATCH", port, add("/node_uuid", other))
	s.expect(http.StatusBadRequest, "PATCH", "/v1/portgroups/bond0", add("/node_uuid", other))

	s.run("n", "manage", "provide")
	s.expect(http.StatusConflict, "PATCH", port, add("/pxe_enabled", false))
	s.expect(http.StatusNoContent, "DELETE", "/v1/nodes/n", nil)
	s.expect(http.StatusNotFound, "GET", port, nil)
	s.expect(http.StatusNotFound, "GET", "/v1/portgroups/bond0", nil)
}

func TestConcurrentPatchesLoseNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for path, good := range goodRequests(s.createNode("n")) {
		if path == "inspection_rules" || path == "volume/connectors" || path == "volume/targets" {
			continue // a rule has no extra, and volumes need the power off
		}
		item := "/v1/" + path + "/" + s.create(path, good)
		var requests sync.WaitGroup
		for i := range 30 {
			requests.Go(func() {
				assert.Equal(t, http.StatusOK, s.serve("PATCH", item, "", appendJSON(nil, add(fmt.Sprint("/extra/", i), i)), "").Code)
			})
		}
		requests.Wait()
		assert.Len(t, s.get(item).body["extra"], 30, path)
	}
}

func TestARunbookBecomesTheStepsOfACleaning(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.storeNodes(1, func(_ int, n *model.Node) { n.Name, n.State = new("n"), model.Manageable })
	s.idleConductor()
	s.create("runbooks", obj{"name": "wipe", "steps": []any{
		obj{"interface": "raid", "step": "create_configuration", "order": "10"},
		obj{"interface": "raid", "step": "delete_configuration", "order": 2},
	}})
	const provision = "/v1/nodes/n/states/provision"
	request := obj{"target": "clean", "runbook": "wipe"}
	s.expect(http.StatusNoContent, "PUT", "/v1/runbooks/wipe/traits/CUSTOM_WIPE", nil)
	assert.Contains(t, s.expect(http.StatusBadRequest, "PUT", provision, request).fault(), "not approved")
	s.expect(http.StatusNoContent, "PUT", "/v1/nodes/n/traits/CUSTOM_WIPE", nil)
	s.expect(http.StatusBadRequest, "PUT", provision, request, versionHeader, "1.111")
	s.expect(http.StatusNotAcceptable, "PUT", provision, request, versionHeader, "1.91")
	s.expect(http.StatusNotFound, "PUT", provision, obj{"target": "clean", "runbook": "none"})
	onChildren := obj{"interface": "raid", "step": "delete_configuration", "execute_on_child_nodes": true}
	s.expect(http.StatusBadRequest, "PUT", provision, obj{"target": "clean", "clean_steps": []any{onChildren}})
	s.expect(http.StatusAccepted, "PUT", provision, request)

	n, err := db.Nodes.Find(t.Context(), s.store, "name", "n")
	require.NoError(t, err)
	var names []string
	require.NoError(t, s.store.InTx(t.Context(), func(tx *db.Tx) error {
		plan, err := tx.Plan(t.Context(), n.ID)
		require.NotNil(t, plan)
		for _, task := range plan.RequestedSteps {
			names = append(names, task.String())
		}
		return err
	}))
	assert.Equal(t, []string{"raid.delete_configuration", "raid.create_configuration"}, names)
}

func TestTheFakeConsoleSwitches(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.createNode("n", obj{"console_interface": "fake"})
	for _, enabled := range []bool{true, false} {
		s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/console", obj{"enabled": enabled})
		assert.Equal(t, enabled, s.get("/v1/nodes/n/states/console").body["console_enabled"])
	}
}

func TestDriversAreListedOnlyWhileAConductorRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	listed := s.get("/v1/drivers?detail=true")
	redfish := slices.Index(listed.column("drivers", "name"), any("redfish"))
	require.GreaterOrEqual(t, redfish, 0)
	assert.Contains(t, listed.column("drivers", "enabled_boot_interfaces")[redfish], "redfish-virtual-media")
	assert.Contains(t, s.get("/v1/drivers/fake-hardware/raid/logical_disk_properties").body, "size_gb")

	s.worker.Stop()
	assert.Empty(t, s.get("/v1/drivers").body["drivers"])
	assert.Equal(t, false, s.get("/v1/conductors/conductor-a").body["alive"])
}
