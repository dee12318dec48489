package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestEachNodeFieldAppearsWithItsVersion(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := "/v1/nodes/" + s.createNode("n")
	for _, field := range nodeForm.fields {
		if field.since <= minVersion {
			continue
		}
		before := []string{versionHeader, versionText(field.since - 1)}
		assert.Contains(t, s.get(path, versionHeader, versionText(field.since)).body, field.name)
		assert.NotContains(t, s.get(path, before...).body, field.name)
		if !field.unlisted {
			s.expect(http.StatusNotAcceptable, "GET", path+"?fields="+field.name, nil, before...)
		}
		if field.set&onPatch != 0 {
			s.expect(http.StatusNotAcceptable, "PATCH", path, add("/"+field.name, "x"), before...)
			s.expect(http.StatusOK, "PATCH", path, []any{obj{"op": "remove", "path": "/" + field.name}}, before...)
		}
	}
}

func TestSecretsReachNoAnswerOrLog(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	secrets := obj{"ipmi_password": "hunter2", "list": []any{obj{"token": "hunter2"}}, "url": "https://admin:hunter2@192.0.2.1/"}
	id := s.createNode("n", obj{"driver_info": secrets, "instance_info": secrets})
	s.create("volume/targets", obj{"node_uuid": id, "volume_type": "iscsi", "volume_id": "v", "boot_index": 0, "properties": secrets})
	s.create("runbooks", obj{"name": "r", "steps": []any{obj{"interface": "bios", "step": "s", "order": 1, "args": secrets}}})
	s.create("deploy_templates", obj{"name": "CUSTOM_T", "steps": []any{obj{"interface": "bios", "step": "s", "priority": 1, "args": secrets}}})
	rule := s.create("inspection_rules", obj{"sensitive": true, "actions": []any{obj{"op": "fail", "args": []any{"hunter2"}}}})
	s.expect(http.StatusBadRequest, "PATCH", "/v1/inspection_rules/"+rule, []any{obj{"op": "remove", "path": "/sensitive"}})

	for _, got := range []answer{
		s.expect(http.StatusOK, "PATCH", "/v1/nodes/n", add("/driver_info/other", 1)),
		s.expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", add("/driver_info", "hunter2")),
		s.expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", add("/driver_info/none/password", "hunter2")),
		s.expect(http.StatusBadRequest, "POST", "/v1/heartbeat/n?callback_url=http://192.0.2.1&agent_token=hunter2", nil),
		s.get("/v1/nodes/detail"), s.get("/v1/volume/targets?detail=1"), s.get("/v1/runbooks/r"), s.get("/v1/deploy_templates/CUSTOM_T"),
		s.get("/v1/inspection_rules?detail=1"),
	} {
		assert.NotContains(t, got.raw, "hunter2")
	}
	assert.NotContains(t, s.log.String(), "hunter2")
	stored, err := db.Nodes.Find(t.Context(), s.store, "name", "n")
	require.NoError(t, err)
	assert.Equal(t, "hunter2", stored.DriverInfo["ipmi_password"], "a patch must apply to the real values")
}

func TestABusyNodeRefusesEditsAndTakesMaintenance(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.idleConductor()
	s.createNode("n")
	s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/power", obj{"target": "power on"})
	assert.Equal(t, "conductor-a", s.get("/v1/nodes/n").body["reservation"])
	s.create("ports", obj{"node_ident": "n", "address": "52:54:00:00:00:01"})
	assert.Equal(t, true, s.expect(http.StatusOK, "PATCH", "/v1/nodes/n", add("/maintenance", "yes")).body["maintenance"])

	refused := s.expect(http.StatusConflict, "PATCH", "/v1/nodes/n", add("/extra/a", 1))
	lines := strings.Split(strings.TrimSpace(s.log.String()), "\n")
	var logged obj
	require.NoError(t, model.Decode([]byte(lines[len(lines)-1]), &logged))
	assert.Subset(t, logged, obj{"level": "info", "error": refused.fault(), "request_id": refused.header.Get("X-Openstack-Request-Id")})
}

func TestChangingTheDriverCanResetInterfaces(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.createNode("n")
	s.expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", add("/driver", "redfish"))
	s.expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n?reset_interfaces=true", add("/extra/a", 1))
	both := append(add("/driver", "redfish"), add("/deploy_interface", "ramdisk")...)
	assert.Subset(t, s.expect(http.StatusOK, "PATCH", "/v1/nodes/n?reset_interfaces=true", both).body,
		obj{"power_interface": "redfish", "deploy_interface": "ramdisk"})
}

func TestHistoryOutlivesTheNode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.createNode("n")
	deleted := s.expect(http.StatusNoContent, "DELETE", "/v1/nodes/n", nil, "User-Agent", "cleanup-script/1")
	second := s.createNode("n")

	ours := s.get("/unironic/history?node=n")
	assert.Equal(t, []any{"created", "deleted", "created"}, ours.column("history", "code"))
	assert.Equal(t, []any{first, first, second}, ours.column("history", "node_uuid"))
	assert.Equal(t, deleted.header.Get("X-Openstack-Request-Id"), ours.column("history", "request_id")[1])
	assert.Contains(t, ours.column("history", "actor")[1].(obj)["client"], "cleanup-script/1")
	events := ours.column("history", "uuid")
	assert.Equal(t, events[:2], s.walk("history", "/unironic/history?limit=1&node="+first))

	assert.Equal(t, events[2:], s.walk("history", "/v1/nodes/n/history?limit=1"))
	assert.Equal(t, []any{"provisioning"}, s.get("/v1/nodes/n/history/detail").column("history", "event_type"))
	s.get("/v1/nodes/n/history/" + events[2].(string))
	s.expect(http.StatusNotFound, "GET", "/v1/nodes/n/history/"+events[0].(string), nil)
}

func TestAnOutageIsA503(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := newSiteOn(t, database.URL())
	s.get("/unironic/ready")
	database.Stop()
	defer database.Start()
	s.expect(http.StatusServiceUnavailable, "GET", "/unironic/ready", nil)
	s.expect(http.StatusServiceUnavailable, "GET", "/v1/nodes", nil)
	s.expect(http.StatusServiceUnavailable, "POST", "/v1/chassis", obj{})
	s.get("/unironic/live")
}
