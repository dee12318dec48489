package integration

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func TestDeployWritesTheImageAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for _, mode := range []sim.BootMode{sim.UEFI, sim.Legacy} {
		h := s.availableHost(sim.MachineConfig{BootMode: mode})
		h.fault(sim.Faults{HangingStep: "write_image"})
		h.useDisk()
		h.ask("active",
			object{"configdrive": object{"meta_data": object{"hostname": "web-1"}, "user_data": "#cloud-config\n"}})
		h.awaitStep("deploy.write_image")
		assert.Equal(t, "write_image", h.awaitState("wait call-back").DeployStep["step"])
		booting := h.Snapshot()
		assert.Contains(t, booting.KernelLine, "ipa-api-url="+s.url)
		assert.Equal(t, s.images.Kernel.SHA256, booting.KernelSHA256)
		require.NoError(t, h.Heal())

		n := h.settle("active")
		machine := h.awaitRunning(sim.RunningDisk)
		assert.Equal(t, "power on", n.Power)
		assert.Equal(t, "******", n.InstanceInfo["configdrive"])
		assert.Empty(t, n.DeployStep)
		assert.Equal(t, mode, machine.BootMode)
		assert.Equal(t, mode == sim.UEFI, machine.Installed.Bootloader)
		assert.Equal(t, "#cloud-config\n", machine.Installed.ConfigDrive["openstack/latest/user_data"])
		assert.Contains(t, machine.Installed.ConfigDrive["openstack/latest/meta_data.json"], "web-1")
		assert.Equal(t, 1, machine.ImageWrites)
		assert.Empty(t, machine.CD)
		response, err := http.Get(booting.CD)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, 404, response.StatusCode, "the ISO's URL ends with the boot")

		h.run("rebuild", "active")
		assert.Equal(t, "#cloud-config\n", h.Snapshot().Installed.ConfigDrive["openstack/latest/user_data"],
			"a rebuild keeps the config drive")

		assert.Empty(t, h.run("deleted", "available").InstanceInfo)
		machine = h.Snapshot()
		assert.Empty(t, machine.Installed.ImageSHA256)
		assert.False(t, machine.PoweredOn)
		assert.NotContains(t, machine.Steps, "clean.erase_devices", "only metadata is erased by default")
	}
}

func TestDeployFromAReadyMadeAgentISO(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.availableHost(sim.MachineConfig{Agent: sim.AgentConfig{PlainHTTP: true, DropForcedBeats: true}})
	h.set(object{"/driver_info/deploy_iso": s.rack.AgentISO(s.url).URL})
	h.deployDisk()
}

func TestFastTrackBootsTheAgentOnce(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--fast-track")
	h := s.manageableHost(sim.MachineConfig{})
	assert.Equal(t, "power on", h.run("provide", "available").Power)
	h.deployDisk()
	assert.Equal(t, 2, h.Snapshot().Boots, "the agent, and then the disk")

	// A token belongs to one boot.
	h.run("deleted", "available")
	first := h.Snapshot().KernelLine
	h.power("power off")
	assert.Empty(t, h.Snapshot().CD)
	h.run("manage", "manageable")
	h.run("provide", "available")
	assert.NotEqual(t, tokenIn(t, first), tokenIn(t, h.Snapshot().KernelLine))
}

func tokenIn(t *testing.T, kernelLine string) string {
	_, rest, found := strings.Cut(kernelLine, "ipa-agent-token=")
	require.True(t, found, kernelLine)
	return strings.Fields(rest)[0]
}

func TestInBandStepsRunByPriority(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{Agent: sim.AgentConfig{Steps: []sim.Step{
		{Kind: sim.DeployStep, Name: "after_image", Priority: 70},
		{Kind: sim.DeployStep, Name: "needs_reboot", Priority: 90, RebootRequested: true},
		{Kind: sim.DeployStep, Name: "switched_off", Priority: 85},
		{Kind: sim.DeployStep, Name: "asked_for"},
	}}})
	h.useDisk()
	h.run("active", "active", object{"deploy_steps": []object{
		{"interface": "deploy", "step": "asked_for", "priority": 75, "args": object{}},
		{"interface": "deploy", "step": "switched_off", "priority": 0, "args": object{}},
	}})
	machine := h.Snapshot()
	assert.Equal(t, []string{"deploy.needs_reboot", "deploy.write_image", "deploy.asked_for", "deploy.after_image"},
		machine.Steps)
	assert.Equal(t, 3, machine.Boots)
}

func TestRootDeviceHintsChooseTheDisk(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{
		Disks: []sim.Disk{{Name: "/dev/sda", SizeGiB: 100}, {Name: "/dev/sdb", SizeGiB: 900}},
	})
	h.useDisk()
	h.set(object{"/instance_info/root_device": object{"size": ">= 1000"}})
	assert.Contains(t, h.run("active", "deploy failed").LastError, "No suitable device")
	assert.Empty(t, h.Snapshot().Installed.Name, "no other disk stands in")
	assert.Contains(t, h.power("power on").LastError, "No suitable device", "a failed state keeps its cause")

	h.set(object{"/instance_info/root_device": object{"size": ">= 500"}})
	h.run("active", "active")
	assert.Equal(t, "/dev/sdb", h.Snapshot().Installed.Name)
}

func TestChecksumFilesAreResolvedOnTheServer(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.availableHost(sim.MachineConfig{})
	h.useDisk()
	disk := s.images.Disk

	other := s.rack.Publish("OTHER", []byte(disk.SHA256+"  a.raw\n"+disk.SHA256+"  b.raw\n"))
	h.set(object{"/instance_info/image_checksum": other.URL})
	assert.Contains(t, h.run("active", "deploy failed").LastError, "b.raw")
	assert.Zero(t, h.Snapshot().Boots, "it fails before the machine is touched")

	listed := "# made on a build host\r\n" + strings.ToUpper(disk.SHA256) + " */srv/build/" + disk.Name + "\r\n"
	h.set(object{"/instance_info/image_checksum": s.rack.Publish("SUMS", []byte(listed)).URL})
	h.run("active", "active")
}

