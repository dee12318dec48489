package integration

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func (s *site) adoptedHost(config sim.MachineConfig) *host {
	config.PoweredOn, config.Disks = true, runningMachine.Disks
	h := s.addHost(config)
	adopted(h)
	return h
}

func (h *host) pointAt(info object) { h.set(object{"/driver_info": info}) }

// ipmiTwin enrols the host's machine again, by IPMI.
func (h *host) ipmiTwin() *host {
	return h.enrol(h.Machine, object{
		"name": h.Name() + "-ipmi", "driver": "ipmi", "boot_interface": "ipxe", "driver_info": h.IPMIDriverInfo(),
	})
}

// secondAddress returns driver_info that leads to whichever machine is stored in the result.
func secondAddress(t *testing.T, machine *sim.Machine) (object, *atomic.Pointer[sim.Machine]) {
	var behind atomic.Pointer[sim.Machine]
	behind.Store(machine)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		target, _ := url.Parse(behind.Load().Address())
		r.SetURL(target)
	}})
	t.Cleanup(proxy.Close)
	info := machine.DriverInfo()
	info["redfish_address"], info["redfish_auth_type"] = proxy.URL, "basic"
	return info, &behind
}

// obeys asserts that a write through the node reaches its machine.
func (h *host) obeys() {
	h.t.Helper()
	writes := h.Snapshot().BMCWrites
	h.request(204, "PUT", "/management/inject_nmi", object{})
	assert.Greater(h.t, h.Snapshot().BMCWrites, writes)
}

func (h *host) yieldsTo(first *host) {
	h.t.Helper()
	writes := first.Snapshot().BMCWrites
	assert.Contains(h.t, h.power("power off").LastError, first.uuid)
	assert.Equal(h.t, writes, first.Snapshot().BMCWrites)
}

func TestNoWriteReachesTheMachineOfAnotherActiveNode(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--restore-power", "--power-sync-interval", "500ms")
	// The one with the typo is the older, and has been active for longer.
	typo, victim := s.adoptedHost(sim.MachineConfig{}), s.adoptedHost(sim.MachineConfig{})
	victim.request(204, "POST", "/vmedia", object{"device_type": "cdrom", "image_url": s.images.LiveISO.URL})
	victim.settle("active")
	typo.pointAt(victim.DriverInfo())
	typo.await(func(n node) bool { return n.Power == "power on" })
	writes := victim.Snapshot().BMCWrites

	for _, target := range []string{"power off", "soft power off", "rebooting", "soft rebooting"} {
		assert.Contains(t, typo.power(target).LastError, victim.uuid, target)
	}
	for _, request := range []struct {
		status       int
		method, path string
		body         any
	}{
		{202, "PUT", "/states/boot_mode", object{"target": "bios"}},
		{202, "PUT", "/states/secure_boot", object{"target": true}},
		{204, "POST", "/vmedia", object{"device_type": "cdrom", "image_url": s.images.Disk.URL}},
		{204, "DELETE", "/vmedia", nil},
		{400, "PUT", "/management/boot_device", object{"boot_device": "pxe"}},
		{400, "PUT", "/management/inject_nmi", object{}},
		{400, "POST", "/vendor_passthru/create_subscription", object{"Destination": "https://127.0.0.1/events"}},
		{400, "PUT", "/states/provision", object{"target": "service", "service_steps": []object{
			{"interface": "power", "step": "reboot"},
		}}},
	} {
		answer := typo.insist(request.status, request.method, typo.path(request.path), request.body)
		if request.status == 400 {
			assert.Contains(t, answer.fault(), victim.uuid, request.path)
		} else {
			assert.Contains(t, typo.settle("active").LastError, victim.uuid, request.path)
		}
	}
	assert.Equal(t, writes, victim.Snapshot().BMCWrites)

	// The service itself must not undo what the machine's own node asks for.
	assert.Empty(t, victim.power("power off").LastError)
	await.Until(t, func() error { return await.Check(len(typo.events("power_restored")) > 0, "no poll has noticed") })
	assert.Contains(t, typo.settle("active").LastError, victim.uuid)
	assert.False(t, victim.Snapshot().PoweredOn)

	assert.Contains(t, typo.run("deleted", "error").LastError, victim.uuid)
	typo.pointAt(typo.DriverInfo())
	typo.obeys()
	assert.Empty(t, victim.power("power on").LastError)
}

