package integration

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

const chaosLease = 3 * time.Second

// TestChaos cycles nodes through their life while processes, the database and BMCs fail at random.
// The seed fixes the order of the faults, though not what each one interrupts.
func TestChaos(t *testing.T) {
	t.Parallel()
	nodes, faults, seed := 8, 15, uint64(1)
	if os.Getenv("UNIRONIC_CHAOS") == "full" {
		nodes, faults = 200, 100
	}
	if given := os.Getenv("UNIRONIC_CHAOS_SEED"); given != "" {
		var err error
		seed, err = strconv.ParseUint(given, 10, 64)
		require.NoError(t, err)
	}
	c := startChaos(t, nodes, seed)
	started := time.Now()
	var stopping atomic.Bool
	driven := make(chan struct{})
	go func() {
		defer close(driven)
		each(c.hosts, func(h *host) { h.cycle(&stopping) })
	}()
	defer func() {
		stopping.Store(true)
		<-driven
	}()
	struck := map[string]int{}
	for range faults {
		struck[c.strike()]++
	}
	c.mending.Wait()
	stopping.Store(true)
	<-driven

	var writes, erases, updates, powerFaults int
	for _, h := range c.hosts {
		machine := h.Snapshot()
		assert.Equal(t, len(h.events("requested_active")), machine.ImageWrites, "%s: images written", h.Name())
		assert.Equal(t, len(h.events("clean_done")), machine.Erases, "%s: erases", h.Name())
		assert.Equal(t, len(h.events("requested_service")), machine.UpdateRequests, "%s: firmware updates", h.Name())
		assert.Equal(t, 2, machine.VolumeCreations, "%s: volumes made", h.Name())
		assert.Empty(t, h.events("shutdown_forced"), "%s: instances cut off by servicing", h.Name())
		updates += machine.UpdateRequests
		assert.Equal(t, c.images.Disk.SHA256, h.awaitRunning(sim.RunningDisk).Installed.ImageSHA256)
		for _, e := range h.history() {
			assert.NotEmpty(t, e.Code)
			assert.True(t, e.Severity != "ERROR" || e.Code == "power_failure", "%s failed: %s", h.Name(), e.Event)
		}
		assert.Contains(t, h.history()[0].Event, "Created in enroll: The node was created")
		writes += machine.ImageWrites
		erases += machine.Erases
		powerFaults += len(h.events("power_failure"))
	}
	t.Logf("seed %d: %d nodes, %d faults %v in %s; "+
		"%d deploys, %d cleanings, %d firmware updates, %d power failures set and lifted",
		seed, nodes, faults, struck, time.Since(started).Round(time.Second), writes, erases, updates, powerFaults)
}

type chaos struct {
	*site
	random    *rand.Rand
	database  *dbtest.Server
	processes []*process
	hosts     []*host
	// mending counts the goroutines that will each heal a BMC.
	mending sync.WaitGroup
}

func startChaos(t *testing.T, nodes int, seed uint64) *chaos {
	c := &chaos{random: rand.New(rand.NewPCG(seed, 0)), database: dbtest.NewServer(t)}
	c.site = newSite(t, c.database.URL(), sim.Config{
		Latency: 10 * time.Millisecond, BootTime: time.Second, StepTime: time.Second, TaskTime: time.Second,
		ShutdownTime: time.Second, Lag: time.Second, Heartbeat: 5 * time.Second, RetryPause: time.Second,
	}, "--lease-ttl", chaosLease.String(), "--power-sync-interval", "2s", "--bmc-read-timeout", "20s",
		"--bmc-write-timeout", "30s")
	apis, boots := []string{freeAddress(t), freeAddress(t), freeAddress(t)},
		[]string{freeAddress(t), freeAddress(t), freeAddress(t)}
	c.url = balance(t, apis)
	bootURL := balance(t, boots)
	for i := range apis {
		c.processes = append(c.processes,
			c.serve("--listen", apis[i], "--boot-listen", boots[i], "--api-url", c.url, "--boot-url", bootURL,
				"--conductor-name", fmt.Sprint("conductor-", i), "--data-dir", t.TempDir()).start())
	}
	habits := [][]sim.Quirk{
		nil,
		{sim.OverrideAlwaysContinuous, sim.InsertByTask, sim.BIOSUpdateAwaitsReboot},
		{sim.IDRAC9Before6, sim.BIOSNeedsApplyTime, sim.RAIDNeedsRunningHost},
		{sim.MultipartUpdateOnly, sim.StaleBootProgress, sim.OverrideShownLate, sim.BIOSAnswersLate},
	}
	for i := range nodes {
		h := c.addHost(sim.MachineConfig{Quirks: habits[i%len(habits)]})
		h.set(object{"/inspect_interface": "agent"})
		h.wantMirrors()
		c.hosts = append(c.hosts, h)
	}
	return c
}

