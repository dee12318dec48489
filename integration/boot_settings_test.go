package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

func (h *host) deploySecurely(useImage func(), runs sim.Software) {
	h.t.Helper()
	useImage()
	h.set(object{"/instance_info/capabilities": object{"secure_boot": "true"}})
	n := h.run("active", "active")
	assert.Equal(h.t, new(true), n.SecureBoot)
	assert.Equal(h.t, "uefi", n.BootMode)
	assert.True(h.t, h.awaitRunning(runs).SecureBootActive, h.Name())
}

func (h *host) deploySecureLiveISO() { h.deploySecurely(h.useLiveISO, sim.RunningLiveISO) }

func TestSecureBootIsDoneWhenTheMachineHasIt(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	each([]sim.MachineConfig{
		{Quirks: []sim.Quirk{sim.SecureBootAtReboot}},
		{Quirks: []sim.Quirk{sim.SecureBootFailsInPOST, sim.NoBootProgress, sim.RefusesContinuous}},
		{BootMode: sim.Legacy},
		{BootMode: sim.Legacy, Quirks: []sim.Quirk{sim.SecureBootAtReboot, sim.BootModeAtReboot, sim.IDRAC9Before6}},
	}, func(config sim.MachineConfig) {
		h := s.availableHost(config)
		h.set(object{"/automated_clean": false})
		for range 2 {
			h.deploySecureLiveISO()
			assert.Equal(t, new(false), h.run("deleted", "available").SecureBoot)
			machine := h.Snapshot()
			assert.False(t, machine.SecureBootEnabled || machine.PoweredOn, h.Name())
		}
		assert.Equal(t, 4, h.Snapshot().SecureBootWrites, h.Name())

		cutOff := h.Snapshot().ForcedOffsOfOS
		h.deploySecurely(h.useDisk, sim.RunningDisk)
		assert.Equal(t, cutOff, h.Snapshot().ForcedOffsOfOS, "a new instance is not cut off in its first boot")
		assert.Empty(t, h.warnings())
	})
}

func TestPendingSecureBootIsRemembered(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--bmc-retry-time", "2s")
	h := s.availableHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.SecureBootAtReboot}})
	h.set(object{"/automated_clean": false})
	h.useLiveISO()
	h.set(object{"/instance_info/capabilities": object{"secure_boot": "true"}})
	h.Intercept(func(call sim.Call) sim.Verdict {
		if call.Command == "On" {
			return sim.Drop
		}
		return sim.Proceed
	})
	assert.Equal(t, new(false), h.run("active", "deploy failed").SecureBoot, "a wish is not a fact")
	require.True(t, h.Snapshot().SecureBootStaged)

	h.Intercept(func(sim.Call) sim.Verdict { return sim.Proceed })
	h.run("deleted", "available")
	h.deployLiveISO()
	assert.False(t, h.Snapshot().SecureBootActive)
}

func TestClientsChangeOfBootSettingsWaitsForPOST(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	config := runningMachine
	config.BootMode, config.Quirks = sim.Legacy, []sim.Quirk{sim.SecureBootAtReboot, sim.BootModeAtReboot}
	h := s.addHost(config)
	adopted(h)
	h.awaitRunning(sim.RunningDisk)

	h.request(202, "PUT", "/states/boot_mode", object{"target": "uefi"})
	assert.Equal(t, "uefi", h.settle("active").BootMode)
	machine := h.Snapshot()
	assert.Equal(t, []any{sim.UEFI, true, 0}, []any{machine.BootMode, machine.PoweredOn, machine.ForcedOffsOfOS})

	h.power("power off")
	h.request(202, "PUT", "/states/secure_boot", object{"target": true})
	n := h.settle("active")
	assert.Equal(t, []any{new(true), "power off", ""}, []any{n.SecureBoot, n.Power, n.LastError})
	assert.True(t, h.Snapshot().SecureBootEnabled)
}

func TestRefusedBootModeIsNamed(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t).availableHost(sim.MachineConfig{
		BootMode: sim.Legacy, Quirks: []sim.Quirk{sim.RefusesBootMode},
	})
	h.useLiveISO()
	h.set(object{"/properties/capabilities": "boot_mode:uefi"})
	n := h.run("active", "deploy failed")
	assert.Contains(t, n.LastError, `set the boot mode to "uefi"`)
	assert.NotContains(t, n.LastError, "device")
	assert.Equal(t, "bios", n.BootMode)

	h.set(object{"/properties/capabilities": ""})
	h.run("active", "active")
}

func TestFactoryResetIsOverBeforeTheNextStep(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	each([][]sim.Quirk{nil, {sim.NoBootProgress}, {sim.StaleBootProgress}}, func(quirks []sim.Quirk) {
		config := runningMachine
		config.Quirks = quirks
		h := s.addHost(config)
		adopted(h)
		h.awaitRunning(sim.RunningDisk)
		h.service("active", biosTask())
		h.service("active", task("bios", "factory_reset", nil), biosTask())
		machine := h.Snapshot()
		assert.Equal(t, "Disabled", machine.BIOS["LogicalProc"], quirks)
		assert.False(t, machine.BIOSResetStaged)
		assert.Equal(t, "Disabled", h.biosValue("LogicalProc"))
		assert.Zero(t, machine.ForcedOffsOfOS)

		// A repeated reset changes no setting, so only the boot progress or the time can show that it is over.
		h.service("active", task("bios", "factory_reset", nil))
		h.service("active", task("bios", "factory_reset", nil))
		assert.False(t, h.Snapshot().InPOST)
	})
}