func TestAddressesCanBeSwappedMovedAndRespelled(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	a, b := s.adoptedHost(sim.MachineConfig{}), s.adoptedHost(sim.MachineConfig{})
	a.pointAt(b.DriverInfo())
	b.pointAt(a.DriverInfo())
	a.Machine, b.Machine = b.Machine, a.Machine
	a.obeys()
	b.obeys()

	// A node that came later stays second, wherever the first one finds its BMC.
	twin := s.enrol(a.Machine, object{"name": "twin"})
	adopted(twin)
	moved, _ := secondAddress(t, a.Machine)
	respelled := a.DriverInfo()
	respelled["redfish_address"] = strings.Replace(a.Address(), "127.0.0.1", "localhost", 1)
	for _, info := range []object{moved, respelled, a.DriverInfo()} {
		a.pointAt(info)
		a.obeys()
		twin.yieldsTo(a)
	}

	// A mistake in another key leaves the machine protected.
	a.set(object{"/driver_info/redfish_auth_type": "nonsense"})
	twin.yieldsTo(a)

	a.request(202, "PUT", "/maintenance", object{"reason": "the wrong one"})
	twin.yieldsTo(a)
	a.request(204, "DELETE", "", nil)
	twin.obeys()
}

func TestANodeWhoseBMCWasNeverReachedKeepsItsMachine(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.adoptedHost(sim.MachineConfig{})
	machine, err := s.rack.Add(runningMachine)
	require.NoError(t, err)
	twin := s.enrol(machine, object{})
	twin.run("manage", "manageable")

	h.Machine = machine
	h.request(202, "PUT", "/maintenance", object{"reason": "its BMC is not polled"})
	h.pointAt(object{"redfish_address": strings.Replace(machine.Address(), "127.0.0.1", "localhost", 1)})
	await.Until(t, func() error {
		return await.Check(twin.power("power on").LastError != "", "the host name is not resolved yet")
	})
	twin.yieldsTo(h)
}

func TestAnAddressThatComesToLeadToAnotherNodesMachine(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.addHost(runningMachine)
	info, behind := secondAddress(t, h.Machine)
	h.pointAt(info)
	adopted(h)
	victim := s.adoptedHost(sim.MachineConfig{})

	behind.Store(victim.Machine)
	h.yieldsTo(victim)
	h.expect(400, "PUT", h.path("/management/inject_nmi"), object{})
	victim.obeys()
	s.enrol(h.Machine, object{"name": "twin"}).yieldsTo(h)

	behind.Store(h.Machine)
	h.obeys()
}

func TestRepointingForgetsTheOldMachineUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.manageableHost(sim.MachineConfig{PoweredOn: true})
	h.set(object{"/inspect_interface": "redfish"})
	h.run("inspect", "manageable")
	known := func() (fields []string) {
		var n, bios, firmware object
		h.expect(200, "GET", h.path(""), nil).into(&n)
		h.expect(200, "GET", h.path("/bios"), nil).into(&bios)
		h.expect(200, "GET", h.path("/firmware"), nil).into(&firmware)
		_, noInventory := h.check(200, "GET", h.path("/inventory"), nil)
		for field, is := range map[string]bool{
			"power": n["power_state"] != nil, "health": n["health"] != nil, "boot mode": n["boot_mode"] != nil,
			"secure boot": n["secure_boot"] != nil, "vendor": n["properties"].(object)["vendor"] != nil,
			"bios": len(bios["bios"].([]any)) > 0, "firmware": len(firmware["firmware"].([]any)) > 0,
			"inventory": noInventory == nil,
		} {
			if is {
				fields = append(fields, field)
			}
		}
		return fields
	}
	require.Len(t, known(), 8)
	h.set(object{"/driver_info/redfish_address": h.Address() + "/", "/driver_info/redfish_auth_type": "basic"})
	assert.Len(t, known(), 8, "a respelling forgets nothing")

	h.set(object{"/driver_info/redfish_address": "http://" + freeAddress(t)})
	assert.Empty(t, known())
	assert.Len(t, h.events("repointed"), 1)

	moved, _ := secondAddress(t, h.Machine)
	h.pointAt(moved)
	await.Until(t, func() error { return await.Check(len(known()) == 8, "it knows only %q", known()) })
}

