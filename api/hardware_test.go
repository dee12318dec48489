package api

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/drivers/sim"
)

func newRack(t *testing.T) *sim.Rack {
	rack, err := sim.Start(sim.Config{})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	return rack
}

// newRedfishSite has a manageable node "n" on a simulated machine.
func newRedfishSite(t *testing.T) (*site, *sim.Rack, *sim.Machine) {
	s, rack := newSite(t), newRack(t)
	machine, err := rack.Add(sim.MachineConfig{PoweredOn: true})
	require.NoError(t, err)
	s.createNode("n", obj{"driver": "redfish", "driver_info": machine.DriverInfo()})
	s.run("n", "manage")
	return s, rack, machine
}

func TestWhatARedfishMachineTells(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	short := s.get("/v1/nodes/n/bios")
	assert.Contains(t, short.column("bios", "name"), "LogicalProc")
	assert.NotContains(t, short.raw, "attribute_type")
	assert.NotContains(t, s.get("/v1/nodes/n/bios?detail=true").column("bios", "allowable_values"), nil)
	assert.NotContains(t, s.get("/v1/nodes/n/bios?fields=name,read_only").raw, `"value"`)
	s.expect(http.StatusBadRequest, "GET", "/v1/nodes/n/bios?detail=true", nil, versionHeader, "1.73")
	assert.Contains(t, s.get("/v1/nodes/n/bios/LogicalProc").body["LogicalProc"], "allowable_values")
	assert.NotContains(t, s.get("/v1/nodes/n/bios/LogicalProc", versionHeader, "1.73").body["LogicalProc"], "allowable_values")

	firmware := s.get("/v1/nodes/n/firmware")
	assert.Subset(t, firmware.column("firmware", "component"), []any{"bios", "bmc"})
	assert.Contains(t, firmware.raw, "serial_number")
	assert.NotContains(t, s.get("/v1/nodes/n/firmware", versionHeader, "1.113").raw, "serial_number")
	assert.NotContains(t, s.get("/v1/nodes/n/firmware?fields=component").raw, "current_version")

	s.expect(http.StatusNotFound, "GET", "/v1/nodes/n/inventory", nil)
	s.run("n", "inspect")
	assert.Contains(t, s.get("/v1/nodes/n/inventory").raw, machine.MAC())
}

func TestManagementOfARedfishMachine(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	light := "/v1/nodes/n/management/indicators/" + s.get("/v1/nodes/n/management/indicators").column("indicators", "name")[0].(string)
	s.expect(http.StatusNoContent, "PUT", light, obj{"state": "blinking"})
	assert.Equal(t, "blinking", s.get(light).body["state"])
	s.expect(http.StatusBadRequest, "PUT", light, obj{"state": "purple"})
	s.expect(http.StatusBadRequest, "GET", "/v1/nodes/n/management/indicators/led", nil)
	s.expect(http.StatusBadRequest, "GET", "/v1/nodes/n/management/indicators/%00@system", nil)

	s.expect(http.StatusNoContent, "PUT", "/v1/nodes/n/management/inject_nmi", nil)
	assert.Equal(t, 1, machine.Snapshot().NMIs)

	for _, on := range []bool{true, false} {
		s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/secure_boot", obj{"target": on})
		assert.Equal(t, on, s.settle("n")["secure_boot"])
	}
	accepted := s.expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/boot_mode", obj{"target": "bios"})
	assert.Equal(t, s.url+"/v1/nodes/n/states", accepted.header.Get("Location"))
	assert.Equal(t, "bios", s.settle("n")["boot_mode"])
}

func TestOnlyTheNamedMediaAreDetached(t *testing.T) {
	t.Parallel()
	s, rack, machine := newRedfishSite(t)
	const media, eject = "/v1/nodes/n/vmedia", "/v1/nodes/n/vendor_passthru/eject_vmedia"
	iso := rack.Images().LiveISO.URL
	cdAfter := func(status int, method, path string, body any) string {
		s.expect(status, method, path, body)
		require.Nil(t, s.settle("n")["last_error"])
		return machine.Snapshot().CD
	}
	attach := func() {
		require.Equal(t, iso, cdAfter(http.StatusNoContent, "POST", media, obj{"device_type": "cdrom", "image_url": iso}))
	}
	attach()
	assert.Contains(t, s.get(media).raw, iso)
	assert.Equal(t, iso, cdAfter(http.StatusNoContent, "DELETE", media+"?device_types=floppy", nil))
	assert.Equal(t, iso, cdAfter(http.StatusNoContent, "DELETE", media, obj{"device_types": []any{"floppy"}}))
	assert.Equal(t, iso, cdAfter(http.StatusAccepted, "POST", eject, obj{"boot_device": "floppy"}))
	assert.Equal(t, iso, cdAfter(http.StatusBadRequest, "POST", eject, obj{"boot_device": "tape"}))
	assert.Empty(t, cdAfter(http.StatusAccepted, "POST", eject, obj{"boot_device": "cd"}))
	attach()
	assert.Empty(t, cdAfter(http.StatusNoContent, "DELETE", media, nil))
}

