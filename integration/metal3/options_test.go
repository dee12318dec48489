//go:build metal3

package metal3

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
	"unironic/pxe/oci/ocitest"
)

// TestOptions gives a host to each of the operator's rarer settings.
func TestOptions(t *testing.T) {
	s := startSite(t)
	var hosts []*host
	scenarios := map[*host]func(*host){}
	add := func(scheme string, machine sim.MachineConfig, scenario func(*host)) {
		h := s.addHost(t, scheme, machine, nil)
		hosts, scenarios[h] = append(hosts, h), scenario
	}
	const media = "redfish-virtualmedia"
	add("redfish-uefihttp", sim.MachineConfig{Name: "uefi-http"}, bootByHTTP)
	add("idrac-redfish", sim.MachineConfig{Name: "no-system-path", Quirks: []sim.Quirk{sim.DellIdentity}},
		leaveOutTheSystem)
	add(media, sim.MachineConfig{Name: "secure-boot"}, useSecureBoot)
	add(media, sim.MachineConfig{Name: "never-off", PoweredOn: true}, disablePowerOff)
	add(media, sim.MachineConfig{Name: "oci-image"}, pullFromRegistry)
	add(media, sim.MachineConfig{Name: "network-data"}, giveNetworkData)
	add(media, sim.MachineConfig{Name: "subscription"}, subscribe)
	add(media, sim.MachineConfig{Name: "health"}, reportHealth)
	add(media, sim.MachineConfig{Name: "inspected-again"}, inspectAgain)
	add(media, sim.MachineConfig{Name: "cleaning-disabled"}, disableCleaning)
	add(media, sim.MachineConfig{Name: "external", PoweredOn: true, Disks: []sim.Disk{
		{Name: "/dev/sda", SizeGiB: 480, ImageSHA256: s.images.Disk.SHA256},
	}}, adoptExternal)
	phase(t, "host", hosts, func(h *host) { scenarios[h](h) })
	t.Run("logs", s.checkLogs)
}

// provisionWith registers a host whose spec already has an image, unless it names its own.
func (h *host) provisionWith(spec object) sim.Snapshot {
	h.t.Helper()
	h.spec = object{"image": h.diskImage()}
	maps.Copy(h.spec, spec)
	h.register()
	h.awaitState("provisioned")
	return h.awaitRunning(sim.RunningDisk)
}

func bootByHTTP(h *host) {
	bmo.NeedCRD(h.t, "hostupdatepolicies") // the scheme came in the same release
	h.provisionWith(nil)
	deleteHost(h)
}

func leaveOutTheSystem(h *host) {
	h.address.Path = ""
	h.provisionWith(nil)
	deleteHost(h)
}

func useSecureBoot(h *host) {
	assert.True(h.t, h.provisionWith(object{"bootMode": "UEFISecureBoot"}).SecureBootActive)
	deprovision(h)
	assert.False(h.t, h.Snapshot().SecureBootEnabled)
}

func disablePowerOff(h *host) {
	bmo.NeedCRD(h.t, "baremetalhosts", "disablePowerOff")
	t := h.t
	h.Intercept(func(sim.Call) sim.Verdict {
		assert.True(t, h.Snapshot().PoweredOn)
		return sim.Proceed
	})
	defer h.Intercept(nil)
	h.provisionWith(object{"disablePowerOff": true})
	boots := h.Snapshot().Boots
	h.annotate(rebootAnnotation, "")
	h.awaitMachine(func(machine sim.Snapshot) bool {
		return machine.Boots > boots && machine.Running == sim.RunningDisk
	})
	h.askToDelete()
	h.awaitGone()
	assert.True(h.t, h.Snapshot().PoweredOn)
}

func pullFromRegistry(h *host) {
	bmo.NeedCRD(h.t, "baremetalhosts", "ociAuthSecretName")
	disk := []byte("a disk from a registry")
	login := object{"auths": object{h.registry.Host: object{"username": registryUser, "password": registryPassword}}}
	pullSecret := bmo.Secret("pull-secret", object{".dockerconfigjson": bmo.Encode(h.t, login)})
	pullSecret["type"] = "kubernetes.io/dockerconfigjson"
	h.Create(h.t, pullSecret)
	pushed := h.registry.Push("os:1", ocitest.Image{Data: disk, DiskType: "raw", Arch: "x86_64"})
	image := object{"url": pushed, "ociAuthSecretName": "pull-secret"}
	assert.Equal(h.t, fmt.Sprintf("%x", sha256.Sum256(disk)),
		h.provisionWith(object{"image": image}).Installed.ImageSHA256)
}

