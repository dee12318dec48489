package sim

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const (
	waitTimeout = 2 * time.Minute
	poll        = 5 * time.Millisecond
	cdPath      = managerPath + "/VirtualMedia/CD"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newRack(t *testing.T, config Config) *Rack {
	t.Helper()
	config.RetryPause = time.Millisecond
	rack, err := Start(config)
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	return rack
}

// answer is an HTTP response, read whole.
type answer struct {
	status int
	header http.Header
	text   string
	body   object
}

// request sends JSON on a connection of its own. Headers come as name, value, name, value.
func request(trust *tls.Config, method, url string, body any, headers ...string) (answer, error) {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body)
	}
	r, err := http.NewRequest(method, url, bytes.NewReader(encoded))
	if err != nil {
		return answer{}, err
	}
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return roundTrip(trust, r)
}

func roundTrip(trust *tls.Config, r *http.Request) (answer, error) {
	response, err := (&http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(r)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text), decodeObject(bytes.NewReader(text))}, err
}

// bench is one machine, and a bare Redfish client for it.
type bench struct {
	*Machine
	t *testing.T
}

func newBench(t *testing.T, config Config, machine MachineConfig) bench {
	t.Helper()
	m, err := newRack(t, config).Add(machine)
	require.NoError(t, err)
	return bench{m, t}
}

func (b bench) try(method, path string, body any, headers ...string) (answer, error) {
	const adminPassword = "Basic YWRtaW46cGFzc3dvcmQ="
	return request(nil, method, b.Address()+path, body, append([]string{"Authorization", adminPassword}, headers...)...)
}

func (b bench) call(method, path string, body any, headers ...string) answer {
	b.t.Helper()
	got, err := b.try(method, path, body, headers...)
	require.NoError(b.t, err)
	return got
}

func (b bench) read(path string) answer { return b.call(http.MethodGet, path, nil) }

func (b bench) sendReset(resetType string) answer {
	return b.call(http.MethodPost, resetPath, object{"ResetType": resetType})
}

func (b bench) setBoot(boot object, headers ...string) answer {
	return b.call(http.MethodPatch, systemPath, object{"Boot": boot}, headers...)
}

func (b bench) insertCD(body object) answer {
	return b.call(http.MethodPost, cdPath+"/Actions/"+insertAction, body)
}

func (b bench) ejectCD() answer {
	return b.call(http.MethodPost, cdPath+"/Actions/"+ejectAction, object{})
}

func (b bench) login() answer {
	return b.call(http.MethodPost, sessionsPath, object{"UserName": "admin", "Password": "password"})
}

func (b bench) accepts(got answer) {
	b.t.Helper()
	require.Less(b.t, got.status, http.StatusMultipleChoices, got.text)
}

func (b bench) refuses(got answer, status int, words string) {
	b.t.Helper()
	require.Equal(b.t, status, got.status, got.text)
	require.Contains(b.t, got.text, words)
}

func (b bench) bootOnce(target string) {
	b.t.Helper()
	b.accepts(b.setBoot(object{targetField: target, enabledField: overrideOnce}))
	b.accepts(b.sendReset(resetForceRestart))
}

func (b bench) bootISO(url string) {
	b.t.Helper()
	b.accepts(b.insertCD(object{"Image": url}))
	b.bootOnce(targetCD)
}

func (b bench) await(reached func(Snapshot) bool) (last Snapshot) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(c *assert.CollectT) {
		last = b.Snapshot()
		assert.True(c, reached(last), "%+v", last)
	}, waitTimeout, poll)
	return last
}

func (b bench) awaitRunning(software Software) Snapshot {
	b.t.Helper()
	return b.await(func(s Snapshot) bool { return s.Running == software })
}

func (b bench) fault(faults Faults) {
	b.t.Helper()
	require.NoError(b.t, b.SetFaults(faults))
}

func installed() []Disk { return []Disk{{Name: "/dev/sda", SizeGiB: 100, ImageSHA256: "old"}} }
