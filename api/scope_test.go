package api

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TestWhatIsOutOfScopeIsRefused holds the answers that docs/compatibility.md promises.
func TestWhatIsOutOfScopeIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	refusal := func(method, path string, body any) string {
		t.Helper()
		return s.expect(http.StatusBadRequest, method, "/v1/"+path, body).fault()
	}

	for _, driver := range []string{"ilo", "ilo5", "irmc", "ibmc", "intel-ipmi", "snmp", "xclarity"} {
		assert.Contains(t, refusal("POST", "nodes", obj{"driver": driver}), "No conductor supports the driver")
		s.expect(http.StatusNotFound, "GET", "/v1/drivers/"+driver, nil)
	}

	// fake-hardware takes every interface that is enabled for any type.
	s.createNode("n")
	for kind, names := range map[string][]string{
		"console":    {"ipmitool-socat", "redfish-graphical", "fake-graphical"},
		"deploy":     {"ansible", "anaconda", "bootc", "noop"},
		"management": {"idrac-wsman"},
		"network":    {"flat", "neutron", "ironic-networking"},
		"power":      {"agent", "idrac-wsman"},
		"storage":    {"cinder", "external"},
	} {
		field := kind + "_interface"
		for _, name := range names {
			assert.Contains(t, refusal("POST", "nodes", obj{"driver": "fake-hardware", field: name}), "is not enabled")
			assert.Contains(t, refusal("PATCH", "nodes/n", add("/"+field, name)), "is not enabled")
			assert.Contains(t, refusal("PATCH", "nodes/n", add("/instance_info/"+field, name)), "is not enabled")
		}
	}

	s.createNode("manual", obj{"driver": "manual-management"})
	assert.Contains(t, refusal("PUT", "nodes/manual/states/console", obj{"enabled": true}), "does not support a console")

	s.createNode("direct", obj{"deploy_interface": "direct"})
	s.expect(http.StatusOK, "PATCH", "/v1/nodes/direct", add("/automated_clean", false))
	s.run("direct", "manage", "provide")
	const imageID = "4b1d8f0e-6f0a-4c55-9d51-0d6f3c1f7a20"
	for _, source := range []string{imageID, "glance://" + imageID, "swift://images/disk"} {
		s.expect(http.StatusOK, "PATCH", "/v1/nodes/direct", add("/instance_info/image_source", source))
		assert.Contains(t, refusal("PUT", "nodes/direct/states/provision", obj{"target": "active"}), "must be an http, https, file or oci URL")
	}
}

func TestAStepThatIsNotBuiltFailsAndTouchesNothing(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	for _, step := range []string{"import_configuration", "export_configuration"} {
		s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/provision", obj{
			"target": "clean", "disable_ramdisk": true, "clean_steps": []any{obj{"interface": "management", "step": step}},
		})
		failed := s.settle("n")
		assert.Equal(t, "clean failed", failed["provision_state"])
		assert.Contains(t, failed["last_error"], "has no clean step management."+step)
		s.run("n", "manage")
	}
	assert.True(t, machine.Snapshot().PoweredOn)
}

func TestVIFsAndEventsAreCheckedAndChangeNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const mac = "52:54:00:00:00:01"
	port := s.create("ports", obj{"node_uuid": s.createNode("n"), "address": mac})
	before := s.get("/v1/ports/" + port).raw

	s.expect(http.StatusNoContent, "POST", "/v1/nodes/n/vifs", obj{"id": "vif-1", "port_uuid": port})
	s.expect(http.StatusBadRequest, "POST", "/v1/nodes/n/vifs", obj{"id": "vif-1", "port_uuid": port, "portgroup_uuid": port})
	s.expect(http.StatusBadRequest, "POST", "/v1/nodes/n/vifs", obj{})
	assert.JSONEq(t, `{"vifs": []}`, s.get("/v1/nodes/n/vifs").raw)
	s.expect(http.StatusNoContent, "DELETE", "/v1/nodes/n/vifs/vif-1", nil)

	event := obj{"event": "network.bind_port", "port_id": port, "mac_address": mac, "status": "ACTIVE"}
	events := obj{"events": []any{event}}
	s.expect(http.StatusNoContent, "POST", "/v1/events", events)
	s.expect(http.StatusNotFound, "POST", "/v1/events", events, versionHeader, "1.53")
	event["event"] = "network.other"
	s.expect(http.StatusBadRequest, "POST", "/v1/events", events)
	assert.Equal(t, before, s.get("/v1/ports/"+port).raw)
}
