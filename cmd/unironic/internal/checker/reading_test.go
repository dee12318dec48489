package checker

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/probe"
	"unironic/drivers/sim"
)

const systemPath = "/redfish/v1/Systems/1"

type object = map[string]any

func link(path string) object { return object{"@odata.id": path} }

// smallBMC serves one system that boots from the network, after edit has changed the tree.
func smallBMC(t *testing.T, edit func(tree map[string]object)) string {
	t.Helper()
	tree := map[string]object{
		"/redfish/v1":         {"RedfishVersion": "1.0.0", "Systems": link("/redfish/v1/Systems")},
		"/redfish/v1/Systems": {"Members": []any{link(systemPath)}},
		systemPath: {
			"PowerState": "Off",
			"Boot":       object{"BootSourceOverrideTarget@Redfish.AllowableValues": []any{"Pxe", "Hdd"}},
			"Actions": object{"#ComputerSystem.Reset": object{
				"target": systemPath + "/Reset", "ResetType@Redfish.AllowableValues": []any{"On", "ForceOff"},
			}},
		},
	}
	edit(tree)
	server := httptest.NewServer(&sim.Replay{Recording: tree, Username: "admin", Password: testPassword})
	t.Cleanup(server.Close)
	return server.URL
}

// behindProxy has answer take the requests that it wants, before the machine's BMC.
func behindProxy(t *testing.T, machine *sim.Machine, answer func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	t.Helper()
	address, err := url.Parse(machine.Address())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answer == nil || !answer(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func TestEveryFormOfAnAddressGivesTheSameScreen(t *testing.T) {
	t.Parallel()
	_, machine := startMachine(t, sim.Config{TLS: true}, sim.MachineConfig{})
	host := strings.TrimPrefix(machine.Address(), "https://")
	want := check(t, machine.Address()).screen()
	assert.Contains(t, want, "disableCertificateVerification: true")
	for _, address := range []string{host, " HTTPS://" + host + "/ui/index.html#/login\r\n", "redfish://" + host + systemPath} {
		assert.Equal(t, want, check(t, address).screen(), address)
	}
	assert.Equal(t, want, invocation{}.run(t, "https://admin:"+testPassword+"@"+host).screen())
}

func TestABareHostFallsBackToIPMI(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{IPMI: true})
	// This keeps the TCP port of the same number from being another test's, and is no BMC.
	host := strings.TrimPrefix(ipmiAddress(machine), "ipmi://")
	listener, err := net.Listen("tcp", host)
	if err != nil {
		t.Skipf("the TCP port is taken: %v", err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.NotFoundHandler()}}
	server.StartTLS()
	defer server.Close()
	report := check(t, host, "--json").report(t)
	assert.Equal(t, "ipmi", report.Node.Driver)
	assert.Contains(t, report.Notes[0], "no Redfish service")
}

func TestAWrongPasswordCostsOneLogin(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{IPMI: true})
	machine.SetPassword("another")
	got := check(t, machine.Address(), "--json", "--exercise", "--yes")
	assert.Equal(t, probe.LoginRefused, got.report(t).Problem.Code)
	assert.ErrorContains(t, got.err, "the login is refused")
	assert.Equal(t, 1, machine.Snapshot().FailedLogins)
	assert.Equal(t, probe.LoginRefused, check(t, ipmiAddress(machine), "--json").report(t).Problem.Code)
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	rack, machine := startMachine(t, sim.Config{TLS: true}, sim.MachineConfig{})
	refused := check(t, machine.Address(), "--redfish-verify-ca", "true", "--json").report(t)
	assert.Equal(t, probe.Untrusted, refused.Problem.Code)
	assert.Zero(t, machine.Snapshot().Logins, "no password is sent")

	selfSigned := check(t, machine.Address(), "--json").report(t)
	assert.Contains(t, selfSigned.TLS.Detail, "self-signed: set redfish_verify_ca to false, or to a file")
	assert.Equal(t, "false", selfSigned.Node.DriverInfo["redfish_verify_ca"])

	file := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(file, []byte(rack.Certificate()), 0o600))
	trusted := check(t, machine.Address(), "--redfish-verify-ca", file, "--json").report(t)
	assert.Equal(t, probe.Yes, trusted.TLS.Verdict)
	assert.Equal(t, file, trusted.Node.DriverInfo["redfish_verify_ca"])
	assert.False(t, trusted.Metal3.DisableCertificateVerification)

	public, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	old := &x509.Certificate{NotAfter: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC), DNSNames: []string{"bmc"}}
	certificate, err := x509.CreateCertificate(rand.Reader, old, old, public, key)
	require.NoError(t, err)
	expired := behindProxy(t, plainMachine(t, sim.MachineConfig{}), nil)
	expired.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	expired.StartTLS()
	assert.Contains(t, check(t, expired.URL).words(), "expired since 2020-01-02: renew it, or set redfish_verify_ca")
}

