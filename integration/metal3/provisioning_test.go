//go:build metal3

package metal3

import (
	"net/http"
	"slices"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

const userData = "s3cret-of-the-tenant"

func (h *host) diskImage() object {
	return object{"url": h.images.Disk.URL, "format": "raw", "checksumType": "sha256", "checksum": h.images.Disk.SHA256}
}

func provisionLiveISO(h *host) {
	h.patch(hostKind, object{"image": object{"url": h.images.LiveISO.URL, "format": "live-iso"}})
	h.awaitState("provisioned")
	assert.Equal(h.t, h.images.LiveISO.SHA256, h.awaitRunning(sim.RunningLiveISO).LiveISOSHA256)
}

// beginDiskImage leaves the agent in the middle of its write.
func beginDiskImage(h *host) {
	h.fault(sim.Faults{HangingStep: "write_image"})
	h.Create(h.t, bmo.Secret(h.Name()+"-user-data", object{"userData": userData}))
	h.patch(hostKind, object{"image": h.diskImage(), "userData": object{"name": h.Name() + "-user-data"}})
	h.awaitMachine(func(machine sim.Snapshot) bool { return slices.Contains(machine.Steps, "deploy.write_image") })
}

func finishDiskImage(h *host) {
	h.fault(sim.Faults{})
	h.awaitState("provisioned")
	machine := h.awaitRunning(sim.RunningDisk)
	assert.Equal(h.t, h.images.Disk.SHA256, machine.Installed.ImageSHA256)
	assert.Equal(h.t, 1, machine.ImageWrites)
	assert.Equal(h.t, userData, machine.Installed.ConfigDrive["openstack/latest/user_data"])
	assert.Contains(h.t, machine.Installed.ConfigDrive["openstack/latest/meta_data.json"], h.Name())
	assert.Equal(h.t, 1, len(machine.Volumes)+len(machine.SoftwareRAID), "the RAID outlasts cleaning")
}

func rebootByAnnotations(h *host) {
	instance := h.Snapshot().Running
	reboot(h, "", instance)
	reboot(h, `{"mode": "hard"}`, instance)

	h.annotate(rebootAnnotation+"/held", "")
	h.await("power-off", func(current bmo.Host) bool { return !current.Status.PoweredOn })
	h.awaitLooks()
	assert.False(h.t, h.Snapshot().PoweredOn)
	h.annotate(rebootAnnotation+"/held", nil)
	h.awaitRunning(instance)
	h.awaitState("provisioned")
}

func reboot(h *host, arguments string, into sim.Software) sim.Snapshot {
	h.t.Helper()
	boots := h.Snapshot().Boots
	h.annotate(rebootAnnotation, arguments)
	machine := h.awaitMachine(func(machine sim.Snapshot) bool {
		return machine.Boots > boots && machine.Running == into
	})
	assert.NotContains(h.t, h.awaitState("provisioned").Metadata.Annotations, rebootAnnotation)
	assert.Equal(h.t, boots+1, h.Snapshot().Boots)
	return machine
}

// attachDataImage reboots twice, as the operator changes media only while the host is off.
func attachDataImage(h *host) {
	bmo.NeedCRD(h.t, "dataimages")
	image := h.rack.Publish(h.Name()+"-data.iso", []byte("data for the tenant"))
	h.Create(h.t, bmo.Resource("DataImage", h.Name(), object{"url": image.URL}))
	assert.Equal(h.t, image.URL, reboot(h, "", sim.RunningDisk).CD)

	var attached struct {
		Status struct {
			AttachedImage struct{ URL string }
			Error         struct{ Message string }
		}
	}
	assert.NoError(h.t, h.Get("DataImage", h.Name(), &attached))
	assert.Equal(h.t, image.URL, attached.Status.AttachedImage.URL)
	assert.Empty(h.t, attached.Status.Error.Message)

	h.Remove(h.t, "DataImage", h.Name())
	assert.Empty(h.t, reboot(h, "", sim.RunningDisk).CD)
}

func detachAndAttach(h *host) {
	before := h.Snapshot()
	h.detach()
	h.annotate(detachedAnnotation, nil)
	awaitAdoption(h, before)
}

// awaitAdoption checks that the host gets a node again, and that its machine notices nothing.
func awaitAdoption(h *host, before sim.Snapshot) {
	// No prodding yet: release 0.14 never learns the new node's UUID if a conflict spoils its first tries to save it.
	await.Until(h.t, func() error {
		var n node
		if err := h.api.Call(http.StatusOK, "GET", h.nodePath(), &n); err != nil {
			return err
		}
		return await.Check(n.UUID == h.current().Status.Provisioning.ID, "the host does not know its new node, %+v", n)
	})
	assert.False(h.t, h.awaitNodeIn("active").Maintenance)
	h.awaitState("provisioned")
	h.awaitLooks()
	after := h.Snapshot()
	assert.Equal(h.t, before.BMCWrites, after.BMCWrites, "changes asked of the BMC")
	assert.Equal(h.t, before.BootState, after.BootState)
	assert.Equal(h.t, before.Installed, after.Installed)
}

func deprovision(h *host) {
	erases := h.Snapshot().Erases
	h.patch(hostKind, object{"image": nil})
	h.awaitState("available")
	machine := h.Snapshot()
	assert.Greater(h.t, machine.Erases, erases)
	assert.Empty(h.t, machine.Installed.ImageSHA256)
	assert.NotContains(h.t, []sim.Software{sim.RunningDisk, sim.RunningLiveISO}, machine.Running)
}

func deleteHost(h *host) {
	provisioned := h.current().Status.Provisioning.State == "provisioned"
	h.askToDelete()
	h.awaitGone()
	if provisioned {
		// Release 0.4 does not switch off a host that it had to deprovision first.
		assert.NotContains(h.t, []sim.Software{sim.RunningDisk, sim.RunningLiveISO}, h.Snapshot().Running)
	} else {
		assert.False(h.t, h.Snapshot().PoweredOn)
	}
}
