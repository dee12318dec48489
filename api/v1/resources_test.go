package v1_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
	"unironic/db"
	"unironic/db/model"
)

func storeFreeNodes(s *apitest.Site, count int) {
	s.StoreNodes(count, func(i int, n *model.Node) {
		n.Name, n.ResourceClass, n.State, n.Power = new(fmt.Sprint("n", i)), new("gold"), model.Available,
			model.PowerOff
	})
}

func TestAHundredAllocationsOfTenNodesHaveTenWinners(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	storeFreeNodes(s, 10)
	var requests sync.WaitGroup
	for range 100 {
		requests.Go(func() {
			assert.Equal(t, http.StatusCreated,
				s.Serve("POST", "/v1/allocations", "", []byte(`{"resource_class": "gold"}`), "").Code)
		})
	}
	requests.Wait()

	winners, all := s.Get("/v1/allocations?state=active"), s.Get("/v1/nodes?fields=uuid,instance_uuid,allocation_uuid")
	assert.ElementsMatch(t, all.Column("nodes", "uuid"), winners.Column("allocations", "node_uuid"))
	assert.ElementsMatch(t, all.Column("nodes", "instance_uuid"), winners.Column("allocations", "uuid"))
	assert.Equal(t, all.Column("nodes", "instance_uuid"), all.Column("nodes", "allocation_uuid"))
	assert.Len(t, s.Get("/v1/allocations?state=error").Body["allocations"], 90)
}

func TestAnAllocationEndsWithItsInstanceOrNode(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	storeFreeNodes(s, 20)
	for _, name := range []string{"n3", "n7"} {
		s.Create("allocations", obj{"resource_class": "gold", "name": name})
		assert.Equal(t, name, s.Get("/v1/nodes/" + name + "/allocation").Body["name"], "the namesake node comes first")
	}

	s.Run("n3", "active")
	s.Expect(http.StatusConflict, "DELETE", "/v1/allocations/n3", nil)
	s.Run("n3", "deleted")
	assert.Subset(t, s.Get("/v1/nodes/n3").Body, obj{
		"provision_state": "available", "allocation_uuid": nil, "instance_uuid": nil,
	})

	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n7/maintenance", nil)
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n7", nil)
	assert.Empty(t, s.Get("/v1/allocations").Body["allocations"])
}

func TestPortsShareTheirPortgroupsNodeAndNetwork(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	id, other := s.CreateNode("n"), s.CreateNode("other")
	group := s.Create("portgroups", obj{"node_uuid": id, "name": "bond0", "physical_network": "red"})
	member := obj{"node_uuid": id, "address": "52:54:00:00:00:01", "portgroup_uuid": group}
	s.Expect(http.StatusConflict, "POST", "/v1/ports", member)
	member["physical_network"] = "red"
	port := "/v1/ports/" + s.Create("ports", member)

	s.Expect(http.StatusOK, "PATCH", "/v1/portgroups/bond0", apitest.Add("/physical_network", "blue"))
	assert.Equal(t, "blue", s.Get(port).Body["physical_network"])
	s.Expect(http.StatusBadRequest, "PATCH", port, apitest.Add("/node_uuid", other))
	s.Expect(http.StatusBadRequest, "PATCH", "/v1/portgroups/bond0", apitest.Add("/node_uuid", other))

	s.Run("n", "manage", "provide")
	s.Expect(http.StatusConflict, "PATCH", port, apitest.Add("/pxe_enabled", false))
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n", nil)
	s.Expect(http.StatusNotFound, "GET", port, nil)
	s.Expect(http.StatusNotFound, "GET", "/v1/portgroups/bond0", nil)
}

func TestConcurrentPatchesLoseNothing(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	for path, good := range apitest.GoodRequests(s.CreateNode("n")) {
		if path == "inspection_rules" || path == "volume/connectors" || path == "volume/targets" {
			continue // a rule has no extra, and volumes need the power off
		}
		item := "/v1/" + path + "/" + s.Create(path, good)
		var requests sync.WaitGroup
		for i := range 30 {
			requests.Go(func() {
				assert.Equal(t, http.StatusOK,
					s.Serve("PATCH", item, "", rest.AppendJSON(nil, apitest.Add(fmt.Sprint("/extra/", i), i)), "").Code)
			})
		}
		requests.Wait()
		assert.Len(t, s.Get(item).Body["extra"], 30, path)
	}
}

func TestARunbookBecomesTheStepsOfACleaning(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.StoreNodes(1, func(_ int, n *model.Node) { n.Name, n.State = new("n"), model.Manageable })
	s.IdleConductor()
	s.Create("runbooks", obj{"name": "wipe", "steps": []any{
		obj{"interface": "raid", "step": "create_configuration", "order": "10"},
		obj{"interface": "raid", "step": "delete_configuration", "order": 2},
	}})
	const provision = "/v1/nodes/n/states/provision"
	request := obj{"target": "clean", "runbook": "wipe"}
	s.Expect(http.StatusNoContent, "PUT", "/v1/runbooks/wipe/traits/CUSTOM_WIPE", nil)
	assert.Contains(t, s.Expect(http.StatusBadRequest, "PUT", provision, request).Fault(), "not approved")
	s.Expect(http.StatusNoContent, "PUT", "/v1/nodes/n/traits/CUSTOM_WIPE", nil)
	s.Expect(http.StatusBadRequest, "PUT", provision, request, rest.VersionHeader, "1.111")
	s.Expect(http.StatusNotAcceptable, "PUT", provision, request, rest.VersionHeader, "1.91")
	s.Expect(http.StatusNotFound, "PUT", provision, obj{"target": "clean", "runbook": "none"})
	onChildren := obj{"interface": "raid", "step": "delete_configuration", "execute_on_child_nodes": true}
	onChildren["order"] = 1 // As in Ironic, only a request's own steps can be for children.
	s.Expect(http.StatusBadRequest, "POST", "/v1/runbooks", obj{"name": "cards", "steps": []any{onChildren}})
	s.Expect(http.StatusAccepted, "PUT", provision, request)

	n, err := db.Nodes.Find(t.Context(), s.Store, "name", "n")
	require.NoError(t, err)
	var names []string
	require.NoError(t, s.Store.InTx(t.Context(), func(tx *db.Tx) error {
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
	s := apitest.New(t)
	s.CreateNode("n", obj{"console_interface": "fake"})
	for _, enabled := range []bool{true, false} {
		s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/console", obj{"enabled": enabled})
		assert.Equal(t, enabled, s.Get("/v1/nodes/n/states/console").Body["console_enabled"])
	}
}

func TestDriversAreListedOnlyWhileAConductorRuns(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	listed := s.Get("/v1/drivers?detail=true")
	redfish := slices.Index(listed.Column("drivers", "name"), any("redfish"))
	require.GreaterOrEqual(t, redfish, 0)
	assert.Contains(t, listed.Column("drivers", "enabled_boot_interfaces")[redfish], "redfish-virtual-media")
	assert.Contains(t, s.Get("/v1/drivers/fake-hardware/raid/logical_disk_properties").Body, "size_gb")

	s.Conductor.Stop()
	assert.Empty(t, s.Get("/v1/drivers").Body["drivers"])
	assert.Equal(t, false, s.Get("/v1/conductors/conductor-a").Body["alive"])
}