func TestProblemsHaveTheirCause(t *testing.T) {
	t.Parallel()
	faulty := func(faults sim.Faults) string {
		machine := plainMachine(t, sim.MachineConfig{})
		require.NoError(t, machine.SetFaults(faults))
		return machine.Address()
	}
	var passwords atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Authorization") != "" {
			passwords.Add(1)
		}
		fmt.Fprint(w, "<html>Welcome</html>")
	}))
	t.Cleanup(func() {
		web.Close()
		assert.Zero(t, passwords.Load(), "what is no BMC gets no password")
	})
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(guarded.Close)
	twoSystems := smallBMC(t, func(tree map[string]object) {
		tree["/redfish/v1/Systems"]["Members"] = []any{link(systemPath), link("/redfish/v1/Systems/2")}
		tree["/redfish/v1/Systems/2"] = tree[systemPath]
	})
	require.NoError(t, check(t, twoSystems, "--driver-info", "redfish_system_id=2").err)

	for name, test := range map[string]struct {
		address, timeout string
		code             probe.ProblemCode
		says             string
	}{
		"closed port": {faulty(sim.Faults{BMCRefusesConnections: true}), "1m", probe.Unreachable, "connection refused"},
		"silent":      {faulty(sim.Faults{BMCHangs: true}), "200ms", probe.Unreachable, "raise --timeout"},
		"failing":     {faulty(sim.Faults{BMCError: "out of memory"}), "1m", probe.Unreachable, "out of memory"},
		"web server":  {web.URL, "1m", probe.NotABMC, "this is no BMC"},
		"web login":   {guarded.URL, "1m", probe.LoginRefused, "may be no BMC"},
		"plain HTTP":  {"https" + strings.TrimPrefix(web.URL, "http"), "1m", probe.Refused, "start the address with http://"},
		"two systems": {twoSystems, "1m", probe.Refused, "--driver-info redfish_system_id to one of them: " + systemPath},
		"no power": {smallBMC(t, func(tree map[string]object) { delete(tree[systemPath], "Actions") }),
			"1m", probe.NoWay, "needs power"},
		"nothing to boot": {smallBMC(t, func(tree map[string]object) {
			tree[systemPath]["Boot"] = object{"BootSourceOverrideTarget@Redfish.AllowableValues": []any{"Cd", "Hdd"}}
		}), "1m", probe.NoWay, "neither virtual media"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := check(t, test.address, "--json", "--timeout", test.timeout)
			report := got.report(t)
			require.Error(t, got.err)
			assert.False(t, report.Deployable)
			assert.Nil(t, report.Node)
			assert.Equal(t, test.code, report.Problem.Code)
			assert.Contains(t, report.Problem.Text, test.says)
		})
	}
}