func TestAFailedNodeKeepsItsMachineUnlessItWasRefused(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.activeHost(sim.MachineConfig{})
	twin := s.enrol(h.Machine, object{"name": "twin", "automated_clean": false})
	adopted(twin)
	twin.run("deleted", "error")

	h.set(object{"/instance_info/image_source": s.images.Disk.URL + ".missing"})
	h.run("rebuild", "deploy failed")
	twin.yieldsTo(h)
	assert.Equal(t, sim.RunningDisk, h.Snapshot().Running)

	h.run("deleted", "available")
	assert.Empty(t, h.power("power on").LastError, "the twin, in error, has nothing on the machine")
	twin.run("deleted", "available")
}

func TestADeployUnderWayKeepsItsMachineAndAFailedOneYieldsToAnInstance(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.availableHost(sim.MachineConfig{})
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.useDisk()
	h.ask("active")
	h.awaitState("wait call-back")
	twin := s.enrol(h.Machine, object{"name": "twin"})
	adopted(twin)
	twin.yieldsTo(h)
	assert.Empty(t, h.power("rebooting").LastError)

	h.run("abort", "deploy failed")
	assert.Empty(t, twin.power("power on").LastError)
	assert.Contains(t, h.run("deleted", "error").LastError, twin.uuid)
	assert.True(t, h.Snapshot().PoweredOn)
}

func TestRedfishAndIPMINodesAreOneMachineByUUID(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.adoptedHost(sim.MachineConfig{IPMI: true})
	twin := h.ipmiTwin()
	assert.Contains(t, twin.expect(400, "POST", twin.path("/vendor_passthru/send_raw"),
		object{"raw_bytes": "0 2 0"}).fault(), h.uuid)
	adopted(twin)
	twin.yieldsTo(h)
	h.explains("is the same machine")
	h.obeys()
	twin.set(object{"/driver_info/unironic_ignore_uuid": true})
	twin.obeys()

	// The other way round.
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true, PoweredOn: true})
	require.NoError(t, err)
	second := s.enrol(machine, object{})
	first := second.ipmiTwin()
	adopted(first)
	second.yieldsTo(first)
}

func TestMachinesThatShareAPlaceholderUUIDAreNeverRefused(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for _, id := range []string{"03000200-0400-0500-0006-000700080009", "5b1c7e52-9d0a-4c3f-8e61-2f4a9b7d3c10"} {
		config := sim.MachineConfig{UUID: id, IPMI: true, PoweredOn: true}
		hosts := []*host{s.adoptedHost(config)}
		for i := range 3 {
			h := s.addHost(config)
			if i != 1 {
				h.request(204, "DELETE", "", nil)
				h = h.ipmiTwin()
			}
			adopted(h)
			h.obeys()
			hosts = append(hosts, h)
		}
		for _, h := range hosts {
			h.obeys()
		}
		s.enrol(hosts[0].Machine, object{"name": "twin-" + id}).yieldsTo(hosts[0])
	}
}

func TestNodesOfAReleaseAreGuardedAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, release build) {
		s := newSite(t, dbtest.URL(t), sim.Config{})
		old := release.process(s.serve()).start()
		typo, victim := s.adoptedHost(sim.MachineConfig{}), s.adoptedHost(sim.MachineConfig{IPMI: true})
		victim.request(202, "PUT", "/maintenance", object{"reason": "its BMC is not polled"})
		typo.pointAt(victim.DriverInfo())
		old.stop()

		s.serve().start()
		typo.yieldsTo(victim)
		twin := victim.ipmiTwin()
		typo.pointAt(typo.DriverInfo())
		twin.yieldsTo(victim)
		victim.obeys()
	})
}
