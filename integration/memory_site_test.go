package integration

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

const (
	mib = 1 << 20
	// podMiB is what the Kubernetes manifests request.
	podMiB = 512
)

// plainBinary is built without the race detector, which multiplies memory.
var plainBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(filepath.Dir(binary), "unironic-plain")
	return path, buildPlain("..", path)
})

// measuredSite is a site whose one process must stay within podMiB.
type measuredSite struct {
	*site
	process *process
}

func startMeasuredSite(t *testing.T, flags ...string) *measuredSite {
	path, err := plainBinary()
	require.NoError(t, err)
	s := &measuredSite{site: newSite(t, dbtest.URL(t), sim.Config{}, flags...)}
	s.http.Timeout = 5 * await.StallLimit // A request may wait for its turn for six minutes.
	s.process = s.serve()
	s.process.prepare = func(command *exec.Cmd) { command.Path = path }
	s.process.start()
	return s
}

// during runs the loads at once, and checks the peak memory and that small requests are answered meanwhile.
func (s *measuredSite) during(load func()) {
	s.insist(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": "small"})
	started, finished := time.Now(), make(chan struct{})
	go func() {
		defer close(finished)
		load()
	}()
	var slowest time.Duration
	for running := true; running; {
		for _, path := range []string{"/unironic/ready", "/v1/nodes/small", "/v1/nodes/small/ports"} {
			asked := time.Now()
			_, err := s.check(200, "GET", path, nil)
			assert.NoError(s.t, err)
			slowest = max(slowest, time.Since(asked))
		}
		select {
		case <-finished:
			running = false
		case <-time.After(100 * time.Millisecond):
		}
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.command.Process.Pid))
	require.NoError(s.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(peak, &kib)
	require.NoError(s.t, err)
	s.process.stop()
	used := s.process.command.ProcessState
	s.t.Logf("peak RSS %d MiB; took %.1f s, with %.1f s of CPU; slowest small request %d ms", kib>>10,
		time.Since(started).Seconds(), (used.UserTime() + used.SystemTime()).Seconds(), slowest.Milliseconds())
	assert.Less(s.t, kib>>10, podMiB, "peak RSS in MiB")
}

// concurrently is a load of that many clients at once.
func concurrently(count int, do func(int)) func() {
	return func() {
		var running sync.WaitGroup
		for i := range count {
			running.Go(func() { do(i) })
		}
		running.Wait()
	}
}

// transfer keeps no answer in memory, and returns its size. A body that is no bytes.Reader is sent in chunks.
func (s *measuredSite) transfer(status int, method, path string, body io.Reader) int64 {
	request, err := http.NewRequest(method, s.url+path, body)
	require.NoError(s.t, err)
	request.Header.Set("X-OpenStack-Ironic-API-Version", "latest")
	response, err := s.http.Do(request)
	if !assert.NoError(s.t, err) {
		return 0
	}
	defer response.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(response.Body, 500))
	rest, err := io.Copy(io.Discard, response.Body)
	assert.NoError(s.t, err)
	assert.Equal(s.t, status, response.StatusCode, "%s %s: %s", method, path, start)
	return int64(len(start)) + rest
}

// smallObjects is 976 KiB of JSON that takes 45 MiB once decoded.
var smallObjects = `{"all":[` + strings.Repeat(`{"a":1},`, 976<<10/8) + `{}]}`

func formatted(format string, args ...any) io.Reader {
	return bytes.NewReader(fmt.Appendf(nil, format, args...))
}

func (s *measuredSite) creations(count int) func() {
	return concurrently(count, func(int) {
		s.transfer(201, "POST", "/v1/nodes", formatted(`{"driver":"fake-hardware","extra":%s}`, smallObjects))
	})
}

