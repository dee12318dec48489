package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func TestManagementRoutesReachTheBMC(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "200ms")
	machine, err := s.rack.Add(sim.MachineConfig{Quirks: []sim.Quirk{sim.DellIdentity}, PoweredOn: true})
	require.NoError(t, err)
	h := s.enrol(machine, object{"driver": "idrac", "boot_interface": "idrac-redfish-virtual-media"})
	adopted(h)

	h.SetHealth("Critical")
	h.await(func(n node) bool { return n.Health == "Critical" })

	h.request(204, "POST", "/vmedia", object{"device_type": "cdrom", "image_url": s.images.LiveISO.URL})
	assert.Empty(t, h.settle("active").LastError)
	assert.Contains(t, string(h.expect(200, "GET", h.path("/vmedia"), nil).body), `"inserted":true`)
	h.request(204, "DELETE", "/vmedia?device_types=cdrom", nil)
	h.settle("active")
	assert.Empty(t, h.Snapshot().CD)

	var subscription struct{ ID string }
	h.expect(200, "POST", h.path("/vendor_passthru?method=create_subscription"),
		object{"Destination": "https://127.0.0.1/events", "Context": "mine"}).into(&subscription)
	assert.Len(t, h.Snapshot().Subscriptions, 1)
	h.expect(200, "DELETE", h.path("/vendor_passthru?method=delete_subscription"), object{"id": subscription.ID})
	h.expect(404, "GET", h.path("/vendor_passthru?method=get_subscription&id="+subscription.ID), nil)

	var lights struct{ Indicators []struct{ Name string } }
	h.expect(200, "GET", h.path("/management/indicators"), nil).into(&lights)
	require.NotEmpty(t, lights.Indicators)
	h.expect(204, "PUT", h.path("/management/indicators/"+lights.Indicators[0].Name), object{"state": "blinking"})
	assert.Equal(t, "Blinking", h.Snapshot().Indicator)

	h.expect(204, "PUT", h.path("/management/inject_nmi"), object{})
	assert.Equal(t, 1, h.Snapshot().NMIs)

	h.request(202, "PUT", "/states/boot_mode", object{"target": "bios"})
	h.settle("active")
	assert.Equal(t, sim.Legacy, h.Snapshot().BootMode)
	h.request(202, "PUT", "/states/secure_boot", object{"target": true})
	assert.Contains(t, h.settle("active").LastError, "secure boot")
	assert.True(t, h.Snapshot().PoweredOn)
}
