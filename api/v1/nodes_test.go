package v1_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestEachNodeFieldAppearsWithItsVersion(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	path := "/v1/nodes/" + s.CreateNode("n")
	for _, field := range v1.NodeForm.Fields {
		if field.Since <= rest.MinVersion {
			continue
		}
		before := []string{rest.VersionHeader, rest.VersionText(field.Since - 1)}
		assert.Contains(t, s.Get(path, rest.VersionHeader, rest.VersionText(field.Since)).Body, field.Name)
		assert.NotContains(t, s.Get(path, before...).Body, field.Name)
		if !field.Unlisted {
			s.Expect(http.StatusNotAcceptable, "GET", path+"?fields="+field.Name, nil, before...)
		}
		if field.Set&rest.OnPatch != 0 {
			s.Expect(http.StatusNotAcceptable, "PATCH", path, apitest.Add("/"+field.Name, "x"), before...)
			s.Expect(http.StatusOK, "PATCH", path, []any{obj{"op": "remove", "path": "/" + field.Name}}, before...)
		}
	}
}

func TestSecretsReachNoAnswerOrLog(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	secrets := obj{"ipmi_password": "hunter2", "list": []any{obj{"token": "hunter2"}}, "line": "ro password=hunter2"}
	id := s.CreateNode("n", obj{"driver_info": secrets, "instance_info": secrets})
	s.Create("volume/targets", obj{
		"node_uuid": id, "volume_type": "iscsi", "volume_id": "v", "boot_index": 0, "properties": secrets,
	})
	s.Create("runbooks", obj{
		"name": "r", "steps": []any{obj{"interface": "bios", "step": "s", "order": 1, "args": secrets}},
	})
	s.Create("deploy_templates", obj{
		"name": "CUSTOM_T", "steps": []any{obj{"interface": "bios", "step": "s", "priority": 1, "args": secrets}},
	})
	rule := s.Create("inspection_rules", obj{
		"sensitive": true, "actions": []any{obj{"op": "fail", "args": []any{"hunter2"}}},
	})
	s.Expect(http.StatusBadRequest, "PATCH", "/v1/inspection_rules/"+rule,
		[]any{obj{"op": "remove", "path": "/sensitive"}})

	for _, got := range []apitest.Answer{
		s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/driver_info/other", 1)),
		s.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", apitest.Add("/driver_info", "hunter2")),
		s.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", apitest.Add("/driver_info/none/password", "hunter2")),
		s.Expect(http.StatusBadRequest, "POST", "/v1/heartbeat/n?callback_url=http://192.0.2.1&agent_token=hunter2",
			nil),
		s.Get("/v1/nodes/detail"), s.Get("/v1/volume/targets?detail=1"), s.Get("/v1/runbooks/r"),
		s.Get("/v1/deploy_templates/CUSTOM_T"),
		s.Get("/v1/inspection_rules?detail=1"),
	} {
		assert.NotContains(t, got.Raw, "hunter2")
	}
	assert.NotContains(t, s.Log.String(), "hunter2")
	stored, err := db.Nodes.Find(t.Context(), s.Store, "name", "n")
	require.NoError(t, err)
	assert.Equal(t, "hunter2", stored.DriverInfo["ipmi_password"], "a patch must apply to the real values")
}

func TestABusyNodeRefusesEditsAndTakesMaintenance(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.IdleConductor()
	s.CreateNode("n")
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/power", obj{"target": "power on"})
	assert.Equal(t, "conductor-a", s.Get("/v1/nodes/n").Body["reservation"])
	s.Create("ports", obj{"node_ident": "n", "address": "52:54:00:00:00:01"})
	assert.Equal(t, true,
		s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/maintenance", "yes")).Body["maintenance"])

	refused := s.Expect(http.StatusConflict, "PATCH", "/v1/nodes/n", apitest.Add("/extra/a", 1))
	lines := strings.Split(strings.TrimSpace(s.Log.String()), "\n")
	var logged obj
	require.NoError(t, model.Decode([]byte(lines[len(lines)-1]), &logged))
	assert.Subset(t, logged, obj{
		"level": "info", "error": refused.Fault(), "request_id": refused.Header.Get("X-Openstack-Request-Id"),
	})
}

func TestChangingTheDriverCanResetInterfaces(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n")
	s.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n", apitest.Add("/driver", "redfish"))
	s.Expect(http.StatusBadRequest, "PATCH", "/v1/nodes/n?reset_interfaces=true", apitest.Add("/extra/a", 1))
	both := append(apitest.Add("/driver", "redfish"), apitest.Add("/deploy_interface", "ramdisk")...)
	assert.Subset(t, s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n?reset_interfaces=true", both).Body,
		obj{"power_interface": "redfish", "deploy_interface": "ramdisk"})
}

func TestHistoryOutlivesTheNode(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	first := s.CreateNode("n")
	deleted := s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/n", nil, "User-Agent", "cleanup-script/1")
	second := s.CreateNode("n")

	ours := s.Get("/unironic/history?node=n")
	assert.Equal(t, []any{"created", "deleted", "created"}, ours.Column("history", "code"))
	assert.Equal(t, []any{first, first, second}, ours.Column("history", "node_uuid"))
	assert.Equal(t, deleted.Header.Get("X-Openstack-Request-Id"), ours.Column("history", "request_id")[1])
	assert.Contains(t, ours.Column("history", "actor")[1].(obj)["client"], "cleanup-script/1")
	events := ours.Column("history", "uuid")
	assert.Equal(t, events[:2], s.Walk("history", "/unironic/history?limit=1&node="+first))

	assert.Equal(t, events[2:], s.Walk("history", "/v1/nodes/n/history?limit=1"))
	assert.Equal(t, []any{"provisioning"}, s.Get("/v1/nodes/n/history/detail").Column("history", "event_type"))
	s.Get("/v1/nodes/n/history/" + events[2].(string))
	s.Expect(http.StatusNotFound, "GET", "/v1/nodes/n/history/"+events[0].(string), nil)
}

func TestAnOutageIsA503(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := apitest.NewOn(t, database.URL())
	s.Get("/unironic/ready")
	database.Stop()
	defer database.Start()
	s.Expect(http.StatusServiceUnavailable, "GET", "/unironic/ready", nil)
	s.Expect(http.StatusServiceUnavailable, "GET", "/v1/nodes", nil)
	s.Expect(http.StatusServiceUnavailable, "POST", "/v1/chassis", obj{})
	s.Get("/unironic/live")
}