func TestSubscriptions(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	const vendor = "/v1/nodes/n/vendor_passthru"
	assert.Contains(t, s.get(vendor+"/methods").body, "create_subscription")
	s.expect(http.StatusBadRequest, "GET", vendor+"/create_subscription", nil)
	id := s.expect(http.StatusOK, "POST", vendor+"/create_subscription", obj{"Destination": "https://127.0.0.1/events", "Context": "mine"}).body["Id"]
	assert.Equal(t, "mine", s.expect(http.StatusOK, "GET", vendor+"?method=get_subscription", obj{"id": id}).body["Context"])
	assert.Len(t, s.get(vendor + "/get_all_subscriptions").body["Members"], 1)

	s.expect(http.StatusBadRequest, "DELETE", vendor+"?method=delete_subscription", nil)
	assert.Equal(t, "null", s.expect(http.StatusOK, "DELETE", vendor+"?method=delete_subscription", obj{"id": id}).raw)
	assert.Empty(t, machine.Snapshot().Subscriptions)
	s.expect(http.StatusNotFound, "GET", vendor+"/get_subscription?id="+id.(string), nil)
}

func TestFakeIndicatorsAndVendorMethods(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.createNode("n")
	const lights, vendor = "/v1/nodes/n/management/indicators", "/v1/nodes/n/vendor_passthru"
	assert.Equal(t, []any{"led-0@chassis", "led@system"}, s.get(lights).column("indicators", "name"))
	assert.Equal(t, "on", s.get(lights + "/led@system").body["state"])
	s.expect(http.StatusBadRequest, "GET", lights+"/led@chassis", nil)
	assert.Contains(t, s.expect(http.StatusBadRequest, "PUT", lights+"/led@system", obj{"state": "off"}).fault(), "does not support")

	assert.Len(t, s.get(vendor+"/methods").body, 4)
	assert.Equal(t, "true", s.expect(http.StatusOK, "POST", vendor+"/third_method_sync", obj{"bar": "meow"}).raw)
	assert.Equal(t, "false", s.expect(http.StatusOK, "POST", vendor+"?method=third_method_sync", obj{"bar": []any{1}}).raw)
	assert.Empty(t, s.expect(http.StatusAccepted, "POST", vendor+"/second_method", obj{"bar": "x"}).raw)
	s.expect(http.StatusBadRequest, "POST", vendor+"/second_method", nil)

	s.expect(http.StatusOK, "PATCH", "/v1/nodes/n", add("/vendor_interface", "no-vendor"))
	assert.Empty(t, s.get(vendor+"/methods").body)
	assert.Contains(t, s.expect(http.StatusBadRequest, "POST", vendor+"/second_method", obj{"bar": "x"}).fault(), "No handler")
}

func TestAnAgentsRequests(t *testing.T) {
	t.Parallel()
	s, images := newSite(t), newRack(t).Images()
	for version, mac := range map[string]string{"1.1": "52:54:00:00:00:01", "1.84": "52:54:00:00:00:02"} {
		id := s.createNode("n"+version, obj{
			"boot_interface": "ipxe", "inspect_interface": "agent",
			"driver_info": obj{"deploy_kernel": images.Kernel.URL, "deploy_ramdisk": images.Ramdisk.URL},
		})
		s.create("ports", obj{"node_uuid": id, "address": mac})
		s.run(id, "manage")
		s.expect(http.StatusAccepted, "PUT", "/v1/nodes/"+id+"/states/provision", obj{"target": "inspect"})
		require.Eventually(t, func() bool { return s.get("/v1/nodes/" + id).body["provision_state"] == "inspect wait" }, 30*time.Second, 10*time.Millisecond)

		token := model.Text(s.get("/v1/lookup?addresses=" + mac).body["config"].(obj), "agent_token")
		require.NotEmpty(t, token)
		s.expect(http.StatusAccepted, "POST", "/v1/heartbeat/"+id, obj{"callback_url": images.Kernel.URL, "agent_token": token})

		inventory := func(mac string) obj {
			return obj{"inventory": obj{"interfaces": []any{obj{"name": "eth0", "mac_address": mac}}}}
		}
		s.expect(http.StatusBadRequest, "POST", "/v1/continue_inspection", inventory("none"), versionHeader, version)
		s.expect(http.StatusNotFound, "POST", "/v1/continue_inspection", inventory(mac), versionHeader, "1.83")
		taken := s.expect(http.StatusAccepted, "POST", "/v1/continue_inspection", inventory(mac), versionHeader, version)
		assert.Contains(t, taken.raw, id)
		assert.Equal(t, version == "1.84", taken.body["config"] != nil)
		assert.NotContains(t, taken.raw, token)
		assert.Equal(t, "manageable", s.settle(id)["provision_state"])
		assert.Contains(t, s.get("/v1/nodes/"+id+"/inventory").raw, mac)
	}
}

func TestARuleCannotCallAnAPI(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	refused := s.expect(http.StatusBadRequest, "POST", "/v1/inspection_rules", obj{"actions": []any{obj{"op": "api-call", "args": []any{s.url}}}})
	assert.Contains(t, refused.fault(), "api-call is not supported")
}

func TestADriverTakesTheInterfacesThatItListsAndNoOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	all := s.get("/v1/drivers/fake-hardware").body
	for _, driver := range listOfType[obj](s.get("/v1/drivers?detail=true").body["drivers"]) {
		path := "/v1/nodes/" + s.create("nodes", obj{"driver": driver["name"]})
		created := s.get(path).body
		for _, kind := range registry.InterfaceKinds() {
			field, enabled := kind+"_interface", "enabled_"+kind+"_interfaces"
			assert.Equal(t, driver["default_"+field], created[field])
			for _, name := range all[enabled].([]any) {
				taken := s.serve("PATCH", path, "", appendJSON(nil, add("/"+field, name)), "").Code == http.StatusOK
				assert.Equal(t, slices.Contains(driver[enabled].([]any), name), taken, "%s %s of %s", field, name, driver["name"])
			}
		}
	}
}
