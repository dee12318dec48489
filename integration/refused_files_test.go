package integration

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// fickleOrigin serves a copy of a file until it is told to answer otherwise.
type fickleOrigin struct {
	url     string
	instead atomic.Pointer[http.HandlerFunc]
}

func newFickleOrigin(t *testing.T, file sim.File) *fickleOrigin {
	_, content := download(t, file.URL)
	o := &fickleOrigin{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if instead := o.instead.Load(); instead != nil {
			(*instead)(w, r)
		} else {
			w.Header().Set("ETag", `"first"`)
			_, _ = w.Write(content)
		}
	}))
	t.Cleanup(server.Close)
	o.url = server.URL + "/" + file.Name + "?signature=" + originSecret
	return o
}

const originSecret = "s3cret-of-the-origin"

func answering(status int) *http.HandlerFunc {
	return new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"second"`)
		// The cache would not ask an origin that ignores this again for some seconds.
		if status == http.StatusOK && r.Header.Get("If-None-Match") == `"second"` {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte("other bytes"))
	}))
}

// startSplitSite gives the boot service a cache of its own, and returns that folder.
func startSplitSite(t *testing.T, flags ...string) (*site, string) {
	tftp, folder := freeAddress(t), t.TempDir()
	s := newSite(t, dbtest.URL(t), sim.Config{}, flags...)
	s.rack.SetDHCP(sim.DHCP{
		IPXEScript: "http://" + s.bootAddress + "/boot.ipxe", TFTP: tftp, BIOSLoader: "pxelinux.0", UEFILoader: "snponly.efi",
	})
	s.serve("--roles", "api,boot", "--data-dir", folder, "--tftp-listen", tftp).start()
	s.conductor("one").start()
	return s, filepath.Join(folder, "cache")
}

func TestAFailureNamesTheFileThatWeRefused(t *testing.T) {
	t.Parallel()
	s, _ := startSplitSite(t, "--agent-timeout", "2s", "--bmc-retry-time", "2s", "--post-time", "1s")
	// Each file is one that no other case has put in the boot service's cache.
	type refusal struct {
		file       sim.File
		status     int
		begin      func(h *host, url string)
		ends, says string
	}
	deployWith := func(boot, key string) func(*host, string) {
		return func(h *host, url string) {
			h.set(object{"/boot_interface": boot, "/driver_info/deploy_kernel": h.images.Kernel.URL,
				"/driver_info/deploy_ramdisk": h.images.Ramdisk.URL, "/driver_info/" + key: url})
			h.useDisk()
			h.ask("active")
		}
	}
	each([]refusal{
		{s.rack.Publish("a", []byte("one kernel")), 410, deployWith("redfish-virtual-media", "deploy_kernel"),
			"deploy failed", "serve the ISO"},
		{s.rack.Publish("b", []byte("one ramdisk")), 404, deployWith("ipxe", "deploy_ramdisk"),
			"deploy failed", "serve the ramdisk"},
		{s.rack.Publish("c", []byte("another kernel")), 403, deployWith("pxe", "deploy_kernel"),
			"deploy failed", "serve the kernel"},
		{s.rack.FirmwareImage(sim.BIOSFirmware, "9.9"), 410, func(h *host, url string) {
			h.run("manage", "manageable")
			h.ask("clean", object{
				"disable_ramdisk": true, "clean_steps": []object{firmwareUpdate(object{"component": "bios", "url": url})},
			})
		}, "clean failed", "serve the firmware image"},
	}, func(test refusal) {
		h, origin := s.availableHost(sim.MachineConfig{BootMode: sim.Legacy}), newFickleOrigin(t, test.file)
		reached, release := h.stall(func(call sim.Call) bool { return strings.Contains(call.Path, "/Actions/") })
		test.begin(h, origin.url)
		await.Receive(t, reached)
		origin.instead.Store(answering(test.status))
		h.bootBeforeTheWaitBegins()
		release(sim.Proceed)

		lastError := h.settle(test.ends).LastError
		assert.Contains(t, lastError, "unironic's own boot service could not "+test.says)
		assert.NotRegexp(t, "(?i)check that|"+originSecret, lastError)
		assert.Len(t, h.events("boot_file_refused"), 1)
		h.awaitListed("boot_file_refused")
	})
}

func TestARunningLiveISOShowsARefusalUntilItIsServedAgain(t *testing.T) {
	t.Parallel()
	s, cache := startSplitSite(t)
	h, origin := s.availableHost(sim.MachineConfig{}), newFickleOrigin(t, s.images.LiveISO)
	h.set(object{"/deploy_interface": "ramdisk", "/instance_info": object{"boot_iso": origin.url}})
	h.run("active", "active")
	iso := h.awaitRunning(sim.RunningLiveISO).CD

	for round, cause := range []struct {
		origin, ours int
		says         string
	}{{200, 502, "has changed"}, {404, 502, "404"}, {500, 503, "500"}} {
		require.NoError(t, os.RemoveAll(cache))
		origin.instead.Store(answering(cause.origin))
		each(make([]int, 8), func(int) {
			status, _ := download(t, iso)
			assert.Equal(t, cause.ours, status)
		})
		assert.Contains(t, h.awaitListed("boot_file_refused"), cause.says)
		assert.Len(t, h.events("boot_file_refused"), round+1)
		h.explains("could not serve the ISO", cause.says, "baremetal node rebuild")
		assert.NotContains(t, h.explain("--json", h.uuid), originSecret)

		origin.instead.Store(nil)
		status, _ := download(t, iso)
		require.Equal(t, 200, status)
		h.awaitListed("")
	}
}

func TestACacheTooSmallForTheBootsInUseIsWarnedOf(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--cache-size", "3MiB")
	serve := s.serve().start()
	_, iso := download(t, s.images.LiveISO.URL)
	deploy := func(name string) *host {
		h := s.availableHost(sim.MachineConfig{})
		padded := s.rack.Publish(name, append(slices.Clip(iso), strings.Repeat(name, 2<<20-len(iso))...))
		h.set(object{"/deploy_interface": "ramdisk", "/instance_info": object{"boot_iso": padded.URL}})
		h.run("active", "active")
		h.awaitRunning(sim.RunningLiveISO)
		return h
	}
	first := deploy("a")
	s.awaitSample("cache_needed_bytes", 2<<20)
	second := deploy("b")
	second.awaitEvent("cache_too_small")
	second.explains("The cache is too small for the boots in use", "--cache-size")
	serve.awaitOutput("too small for the boots in use")
	s.assertSamples(map[string]float64{"cache_needed_bytes": 4 << 20, "cache_capacity_bytes": 3 << 20})
	assert.Empty(t, first.warnings())
}
