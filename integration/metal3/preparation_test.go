//go:build metal3

package metal3

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

const settingsKind, componentsKind = "HostFirmwareSettings", "HostFirmwareComponents"

// configureRAID uses the controller where the operator can, and otherwise software. Release 0.4
// supports only an iDRAC's controller. We recognise that release by its lack of firmware updates.
func configureRAID(h *host) {
	if strings.HasPrefix(h.address.Scheme, "idrac") || h.hasRedfish() && bmo.HasCRD("hostfirmwarecomponents") {
		h.patch(hostKind, object{
			"raid": object{"hardwareRAIDVolumes": []object{{"name": "data", "level": "1", "sizeGibibytes": 100}}},
		})
		h.awaitMachine(func(machine sim.Snapshot) bool {
			return len(machine.Volumes) == 1 && machine.Volumes[0].RAIDType == "RAID1" &&
				machine.Volumes[0].CapacityBytes == 100<<30
		})
	} else {
		h.patch(hostKind, object{
			"raid":            object{"softwareRAIDVolumes": []object{{"level": "1"}}},
			"rootDeviceHints": object{"deviceName": "/dev/md0"},
		})
		h.awaitMachine(func(machine sim.Snapshot) bool {
			return len(machine.SoftwareRAID) == 1 && machine.SoftwareRAID[0].Level == "1"
		})
	}
	h.awaitNodeIn("manageable")
	h.awaitState("available")
}

func changeBIOS(h *host) {
	awaitReportedSetting(h, "LogicalProc", "Enabled")
	h.patch(settingsKind,
		object{"settings": object{"LogicalProc": "Disabled", "PowerOnDelay": 30, "QuietBoot": "false"}})
	awaitSetting(h, "LogicalProc", "Disabled")
	machine := h.Snapshot()
	assert.Equal(h.t, "Disabled", machine.BIOS["LogicalProc"])
	assert.Equal(h.t, int64(30), machine.BIOS["PowerOnDelay"])
	assert.Equal(h.t, false, machine.BIOS["QuietBoot"])
}

func reportBIOS(h *host) {
	awaitReportedSetting(h, "LogicalProc", "Disabled")
	awaitReportedSetting(h, "QuietBoot", "false")
	h.awaitState("available")
}

// beginFirmwareUpdate leaves the BMC's task running. The operator takes up to a minute to notice that
// it has asked, and release 0.8 asks again for an update that ends sooner than that.
func beginFirmwareUpdate(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents")
	awaitReportedVersion(h, sim.BIOSFirmware, h.Snapshot().Firmware[sim.BIOSFirmware])
	h.fault(sim.Faults{TaskHangs: true})
	askForFirmware(h, "2.0.0", sim.BIOSFirmware, sim.BMCFirmware)
	awaitStatus(h, componentsKind, func(status firmwareStatus) bool { return len(status.Updates) == 2 })
}

func finishFirmwareUpdate(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents")
	awaitChangeDetected(h, componentsKind, "False")
	h.fault(sim.Faults{})
	awaitVersion(h, sim.BIOSFirmware, "2.0.0")
	awaitVersion(h, sim.BMCFirmware, "2.0.0")
}

func reportFirmware(h *host) {
	bmo.NeedCRD(h.t, "hostfirmwarecomponents")
	awaitReportedVersion(h, sim.BIOSFirmware, "2.0.0")
	awaitReportedVersion(h, sim.BMCFirmware, "2.0.0")
	h.awaitState("available")
	assert.Equal(h.t, 2, h.Snapshot().UpdateRequests)
}

func service(h *host) {
	bmo.NeedCRD(h.t, "hostupdatepolicies")
	h.Create(h.t, bmo.Resource("HostUpdatePolicy", h.Name(),
		object{"firmwareSettings": "onReboot", "firmwareUpdates": "onReboot"}))
	h.patch(settingsKind, object{"settings": object{"AssetTag": "serviced"}})
	askForFirmware(h, "3.0.0", sim.BIOSFirmware)
	awaitChangeDetected(h, settingsKind, "True")
	awaitChangeDetected(h, componentsKind, "True")
	h.annotate(rebootAnnotation, "")
	awaitSetting(h, "AssetTag", "serviced")
	awaitVersion(h, sim.BIOSFirmware, "3.0.0")
}

func reportServicing(h *host) {
	bmo.NeedCRD(h.t, "hostupdatepolicies")
	awaitReportedSetting(h, "AssetTag", "serviced")
	awaitReportedVersion(h, sim.BIOSFirmware, "3.0.0")
	h.awaitState("provisioned")
	h.awaitNodeIn("active")
	machine := h.awaitRunning(sim.RunningDisk)
	assert.Equal(h.t, "serviced", machine.BIOS["AssetTag"])
	assert.Equal(h.t, 3, machine.UpdateRequests)
	assert.Equal(h.t, 1, machine.ImageWrites)
}

func askForFirmware(h *host, version string, components ...sim.Component) {
	var updates []object
	for _, component := range components {
		updates = append(updates, object{"component": component, "url": h.rack.FirmwareImage(component, version).URL})
	}
	h.patch(componentsKind, object{"updates": updates})
}

// awaitSetting and awaitVersion wait for unironic's lists, which the operator reads only now and then.
func awaitSetting(h *host, name, value string) {
	h.t.Helper()
	h.eventually(func() error {
		var answer map[string]struct{ Value string }
		if err := h.api.Call(http.StatusOK, "GET", h.nodePath()+"/bios/"+name, &answer); err != nil {
			return err
		}
		return await.Check(answer[name].Value == value, "unironic has %v", answer)
	})
}

func awaitVersion(h *host, component sim.Component, version string) {
	h.t.Helper()
	h.eventually(func() error {
		var answer struct{ Firmware []object }
		if err := h.api.Call(http.StatusOK, "GET", h.nodePath()+"/firmware", &answer); err != nil {
			return err
		}
		for _, listed := range answer.Firmware {
			if listed["component"] == string(component) && listed["current_version"] == version {
				return nil
			}
		}
		return fmt.Errorf("unironic has %v", answer.Firmware)
	})
	assert.Equal(h.t, version, h.Snapshot().Firmware[component])
}

// firmwareStatus is that of a HostFirmwareSettings or a HostFirmwareComponents.
type firmwareStatus struct {
	Settings   map[string]string
	Components []struct{ Component, CurrentVersion string }
	Updates    []struct{ URL string }
	Conditions []bmo.Condition
}

func awaitStatus(h *host, kind string, wanted func(firmwareStatus) bool) {
	h.t.Helper()
	h.eventually(func() error {
		var current struct{ Status firmwareStatus }
		if err := h.Get(kind, h.Name(), &current); err != nil {
			return err
		}
		return await.Check(wanted(current.Status), "the %s are %+v", kind, current.Status)
	})
}

func awaitReportedSetting(h *host, name, value string) {
	h.t.Helper()
	awaitStatus(h, settingsKind, func(status firmwareStatus) bool { return status.Settings[name] == value })
}

func awaitReportedVersion(h *host, component sim.Component, version string) {
	h.t.Helper()
	awaitStatus(h, componentsKind, func(status firmwareStatus) bool {
		for _, listed := range status.Components {
			if listed.Component == string(component) {
				return listed.CurrentVersion == version
			}
		}
		return false
	})
}

func awaitChangeDetected(h *host, kind, verdict string) {
	h.t.Helper()
	awaitStatus(h, kind, func(status firmwareStatus) bool {
		for _, condition := range status.Conditions {
			if condition.Type == "ChangeDetected" {
				return condition.Status == verdict
			}
		}
		return false
	})
}
