package integration

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func task(kind, name string, args object) object {
	if args == nil {
		args = object{}
	}
	return object{"interface": kind, "step": name, "args": args}
}

func biosTask() object {
	return task("bios", "apply_configuration", object{
		"settings": []object{{"name": "LogicalProc", "value": "Disabled"}, {"name": "PowerOnDelay", "value": 90}},
	})
}

func (s *site) firmwareTask(components ...sim.Component) object {
	var settings []object
	for _, component := range components {
		name := string(component)
		if component == sim.NICFirmware {
			name = "nic:NIC"
		}
		settings = append(settings, object{"component": name, "url": s.rack.FirmwareImage(component, "9.9").URL})
	}
	return task("firmware", "update", object{"settings": settings})
}

func (h *host) wantMirrors() {
	h.t.Helper()
	h.request(204, "PUT", "/states/raid", object{"logical_disks": []object{
		{"size_gb": 100, "raid_level": "1", "is_root_volume": true}, {"size_gb": "MAX", "raid_level": "1"},
	}})
}

func (h *host) clean(endsIn string, tasks ...object) node {
	h.t.Helper()
	return h.run("clean", endsIn, object{"clean_steps": tasks})
}

func (h *host) firmware() map[string]object {
	h.t.Helper()
	var list struct{ Firmware []object }
	h.expect(200, "GET", h.path("/firmware"), nil).into(&list)
	byComponent := map[string]object{}
	for _, entry := range list.Firmware {
		byComponent[entry["component"].(string)] = entry
	}
	return byComponent
}

func (h *host) biosValue(name string) any {
	h.t.Helper()
	var shown map[string]object
	h.expect(200, "GET", h.path("/bios/"+name), nil).into(&shown)
	return shown[name]["value"]
}

func TestBIOSFirmwareAndRAIDUnderEachVendorsHabits(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	each([][]sim.Quirk{
		nil,
		{sim.DellIdentity, sim.BIOSNeedsApplyTime, sim.NewTaskNotFound, sim.RAIDAtReboot},
		{sim.BIOSRefusesApplyTime, sim.TasksVanish},
		{sim.BIOSUpdateAwaitsReboot},
		{sim.IDRAC9Before6, sim.BIOSNeedsApplyTime, sim.RAIDNeedsRunningHost, sim.NoSystemsAfterRestart},
		{sim.MultipartUpdateOnly, sim.NoBootProgress, sim.BIOSAnswersLate, sim.ReturnsByFits, sim.InsertByTask, sim.LateOverride},
	}, func(quirks []sim.Quirk) {
		h := s.manageableHost(sim.MachineConfig{Quirks: quirks})
		t.Logf("%s has %v", h.Name(), quirks)
		assert.Equal(t, "Enabled", h.biosValue("LogicalProc"))
		initial := h.firmware()["bios"]["current_version"]
		h.wantMirrors()
		h.clean("manageable", task("raid", "delete_configuration", nil),
			task("raid", "create_configuration", nil), biosTask(), s.firmwareTask(sim.BMCFirmware, sim.BIOSFirmware))

		machine := h.Snapshot()
		assert.Len(t, machine.Volumes, 2)
		assert.Len(t, h.node().RAIDConfig["logical_disks"], 2)
		assert.Equal(t, "90", h.biosValue("PowerOnDelay"))
		assert.Equal(t, 2, machine.UpdateRequests)
		bios := h.firmware()["bios"]
		assert.Equal(t, []any{initial, "9.9", "9.9"},
			[]any{bios["initial_version"], bios["current_version"], bios["last_version_flashed"]})
		assert.Equal(t, "9.9", h.firmware()["bmc"]["current_version"])
		assert.False(t, machine.PoweredOn)

		h.clean("manageable", task("raid", "create_configuration", nil), biosTask())
		assert.Equal(t, machine.Boots+1, h.Snapshot().Boots, "what is right already costs no reboot")
		h.clean("manageable", task("bios", "factory_reset", nil), task("raid", "delete_configuration", nil))
		assert.Equal(t, "Enabled", h.biosValue("LogicalProc"))
		assert.Empty(t, h.Snapshot().Volumes)
	})
}

func TestHardwareStepsFailWithTheBMCsWords(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--bmc-retry-time", "2s")
	type failure struct {
		quirks []sim.Quirk
		faults sim.Faults
		task   object
		says   string
	}
	each([]failure{
		{quirks: []sim.Quirk{sim.BIOSDiscardsValue}, task: biosTask(), says: "the BIOS to apply LogicalProc"},
		{faults: sim.Faults{TaskError: "the image is not signed"}, task: s.firmwareTask(sim.BIOSFirmware), says: "the image is not signed"},
		{quirks: []sim.Quirk{sim.TaskCompletesWithErrors}, task: s.firmwareTask(sim.BMCFirmware), says: "task"},
		{quirks: []sim.Quirk{sim.TasksVanish}, faults: sim.Faults{TaskError: "unseen"}, task: s.firmwareTask(sim.BIOSFirmware), says: "bios"},
	}, func(test failure) {
		h := s.manageableHost(sim.MachineConfig{Quirks: test.quirks})
		h.fault(test.faults)
		n := h.clean("clean failed", test.task)
		assert.Contains(t, n.LastError, test.says)
		assert.Equal(t, "clean failure", n.Fault)
	})
	h := s.manageableHost(sim.MachineConfig{})
	assert.Contains(t, h.clean("clean failed", task("raid", "create_configuration", nil)).LastError,
		"no target_raid_config")
}