func giveNetworkData(h *host) {
	bmo.NeedCRD(h.t, "dataimages") // release 0.4 gives it only to an image builder
	h.Create(h.t, bmo.Secret("network",
		object{"networkData": `{"links": [], "networks": [], "services": [{"type": "dns", "address": "192.0.2.53"}]}`}))
	machine := h.provisionWith(object{"preprovisioningNetworkDataName": "network"})
	assert.Contains(h.t, machine.NetworkData, "192.0.2.53")
	assert.Contains(h.t, machine.Installed.ConfigDrive["openstack/latest/network_data.json"], "192.0.2.53")
}

func subscribe(h *host) {
	const kind, destination = "BMCEventSubscription", "https://127.0.0.1/events"
	h.register()
	h.awaitState("available")
	headers := bmo.Secret("headers", object{"X-Token": "t"})
	// The operator does not find this secret without the label.
	headers["metadata"] = object{"name": "headers", "labels": object{"environment.metal3.io": "baremetal"}}
	h.Create(h.t, headers, bmo.Resource(kind, h.Name(), object{
		"hostName": h.Name(), "destination": destination, "context": "mine",
		"httpHeadersRef": object{"name": "headers", "namespace": "default"},
	}))
	var subscription struct {
		Status struct{ SubscriptionID string }
	}
	h.eventually(func() error {
		if err := h.Get(kind, h.Name(), &subscription); err != nil {
			return err
		}
		return await.Check(subscription.Status.SubscriptionID != "", "the subscription has no id")
	})
	// The operator may subscribe twice while its cache lags, and then knows only one.
	known := func(made sim.Subscription) bool { return made.ID == subscription.Status.SubscriptionID }
	made := h.Snapshot().Subscriptions
	i := slices.IndexFunc(made, known)
	require.NotEqual(h.t, -1, i, "the BMC has %+v", made)
	assert.Equal(h.t, []string{destination, "t"}, []string{made[i].Destination, made[i].Headers["X-Token"]})
	h.Remove(h.t, kind, h.Name())
	h.awaitMachine(func(machine sim.Snapshot) bool { return !slices.ContainsFunc(machine.Subscriptions, known) })
}

func reportHealth(h *host) {
	bmo.NeedCRD(h.t, "baremetalhosts", "ociAuthSecretName") // of the release that added health
	h.register()
	awaitCondition := func(wanted bmo.Condition) {
		h.await(fmt.Sprint(wanted), func(current bmo.Host) bool {
			return slices.Contains(current.Status.Conditions, wanted)
		})
	}
	h.awaitState("available")
	awaitCondition(bmo.Condition{Type: "Healthy", Status: "True", Reason: "Healthy"})
	h.SetHealth(sim.HealthCritical)
	awaitCondition(bmo.Condition{Type: "Healthy", Status: "False", Reason: "CriticalError"})
}

func inspectAgain(h *host) {
	h.register()
	h.awaitState("available")
	h.annotate("inspect.metal3.io", "")
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.Inspections == 2 })
	h.awaitState("available")
}

func disableCleaning(h *host) {
	h.provisionWith(object{"automatedCleaningMode": "disabled"})
	h.patch(hostKind, object{"image": nil})
	h.awaitState("available")
	assert.Zero(h.t, h.Snapshot().Erases)
	assert.Equal(h.t, h.images.Disk.SHA256, h.Snapshot().Installed.ImageSHA256)
}

func adoptExternal(h *host) {
	before := h.awaitRunning(sim.RunningDisk)
	h.spec = object{"externallyProvisioned": true}
	h.register()
	h.awaitState("externally provisioned")
	h.awaitNodeIn("active")
	assert.Equal(h.t, before.BMCWrites, h.Snapshot().BMCWrites)
	h.askToDelete()
	h.awaitGone()
	assert.Equal(h.t, before.Installed, h.Snapshot().Installed)
}