// strike causes one fault, lets it last, and returns its kind.
func (c *chaos) strike() string {
	victim, lasts := c.processes[c.random.IntN(len(c.processes))], time.Duration(c.random.Int64N(int64(chaosLease*3/2)))
	kinds := []string{
		"kill", "kill", "kill", "terminate", "pause", "pause", "database restart", "database crash",
		"dropped connections", "BMC", "BMC",
	}
	kind := kinds[c.random.IntN(len(kinds))]
	switch kind {
	case "kill":
		victim.kill()
		victim.start()
	case "terminate":
		victim.stop()
		victim.start()
	case "pause":
		victim.signal(syscall.SIGSTOP)
		<-time.After(lasts)
		victim.signal(syscall.SIGCONT)
	case "database restart":
		c.database.Restart()
	case "database crash":
		c.database.Crash()
	case "dropped connections":
		c.database.DropConnections()
	default:
		for range len(c.hosts) / 4 {
			h := c.hosts[c.random.IntN(len(c.hosts))]
			h.RebootBMC()
			h.fault([]sim.Faults{{BMCError: "chaos"}, {BMCHangs: true}}[c.random.IntN(2)])
			c.mending.Go(func() {
				<-time.After(2 * lasts)
				assert.NoError(c.t, h.Heal())
			})
		}
	}
	<-time.After(time.Duration(c.random.Int64N(int64(2 * time.Second))))
	return kind
}

// cycle acts as baremetal-operator does: it looks at the node, and sends the request that the state calls for. The
// next look shows whether the request went through. Once told to stop, it goes on until the node is active.
func (h *host) cycle(stopping *atomic.Bool) {
	for {
		n := h.await(func(n node) bool { return n.settled() && n.Fault != "power failure" })
		require.Empty(h.t, n.LastError, "%s is in %s", n.Name, n.State)
		if n.State == "active" {
			if h.awaitRunning(sim.RunningDisk); stopping.Load() {
				return
			}
		}
		if n.State == "available" && n.InstanceInfo["image_source"] == nil {
			image := object{"image_source": h.images.Disk.URL, "image_checksum": h.images.Disk.SHA256}
			_, _ = h.try("PATCH", h.path(""), []object{{"op": "add", "path": "/instance_info", "value": image}})
		} else {
			_, _ = h.try("PUT", h.path("/states/provision"), h.nextVerb(n))
		}
	}
}

// nextVerb inspects a node and makes its volumes once, and updates its firmware after each deploy.
func (h *host) nextVerb(n node) object {
	machine := h.Snapshot()
	switch {
	case n.State == "manageable" && machine.InspectionPosts == 0:
		return object{"target": "inspect"}
	case n.State == "manageable" && len(machine.Volumes) == 0:
		return object{"target": "clean", "clean_steps": []object{
			task("raid", "create_configuration", nil), task("deploy", "erase_devices_metadata", nil), biosTask(),
		}}
	case n.State == "active" && machine.UpdateRequests < machine.ImageWrites:
		image := h.rack.FirmwareImage(sim.BIOSFirmware, fmt.Sprint("9.", machine.ImageWrites))
		return object{"target": "service", "service_steps": []object{
			task("firmware", "update", object{"settings": []object{{"component": "bios", "url": image.URL}}}),
		}}
	default:
		return object{"target": map[string]string{
			"enroll": "manage", "manageable": "provide", "available": "active", "active": "deleted",
		}[n.State]}
	}
}

// balance stands for a load balancer. It repeats reads that a backend fails, as a BMC's own
// retries would; a write that fails is the client's to repeat.
func balance(t *testing.T, backends []string) string {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	var turn atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for r.Context().Err() == nil {
			request := r.Clone(r.Context())
			request.RequestURI, request.URL.Scheme = "", "http"
			request.URL.Host = backends[int(turn.Add(1))%len(backends)]
			request.Body = io.NopCloser(bytes.NewReader(body))
			response, err := transport.RoundTrip(request)
			var content []byte
			if err == nil {
				content, err = io.ReadAll(response.Body)
				_ = response.Body.Close()
			}
			read := r.Method == "GET" || r.Method == "HEAD"
			switch {
			case err == nil && (response.StatusCode != 503 || !read):
				assert.NotEqual(t, 500, response.StatusCode, "%s %s: %s", r.Method, r.URL.Path, content)
				assert.False(t, response.StatusCode == 409 && strings.Contains(r.URL.Path, "heartbeat"),
					"a heartbeat got 409")
				maps.Copy(w.Header(), response.Header)
				w.WriteHeader(response.StatusCode)
				_, _ = w.Write(content)
				return
			case !read:
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			<-time.After(50 * time.Millisecond)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}
