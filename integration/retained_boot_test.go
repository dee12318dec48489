package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// detach deletes the node of a running machine, as baremetal-operator does.
func (h *host) detach() {
	h.t.Helper()
	h.request(202, "PUT", "/maintenance", object{"reason": "detached"})
	h.request(204, "DELETE", "", nil)
}

// reenrol makes another node for the machine, and has it verified.
func (h *host) reenrol(fields object) *host {
	h.t.Helper()
	again := h.enrol(h.Machine, fields)
	again.addPort()
	again.run("manage", "manageable")
	return again
}

// served returns what is at each URL, which must be there.
func served(t *testing.T, urls ...string) map[string][]byte {
	t.Helper()
	contents := map[string][]byte{}
	for _, url := range urls {
		status, content := download(t, url)
		require.Equal(t, http.StatusOK, status, url)
		contents[url] = content
	}
	return contents
}

func assertStillServed(t *testing.T, contents map[string][]byte) {
	t.Helper()
	for url, content := range contents {
		assert.True(t, bytes.Equal(content, served(t, url)[url]), "%s has other bytes", url)
	}
}

func assertGone(t *testing.T, contents map[string][]byte) {
	t.Helper()
	for url := range contents {
		status, _ := download(t, url)
		assert.Equal(t, http.StatusNotFound, status, url)
	}
}

// driveTooLargeForARecord returns a config drive as clients send it.
func driveTooLargeForARecord(t *testing.T) string {
	image := make([]byte, 1<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image[:4096])
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(image)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func TestADetachedLiveISOLastsUntilItsMachineBootsSomethingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	serve := s.serve().start()
	h, origin := s.availableHost(sim.MachineConfig{}), newFickleOrigin(t, s.images.LiveISO)
	instance := object{"deploy_interface": "ramdisk", "instance_info": object{"boot_iso": origin.url}}
	h.set(object{"/deploy_interface": "ramdisk", "/instance_info": instance["instance_info"]})
	h.run("active", "active", object{"configdrive": driveTooLargeForARecord(t)})
	machine := h.awaitRunning(sim.RunningLiveISO)
	media := served(t, machine.CD, machine.USB)
	h.detach()
	assert.Contains(t, h.lastEvent("deleted"), "--media-retention")
	assertStillServed(t, media)

	// Another database, key and cache: only the backup carries the boot over.
	serve.stop()
	backup := succeed(t, "backup", "--database-url", s.databaseURL, "-")
	for _, secret := range []string{originSecret, path.Base(path.Dir(machine.CD))} {
		assert.False(t, strings.Contains(backup, secret) || strings.Contains(backup, hex.EncodeToString([]byte(secret))))
	}
	restored, oldKey := dbtest.URL(t), writeFile(t, "a key for the tests and nothing else")
	newKey := writeFile(t, "the second key of the tests")
	succeed(t, "restore", "--database-url", restored, "--secret-key-file", oldKey, writeFile(t, backup))
	succeed(t, "rekey", "--database-url", restored, "--secret-key-file", oldKey, "--new-secret-key-file", newKey)
	s.serve("--database-url", restored, "--secret-key-file", newKey, "--data-dir", t.TempDir()).start()
	assertStillServed(t, media)

	s.availableHost(sim.MachineConfig{}).deployLiveISO()
	adopter := h.reenrol(instance)
	adopter.run("adopt", "active")
	assert.Contains(t, adopter.lastEvent("retained_boot_adopted"), h.uuid)
	assertStillServed(t, media)
	adopter.detach()
	assertStillServed(t, media)
	assert.Equal(t, 1, h.Snapshot().Boots)

	successor := h.reenrol(object{})
	assertStillServed(t, media)
	successor.run("provide", "available")
	assertGone(t, media)
	assert.Contains(t, successor.lastEvent("retained_boot_ended"), adopter.uuid)
}

func TestADeletedNodeLeavesItsAgentsISOAndNoToken(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--image-download-source", "local")
	h := s.writingHost()
	machine := h.Snapshot()
	iso, image := served(t, machine.CD), served(t, strings.TrimSuffix(machine.CD, "boot.iso")+"image")
	h.detach()
	assertStillServed(t, iso)
	assertGone(t, image)

	s.enrol(h.Machine, object{"uuid": h.uuid})
	s.expect(400, "POST", "/v1/heartbeat/"+h.uuid,
		object{"callback_url": machine.AgentURL, "agent_token": tokenIn(t, machine.KernelLine)})
}

func TestTheRetentionEndsABootThatNoNodeHasAdopted(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + s.bootAddress + "/boot.ipxe"})
	serve := s.serve().start()
	ramdisk := object{"kernel": s.images.Kernel.URL, "ramdisk": s.images.Ramdisk.URL, "ramdisk_kernel_arguments": "mine"}
	deployAndDetach := func(boot string) (*host, map[string][]byte) {
		h := s.availableHost(sim.MachineConfig{})
		h.set(object{"/boot_interface": boot, "/deploy_interface": "ramdisk", "/instance_info": ramdisk})
		h.run("active", "active")
		urls := []string{h.awaitMachine(func(machine sim.Snapshot) bool { return machine.KernelLine != "" }).CD}
		if boot == "ipxe" {
			urls = []string{"http://" + s.bootAddress + "/" + h.uuid + "/deploy_ramdisk",
				"http://" + s.bootAddress + "/pxelinux.cfg/" + strings.ReplaceAll(h.MAC(), ":", "-")}
		}
		files := served(t, urls...)
		h.detach()
		assertStillServed(t, files)
		return h, files
	}
	adopted, kept := deployAndDetach("redfish-virtual-media")
	adopted.reenrol(object{"deploy_interface": "ramdisk", "instance_info": ramdisk}).run("adopt", "active")
	_, dropped := deployAndDetach("ipxe")

	// An installer is not booted again on a machine that has since been adopted with what it installed.
	installed, installer := deployAndDetach("ipxe")
	onDisk := installed.reenrol(object{"deploy_interface": "direct"})
	onDisk.run("adopt", "active")
	onDisk.detach()
	assertGone(t, installer)

	serve.stop()
	s.serve("--media-retention", "10ms").start()
	for url := range dropped {
		await.Until(t, func() error {
			status, _ := download(t, url)
			return await.Check(status == http.StatusNotFound, "%s answers %d", url, status)
		})
	}
	assertStillServed(t, kept)
}

func TestAConfigDriveIsRetainedBesideAnISOFromItsOrigin(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--ramdisk-image-download-source", "http")
	h := s.availableHost(sim.MachineConfig{})
	h.useLiveISO()
	h.run("active", "active", object{"configdrive": object{"user_data": "x"}})
	machine := h.awaitRunning(sim.RunningLiveISO)
	require.Equal(t, s.images.LiveISO.URL, machine.CD)
	drive := served(t, machine.USB)
	h.detach()
	assertStillServed(t, drive)

	adopter := h.reenrol(object{"deploy_interface": "ramdisk", "instance_info": object{"boot_iso": machine.CD}})
	adopter.run("adopt", "active")
	assert.Contains(t, adopter.lastEvent("retained_boot_adopted"), h.uuid)
	adopter.run("deleted", "available")
	assertGone(t, drive)
}