// fatNodes makes nodes named fat-0 and so on, with smallObjects in a column.
func (s *measuredSite) fatNodes(count int, column string) {
	for i := range count {
		s.insist(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": fmt.Sprint("fat-", i)})
	}
	s.fatten("nodes", column, `name LIKE 'fat-%'`)
}

// fatten copies one compressed value, which is much faster than sending it for each row.
func (s *measuredSite) fatten(table, column, rows string) {
	s.sql(`CREATE TABLE IF NOT EXISTS fat AS SELECT '` + smallObjects + `'::json AS value`)
	s.sql(`UPDATE ` + table + ` SET ` + column + ` = (SELECT value FROM fat) WHERE ` + rows)
}

func (s *measuredSite) lists(count int, path string, items int) func() {
	return concurrently(count, func(int) {
		assert.Greater(s.t, s.transfer(200, "GET", path, nil), int64(items*len(smallObjects)))
	})
}

// incompressible is bytes that do not compress.
func incompressible(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// packedDrive is an image as a client gives it.
func packedDrive(image []byte, level int) string {
	var out strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &out)
	zipper, _ := gzip.NewWriterLevel(encoder, level)
	_, _ = zipper.Write(image)
	_, _ = zipper.Close(), encoder.Close()
	return out.String()
}

// largeDrive is 60 MiB of JSON.
func largeDrive() string { return `"` + packedDrive(incompressible(45*mib), gzip.NoCompression) + `"` }

func deployBody(drive string) []byte {
	return []byte(`{"target":"active","configdrive":` + drive + `}`)
}

// fakeDeploys store their config drives, and no agent takes them.
func (s *measuredSite) fakeDeploys(count int, body func() io.Reader) func() {
	hosts := make([]*host, count)
	for i := range hosts {
		var created node
		s.insist(201, "POST", "/v1/nodes", object{"driver": "fake-hardware"}).into(&created)
		hosts[i] = &host{site: s.site, uuid: created.UUID}
		s.sql(`UPDATE nodes SET provision_state = 'available', state_cause_for = 'available' WHERE uuid = '` +
			created.UUID + `'`)
	}
	return concurrently(count, func(i int) { s.transfer(202, "PUT", hosts[i].path("/states/provision"), body()) })
}

func withLength(body []byte) func() io.Reader {
	return func() io.Reader { return bytes.NewReader(body) }
}

// deploys go on to eight simulated machines.
func (s *measuredSite) deploys(use func(*host), drive string, check func(*host)) func() {
	const count = 8
	hosts, body := make([]*host, count), deployBody(drive)
	for i := range hosts {
		hosts[i] = s.availableHost(sim.MachineConfig{})
		use(hosts[i])
	}
	return concurrently(count, func(i int) {
		s.transfer(202, "PUT", hosts[i].path("/states/provision"), bytes.NewReader(body))
		hosts[i].settle("active")
		check(hosts[i])
	})
}

func wroteOnce(h *host) { assert.Equal(h.t, 1, h.Snapshot().ImageWrites) }

// offersDrive checks the config drive that a live ISO's BMC can fetch.
func offersDrive(image []byte) func(*host) {
	want := sha256.Sum256(image)
	return func(h *host) {
		response, err := http.Get(h.awaitRunning(sim.RunningLiveISO).USB)
		require.NoError(h.t, err)
		defer response.Body.Close()
		got := sha256.New()
		_, err = io.Copy(got, response.Body)
		assert.NoError(h.t, err)
		assert.Equal(h.t, want[:], got.Sum(nil))
	}
}

// stalledClients send a request, or the start of one, and then neither send nor read.
func (s *measuredSite) stalledClients(count int, request string) {
	for range count {
		conn, err := net.Dial("tcp", s.apiAddress)
		require.NoError(s.t, err)
		s.t.Cleanup(func() { _ = conn.Close() })
		_, err = io.WriteString(conn, request)
		require.NoError(s.t, err)
	}
}

// polls makes every fat node due at once, and waits until each has been polled.
func (s *measuredSite) polls(count int, column string) func() {
	s.fatNodes(count, column)
	return func() {
		s.sql(`UPDATE nodes SET provision_state = 'manageable', state_cause_for = 'manageable', power_state = 'power off'
			WHERE name LIKE 'fat-%'`)
		s.sql(`UPDATE node_work SET poll_at = now(), poll_failures = 1
			WHERE node_id IN (SELECT id FROM nodes WHERE name LIKE 'fat-%')`)
		conn, err := pgx.Connect(s.t.Context(), s.databaseURL)
		require.NoError(s.t, err)
		defer conn.Close(s.t.Context())
		await.Until(s.t, func() error {
			var left int
			err := conn.QueryRow(s.t.Context(), `SELECT count(*) FROM node_work WHERE poll_failures > 0`).Scan(&left)
			return cmp.Or(err, await.Check(left == 0, "%d nodes are yet to be polled", left))
		})
	}
}
