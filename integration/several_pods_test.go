package integration

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// ownFolder is one path that leads each process to other files, as /shared does each pod.
const ownFolder = "/proc/self/cwd"

// replica is a process in every role, with its own cache and its own download of the agent.
type replica struct {
	*process
	name, api, boot string
}

func (s *site) newReplica(name string) *replica {
	return &replica{name: name, api: freeAddress(s.t), boot: freeAddress(s.t)}
}

func (r *replica) content(file string) []byte { return []byte(r.name + "'s " + file) }

func (r *replica) sum(file string) string { return fmt.Sprintf("%x", sha256.Sum256(r.content(file))) }

func (r *replica) startIn(s *site, flags ...string) {
	folder := s.t.TempDir()
	for _, file := range []string{"copied.kernel", "copied.ramdisk", "lost.kernel", "lost.ramdisk"} {
		require.NoError(s.t, os.WriteFile(filepath.Join(folder, file), r.content(file), 0o600))
	}
	r.process = s.serve(append(flags, "--listen", r.api, "--boot-listen", r.boot, "--data-dir", s.t.TempDir(),
		"--conductor-name", r.name, "--file-root", ownFolder)...)
	r.prepare = func(command *exec.Cmd) { command.Dir = folder }
	r.start()
}

// stalledCleaning is a cleaning whose boot is prepared, and whose next call to the BMC is held.
type stalledCleaning struct {
	*host
	release func(sim.Verdict)
}

func (s *site) stallCleaning(boot, agent string, at func(sim.Call) bool) stalledCleaning {
	h := s.networkHost(boot, sim.MachineConfig{})
	h.set(object{
		"/driver_info/deploy_kernel":  "file://" + ownFolder + "/" + agent + ".kernel",
		"/driver_info/deploy_ramdisk": "file://" + ownFolder + "/" + agent + ".ramdisk",
		"/driver_info/fast_track":     true,
	})
	reached, release := h.stall(at)
	h.ask("provide")
	await.Receive(s.t, reached)
	return stalledCleaning{h, release}
}

func (c stalledCleaning) assertCleanedBy(r *replica, agent string) {
	c.settle("available")
	machine := c.Snapshot()
	assert.Equal(c.t, []string{r.sum(agent + ".kernel"), r.sum(agent + ".ramdisk")},
		[]string{machine.KernelSHA256, machine.RamdiskSHA256}, c.Name())
	assert.Equal(c.t, 1, machine.Erases)
}

func TestProcessesWhoseAgentsDifferBootEveryMachine(t *testing.T) {
	t.Parallel()
	const media = "redfish-virtual-media"
	atPowerOn := func(call sim.Call) bool { return !call.After && call.Command == "On" }
	atInsertion := func(call sim.Call) bool { return !call.After && strings.Contains(call.Path, "InsertMedia") }
	for name, shared := range map[string]bool{"one address": true, "an address each": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, dbtest.URL(t), sim.Config{}, "--bmc-write-timeout", "10m")
			first, second := s.newReplica("first"), s.newReplica("second")
			var flags []string
			scripts := "http://" + second.boot
			if s.url = "http://" + first.api; shared {
				scripts = balance(t, []string{first.boot, second.boot})
				flags = []string{"--boot-url", scripts, "--api-url", balance(t, []string{first.api, second.api})}
			}
			s.rack.SetDHCP(sim.DHCP{IPXEScript: scripts + "/boot.ipxe"})
			first.startIn(s, flags...)
			copied := []stalledCleaning{
				s.stallCleaning(media, "copied", atPowerOn), s.stallCleaning("ipxe", "copied", atPowerOn),
			}
			lost := []stalledCleaning{
				s.stallCleaning(media, "lost", atInsertion), s.stallCleaning(media, "lost", atPowerOn),
				s.stallCleaning("ipxe", "lost", atPowerOn),
			}

			second.startIn(s, flags...)
			each(copied, func(c stalledCleaning) {
				c.release(sim.Proceed)
				c.assertCleanedBy(first, "copied")
				assert.Empty(t, c.warnings())
			})
			second.awaitOutput("copied a file from another process's cache")

			first.kill()
			s.url = "http://" + second.api
			s.sql(`UPDATE conductors SET expires_at = least(expires_at, now()) WHERE name = 'first'`)
			each(lost, func(c stalledCleaning) {
				c.release(sim.Proceed)
				c.assertCleanedBy(second, "lost")
				assert.NotEmpty(t, c.events("boot_prepared_again"))
			})
		})
	}
}

