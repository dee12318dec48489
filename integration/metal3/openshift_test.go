//go:build metal3

package metal3

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

const ignition = `{"ignition": {"version": "3.2.0"}, "note": "` + userData + `"}`

// TestOpenShift uses the operator as OpenShift does: each host gets its agent from a PreprovisioningImage, and the
// installers name a custom step or a live ISO. Every host is in the middle of that when unironic is killed.
func TestOpenShift(t *testing.T) {
	s := startSite(t)
	// Without a ramdisk of its own, the operator leaves PreprovisioningImages to another controller.
	s.operator.Environment = slices.DeleteFunc(s.operator.Environment,
		func(variable string) bool { return strings.HasPrefix(variable, "DEPLOY_RAMDISK_URL=") })
	s.operator.Flags = append(s.operator.Flags, "-build-preprov-image")
	s.operator.Restart(t)

	var hosts []*host
	begin, finish := map[*host]func(*host){}, map[*host]func(*host){}
	add := func(scheme, name string, beforeKill, afterKill func(*host)) {
		agent := sim.AgentConfig{Steps: sim.OpenShiftSteps()}
		h := s.addHost(t, scheme, sim.MachineConfig{Name: name, Agent: agent}, nil)
		hosts, begin[h], finish[h] = append(hosts, h), beforeKill, afterKill
	}
	add("redfish-virtualmedia", "coreos-by-iso", beginCoreOS, finishCoreOS)
	add("ipmi", "coreos-by-network", beginCoreOSFromURL, finishCoreOSFromURL)
	add("redfish-virtualmedia", "coreos-failing", failCoreOS, repairCoreOS)
	add("redfish-virtualmedia", "assisted", beginAssistedInstall, finishAssistedInstall)
	add("redfish-virtualmedia", "detached-live-iso", detachLiveISO, attachLiveISO)

	phase(t, "before kill -9", hosts, func(h *host) { begin[h](h) })
	s.restartUnironic(t)
	phase(t, "after kill -9", hosts, func(h *host) { finish[h](h) })
	t.Run("logs", s.checkLogs)
}

const coreOSParameter = "ignition.platform.id=metal"

// registerWithImage also answers the host's PreprovisioningImage, as OpenShift's image-customization-controller does.
// Its ISO is ready-made, so it carries no token and its agent inspects at every boot.
func (h *host) registerWithImage(spec object) {
	const kind = "PreprovisioningImage"
	h.spec = spec
	h.register()
	var request struct {
		Metadata struct{ Generation int }
		Spec     struct {
			Architecture  string
			AcceptFormats []string
		}
	}
	h.eventually(func() error { return h.Get(kind, h.Name(), &request) })
	status := object{
		"architecture": request.Spec.Architecture,
		"conditions": []object{{
			"type": "Ready", "status": "True", "reason": "ImageSuccess", "message": "",
			"observedGeneration": request.Metadata.Generation, "lastTransitionTime": "2026-01-01T00:00:00Z",
		}},
	}
	if slices.Contains(request.Spec.AcceptFormats, "iso") {
		iso := h.rack.AgentISO(h.api.URL, "ipa-inspection-collectors=default")
		status["format"], status["imageUrl"] = "iso", iso.URL
	} else {
		status["format"], status["imageUrl"] = "initrd", h.images.Ramdisk.URL
		status["extraKernelParams"] = coreOSParameter
	}
	h.SetStatus(h.t, kind, h.Name(), status)
}

// awaitStep waits until the agent has begun a deploy step at least so many times.
func (h *host) awaitStep(name string, times int) sim.Snapshot {
	h.t.Helper()
	return h.awaitMachine(func(machine sim.Snapshot) bool {
		return len(slices.DeleteFunc(machine.Steps, func(step string) bool { return step != "deploy."+name })) >= times
	})
}

func beginCoreOS(h *host) {
	h.registerWithImage(nil)
	awaitHardware(h)
	h.fault(sim.Faults{HangingStep: sim.InstallCoreOS})
	h.Create(h.t, bmo.Secret(h.Name()+"-ignition", object{"userData": ignition}))
	h.patch(hostKind, object{
		"customDeploy": object{"method": sim.InstallCoreOS}, "userData": object{"name": h.Name() + "-ignition"},
	})
	machine := h.awaitStep(sim.InstallCoreOS, 1)
	assert.Equal(h.t, true, machine.StepNode["automated_clean"])
	assert.Equal(h.t, 1, machine.Boots, "one boot serves inspection, cleaning and the deploy")
}

func finishCoreOS(h *host) {
	assert.JSONEq(h.t, ignition, fmt.Sprint(h.finishCustomStep().Installed.Ignition))
	detachAndAttach(h)
	h.patch(hostKind, object{"customDeploy": nil})
	deprovision(h)
	deleteHost(h)
}

