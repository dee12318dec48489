package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inspector answers posts with the statuses in turn, and then with 202. It refuses lookups.
type inspector struct {
	url     string
	posted  atomic.Pointer[object]
	lookups chan url.Values
}

func newInspector(t *testing.T, statuses ...int) *inspector {
	t.Helper()
	i := &inspector{lookups: make(chan url.Values, 1)}
	var posts atomic.Int32
	api := http.NewServeMux()
	api.HandleFunc("POST /v1/continue_inspection", func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("X-OpenStack-Ironic-API-Version"))
		body, status := decodeObject(r.Body), http.StatusAccepted
		i.posted.Store(&body)
		if n := int(posts.Add(1)); n <= len(statuses) {
			status = statuses[n-1]
		}
		w.WriteHeader(status)
		fmt.Fprint(w, `{"uuid": "node-1"}`)
	})
	api.HandleFunc("GET /v1/lookup", func(w http.ResponseWriter, r *http.Request) {
		select {
		case i.lookups <- r.URL.Query():
		default:
		}
		w.WriteHeader(http.StatusNotFound)
	})
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	i.url = server.URL
	return i
}

func (i *inspector) callback() string {
	return callbackParameter + "=" + i.url + "/v1/continue_inspection"
}

func (b bench) bootLine(line string) {
	b.t.Helper()
	b.bootISO(b.rack.Publish("node.iso", bootableISO("NODE", line)).URL)
}

func TestInspectionPrecedesLookup(t *testing.T) {
	t.Parallel()
	i := newInspector(t, http.StatusConflict, http.StatusServiceUnavailable)
	b := newBench(t, Config{}, MachineConfig{NICs: []NIC{USBNIC()}, ReportedBMCAddress: "192.0.2.7"})
	b.bootLine("ipa-api-url=" + i.url + " ipa-inspection-collectors=default,logs ipa-collect-lldp=1 BOOTIF=" + b.MAC())
	select {
	case query := <-i.lookups:
		assert.Equal(t, url.Values{"addresses": {b.MAC() + "," + SharedUSBMAC}, "node_uuid": {"node-1"}}, query)
	case <-time.After(waitTimeout):
		require.Failf(t, "no lookup", "%+v", b.Snapshot())
	}
	assert.Equal(t, []int{3, 1}, []int{b.Snapshot().InspectionPosts, b.Snapshot().Inspections})
	data := *i.posted.Load()
	assert.Subset(t, data, object{"error": nil, "boot_interface": b.MAC()})
	assert.NotEmpty(t, data["logs"])
	assert.Equal(t, json.Number("515396075520"), field[json.Number](data, "root_disk", "size"))
	assert.Equal(t, "192.0.2.7", field[string](data, "inventory", "bmc_address"))
	interfaces := field[[]any](data, "inventory", "interfaces")
	assert.Contains(t, field[[]any](interfaces[0].(object), "lldp"), []any{
		json.Number("5"), fmt.Sprintf("%x", "sim-switch"),
	})
	assert.Subset(t, interfaces[1], object{"mac_address": SharedUSBMAC, "lldp": []any{}, "pci_address": nil})
}

func TestInspectionFails(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		statuses []int
		fault    string
		posts    int
		words    string
	}{
		{statuses: []int{404}, posts: 1, words: "404"},
		{statuses: []int{500, 500, 500, 500, 500}, posts: 5, words: "500"},
		{fault: "no disks", posts: 1, words: "no disks"},
	} {
		i, b := newInspector(t, test.statuses...), newBench(t, Config{}, MachineConfig{})
		b.fault(Faults{InspectionError: test.fault})
		b.bootLine(i.callback())
		got := b.await(func(s Snapshot) bool { return s.InspectionError != "" })
		assert.Contains(t, got.InspectionError, test.words)
		assert.Equal(t, test.posts, got.InspectionPosts)
		assert.Contains(t, field[string](*i.posted.Load(), "error"), test.fault)
		b.rack.Close()
		assert.Empty(t, i.lookups)
	}
}

func TestNetworkDataIsKept(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	b.bootISO(b.rack.Publish("node.iso", writeISO("config-2", map[string][]byte{
		"k": {1}, "esp": synthetic("esp", sectorSize), networkDataPath: []byte(`{"links": []}`),
		"boot/grub/grub.cfg": []byte("menuentry boot {\n linux /k\n initrd /k\n}\n"),
	}, map[byte]string{platformEFI: "esp"})).URL)
	b.awaitRunning(RunningLiveISO)
	b.PressPowerButton()
	assert.JSONEq(t, `{"links": []}`, b.Snapshot().NetworkData)
}
