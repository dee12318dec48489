package ops_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
	"unironic/conductor/lifecycle"
	"unironic/db/model"
	"unironic/internal/redact"
)

// shownNode is a node as Ironic shows it. No conductor works in these tests, so its BMC is never called.
func shownNode(fields ...obj) obj {
	id := uuid.NewString()
	n := obj{
		"uuid": id, "name": nil, "driver": "redfish", "provision_state": "available", "power_state": "power off", "links": []any{},
		"created_at": "2020-01-31T08:00:00+00:00", "provision_updated_at": "2021-02-01T08:00:00+00:00", "network_data": obj{}, "conductor": "old",
		"driver_info": obj{"redfish_address": "https://127.0.0.1:1", "redfish_system_id": id, "redfish_username": "admin", "redfish_password": model.Masked},
	}
	for _, more := range fields {
		maps.Copy(n, more)
	}
	return n
}

func importBody(n obj, parts ...obj) obj {
	body := obj{"source": "http://old.test", "node": n}
	for _, more := range parts {
		maps.Copy(body, more)
	}
	return body
}

func imports(s *apitest.Site, outcome, query string, body obj) (notes string) {
	s.T.Helper()
	got := s.Expect(http.StatusOK, "POST", "/unironic/import/nodes"+query, body)
	require.Equal(s.T, outcome, got.Body["outcome"], got.Raw)
	return strings.Join(rest.ListOfType[string](got.Body["notes"]), "\n")
}

func storedNode(s *apitest.Site, n obj) *model.Node {
	s.T.Helper()
	found, err := s.Store.NodeByUUID(s.T.Context(), model.Text(n, "uuid"))
	require.NoError(s.T, err)
	return found
}

func pathOf(n obj) string { return "/v1/nodes/" + model.Text(n, "uuid") }

