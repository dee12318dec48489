package integration

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// realTime runs TestSlowBMCs with real delays and the default flags: `make slow-bmc`.
var realTime = os.Getenv("UNIRONIC_SLOW") == "full"

func TestSlowBMCs(t *testing.T) {
	t.Parallel()
	second, flags := time.Second, []string(nil)
	if !realTime {
		// Everything is thirty times as fast, except the timeouts of requests: a busy machine would exceed short ones.
		second, flags = time.Second/30, []string{"--bmc-retry-time", "2s"}
	}
	s := newSite(t, dbtest.URL(t), sim.Config{Lag: 65 * second}, flags...)
	s.serve().start()

	each([]func(){
		func() {
			h := s.addHost(sim.MachineConfig{})
			h.fault(sim.Faults{BMCLatency: 7 * second})
			provided(h)
			h.request(204, "PUT", "/management/boot_device", object{"boot_device": "pxe"})
			h.deployDisk()
			assert.Equal(t, "Enabled", h.biosValue("LogicalProc"))
			assert.Empty(t, h.warnings())
		},
		func() {
			h := s.runningHost(sim.BIOSAnswersLate)
			h.service("active", biosTask())
			assert.Equal(t, 1, h.Snapshot().BIOSChanges)
		},
		func() {
			var drives []sim.Disk
			for i := range 24 {
				drives = append(drives, sim.Disk{SizeGiB: 960, Transport: "sas", Serial: fmt.Sprint("D", i)})
			}
			h := s.manageableHost(sim.MachineConfig{Drives: drives, PoweredOn: true})
			h.fault(sim.Faults{BMCLatency: 3 * second / 2})
			h.wantMirrors()
			h.cleanWithoutAgent("manageable", task("raid", "create_configuration", nil))
			assert.Equal(t, 2, h.Snapshot().VolumeCreations)
		},
		func() {
			_, iso := download(t, s.images.LiveISO.URL)
			var asked atomic.Int32
			origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(len(iso)))
				if asked.Add(1) > 2 {
					_, _ = w.Write(iso)
					return
				}
				_, _ = io.WriteString(w, "a start")
				_ = http.NewResponseController(w).Flush()
				<-time.After(max(17*second, 2500*time.Millisecond)) // longer than the retry budget of a download
			}))
			defer origin.Close()
			h := s.availableHost(sim.MachineConfig{})
			h.set(object{
				"/deploy_interface": "ramdisk", "/instance_info": object{"boot_iso": origin.URL + "/live.iso"},
			})
			h.run("active", "active")
			assert.Equal(t, s.images.LiveISO.SHA256, h.awaitRunning(sim.RunningLiveISO).LiveISOSHA256)
		},
	}, func(run func()) { run() })
}

func TestWriteThatTimesOutIsFoundAndNotRepeated(t *testing.T) {
	t.Parallel()
	s := startTimedSite(t, "--bmc-write-timeout", "3s")
	h := s.runningHost()
	h.Intercept(func(call sim.Call) sim.Verdict {
		if call.After && call.Method == http.MethodPatch && strings.Contains(call.Path, "Bios") {
			<-call.Gone
		}
		return sim.Proceed
	})
	h.service("active", biosTask())
	machine := h.Snapshot()
	assert.Equal(t, []any{1, "Disabled"}, []any{machine.BIOSChanges, machine.BIOS["LogicalProc"]})
}
