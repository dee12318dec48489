package integration

import (
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/pxe/oci/ocitest"
)

func TestAutodetectChoosesByInstanceInfo(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--kernel-params", "ours=1")
	h := s.availableHost(sim.MachineConfig{})
	h.set(object{"/instance_info/boot_iso": s.images.LiveISO.URL, "/driver_info/force_persistent_boot_device": "Never"})
	h.run("active", "active")
	assert.Equal(t, "Disabled", h.awaitRunning(sim.RunningLiveISO).OverrideEnabled)

	h.set(object{
		"/instance_info": object{
			"image_source": s.images.Disk.URL, "image_checksum": s.images.Disk.SHA256,
			"capabilities": object{"secure_boot": "true"},
		},
		"/driver_info/kernel_append_params": "%default%\r\n theirs=2",
		"/network_data": object{
			"links": []object{}, "networks": []object{}, "services": []object{{"type": "dns", "address": "192.0.2.53"}},
		},
	})
	h.fault(sim.Faults{HangingStep: "write_image"})
	h.ask("rebuild")
	h.awaitStep("deploy.write_image")
	assert.Contains(t, h.Snapshot().KernelLine, "ours=1 theirs=2")
	assert.Contains(t, h.Snapshot().NetworkData, "192.0.2.53")
	assert.False(t, h.Snapshot().SecureBootActive, "the agent may be unsigned")
	h.finishWriting()
	assert.True(t, h.Snapshot().SecureBootActive)
	h.run("deleted", "available")
	assert.False(t, h.Snapshot().SecureBootEnabled)
}

func TestANodeMayNameTheURLThatItsBMCBootsFrom(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{})
	h.useLiveISO()
	h.set(object{"/driver_info/external_http_url": "[::1]:6180"})
	assert.Contains(t, h.refused("active"), "external_http_url must have the form")

	external := "http://" + strings.Replace(h.bootAddress, "127.0.0.1", "localhost", 1) + "/"
	h.set(object{"/driver_info/external_http_url": external})
	h.deployLiveISO()
	assert.Regexp(t, "^"+external+"[^/]", h.Snapshot().CD)
}

func TestCustomAgentRunsTheRequestsSteps(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{
		Agent: sim.AgentConfig{Steps: []sim.Step{{Kind: sim.DeployStep, Name: "install_coreos"}}},
	})
	h.set(object{"/deploy_interface": "custom-agent"})
	h.run("active", "active", object{
		"deploy_steps": []object{{"interface": "deploy", "step": "install_coreos", "args": object{}, "priority": 80}},
		"configdrive":  object{"user_data": "ignition"},
	})
	assert.Equal(t, object{"user_data": "ignition"}, h.Snapshot().NodeConfigDrive,
		"the step reads it from the node, as the client gave it")
	assert.Equal(t, []string{"deploy.install_coreos"}, h.Snapshot().Steps)
	assert.Equal(t, "Hdd", h.Snapshot().OverrideTarget)
}

func TestTemplatesAndRunbooksDrivePlans(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.manageableHost(sim.MachineConfig{})
	h.request(204, "PUT", "/traits", object{"traits": []string{"CUSTOM_NO_SMT", "CUSTOM_WIPE"}})
	s.expect(201, "POST", "/v1/runbooks", object{"name": "CUSTOM_WIPE", "steps": []object{
		{"interface": "deploy", "step": "erase_devices", "args": object{}, "order": 1},
	}})
	s.expect(204, "PUT", "/v1/runbooks/CUSTOM_WIPE/traits", object{"traits": []string{"CUSTOM_WIPE"}})
	h.run("clean", "manageable", object{"runbook": "CUSTOM_WIPE"})
	assert.Equal(t, []string{"clean.erase_devices"}, h.Snapshot().Steps)

	step := biosTask()
	step["priority"] = 150
	s.expect(201, "POST", "/v1/deploy_templates", object{"name": "CUSTOM_NO_SMT", "steps": []object{step}})
	h.run("provide", "available")
	h.useDisk()
	h.set(object{"/instance_info/traits": []string{"CUSTOM_OTHER"}})
	assert.Contains(t, h.refused("active"), "CUSTOM_OTHER")
	h.set(object{"/instance_info/traits": []string{"CUSTOM_NO_SMT"}})
	h.run("active", "active")
	assert.Equal(t, "Disabled", h.awaitRunning(sim.RunningDisk).BIOS["LogicalProc"])
}

func TestPartitionImagesGetTheirLayoutAndALoader(t *testing.T) {
	t.Parallel()
	h := startSite(t).availableHost(sim.MachineConfig{BootMode: sim.Legacy})
	h.useDisk()
	h.set(object{"/instance_info/image_type": "partition"})
	assert.Contains(t, h.refused("active"), "root_gb")
	h.set(object{"/instance_info/root_gb": "10", "/instance_info/swap_mb": 512})
	h.run("active", "active")
	layout := h.awaitRunning(sim.RunningDisk).Installed.Partitions
	assert.Equal(t, []int{10240, 512}, []int{layout.RootMB, layout.SwapMB})
}

func TestImagesFromAnOCIRegistry(t *testing.T) {
	t.Parallel()
	registry := ocitest.New(t, "me:s3cret-of-the-registry")
	certificate, err := os.ReadFile(registry.CAFile)
	require.NoError(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certificate)
	s := newSite(t, dbtest.URL(t), sim.Config{RootCAs: trusted}, "--image-ca-file", registry.CAFile)
	s.serve().start()
	h := s.availableHost(sim.MachineConfig{})

	image := registry.Push("os:1", ocitest.Image{Data: []byte("a disk"), DiskType: "raw"})
	h.set(object{"/instance_info": object{"image_source": image, "image_pull_secret": "me:wrong-s3cret"}})
	assert.NotContains(t, h.run("active", "deploy failed").LastError, "s3cret")
	assert.Zero(t, h.Snapshot().Boots)
	h.set(object{"/instance_info/image_pull_secret": "me:s3cret-of-the-registry"})
	h.run("active", "active")
	assert.Equal(t, 1, registry.Downloads())
}

func TestAConductorServesOnlyItsGroup(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.addHost(sim.MachineConfig{})
	h.expect(400, "PATCH", h.path(""), []object{{"op": "add", "path": "/conductor_group", "value": "far"}})
	s.conductor("remote", "--conductor-group", "Far").start()
	h.set(object{"/conductor_group": "far"})
	for _, verb := range [][2]string{{"manage", "manageable"}, {"provide", "available"}} {
		h.run(verb[0], verb[1])
	}
	assert.Contains(t, h.lastEvent("verify_done"), "conductor remote")
	assert.Contains(t, h.lastEvent("clean_done"), "conductor remote")
}
