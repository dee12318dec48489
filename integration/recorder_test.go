package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

type recordedBoot struct {
	Console struct {
		Lines      []string
		Note, Path string
	}
	Recordings []struct{ Operation, Outcome, Path string }
}

func (h *host) recorded() (boot recordedBoot) {
	h.t.Helper()
	h.expect(200, "GET", "/unironic/nodes/"+h.uuid, nil).into(&boot)
	return boot
}

func (h *host) awaitRecorded(text string) {
	h.t.Helper()
	reach := await.Stages(h.t)
	await.Until(h.t, func() error {
		console := h.recorded().Console
		reach(fmt.Sprint(console.Lines))
		return await.Check(strings.Contains(strings.Join(console.Lines, "\n"), text), "%s lacks %q: %+v",
			h.Name(), text, console)
	})
}

// deployWhenReady holds a deploy at its image's checksum until ready, since no plan waits for a console and a simulated
// machine boots in no time. It leaves the node in maintenance, which keeps the wait for the agent from running out.
func (h *host) deployWhenReady(ready func()) {
	release := make(chan struct{})
	sums := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			fmt.Fprintln(w, h.images.Disk.SHA256)
		case <-r.Context().Done():
		}
	}))
	h.t.Cleanup(sums.Close)
	defer close(release)
	h.useDisk()
	h.set(object{"/instance_info/image_checksum": sums.URL + "/SHA256SUMS"})
	h.ask("active")
	h.request(202, "PUT", "/maintenance", object{"reason": "a test holds the deadline"})
	ready()
}

func (h *host) awaitConsoleOpen() {
	h.t.Helper()
	await.Until(h.t, func() error {
		open := h.count(`SELECT count(*) FROM consoles JOIN nodes n ON n.id = node_id
			JOIN conductors c ON c.id = holder WHERE state = 'live' AND expires_at > now() AND n.uuid = '` + h.uuid + `'`)
		return await.Check(open == 1, "the console of %s is not open: %+v", h.Name(), h.recorded().Console)
	})
}

func (s *site) count(query string) (number int64) {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.databaseURL)
	require.NoError(s.t, err)
	defer conn.Close(s.t.Context())
	require.NoError(s.t, conn.QueryRow(s.t.Context(), query).Scan(&number))
	return number
}

func (h *host) timeOut() {
	h.t.Helper()
	h.request(202, "DELETE", "/maintenance", nil)
	h.settle("deploy failed")
}