func TestCachedImagesAreDownloadedOnce(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--image-download-source", "local")
	hosts := []*host{
		s.availableHost(sim.MachineConfig{}), s.availableHost(sim.MachineConfig{}),
		s.availableHost(sim.MachineConfig{}),
	}
	each(hosts, (*host).deployDisk)
	assert.Equal(t, 1, s.rack.Downloads(s.images.Disk))
	assert.Equal(t, 1, s.rack.Downloads(s.images.Ramdisk))
}

func TestRamdiskDeploys(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.availableHost(sim.MachineConfig{Quirks: []sim.Quirk{sim.RefusesContinuous}})
	h.set(object{"/automated_clean": false})
	h.useLiveISO()
	h.run("active", "active", object{"configdrive": object{"user_data": "x"}})
	assert.NotEmpty(t, h.awaitRunning(sim.RunningLiveISO).USB, "the config drive is a USB stick")
	h.power("rebooting")
	assert.Equal(t, 2, h.awaitRunning(sim.RunningLiveISO).Boots,
		"the override is set again for a BMC that has only Once")
	h.run("deleted", "available")
	assert.Empty(t, h.Snapshot().USB)

	h.useLiveISO()
	h.set(object{"/instance_info/ramdisk_image_download_source": "http"})
	h.run("active", "active", object{"configdrive": object{}})
	assert.Equal(t, s.images.LiveISO.URL, h.awaitRunning(sim.RunningLiveISO).CD)
	h.run("deleted", "available")

	h.set(object{"/instance_info": object{
		"kernel": s.images.Kernel.URL, "ramdisk": s.images.Ramdisk.URL, "ramdisk_kernel_arguments": "console=ttyS1",
	}})
	h.run("active", "active")
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.KernelLine == "root=/dev/ram0 text console=ttyS1" })
}

func TestDeployFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--bmc-retry-time", "1s")
	tests := map[string]struct {
		change object
		says   string
		boots  int
	}{
		"wrong checksum":    {object{"/instance_info/image_checksum": strings.Repeat("0", 64)}, "checksum", 1},
		"missing image":     {object{"/instance_info/image_source": s.images.Disk.URL + ".gone"}, "404", 0},
		"unreachable image": {object{"/instance_info/image_source": "http://" + freeAddress(t) + "/disk.raw"}, "connection refused", 0},
		"missing kernel":    {object{"/driver_info/deploy_kernel": s.images.Kernel.URL + ".gone", "/driver_info/deploy_ramdisk": s.images.Ramdisk.URL}, ".gone", 0},
		"file outside root": {object{"/instance_info/image_source": "file://" + writeFile(t, "private")}, "file-root", 0},
		"wrong password":    {object{"/driver_info/redfish_password": "wrong"}, "401", 0},
	}
	for name, test := range tests {
		h := s.availableHost(sim.MachineConfig{})
		h.useDisk()
		h.set(test.change)
		n := h.run("active", "deploy failed")
		assert.Contains(t, n.LastError, test.says, name)
		assert.Equal(t, "active", n.TargetState, name)
		assert.False(t, n.Maintenance, name)
		machine := h.Snapshot()
		assert.Equal(t, test.boots, machine.Boots, name)
		assert.False(t, machine.PoweredOn, name)
		assert.Empty(t, machine.CD, name)
	}
}

func TestWrongPasswordEndsInEnroll(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.addHost(sim.MachineConfig{})
	h.set(object{"/driver_info/redfish_password": "wrong"})
	assert.Contains(t, h.run("manage", "enroll").LastError, "redfish_password")
	assert.LessOrEqual(t, h.Snapshot().FailedLogins, 2, "a refused login is not repeated")

	s.expect(400, "POST", "/v1/nodes", []byte(`{"driver": `))
}

func TestAdoptionTouchesNothing(t *testing.T) {
	t.Parallel()
	h := startSite(t).manageableHost(sim.MachineConfig{PoweredOn: true})
	h.set(object{"/deploy_interface": "ramdisk", "/boot_interface": "ipxe"})
	assert.Equal(t, "power on", h.run("adopt", "active").Power)
	assert.Zero(t, h.Snapshot().BMCWrites)
}

func TestAnIdleAgentIsNotUsedForAnotherMachine(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--fast-track")
	h := s.manageableHost(sim.MachineConfig{})
	h.run("provide", "available")
	mistaken := h.Machine
	var err error
	h.Machine, err = s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	h.set(object{"/driver_info": h.DriverInfo()})
	h.addPort()
	h.deployDisk()
	assert.Zero(t, mistaken.Snapshot().ImageWrites)
}

func TestAMachineAdoptedDuringADownloadIsNotDeployedOver(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	asked, adoptedMeanwhile := make(chan struct{}, 10), make(chan struct{})
	origin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		select {
		case <-adoptedMeanwhile:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(origin.Close)
	h := s.availableHost(runningMachine)
	h.useDisk()
	h.set(object{"/instance_info/image_source": origin.URL + "/slow.raw"})
	h.ask("active")
	await.Receive(t, asked)
	twin := s.enrol(h.Machine, object{"name": "twin"})
	adopted(twin)
	close(adoptedMeanwhile)
	assert.Contains(t, h.settle("deploy failed").LastError, twin.uuid)
	assert.Zero(t, h.Snapshot().BMCWrites)
}