func beginCoreOSFromURL(h *host) {
	image := h.diskImage()
	image["url"] = withLogin(h.images.Disk.URL)
	h.fault(sim.Faults{HangingStep: sim.InstallCoreOS})
	h.registerWithImage(object{
		"customDeploy": object{"method": sim.InstallCoreOS}, "image": image, "automatedCleaningMode": "disabled",
	})
	machine := h.awaitStep(sim.InstallCoreOS, 1)
	assert.Contains(h.t, strings.Fields(machine.KernelLine), coreOSParameter)
	assert.Equal(h.t, false, machine.StepNode["automated_clean"])
	assert.Subset(h.t, machine.StepNode["instance_info"], object{"image_source": image["url"]})
}

func finishCoreOSFromURL(h *host) {
	assert.Equal(h.t, h.images.Disk.SHA256, h.finishCustomStep().Installed.ImageSHA256)
	deleteHost(h)
}

// failCoreOS shows a habit of the operator: a host with no image never has "the same image" as its node, so a failed
// step is repeated, and the host shows no error. The history has the reason.
func failCoreOS(h *host) {
	h.fault(sim.Faults{FailingStep: sim.InstallCoreOS})
	h.registerWithImage(object{"customDeploy": object{"method": sim.InstallCoreOS}})
	h.awaitStep(sim.InstallCoreOS, 2)
	h.fault(sim.Faults{HangingStep: sim.InstallCoreOS})
	var page struct {
		History []struct{ Event string }
	}
	require.NoError(h.t, h.api.Call(http.StatusOK, "GET", "/unironic/history?node=default~"+h.Name(), &page))
	assert.Contains(h.t, fmt.Sprint(page.History), "failed at step deploy."+sim.InstallCoreOS)
}

func repairCoreOS(h *host) { h.finishCustomStep() }

func (h *host) finishCustomStep() sim.Snapshot {
	h.t.Helper()
	h.fault(sim.Faults{})
	h.awaitState("provisioned")
	machine := h.awaitRunning(sim.RunningDisk)
	assert.Equal(h.t, 1, machine.ImageWrites)
	assert.Empty(h.t, machine.CD)
	return machine
}

// beginAssistedInstall leaves the step waiting for somebody to start the installation. The assisted installer forces a
// reboot when its image changes meanwhile.
func beginAssistedInstall(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents") // older releases may not know a forced reboot
	h.fault(sim.Faults{HangingStep: sim.StartAssistedInstall})
	h.registerWithImage(object{
		"customDeploy": object{"method": sim.StartAssistedInstall}, "automatedCleaningMode": "disabled",
	})
	boots := h.awaitStep(sim.StartAssistedInstall, 1).Boots
	h.awaitNodeIn("wait call-back")
	h.annotate(rebootAnnotation, `{"force": true}`)
	assert.Greater(h.t, h.awaitStep(sim.StartAssistedInstall, 2).Boots, boots)
}

func finishAssistedInstall(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents")
	h.awaitLooks()
	h.awaitNodeIn("wait call-back")
	before := h.finishCustomStep()
	assert.Zero(h.t, before.Erases)
	h.detach()
	assert.Equal(h.t, before.BootState, h.Snapshot().BootState)
}

// detachLiveISO does what the assisted installer does with its discovery ISO. The operator deletes the node.
func detachLiveISO(h *host) {
	h.registerWithImage(object{"automatedCleaningMode": "disabled"})
	h.awaitState("available")
	provisionLiveISO(h)
	before := h.Snapshot()
	require.NotEqual(h.t, h.images.LiveISO.URL, before.CD, "the BMC reads the ISO from unironic")
	h.detach()
	assert.Equal(h.t, before.BMCWrites, h.Snapshot().BMCWrites)
	assert.NoError(h.t, h.readsLiveISO(before.CD))
}

func attachLiveISO(h *host) {
	require.NoError(h.t, h.readsLiveISO(h.Snapshot().CD))
	h.PressPowerButton()
	h.PressPowerButton()
	before := h.awaitRunning(sim.RunningLiveISO)
	assert.Equal(h.t, h.images.LiveISO.SHA256, before.LiveISOSHA256)

	h.annotate(detachedAnnotation, nil)
	awaitAdoption(h, before)
	assert.Equal(h.t, h.images.LiveISO.SHA256, reboot(h, "", sim.RunningLiveISO).LiveISOSHA256)

	// The ISO is given up once the machine boots something else.
	h.patch(hostKind, object{"image": nil})
	h.awaitState("available")
	h.patch(hostKind, object{"image": h.diskImage()})
	h.awaitState("provisioned")
	h.awaitRunning(sim.RunningDisk)
	h.eventually(func() error {
		err := h.readsLiveISO(before.CD)
		return await.Check(err != nil && strings.Contains(err.Error(), "404"), "reading the old ISO gives %v", err)
	})
}

// readsLiveISO reads a URL as a BMC would, with no login.
func (h *host) readsLiveISO(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return await.Check(fmt.Sprintf("%x", sha256.Sum256(content)) == h.images.LiveISO.SHA256,
		"the answer is %s, and not the ISO", response.Status)
}