func TestExplainQuotesAPanicFromEachVendorsConsole(t *testing.T) {
	t.Parallel()
	const markup = "<script>alert(1)</script> \x1b]0;title\a\x1b[31mred\x1b[0m \x00\xff"
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--record-consoles", "--agent-timeout", "1s", "--lease-ttl", "1h")
	front, first := s.front().start(), s.conductor("first").start()
	var hosts []*host
	for _, vendor := range sim.SSHConsoles() {
		hosts = append(hosts, s.availableHost(sim.MachineConfig{SSHConsole: vendor}))
	}
	each(hosts, func(h *host) {
		h.fault(sim.Faults{KernelPanics: true})
		h.deployWhenReady(h.awaitConsoleOpen)
		h.awaitRecorded(sim.KernelPanicLine)
	})

	s.killConductor(first)
	second := s.conductor("second").start()
	each(hosts, func(h *host) {
		h.awaitConsoleOpen()
		booted := h.Snapshot()
		h.PrintSerial(bmcPassword + " " + booted.CD + "\r\n" + markup + "\r\n")
		h.awaitRecorded("<script>")
		h.timeOut()
		assert.Contains(t, h.node().LastError, "the recorded console (unironic explain)")
		await.Until(t, func() error { return await.Check(h.SerialClients() == 0, "the console is still open") })

		download := h.expect(200, "GET", h.recorded().Console.Path, nil)
		assert.Equal(t, "text/plain; charset=utf-8", download.header.Get("Content-Type"))
		assert.Regexp(t, `(?s)^Simulated Server BIOS\n.*ipa-agent-token=\*{6} .*Conductor second took`, string(download.body))
		raw := string(h.expect(200, "GET", h.recorded().Console.Path+"?raw=true", nil).body)
		assert.Contains(t, raw, markup)
		for _, secret := range []string{
			bmcPassword, path.Base(path.Dir(booted.CD)),
			regexp.MustCompile(`ipa-agent-token=(\S+)`).FindStringSubmatch(booted.KernelLine)[1],
		} {
			assert.NotContains(t, raw, secret)
		}
		assert.Len(t, h.events("console_host_key_pinned"), 1)
		assert.Zero(t, h.SSHState().Evictions)
	})

	second.stop()
	front.stop()
	s.serve().start()
	for _, h := range hosts {
		printed := h.explain(h.uuid)
		assert.Contains(t, printed, sim.KernelPanicLine+"\n")
		assert.Contains(t, printed, "  | <script>alert(1)</script> red")
		assert.NotContains(t, printed, "\x1b")
	}
	h := hosts[0]
	assert.Contains(t, h.explain("--recording", "-", h.Name()), "Linux version")

	h.ReplaceHostKeys()
	logins := h.SSHState().Logins
	var note string
	h.deployWhenReady(func() {})
	await.Until(t, func() error {
		note = h.recorded().Console.Note
		return await.Check(strings.HasPrefix(note, "Nothing was recorded."), "%q", note)
	})
	assert.Contains(t, note, "SSH host key has changed")
	assert.Equal(t, logins, h.SSHState().Logins)
	h.timeOut()
	accept := regexp.MustCompile(`node set ` + h.uuid + ` --driver-info (\w+)=(\S+)$`).FindStringSubmatch(note)
	require.NotNil(t, accept, note)
	h.set(object{"/driver_info/" + accept[1]: accept[2]})
	h.deployWhenReady(h.awaitConsoleOpen)
	s.assertSamples(map[string]float64{"console_sessions": 1})

	h.awaitState("wait call-back")
	h.awaitRecorded(sim.KernelPanicLine)
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.power("rebooting")
	h.awaitRecorded("Run /init")
	h.timeOut()
	assert.Contains(t, h.explain(h.uuid), sim.KernelPanicLine, "one recording spans a reboot")
}

func TestAHundredMegabytesOfNoiseTakeLittleMemoryAndDisk(t *testing.T) {
	t.Parallel()
	s := startMeasuredSite(t, "--record-consoles", "--agent-timeout", "1s")
	h := s.availableHost(sim.MachineConfig{SSHConsole: sim.OpenBMCSSH})
	h.fault(sim.Faults{KernelPanics: true, ConsoleNoise: 100e6})
	h.deployWhenReady(h.awaitConsoleOpen)
	h.awaitRecorded(sim.KernelPanicLine)
	assert.Greater(t, s.scrape()["console_read_bytes_total"], 100e6)
	h.timeOut()

	kept := h.expect(200, "GET", h.recorded().Console.Path+"?raw=true", nil).body
	assert.InDelta(t, 255<<10, len(kept), 1<<10)
	// A table does not shrink without a vacuum, so this is all that was ever written to it.
	stored := s.count(`SELECT pg_total_relation_size('console_output') + pg_total_relation_size('console_recordings')`)
	assert.Less(t, stored, int64(10*mib))
	var peakKiB int
	_, peak, _ := strings.Cut(readFile(t, fmt.Sprintf("/proc/%d/status", s.process.command.Process.Pid)), "VmHWM:")
	_, err := fmt.Sscan(peak, &peakKiB)
	require.NoError(t, err)
	assert.Less(t, peakKiB<<10, 140*mib, "the program and the collector's slack take about 100 MiB")
	t.Logf("peak RSS %d MiB; the tables take %d KiB", peakKiB>>10, stored>>10)
}
