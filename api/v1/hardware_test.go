package v1_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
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
func newRedfishSite(t *testing.T) (*apitest.Site, *sim.Rack, *sim.Machine) {
	s, rack := apitest.New(t), newRack(t)
	machine, err := rack.Add(sim.MachineConfig{PoweredOn: true})
	require.NoError(t, err)
	s.CreateNode("n", obj{"driver": "redfish", "driver_info": machine.DriverInfo()})
	s.Run("n", "manage")
	return s, rack, machine
}

func TestWhatARedfishMachineTells(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	short := s.Get("/v1/nodes/n/bios")
	assert.Contains(t, short.Column("bios", "name"), "LogicalProc")
	assert.NotContains(t, short.Raw, "attribute_type")
	assert.NotContains(t, s.Get("/v1/nodes/n/bios?detail=true").Column("bios", "allowable_values"), nil)
	assert.NotContains(t, s.Get("/v1/nodes/n/bios?fields=name,read_only").Raw, `"value"`)
	s.Expect(http.StatusBadRequest, "GET", "/v1/nodes/n/bios?detail=true", nil, rest.VersionHeader, "1.73")
	assert.Contains(t, s.Get("/v1/nodes/n/bios/LogicalProc").Body["LogicalProc"], "allowable_values")
	assert.NotContains(t, s.Get("/v1/nodes/n/bios/LogicalProc", rest.VersionHeader, "1.73").Body["LogicalProc"],
		"allowable_values")

	firmware := s.Get("/v1/nodes/n/firmware")
	assert.Subset(t, firmware.Column("firmware", "component"), []any{"bios", "bmc"})
	assert.Contains(t, firmware.Raw, "serial_number")
	assert.NotContains(t, s.Get("/v1/nodes/n/firmware", rest.VersionHeader, "1.113").Raw, "serial_number")
	assert.NotContains(t, s.Get("/v1/nodes/n/firmware?fields=component").Raw, "current_version")

	s.Expect(http.StatusNotFound, "GET", "/v1/nodes/n/inventory", nil)
	s.Run("n", "inspect")
	assert.Contains(t, s.Get("/v1/nodes/n/inventory").Raw, machine.MAC())
}

func TestManagementOfARedfishMachine(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	light := "/v1/nodes/n/management/indicators/" +
		s.Get("/v1/nodes/n/management/indicators").Column("indicators", "name")[0].(string)
	s.Expect(http.StatusNoContent, "PUT", light, obj{"state": "blinking"})
	assert.Equal(t, "blinking", s.Get(light).Body["state"])
	s.Expect(http.StatusBadRequest, "PUT", light, obj{"state": "purple"})
	s.Expect(http.StatusBadRequest, "GET", "/v1/nodes/n/management/indicators/led", nil)
	s.Expect(http.StatusBadRequest, "GET", "/v1/nodes/n/management/indicators/%00@system", nil)

	s.Expect(http.StatusNoContent, "PUT", "/v1/nodes/n/management/inject_nmi", nil)
	assert.Equal(t, 1, machine.Snapshot().NMIs)

	for _, on := range []bool{true, false} {
		s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/secure_boot", obj{"target": on})
		assert.Equal(t, on, s.Settle("n")["secure_boot"])
	}
	accepted := s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/n/states/boot_mode", obj{"target": "bios"})
	assert.Equal(t, s.URL+"/v1/nodes/n/states", accepted.Header.Get("Location"))
	assert.Equal(t, "bios", s.Settle("n")["boot_mode"])
}

func TestOnlyTheNamedMediaAreDetached(t *testing.T) {
	t.Parallel()
	s, rack, machine := newRedfishSite(t)
	const media, eject = "/v1/nodes/n/vmedia", "/v1/nodes/n/vendor_passthru/eject_vmedia"
	iso := rack.Images().LiveISO.URL
	cdAfter := func(status int, method, path string, body any) string {
		s.Expect(status, method, path, body)
		require.Nil(t, s.Settle("n")["last_error"])
		return machine.Snapshot().CD
	}
	attach := func() {
		require.Equal(t, iso,
			cdAfter(http.StatusNoContent, "POST", media, obj{"device_type": "cdrom", "image_url": iso}))
	}
	attach()
	assert.Contains(t, s.Get(media).Raw, iso)
	assert.Equal(t, iso, cdAfter(http.StatusNoContent, "DELETE", media+"?device_types=floppy", nil))
	assert.Equal(t, iso, cdAfter(http.StatusNoContent, "DELETE", media, obj{"device_types": []any{"floppy"}}))
	assert.Equal(t, iso, cdAfter(http.StatusAccepted, "POST", eject, obj{"boot_device": "floppy"}))
	assert.Equal(t, iso, cdAfter(http.StatusBadRequest, "POST", eject, obj{"boot_device": "tape"}))
	assert.Empty(t, cdAfter(http.StatusAccepted, "POST", eject, obj{"boot_device": "cd"}))
	attach()
	assert.Empty(t, cdAfter(http.StatusNoContent, "DELETE", media, nil))
	attach()
	assert.Equal(t, iso, cdAfter(http.StatusNoContent, "DELETE", media+"/floppy", nil))
	assert.Equal(t, iso, cdAfter(http.StatusBadRequest, "DELETE", media+"/tape", nil))
	assert.Empty(t, cdAfter(http.StatusNoContent, "DELETE", media+"/floppy,cdrom", nil))
}