func TestFactoryResetThatWasCutOffIsRemembered(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t, "--bmc-retry-time", "1s").manageableHost(sim.MachineConfig{})
	h.cleanWithoutAgent("manageable", biosTask())
	h.Intercept(func(call sim.Call) sim.Verdict {
		if call.Command == "On" {
			return sim.Drop
		}
		return sim.Proceed
	})
	h.cleanWithoutAgent("clean failed", task("bios", "factory_reset", nil))
	h.Intercept(func(sim.Call) sim.Verdict { return sim.Proceed })
	h.request(http.StatusAccepted, http.MethodDelete, "/maintenance", nil)
	h.run("manage", "manageable")

	h.cleanWithoutAgent("manageable", biosTask())
	assert.Contains(t, h.lastEvent("reboot_for_pending_change"), "the BIOS is to be reset")
	assert.Equal(t, "Disabled", h.Snapshot().BIOS["LogicalProc"])
}

func (h *host) service(endsIn string, tasks ...object) node {
	h.t.Helper()
	return h.run("service", endsIn, object{"service_steps": tasks})
}

func TestInstanceThatIgnoresTheShutdownIsCutOffAfterItsTimeout(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t, "--soft-power-timeout", "2s").addHost(runningMachine)
	adopted(h)
	h.awaitRunning(sim.RunningDisk)
	h.fault(sim.Faults{IgnoresSoftOff: true})
	h.service("active", biosTask())
	machine := h.Snapshot()
	assert.Equal(t, []int{1, 1}, []int{machine.GracefulOffs, machine.ForcedOffs})
	assert.Contains(t, h.lastEvent("shutdown_forced"), "did not shut down within 2s")
}

func TestLostAnswerIsLookedForBeforeAWriteIsRepeated(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	h := s.availableHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.SlowPower, sim.InsertByTask}})
	h.Intercept(func(call sim.Call) sim.Verdict {
		if call.After && call.Method != http.MethodGet && !strings.Contains(call.Path, "Session") {
			return sim.Drop
		}
		return sim.Proceed
	})
	h.deploySecureLiveISO()
	machine := h.Snapshot()
	assert.Equal(t, []int{1, 1, 1, 1},
		[]int{machine.SecureBootWrites, machine.InsertRequests, machine.OverrideWrites, machine.Resets})
}

func TestSecureBootThatIPMICannotSetIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true})
	require.NoError(t, err)
	h := s.enrol(machine, object{"driver": "ipmi", "boot_interface": "ipxe", "rescue_interface": "agent",
		"driver_info": machine.IPMIDriverInfo()})
	h.addPort()
	h.run("manage", "manageable")
	h.run("adopt", "active")
	h.set(object{"/instance_info/capabilities": object{"secure_boot": "true"}})
	h.ask("rescue", object{"rescue_password": "s3cret"})
	h.awaitState("rescue wait")
	h.run("abort", "rescue failed")

	h.run("unrescue", "active")
	assert.Contains(t, h.lastEvent("secure_boot_unchanged"), "does not support changing secure boot")
}

func TestFastTrackBootsAgainForAnotherBootMode(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t).addHost(sim.MachineConfig{BootMode: sim.Legacy, Quirks: []sim.Quirk{sim.BootModeAtReboot}})
	h.set(object{"/driver_info/fast_track": true})
	h.run("manage", "manageable")
	h.run("provide", "available")
	h.deploySecurely(h.useDisk, sim.RunningDisk)
}

func TestServicingAfterAFailedOneDoesNotCutTheInstanceOff(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t).activeHost(sim.MachineConfig{
		Quirks: []sim.Quirk{sim.NoBootProgress},
		Agent:  sim.AgentConfig{Steps: []sim.Step{{Kind: sim.ServiceStep, Name: "tune", Abortable: true}}},
	})
	h.awaitRunning(sim.RunningDisk)
	h.fault(sim.Faults{FailingStep: "tune"})
	h.service("service failed", task("deploy", "tune", nil))
	h.request(http.StatusAccepted, http.MethodDelete, "/maintenance", nil)
	h.service("active", biosTask())
	assert.Zero(t, h.Snapshot().ForcedOffsOfOS)
}

func TestAbortBootsAnInstanceThatAFailedServicingLeftOff(t *testing.T) {
	t.Parallel()
	h := startTimedSite(t, "--bmc-retry-time", "1s").runningHost()
	h.Intercept(func(call sim.Call) sim.Verdict {
		if call.Command == "On" {
			return sim.Drop
		}
		return sim.Proceed
	})
	h.service("service failed", task("power", "reboot", nil))
	h.Intercept(func(sim.Call) sim.Verdict { return sim.Proceed })
	h.request(http.StatusAccepted, http.MethodDelete, "/maintenance", nil)
	h.run("abort", "active")
	h.awaitRunning(sim.RunningDisk)
}
