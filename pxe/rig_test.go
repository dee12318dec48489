package pxe

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"unironic/pxe/cache"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testMAC = "52-54-00-aa-bb-0c"

// originFiles are what the origin serves. The sizes put the kernel's end beyond what a BMC probes.
var originFiles = map[string]string{
	"/kernel": strings.Repeat("kernel. ", 20_000), "/ramdisk": strings.Repeat("ramdisk ", 9_000),
	"/esp":      strings.Repeat("esp ", 900),
	"/live.iso": strings.Repeat("live iso", 600_000), "/disk": "a disk image", "/empty": "",
}

// memoryRecords stands in for the conductor, which implements Records on the database.
type memoryRecords struct {
	mu      sync.Mutex
	byMAC   map[string]Record
	reached []Milestone
	// reports lists the refusals, and their ends.
	reports []string
	// outages is how many of the next lookups fail.
	outages int
	// queries counts the lookups, and the checks of revisions.
	queries int
}

func (m *memoryRecords) find(match func(mac string, record Record) bool) (Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.queries++; m.outages > 0 {
		m.outages--
		return Record{}, io.ErrClosedPipe
	}
	for mac, record := range m.byMAC {
		if match(mac, record) {
			return record, nil
		}
	}
	return Record{}, ErrNoBoot
}

func (m *memoryRecords) BySecret(_ context.Context, secret string) (Record, error) {
	return m.find(func(_ string, record Record) bool { return record.Secret == secret })
}

func (m *memoryRecords) ByMAC(_ context.Context, wanted net.HardwareAddr) (Record, error) {
	return m.find(func(mac string, _ Record) bool { return mac == dashed(wanted) })
}

func (m *memoryRecords) ByNode(_ context.Context, node string) (Record, error) {
	return m.find(func(_ string, record Record) bool { return record.Node == node })
}

func (m *memoryRecords) Unchanged(_ context.Context, revisions map[string]int64) (secrets []string, _ error) {
	_, err := m.find(func(_ string, record Record) bool {
		if revision, asked := revisions[record.Secret]; asked && revision == record.Revision {
			secrets = append(secrets, record.Secret)
		}
		return false
	})
	if errors.Is(err, ErrNoBoot) {
		err = nil
	}
	return secrets, err
}

func (m *memoryRecords) Reached(_ context.Context, _ Record, milestone Milestone) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reached = append(m.reached, milestone)
	return nil
}

func (m *memoryRecords) Refused(_ context.Context, record Record, file, cause string) error {
	m.report(record, "refused "+file, func(refused map[string]string) { refused[file] = cause })
	return nil
}

func (m *memoryRecords) Served(_ context.Context, record Record, file string) error {
	m.report(record, "served "+file, func(refused map[string]string) { delete(refused, file) })
	return nil
}

func (m *memoryRecords) report(record Record, what string, change func(map[string]string)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reports = append(m.reports, what)
	for mac, stored := range m.byMAC {
		if stored.Secret == record.Secret {
			refused := map[string]string{}
			maps.Copy(refused, stored.Refused)
			change(refused)
			stored.Refused, stored.Revision = refused, stored.Revision+1
			m.byMAC[mac] = stored
		}
	}
}

func (m *memoryRecords) milestones() []Milestone {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.reached)
}

func (m *memoryRecords) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
}

// rig is an origin, a conductor's preparer, and a boot server with a cache of its own.
type rig struct {
	*testing.T

	origin   string
	preparer *Preparer
	records  *memoryRecords
	config   HandlerConfig
	url      string

	mu        sync.Mutex
	downloads map[string]int
	log       bytes.Buffer
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{T: t, records: &memoryRecords{byMAC: map[string]Record{}}, downloads: map[string]int{}}
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.mu.Lock()
		r.downloads[req.URL.Path]++
		r.mu.Unlock()
		if content, ok := originFiles[req.URL.Path]; ok {
			_, _ = io.WriteString(w, content)
		} else {
			http.NotFound(w, req)
		}
	}))
	t.Cleanup(origin.Close)
	r.origin = origin.URL

	loaderDir := t.TempDir()
	for _, name := range []string{"isolinux.bin", "ldlinux.c32", "undionly.kpxe", "snponly.efi", "bootx64.efi",
		"grubx64.efi", "private.key"} {
		require.NoError(t, os.WriteFile(filepath.Join(loaderDir, name), []byte(loaderContent(name)), 0o600))
	}
	r.preparer = NewPreparer(r.newCache(), PreparerConfig{LoaderDir: loaderDir})
	r.config = HandlerConfig{
		Records: r.records, Revisions: r.records, Cache: r.newCache(), BaseURL: "http://[fd00::1]:6180/", LoaderDir: loaderDir,
		Log: zerolog.New(r),
	}
	r.url = r.serve(r.config)
	return r
}

func loaderContent(name string) string { return strings.Repeat(name, 300) }

// Write collects the boot server's log.
func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) newCache() *cache.Cache {
	c, err := cache.Open(cache.Config{Dir: r.TempDir()})
	require.NoError(r, err)
	r.Cleanup(c.Close)
	return c
}

func (r *rig) serve(cfg HandlerConfig) string {
	server := httptest.NewServer(NewHandler(cfg))
	r.Cleanup(server.Close)
	return server.URL
}

func (r *rig) spec(method Method, params ...string) Spec {
	return Spec{
		Node: uuid.NewString(), Method: method, UEFI: true, Params: params,
		Kernel: r.origin + "/kernel", Ramdisk: r.origin + "/ramdisk", Bootloader: r.origin + "/esp",
	}
}

// boot freezes a boot for the machine with testMAC.
func (r *rig) boot(spec Spec) Record {
	r.Helper()
	record, err := r.preparer.Freeze(r.Context(), spec)
	require.NoError(r, err)
	r.records.change(func() { r.records.byMAC[testMAC] = record })
	return record
}

type response struct {
	status int
	header http.Header
	body   string
}

func (r *rig) request(method, url, byteRange string) response {
	r.Helper()
	req, err := http.NewRequestWithContext(r.Context(), method, url, nil)
	require.NoError(r, err)
	if byteRange != "" {
		req.Header.Set("Range", "bytes="+byteRange)
	}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(r, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(r, err)
	return response{status: resp.StatusCode, header: resp.Header, body: string(body)}
}

func (r *rig) status(url string) int {
	r.Helper()
	return r.request(http.MethodGet, url, "").status
}

func (r *rig) get(url string) string {
	r.Helper()
	resp := r.request(http.MethodGet, url, "")
	require.Equal(r, http.StatusOK, resp.status, url)
	return resp.body
}