func TestSubscriptions(t *testing.T) {
	t.Parallel()
	s, _, machine := newRedfishSite(t)
	const vendor = "/v1/nodes/n/vendor_passthru"
	assert.Contains(t, s.Get(vendor+"/methods").Body, "create_subscription")
	s.Expect(http.StatusBadRequest, "GET", vendor+"/create_subscription", nil)
	id := s.Expect(http.StatusOK, "POST", vendor+"/create_subscription",
		obj{"Destination": "https://127.0.0.1/events", "Context": "mine"}).Body["Id"]
	assert.Equal(t, "mine",
		s.Expect(http.StatusOK, "GET", vendor+"?method=get_subscription", obj{"id": id}).Body["Context"])
	assert.Len(t, s.Get(vendor + "/get_all_subscriptions").Body["Members"], 1)

	s.Expect(http.StatusBadRequest, "DELETE", vendor+"?method=delete_subscription", nil)
	assert.Equal(t, "null", s.Expect(http.StatusOK, "DELETE", vendor+"?method=delete_subscription", obj{"id": id}).Raw)
	assert.Empty(t, machine.Snapshot().Subscriptions)
	s.Expect(http.StatusNotFound, "GET", vendor+"/get_subscription?id="+id.(string), nil)
}

func TestFakeIndicatorsAndVendorMethods(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("n")
	const lights, vendor = "/v1/nodes/n/management/indicators", "/v1/nodes/n/vendor_passthru"
	assert.Equal(t, []any{"led-0@chassis", "led@system"}, s.Get(lights).Column("indicators", "name"))
	assert.Equal(t, "on", s.Get(lights + "/led@system").Body["state"])
	s.Expect(http.StatusBadRequest, "GET", lights+"/led@chassis", nil)
	assert.Contains(t, s.Expect(http.StatusBadRequest, "PUT", lights+"/led@system", obj{"state": "off"}).Fault(),
		"does not support")

	assert.Len(t, s.Get(vendor+"/methods").Body, 4)
	assert.Equal(t, "true", s.Expect(http.StatusOK, "POST", vendor+"/third_method_sync", obj{"bar": "meow"}).Raw)
	assert.Equal(t, "false",
		s.Expect(http.StatusOK, "POST", vendor+"?method=third_method_sync", obj{"bar": []any{1}}).Raw)
	assert.Empty(t, s.Expect(http.StatusAccepted, "POST", vendor+"/second_method", obj{"bar": "x"}).Raw)
	s.Expect(http.StatusBadRequest, "POST", vendor+"/second_method", nil)

	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n", apitest.Add("/vendor_interface", "no-vendor"))
	assert.Empty(t, s.Get(vendor+"/methods").Body)
	assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", vendor+"/second_method", obj{"bar": "x"}).Fault(),
		"No handler")
}

func TestAnAgentsRequests(t *testing.T) {
	t.Parallel()
	s, images := apitest.New(t), newRack(t).Images()
	for version, mac := range map[string]string{"1.1": "52:54:00:00:00:01", "1.84": "52:54:00:00:00:02"} {
		id := s.CreateNode("n"+version, obj{
			"boot_interface": "ipxe", "inspect_interface": "agent",
			"driver_info": obj{"deploy_kernel": images.Kernel.URL, "deploy_ramdisk": images.Ramdisk.URL},
		})
		s.Create("ports", obj{"node_uuid": id, "address": mac})
		s.Run(id, "manage")
		s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/"+id+"/states/provision", obj{"target": "inspect"})
		require.Eventually(t, func() bool { return s.Get("/v1/nodes/" + id).Body["provision_state"] == "inspect wait" },
			2*time.Minute, 10*time.Millisecond)

		token := model.Text(s.Get("/v1/lookup?addresses=" + mac).Body["config"].(obj), "agent_token")
		require.NotEmpty(t, token)
		s.Expect(http.StatusAccepted, "POST", "/v1/heartbeat/"+id, obj{
			"callback_url": images.Kernel.URL, "agent_token": token,
		})

		inventory := func(mac string) obj {
			return obj{"inventory": obj{"interfaces": []any{obj{"name": "eth0", "mac_address": mac}}}}
		}
		s.Expect(http.StatusBadRequest, "POST", "/v1/continue_inspection", inventory("none"), rest.VersionHeader,
			version)
		s.Expect(http.StatusNotFound, "POST", "/v1/continue_inspection", inventory(mac), rest.VersionHeader, "1.83")
		taken := s.Expect(http.StatusAccepted, "POST", "/v1/continue_inspection", inventory(mac), rest.VersionHeader,
			version)
		assert.Contains(t, taken.Raw, id)
		assert.Equal(t, version == "1.84", taken.Body["config"] != nil)
		assert.NotContains(t, taken.Raw, token)
		assert.Equal(t, "manageable", s.Settle(id)["provision_state"])
		assert.Contains(t, s.Get("/v1/nodes/"+id+"/inventory").Raw, mac)
	}
}

func TestADriverTakesTheInterfacesThatItListsAndNoOthers(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	all := s.Get("/v1/drivers/fake-hardware").Body
	for _, driver := range rest.ListOfType[obj](s.Get("/v1/drivers?detail=true").Body["drivers"]) {
		path := "/v1/nodes/" + s.Create("nodes", obj{"driver": driver["name"]})
		created := s.Get(path).Body
		for _, kind := range registry.InterfaceKinds() {
			field, enabled := kind+"_interface", "enabled_"+kind+"_interfaces"
			assert.Equal(t, driver["default_"+field], created[field])
			for _, name := range all[enabled].([]any) {
				taken := s.Serve("PATCH", path, "", rest.AppendJSON(nil, apitest.Add("/"+field, name)),
					"").Code == http.StatusOK
				assert.Equal(t, slices.Contains(driver[enabled].([]any), name), taken, "%s %s of %s", field, name,
					driver["name"])
			}
		}
	}
}