func TestImport(t *testing.T) {
	t.Parallel()
	shared := apitest.New(t)
	shared.IdleConductor()
	run := func(name string, test func(*testing.T, *apitest.Site)) {
		t.Run(name, func(t *testing.T) {
			s := *shared
			s.T = t
			test(t, &s)
		})
	}

	run("every state at rest is kept, and no other", func(t *testing.T, s *apitest.Site) {
		for _, state := range lifecycle.States() {
			n := shownNode(obj{
				"provision_state": string(state), "target_provision_state": "available", "last_error": "It broke.",
			})
			kind := lifecycle.KindOf(state)
			if kind != lifecycle.Stable && kind != lifecycle.Failed {
				assert.Contains(t, imports(s, "left out", "", importBody(n)), "mid-operation")
				s.Expect(http.StatusNotFound, "GET", pathOf(n), nil)
				continue
			}
			imports(s, "imported", "", importBody(n))
			stored := storedNode(s, n)
			assert.Equal(t, []any{state, model.PowerOff, "It broke.", "imported", false, kind == lifecycle.Failed, 2020,
				2021}, []any{
				stored.State, stored.Power, stored.LastError, stored.StateCause.Code, stored.Busy,
				stored.TargetState != "",
				stored.CreatedAt.Year(), stored.ProvisionUpdatedAt.Year(),
			})
			assert.Equal(t, strings.Contains(string(state), "rescue") ||
				state == model.ServiceFailed, stored.Learned.InstanceDown, state)
			imports(s, "unchanged", "", importBody(n))
		}
		imports(s, "left out", "", importBody(shownNode(obj{"target_power_state": "power on"})))
	})

	run("stars are never stored", func(t *testing.T, s *apitest.Site) {
		n := shownNode(obj{"provision_state": "active", "instance_info": obj{
			"configdrive": model.Masked, "image_url": model.Masked, "image_source": "http://images.test/a",
			"deep": obj{"token": model.Masked, "kept": "yes"}, "list": []any{obj{"secret": model.Masked}},
		}})
		n["driver_info"].(obj)["kernel_append_params"] = "quiet rootpassword=" + model.Masked
		volume := obj{
			"uuid": uuid.NewString(), "volume_type": "iscsi", "volume_id": "v", "boot_index": 0,
			"properties": obj{"auth_password": model.Masked},
		}
		notes := imports(s, "imported", "", importBody(n, obj{"volume_targets": []any{volume}}))
		for _, lost := range []string{"config drive", "driver_info.kernel_append_params", "instance_info.deep.token",
			"instance_info.list", "auth_password"} {
			assert.Contains(t, notes, lost)
		}
		stored := storedNode(s, n)
		assert.Equal(t, obj{"image_source": "http://images.test/a", "deep": obj{"kept": "yes"}}, stored.InstanceInfo)
		assert.False(t, redact.HoldsMask(stored.DriverInfo))
		assert.Equal(t, obj{}, s.Get("/v1/volume/targets/" + model.Text(volume, "uuid")).Body["properties"])
		assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/unironic/import/nodes",
			importBody(shownNode(), obj{"password": model.Masked})).Fault(), "stars")

		steps := []any{
			obj{
				"interface": "bios", "step": "apply_configuration", "priority": 1, "order": 1,
				"args": obj{"password": model.Masked},
			},
		}
		for path, unknown := range map[string]string{"deploy_templates": "order", "runbooks": "priority"} {
			step := maps.Clone(steps[0].(obj))
			delete(step, unknown)
			recipe := obj{"uuid": uuid.NewString(), "name": "CUSTOM_A", "steps": []any{step}}
			assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/unironic/import/"+path, recipe).Fault(),
				"hides a secret")
		}
		hidden := obj{"uuid": uuid.NewString(), "sensitive": true, "actions": nil, "conditions": nil}
		assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/unironic/import/inspection_rules", hidden).Fault(),
			"sensitive rule")
	})

	run("secrets that Ironic shows are kept", func(t *testing.T, s *apitest.Site) {
		n := shownNode(obj{"provision_state": "active", "instance_info": obj{"configdrive": "H4sIAAAA"}})
		n["driver_info"].(obj)["redfish_password"] = "shown"
		imports(s, "imported", "", importBody(n, obj{"password": "from the file"}))
		stored := storedNode(s, n)
		assert.Equal(t, "shown", stored.DriverInfo["redfish_password"])
		drive, err := s.Store.ConfigDrive(t.Context(), stored.ID)
		require.NoError(t, err)
		assert.Equal(t, "H4sIAAAA", drive)
		n["extra"] = obj{"later": "yes"}
		imports(s, "updated", "", importBody(n))
	})

	run("work that needs the BMC waits for the password", func(t *testing.T, s *apitest.Site) {
		n := shownNode(obj{"provision_state": "active"})
		imports(s, "imported", "", importBody(n))
		for path, body := range map[string]obj{
			"/states/power": {"target": "rebooting"}, "/states/provision": {"target": "deleted"}, "/management/boot_device": {"boot_device": "pxe"},
		} {
			assert.Contains(t, s.Expect(http.StatusBadRequest, "PUT", pathOf(n)+path, body).Fault(),
				"--driver-info redfish_password=", path)
		}
		for verb, state := range map[string]string{"manage": "enroll", "provide": "manageable", "adopt": "manageable",
			"inspect": "manageable"} {
			other := shownNode(obj{"provision_state": state})
			imports(s, "imported", "", importBody(other))
			assert.Contains(t, s.Expect(http.StatusBadRequest, "PUT", pathOf(other)+"/states/provision",
				obj{"target": verb}).Fault(), "--passwords", verb)
		}
		s.Expect(http.StatusOK, "PATCH", pathOf(n), apitest.Add("/driver_info/redfish_password", "given"))
		s.Expect(http.StatusAccepted, "PUT", pathOf(n)+"/states/power", obj{"target": "rebooting"})
	})

	run("drivers and interfaces are mapped or refused", func(t *testing.T, s *apitest.Site) {
		for _, test := range []struct{ shown, want obj }{
			{
				obj{
					"driver": "ilo5", "power_interface": "ilo", "boot_interface": "ilo-virtual-media",
					"bios_interface": "ilo", "management_interface": "ilo5",
				},
				obj{
					"driver": "redfish", "power_interface": "redfish", "boot_interface": "redfish-virtual-media",
					"bios_interface": "no-bios", "management_interface": "redfish",
				},
			},
			{
				obj{
					"driver": "idrac", "power_interface": "idrac-wsman", "boot_interface": "redfish-virtual-media",
					"deploy_interface": "iscsi",
				},
				obj{
					"driver": "idrac", "power_interface": "idrac-redfish",
					"boot_interface": "idrac-redfish-virtual-media", "deploy_interface": "direct",
				},
			},
			{
				obj{
					"driver": "intel-ipmi", "driver_info": obj{"ipmi_address": "127.0.0.1:2"}, "power_interface": "ipmitool",
					"console_interface": "ipmitool-socat", "console_enabled": true,
				},
				obj{"driver": "ipmi", "console_interface": "ipmitool-socat", "console_enabled": true},
			},
			{
				obj{
					"driver": "intel-ipmi", "driver_info": obj{"ipmi_address": "127.0.0.1:1"}, "power_interface": "ipmitool", "boot_interface": "irmc-pxe",
					"console_interface": "ipmitool-shellinabox", "console_enabled": true, "network_interface": "neutron", "instance_info": obj{"deploy_interface": "ansible"},
				},
				obj{
					"driver": "ipmi", "boot_interface": "pxe", "console_interface": "no-console", "console_enabled": false, "network_interface": "noop",
					"instance_info": obj{"deploy_interface": "direct"},
				},
			},
		} {
			n := shownNode(test.shown)
			assert.Contains(t, imports(s, "imported", "", importBody(n)), "became")
			assert.Subset(t, s.Get(pathOf(n)).Body, test.want)
		}
		for cause, fields := range map[string]obj{
			"snmp is not supported": {"driver": "snmp", "power_interface": "snmp", "driver_info": obj{"snmp_address": "127.0.0.1"}},
			"as an administrator":   {"driver_info": obj{"content": "** Redacted - requires baremetal:node:get:driver_info permission. **"}},
		} {
			assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/unironic/import/nodes",
				importBody(shownNode(fields))).Fault(), cause)
		}
		bridged := shownNode(obj{
			"driver": "ipmi", "conductor_group": "far",
			"driver_info": obj{"ipmi_address": "127.0.0.1:1", "ipmi_bridging": "single"},
		})
		assert.Regexp(t, `(?s)ipmi_target_address is missing.*group "far"`,
			imports(s, "imported", "", importBody(bridged)))
	})

	run("a node is checked as at creation, and comes whole or not at all", func(t *testing.T, s *apitest.Site) {
		port := func(fields obj) obj {
			fields["uuid"] = uuid.NewString()
			return obj{"ports": []any{fields}}
		}
		imports(s, "imported", "",
			importBody(shownNode(obj{"name": "taken"}), port(obj{"address": "52:54:00:00:01:01"})))
		for cause, body := range map[string]obj{
			"already has address":  importBody(shownNode(), port(obj{"address": "52:54:00:00:01:01"})),
			"already has name":     importBody(shownNode(obj{"name": "taken"})),
			"MAC":                  importBody(shownNode(), port(obj{"address": "none"})),
			"Smart NIC":            importBody(shownNode(), port(obj{"address": "52:54:00:00:01:02", "is_smartnic": true, "local_link_connection": obj{"network_type": "unmanaged"}})),
			"cannot be named":      importBody(shownNode(obj{"name": "detail"})),
			"provision_state":      importBody(shownNode(obj{"provision_state": "flying"})),
			"traits[0]":            importBody(shownNode(obj{"traits": []any{"lower"}})),
			"created_at":           importBody(shownNode(obj{"created_at": "yesterday"})),
			"could not be found":   importBody(shownNode(obj{"parent_node": uuid.NewString()})),
			"node's instance_uuid": importBody(shownNode(), obj{"allocation": obj{"uuid": uuid.NewString(), "state": "active"}}),
		} {
			assert.Contains(t, s.Send("POST", "/unironic/import/nodes", body).Fault(), cause)
			s.Expect(http.StatusNotFound, "GET", pathOf(body["node"].(obj)), nil)
		}
		n := shownNode(obj{"chassis_uuid": uuid.NewString(), "parent_node": uuid.NewString()})
		imports(s, "imported", "?dry_run=true", importBody(n))
		s.Expect(http.StatusNotFound, "GET", pathOf(n), nil)
	})

	run("a second run follows Ironic, and undoes nothing done here", func(t *testing.T, s *apitest.Site) {
		n, instance := shownNode(obj{"inspection_finished_at": "2021-02-01T10:00:00.123456+02:00"}), uuid.NewString()
		ports := obj{"ports": []any{obj{"uuid": uuid.NewString(), "address": "52:54:00:00:02:01"}}}
		imports(s, "imported", "", importBody(n, ports))
		s.Expect(http.StatusOK, "PATCH", pathOf(n), apitest.Add("/driver_info/redfish_password", "given here"))

		n["provision_state"] = "wait call-back"
		assert.Contains(t, imports(s, "left out", "", importBody(n, ports)), "put in maintenance")
		assert.Contains(t, *storedNode(s, n).MaintenanceReason, "in use")

		maps.Copy(n, obj{"provision_state": "active", "instance_uuid": instance})
		allocated := obj{"allocation": obj{"uuid": instance, "state": "active"}}
		imports(s, "updated", "?dry_run=true", importBody(n, ports, allocated))
		assert.Equal(t, model.Available, storedNode(s, n).State)
		imports(s, "updated", "", importBody(n, ports, allocated, obj{"password": "from the file"}))
		stored := storedNode(s, n)
		assert.Equal(t, []any{model.Active, false, &instance, "given here"}, []any{
			stored.State, stored.Maintenance, stored.AllocationUUID, stored.DriverInfo["redfish_password"],
		})
		assert.Equal(t, instance, s.Get(pathOf(n) + "/allocation").Body["uuid"])

		s.Expect(http.StatusOK, "PATCH", pathOf(n), apitest.Add("/automated_clean", false))
		imports(s, "unchanged", "", importBody(n, ports, allocated))
		n["description"] = "changed there"
		imports(s, "conflict", "", importBody(n, ports, allocated))
		assert.Equal(t, new(false), storedNode(s, n).AutomatedClean)

		s.Expect(http.StatusAccepted, "PUT", pathOf(n)+"/maintenance", obj{})
		s.Expect(http.StatusNoContent, "DELETE", pathOf(n), nil)
		assert.Contains(t, imports(s, "left out", "", importBody(n, ports, allocated)), "deleted here")
		imports(s, "imported", "?include_deleted=true", importBody(n, ports, allocated))
	})

	run("a copy that looks free is held when Ironic has deployed its machine", func(t *testing.T, s *apitest.Site) {
		n := shownNode()
		imports(s, "imported", "", importBody(n))
		s.Expect(http.StatusOK, "PATCH", pathOf(n), apitest.Add("/description", "changed here"))
		n["provision_state"] = "active"
		imports(s, "conflict", "", importBody(n))
		imports(s, "conflict", "", importBody(n))
		assert.True(t, storedNode(s, n).Maintenance)
	})

	run("so is one that has been moved here", func(t *testing.T, s *apitest.Site) {
		n := shownNode()
		imports(s, "imported", "", importBody(n))
		s.Expect(http.StatusAccepted, "PUT", pathOf(n)+"/states/provision", obj{"target": "manage"})
		assert.Contains(t, s.Expect(http.StatusOK, "GET", "/unironic/nodes/"+model.Text(n, "uuid"), nil).Raw,
			`"awaits_password"`)
		s.Expect(http.StatusOK, "PATCH", pathOf(n), apitest.Add("/driver_info/redfish_password", "given since"))
		n["provision_state"] = "active"
		imports(s, "conflict", "", importBody(n))
		assert.True(t, storedNode(s, n).Maintenance)
		explained := s.Expect(http.StatusOK, "GET", "/unironic/nodes/"+model.Text(n, "uuid"), nil).Raw
		assert.Contains(t, explained, `"import_stale"`)
		assert.NotContains(t, explained, "maintenance unset")
	})

	run("a node needs no attention once it has its password", func(t *testing.T, s *apitest.Site) {
		n := shownNode()
		imports(s, "imported", "", importBody(n))
		s.Expect(http.StatusOK, "PATCH", pathOf(n), apitest.Add("/driver_info/redfish_password", "given since"))
		explained := s.Expect(http.StatusOK, "GET", "/unironic/nodes/"+model.Text(n, "uuid"), nil).Body
		assert.Nil(t, explained["problem"])
		assert.Nil(t, explained["warnings"])
	})

	run("a copy is held when its update is refused, except in a dry run", func(t *testing.T, s *apitest.Site) {
		n := shownNode()
		imports(s, "imported", "", importBody(n))
		n["provision_state"], n["driver"], n["driver_info"] = "active", "ilo", obj{}
		s.Expect(http.StatusBadRequest, "POST", "/unironic/import/nodes?dry_run=true", importBody(n))
		assert.False(t, storedNode(s, n).Maintenance)
		s.Expect(http.StatusBadRequest, "POST", "/unironic/import/nodes", importBody(n))
		assert.True(t, storedNode(s, n).Maintenance)
	})
}
