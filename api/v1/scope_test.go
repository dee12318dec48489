package v1_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/api/apitest"
	"unironic/api/rest"
)

// TestWhatIsOutOfScopeIsRefused holds the answers that docs/compatibility.md promises.
func TestWhatIsOutOfScopeIsRefused(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	refusal := func(method, path string, body any) string {
		t.Helper()
		return s.Expect(http.StatusBadRequest, method, "/v1/"+path, body).Fault()
	}

	for _, driver := range []string{"ilo", "ilo5", "irmc", "ibmc", "intel-ipmi", "snmp", "xclarity"} {
		assert.Contains(t, refusal("POST", "nodes", obj{"driver": driver}), "No conductor supports the driver")
		s.Expect(http.StatusNotFound, "GET", "/v1/drivers/"+driver, nil)
	}

	// fake-hardware takes every interface that is enabled for any type.
	s.CreateNode("n")
	for kind, names := range map[string][]string{
		"console":    {"ipmitool-shellinabox", "redfish-graphical", "fake-graphical"},
		"deploy":     {"ansible", "anaconda"},
		"management": {"idrac-wsman"},
		"network":    {"flat", "neutron", "ironic-networking"},
		"power":      {"idrac-wsman"},
		"storage":    {"cinder", "external"},
	} {
		field := kind + "_interface"
		for _, name := range names {
			assert.Contains(t, refusal("POST", "nodes", obj{"driver": "fake-hardware", field: name}), "is not enabled")
			assert.Contains(t, refusal("PATCH", "nodes/n", apitest.Add("/"+field, name)), "is not enabled")
			assert.Contains(t, refusal("PATCH", "nodes/n", apitest.Add("/instance_info/"+field, name)),
				"is not enabled")
		}
	}

	s.CreateNode("manual", obj{"driver": "manual-management"})
	assert.Contains(t, refusal("PUT", "nodes/manual/states/console", obj{"enabled": true}),
		"does not support a console")

	s.CreateNode("direct", obj{"deploy_interface": "direct"})
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/direct", apitest.Add("/automated_clean", false))
	s.Run("direct", "manage", "provide")
	const imageID = "4b1d8f0e-6f0a-4c55-9d51-0d6f3c1f7a20"
	for _, source := range []string{imageID, "glance://" + imageID, "swift://images/disk"} {
		s.Expect(http.StatusOK, "PATCH", "/v1/nodes/direct", apitest.Add("/instance_info/image_source", source))
		assert.Contains(t, refusal("PUT", "nodes/direct/states/provision", obj{"target": "active"}),
			"must be an http, https, file or oci URL")
	}
}

func TestAStepThatIsNotBuiltFailsAndTouchesNothing(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	for _, step := range []string{"import_configuration", "export_configuration"} {
		s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{
			"target": "clean", "disable_ramdisk": true, "clean_steps": []any{obj{"interface": "management", "step": step}},
		})
		failed := s.Settle("n")
		assert.Equal(t, "clean failed", failed["provision_state"])
		assert.Contains(t, failed["last_error"], "has no clean step management."+step)
		s.Run("n", "manage")
	}
	assert.True(t, machine.Snapshot().PoweredOn)
}

func TestVIFsAndEventsAreCheckedAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	const mac = "52:54:00:00:00:01"
	port := s.Create("ports", obj{"node_uuid": s.CreateNode("n"), "address": mac})
	before := s.Get("/v1/ports/" + port).Raw

	s.Expect(http.StatusNoContent, "POST", "/v1/nodes/n/vifs", obj{"id": "vif-1", "port_uuid": port})
	s.Expect(http.StatusBadRequest, "POST", "/v1/nodes/n/vifs", obj{
		"id": "vif-1", "port_uuid": port, "portgroup_uuid": port,
	})
	s.Expect(http.StatusBadRequest, "POST", "/v1/nodes/n/vifs", obj{})
	assert.JSONEq(t, `{"vifs": []}`, s.Get("/v1/nodes/n/vifs").Raw)
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n/vifs/vif-1", nil)

	event := obj{"event": "network.bind_port", "port_id": port, "mac_address": mac, "status": "ACTIVE"}
	events := obj{"events": []any{event}}
	s.Expect(http.StatusNoContent, "POST", "/v1/events", events)
	s.Expect(http.StatusNotFound, "POST", "/v1/events", events, rest.VersionHeader, "1.53")
	event["event"] = "network.other"
	s.Expect(http.StatusBadRequest, "POST", "/v1/events", events)
	assert.Equal(t, before, s.Get("/v1/ports/"+port).Raw)
}