func TestWhatReadingCannotTellIsNoYes(t *testing.T) {
	t.Parallel()
	features := check(t, smallBMC(t, func(tree map[string]object) {
		system := tree[systemPath]
		system["Boot"] = object{"BootSourceOverrideTarget": "None"}
		system["Actions"] = object{"#ComputerSystem.Reset": object{"target": systemPath + "/Reset"}}
		system["Bios"], tree[systemPath+"/Bios"] = link(systemPath+"/Bios"), object{"@Unironic.Status": json.Number("500")}
		tree["/redfish/v1"]["UpdateService"] = link("/redfish/v1/Update")
		tree["/redfish/v1/Update"] = object{"Actions": object{"#UpdateService.SimpleUpdate": object{
			"target": "/update", "TransferProtocol@Redfish.AllowableValues": []any{"TFTP"},
		}}}
	}), "--json").report(t).Features
	assert.Equal(t, []probe.Verdict{probe.Maybe, probe.Maybe, probe.Unknown, probe.No}, []probe.Verdict{
		features.Power.Verdict, features.BootOverride.Verdict, features.BIOS.Verdict, features.Firmware.Verdict,
	})
}

func TestDeployIsNoSurerThanItsOnlyWay(t *testing.T) {
	t.Parallel()
	for verdict, boot := range map[string]object{
		"maybe":  {},
		"partly": {"HttpBootUri": nil, "BootSourceOverrideMode": "Legacy"},
		"yes":    {"HttpBootUri": nil},
	} {
		boot["BootSourceOverrideTarget@Redfish.AllowableValues"] = []any{"UefiHttp", "Hdd"}
		got := check(t, smallBMC(t, func(tree map[string]object) { tree[systemPath]["Boot"] = boot }))
		require.NoError(t, got.err)
		assert.Contains(t, got.words(), "Deploy "+verdict+" by HTTP boot")
	}
}

func TestADisabledUpdateServiceUpdatesNothing(t *testing.T) {
	t.Parallel()
	assert.Contains(t, check(t, smallBMC(t, func(tree map[string]object) {
		tree["/redfish/v1"]["UpdateService"] = link("/redfish/v1/Update")
		tree["/redfish/v1/Update"] = object{"ServiceEnabled": false, "MultipartHttpPushUri": "/upload"}
	})).words(), "Firmware no the update service is disabled")
}

func TestABMCsWordsStayText(t *testing.T) {
	t.Parallel()
	const odd = "/redfish/v1/Systems/a'$(b);\u009b"
	address := smallBMC(t, func(tree map[string]object) {
		tree[systemPath]["Model"] = "\x1b[2J\u202eR750\r\nPower yes " + testPassword
		tree["/redfish/v1/Systems"]["Members"], tree[odd] = []any{link(odd)}, tree[systemPath]
	})
	for _, args := range [][]string{nil, {"--json"}} {
		got := check(t, address, args...)
		require.NoError(t, got.err)
		assert.NotRegexp(t, `[^\n -~]|(?m)^Power yes`, strings.ReplaceAll(got.out, "\ufffd", ""))
		assert.Contains(t, got.out, "R750")
	}
}

func TestBadArgumentsAreRefusedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{})
	for says, args := range map[string][]string{
		"give one address":        {testPassword},
		"give KEY=VALUE":          {"--driver-info", testPassword},
		"redfish_auth_type, ":     {"--driver-info", "ipmi_cipher_suite=3"},
		"must be one of auto":     {"--driver-info", "redfish_auth_type=digest"},
		"given by the address":    {"--driver-info", "redfish_password=" + testPassword},
		"--timeout must be":       {"--timeout", "0"},
		"cannot connect to 0.0.0": {"--iso-address", "0.0.0.0:8080"},
		"or a certificate file":   {"--redfish-verify-ca", "/no/such/file"},
	} {
		assert.ErrorContains(t, check(t, machine.Address(), args...).err, says)
	}
	assert.ErrorContains(t, invocation{}.run(t, machine.Address(), "--username", "admin").err, "there is no password")
	assert.Zero(t, machine.Snapshot().BMCRequests)
}