func TestALiveSystemOutlivesTheProcessThatHadItsFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	first, second := s.newReplica("first"), s.newReplica("second")
	s.url = "http://" + first.api
	first.startIn(s)
	h := s.availableHost(sim.MachineConfig{})
	h.set(object{"/deploy_interface": "ramdisk", "/instance_info": object{
		"kernel": "file://" + ownFolder + "/copied.kernel", "ramdisk": s.images.Ramdisk.URL,
	}})
	h.run("active", "active")
	address := h.awaitMachine(func(machine sim.Snapshot) bool { return machine.KernelLine != "" }).CD
	iso := served(t, address)[address]

	second.startIn(s)
	second.awaitOutput("copied a file from another process's cache")
	first.kill()
	assertStillServed(t, map[string][]byte{strings.Replace(address, first.boot, second.boot, 1): iso})
}

// ingress routes as the one that ironic-standalone-operator makes.
func ingress(t *testing.T, api, images string) string {
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		backend := api
		if folder := strings.Split(request.In.URL.Path, "/")[1]; folder == "redfish" || folder == "images" {
			backend = images
		}
		request.SetURL(&url.URL{Scheme: "http", Host: backend})
	}})
	t.Cleanup(server.Close)
	return server.URL
}

func TestEveryURLGetsThroughTheStandaloneOperatorsIngress(t *testing.T) {
	t.Parallel()
	static, images := t.TempDir(), freeAddress(t)
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--static-dir", static, "--media-listen", images,
		"--image-download-source", "local", "--fast-track")
	outside := ingress(t, s.apiAddress, images)
	s.rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + s.bootAddress + "/boot.ipxe"})
	s.serve("--media-url", outside, "--media-api-url", outside).start()

	for _, file := range []string{"/redfish/boot-left-by-ironic.iso", "/images/disk.raw"} {
		require.NoError(t, os.Mkdir(filepath.Dir(static+file), 0o700))
		require.NoError(t, os.WriteFile(static+file, []byte(file), 0o600))
		assertStillServed(t, map[string][]byte{outside + file: []byte(file)})
	}
	each([]string{"redfish-virtual-media", "redfish-https", "ipxe"}, func(boot string) {
		h, api := s.networkHost(boot, sim.MachineConfig{}), outside
		if boot == "ipxe" {
			api = s.url
		}
		h.run("provide", "available")
		assert.Contains(t, strings.Fields(h.Snapshot().KernelLine), "ipa-api-url="+api)
		h.deployDisk()
	})

	h := s.manageableHost(sim.MachineConfig{})
	update := firmwareUpdate(object{"component": "bmc", "url": s.rack.FirmwareImage(sim.BMCFirmware, "9.9").URL})
	h.ask("clean", object{"disable_ramdisk": true, "clean_steps": []object{update}})
	h.awaitMachine(func(machine sim.Snapshot) bool { return machine.BMCUpdates == 1 })

	h = s.availableHost(sim.MachineConfig{})
	h.useLiveISO()
	h.run("active", "active", object{"configdrive": object{"user_data": "x"}})
	machine := h.awaitRunning(sim.RunningLiveISO)
	for address, content := range served(t, machine.CD, machine.USB) {
		earlierForm := strings.Replace(address, outside+"/redfish/", "http://"+images+"/", 1)
		require.NotEqual(t, address, earlierForm)
		assertStillServed(t, map[string][]byte{earlierForm: content})
	}
	status, _ := download(t, "http://"+s.bootAddress+"/unironic/cache?sha256="+s.images.Disk.SHA256)
	assert.Equal(t, http.StatusForbidden, status)
}
