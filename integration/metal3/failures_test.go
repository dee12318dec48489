//go:build metal3

package metal3

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

const complaint = "the simulator was told to fail"

// TestFailures checks that a failure shows on its host, and that the host gets past it.
func TestFailures(t *testing.T) {
	s := startSite(t)
	scenarios := map[string]func(*host){
		"password": correctThePassword, "inspection": failInspection, "checksum": correctTheChecksum,
		"cleaning": failCleaning, "preparation": failPreparation, "servicing-retried": retryServicing,
		"servicing-withdrawn": withdrawServicing, "deleted-while-inspecting": deleteWhileInspecting,
		"deleted-while-writing": deleteWhileWriting, "image-with-login": failImageWithLogin,
		"live-iso-with-login": failLiveISOWithLogin,
	}
	var hosts []*host
	for name := range scenarios {
		h := s.addHost(t, "redfish-virtualmedia", sim.MachineConfig{Name: name}, nil)
		h.errorsExpected = !strings.HasPrefix(name, "deleted")
		hosts = append(hosts, h)
	}
	phase(t, "host", hosts, func(h *host) { scenarios[h.Name()](h) })
	t.Run("logs", s.checkLogs)
}

// awaitError waits until the host has shown an error of a type, with some words in it.
func (h *host) awaitError(errorType, words string) {
	h.t.Helper()
	h.eventually(func() error {
		_, shown := h.watch.Seen(h.Name())
		found := slices.ContainsFunc(shown, func(text string) bool {
			return strings.HasPrefix(text, errorType) && strings.Contains(text, words)
		})
		return await.Check(found, "no %s with %q among %q", errorType, words, shown)
	})
}

func correctThePassword(h *host) {
	h.SetPassword("s3cret-changed")
	h.register()
	h.awaitError("registration error", "password")
	require.NoError(h.t, h.Merge("Secret", h.Name(), `{"stringData": {"password": "s3cret-changed"}}`))
	h.awaitState("available")
}

func failInspection(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents") // release 0.4 repeats the inspector's error, and does not try again
	h.fault(sim.Faults{InspectionError: complaint})
	h.register()
	h.awaitError("inspection error", complaint)
	h.fault(sim.Faults{})
	h.awaitState("available")
}

func correctTheChecksum(h *host) {
	image := h.diskImage()
	image["checksum"] = h.images.Kernel.SHA256
	h.spec = object{"image": image}
	h.register()
	h.awaitError("provisioning error", "checksum")
	h.patch(hostKind, object{"image": h.diskImage()})
	h.awaitState("provisioned")
	h.awaitRunning(sim.RunningDisk)
}

func failCleaning(h *host) {
	h.provisionWith(nil)
	h.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
	h.patch(hostKind, object{"image": nil})
	h.awaitError("provisioning error", "erase_devices_metadata")
	h.fault(sim.Faults{})
	h.awaitState("available")
	require.Empty(h.t, h.Snapshot().Installed.ImageSHA256)
}

func failPreparation(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents") // release 0.4 has no RAID for this scheme
	h.register()
	h.awaitState("available")
	h.fault(sim.Faults{TaskError: complaint})
	h.patch(hostKind, object{"raid": object{"hardwareRAIDVolumes": []object{{"level": "1"}}}})
	h.awaitError("preparation error", complaint)
	h.fault(sim.Faults{})
	h.awaitMachine(func(machine sim.Snapshot) bool { return len(machine.Volumes) == 1 })
	h.awaitState("available")
}

func failServicing(h *host) {
	bmo.NeedCRD(h.t, "hostupdatepolicies")
	h.provisionWith(nil)
	h.Create(h.t, bmo.Resource("HostUpdatePolicy", h.Name(), object{"firmwareUpdates": "onReboot"}))
	awaitReportedVersion(h, sim.BIOSFirmware, h.Snapshot().Firmware[sim.BIOSFirmware])
	askForFirmware(h, "3.0.0", sim.BIOSFirmware)
	awaitChangeDetected(h, componentsKind, "True")
	h.fault(sim.Faults{TaskError: complaint})
	h.annotate(rebootAnnotation, "")
	h.awaitError("servicing error", complaint)
}

func retryServicing(h *host) {
	failServicing(h)
	h.fault(sim.Faults{})
	awaitVersion(h, sim.BIOSFirmware, "3.0.0")
	h.awaitState("provisioned")
	h.awaitRunning(sim.RunningDisk)
}

func withdrawServicing(h *host) {
	failServicing(h)
	h.patch(componentsKind, object{"updates": []object{}})
	h.awaitLooks()
	// The operator sends no abort to a node with a fault, and does not clear this fault itself.
	require.NoError(h.t, h.api.Call(http.StatusAccepted, "DELETE", h.nodePath()+"/maintenance", nil))
	if !bmo.HasCRD("baremetalhosts", "ociAuthSecretName") { // releases before 0.13 leave the abort to a person too
		require.NoError(h.t, h.api.Send(http.StatusAccepted, "PUT", h.nodePath()+"/states/provision",
			"application/json", `{"target": "abort"}`, nil))
	}
	h.awaitNodeIn("active")
	h.awaitState("provisioned")
	h.awaitRunning(sim.RunningDisk)
}

func deleteWhileInspecting(h *host) {
	bmo.NeedCRD(h.t, "baremetalhosts", "ociAuthSecretName") // older releases wait for the inspection to time out
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.register()
	h.awaitNodeIn("inspect wait")
	h.askToDelete()
	h.awaitGone()
}

func deleteWhileWriting(h *host) {
	h.register()
	h.awaitState("available")
	beginDiskImage(h)
	h.askToDelete()
	h.awaitGone()
}