func TestSoftwareRAIDIsMadeByTheAgent(t *testing.T) {
	t.Parallel()
	h := startSite(t).manageableHost(sim.MachineConfig{
		Disks: []sim.Disk{{Name: "/dev/sda", SizeGiB: 100}, {Name: "/dev/sdb", SizeGiB: 100}},
	})
	h.set(object{"/raid_interface": "agent"})
	h.request(204, "PUT", "/states/raid",
		object{"logical_disks": []object{{"size_gb": "MAX", "raid_level": "1", "controller": "software"}}})
	n := h.clean("manageable", task("raid", "delete_configuration", nil), task("raid", "create_configuration", nil))
	assert.Len(t, n.RAIDConfig["logical_disks"], 1)
	assert.Len(t, h.Snapshot().SoftwareRAID, 1)
	assert.Empty(t, h.clean("manageable", task("raid", "delete_configuration", nil)).RAIDConfig)
}

func TestServicingComesBackToTheInstance(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t)
	h := s.activeHost(sim.MachineConfig{
		Agent: sim.AgentConfig{Steps: []sim.Step{{Kind: sim.ServiceStep, Name: "tune", Abortable: true}}},
	})
	service := func(tasks ...object) object { return object{"service_steps": tasks} }

	h.power("power off")
	h.run("service", "active", service(biosTask(), s.firmwareTask(sim.NICFirmware)))
	machine := h.awaitRunning(sim.RunningDisk)
	assert.Equal(t, "9.9", machine.Firmware[sim.NICFirmware])
	assert.Equal(t, "Disabled", h.biosValue("LogicalProc"))
	assert.Equal(t, []string{"deploy.write_image"}, machine.Steps)

	h.run("service", "active", service(task("deploy", "tune", nil)))
	assert.Empty(t, h.awaitRunning(sim.RunningDisk).CD)

	h.ask("service", service(task("deploy", "tune", nil), task("deploy", "hold", nil)))
	h.awaitState("service hold")
	assert.Empty(t, h.run("abort", "active").LastError)
	h.awaitRunning(sim.RunningDisk)

	h.fault(sim.Faults{FailingStep: "tune"})
	assert.Equal(t, "service failure", h.run("service", "service failed", service(task("deploy", "tune", nil))).Fault)
	assert.Contains(t, h.expect(409, "PUT", h.path("/states/provision"), object{"target": "abort"}).fault(), "maintenance")
	h.request(202, "DELETE", "/maintenance", nil)
	h.run("abort", "active")
	machine = h.awaitRunning(sim.RunningDisk)
	assert.Equal(t, 1, machine.ImageWrites)
	assert.Equal(t, 1, machine.ForcedOffsOfOS, "only the client's own power off cuts the instance off")
}

func TestAbortWaitsForAFirmwareUpdate(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--bmc-retry-time", "4s")
	h := s.activeHost(sim.MachineConfig{})
	h.fault(sim.Faults{TaskHangs: true})
	h.ask("service", object{"service_steps": []object{s.firmwareTask(sim.BMCFirmware), biosTask()}})
	h.awaitState("service wait")
	h.ask("abort")
	assert.Equal(t, "service wait", h.node().State)
	require.NoError(t, h.Heal())
	h.settle("active")
	assert.Equal(t, "9.9", h.firmware()["bmc"]["current_version"])
	assert.Zero(t, h.Snapshot().BIOSChanges)
}

func rescued(h *host) {
	h.run("rescue", "rescue", object{"rescue_password": "let me in"})
	assert.True(h.t, h.Snapshot().RescuePasswordHashed)
}

func TestRescueAndUnrescue(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{})
	h.set(object{"/rescue_interface": "agent"})
	h.deployLiveISO()
	rescued(h)
	assert.NotContains(t, h.Snapshot().RescuePassword, "let me in")
	h.run("unrescue", "active")
	h.awaitRunning(sim.RunningLiveISO)
	rescued(h)
	h.run("deleted", "available")
}

func TestAFirmwareRequestThatKeepsFailingIsGivenUp(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--bmc-retry-time", "2s")
	h := s.manageableHost(sim.MachineConfig{})
	var asked atomic.Int32
	h.Intercept(func(call sim.Call) sim.Verdict {
		if !strings.HasSuffix(call.Path, "SimpleUpdate") {
			return sim.Proceed
		}
		asked.Add(1)
		return sim.Drop
	})
	assert.Contains(t, h.clean("clean failed", s.firmwareTask(sim.BIOSFirmware)).LastError,
		"neither a task nor a change")
	assert.EqualValues(t, 2, asked.Load())
}

func TestFailedServicingLeavesALiveISOBootable(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{})
	h.deployLiveISO()
	h.run("service", "service failed", object{"service_steps": []object{task("deploy", "polish", nil)}})
	h.run("abort", "active")
	h.power("rebooting")
	h.awaitRunning(sim.RunningLiveISO)
}

func TestAStepsSecretsAreNotShown(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--bmc-retry-time", "4s")
	h := s.manageableHost(runningMachine)
	h.run("adopt", "active")
	for _, secret := range []object{
		task("bios", "apply_configuration", object{"settings": []object{{"name": "SetupPassword", "value": "s3cret"}}}),
		task("firmware", "update", object{"settings": []object{
			{"component": "bmc", "url": s.rack.FirmwareImage(sim.BMCFirmware, "2").URL + "?sig=s3cret"},
		}}),
	} {
		reached, release := h.stall(func(call sim.Call) bool {
			return call.Method != "GET" && !strings.Contains(call.Path, "Session")
		})
		h.ask("service", object{"service_steps": []object{secret}})
		await.Receive(t, reached)
		shown := string(h.expect(200, "GET", h.path("?fields=service_step"), nil).body)
		assert.Contains(t, shown, "settings")
		assert.NotContains(t, shown, "s3cret")
		release(sim.Proceed)
		h.settle("active")
	}
}
