package enroll

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers/sim"
)

const testPassword = "s3cret-Pa55"

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// invocation is one run of the command.
type invocation struct {
	url   string
	ctx   context.Context
	input io.Reader
}

// enroll returns all that was printed, and the error.
func (i invocation) enroll(t *testing.T, sheet string, args ...string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rack.csv")
	require.NoError(t, os.WriteFile(path, []byte(sheet), 0o600))
	if i.ctx == nil {
		i.ctx = t.Context()
	}
	if i.input == nil {
		i.input = strings.NewReader("")
	}
	var out strings.Builder
	command := Command("test")
	command.SilenceUsage, command.SilenceErrors = true, true
	command.SetArgs(append([]string{path, "--url", i.url, "--timeout", "1m"}, args...))
	command.SetIn(i.input)
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.ExecuteContext(i.ctx)
	assert.NotContains(t, fmt.Sprint(out.String(), err), testPassword)
	return out.String(), err
}

func (i invocation) mustEnroll(t *testing.T, sheet string, args ...string) string {
	t.Helper()
	out, err := i.enroll(t, sheet, args...)
	require.NoError(t, err, out)
	return out
}

func startRack(t *testing.T, config sim.Config) []*sim.Machine {
	config.Password = testPassword
	rack, err := sim.Start(config)
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	return rack.Machines()
}

func addressOf(m *sim.Machine) string { return m.DriverInfo()["redfish_address"].(string) }

func states(s *apitest.Site) []any { return s.Get("/v1/nodes").Column("nodes", "provision_state") }

func TestARackIsEnrolledAndCanBeAgain(t *testing.T) {
	t.Parallel()
	s, m := apitest.New(t), startRack(t, sim.Config{Machines: 3, TLS: true, IPMI: true})
	command := invocation{url: s.URL}
	sheet := fmt.Sprintf("name,bmc,user,password,mac,extra.rack,traits,parent_node\n"+
		"n1,%[2]s,admin,%[1]s,%[3]s,r1,CUSTOM_A\n"+
		"n2,127.0.0.1:%[4]d,admin,%[1]s,,r1,,n1\n"+
		",%[5]s,admin,%[1]s\n",
		testPassword, addressOf(m[0]), m[0].MAC(), m[1].IPMIDriverInfo()["ipmi_port"], addressOf(m[2]))

	assert.Contains(t, command.mustEnroll(t, sheet, "--dry-run", "--to", "available"), "3 machines would be ERASED")
	assert.Empty(t, states(s))

	out := command.mustEnroll(t, sheet, "--to", "manageable")
	assert.Contains(t, out, "n1: enrolled with driver redfish, boot redfish-virtual-media and 1 port")
	assert.Contains(t, out, "n2: enrolled with driver ipmi, boot ipxe")
	assert.Contains(t, out, "The certificate fails the check at 2 BMCs")
	assert.Contains(t, out, "3 manageable, 0 left alone, 0 failed.")
	first := s.Get("/v1/nodes/n1").Body
	assert.Equal(t, []any{"CUSTOM_A"}, first["traits"])
	assert.Equal(t, first["uuid"], s.Get("/v1/nodes/n2").Body["parent_node"])

	out = command.mustEnroll(t, sheet, "--to", "manageable")
	assert.Contains(t, out, "0 nodes enrolled, 3 already there.")
	assert.NotContains(t, out, "differs")
	assert.Equal(t, first["updated_at"], s.Get("/v1/nodes/n1").Body["updated_at"])

	s.Expect(http.StatusNoContent, "DELETE", fmt.Sprint("/v1/ports/", s.Get("/v1/ports").Column("ports", "uuid")[0]), nil)
	changed := strings.Replace(strings.Replace(sheet, testPassword, "another", 1), "r1,CUSTOM_A", "r2,CUSTOM_B", 1)
	assert.Contains(t, command.mustEnroll(t, changed), "n1: already enrolled, in state manageable; added port "+m[0].MAC()+
		", trait CUSTOM_B; differs from row 2 in driver_info.redfish_password, extra.rack\n")
	assert.Equal(t, first["extra"], s.Get("/v1/nodes/n1").Body["extra"])
	assert.Equal(t, []any{m[0].MAC()}, s.Get("/v1/nodes/n1/ports").Column("ports", "address"))
}

// refusingBMC counts the logins that it refuses.
func refusingBMC(t *testing.T, logins *atomic.Int32) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost || r.Header.Get("Authorization") != "" {
			logins.Add(1)
		} else if strings.Trim(r.URL.Path, "/") == "redfish/v1" {
			fmt.Fprint(w, `{"RedfishVersion": "1.6.0", "Systems": {"@odata.id": "/redfish/v1/Systems"}}`)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEveryFaultIsToldAndNothingIsCreated(t *testing.T) {
	t.Parallel()
	s, m := apitest.New(t), startRack(t, sim.Config{Machines: 3})
	command := invocation{url: s.URL}
	const header = "name,bmc,mac,boot_interface,user,password\n"
	row := func(name, address, more string) string {
		return fmt.Sprintf("%s,%s,%s,admin,%s\n", name, address, more, testPassword)
	}
	command.mustEnroll(t, header+row("old", addressOf(m[0]), m[0].MAC()+","))
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())

	out, err := command.enroll(t, header+row("good", addressOf(m[1]), ",")+
		row("again", addressOf(m[1])+"/redfish/v1/Systems/"+filepath.Base(m[1].DriverInfo()["redfish_system_id"].(string)), ",")+
		row("old", addressOf(m[2]), ",")+row("new", addressOf(m[0]), ",")+
		row("mac", "http://127.0.0.1:1", m[0].MAC()+",")+row("a b", "http://127.0.0.1:2", ",")+
		row("boot", "http://127.0.0.1:3", ",floppy")+row("typo", "http://127.0.0.1:4", "52:54,")+
		row("away", "http://"+closed.Addr().String(), ","))
	assert.ErrorContains(t, err, "faults in 8 of 9 rows. If only the conductors have a route")
	for _, fault := range []string{
		"row 3 (again): row 2 has the same BMC", "row 4 (old): The name or UUID is taken by node old",
		"row 5 (new): The machine at this BMC is enrolled already, as node old",
		"row 6 (mac): The MAC address " + m[0].MAC() + " belongs to node old", `row 7 (a b): name is "a b"`,
		`row 8 (boot): The boot interface "floppy"`, `row 9 (typo): "mac" must hold`, "row 10 (away): no usable answer",
	} {
		assert.Equal(t, 1, strings.Count(out, fault), "%s in %s", fault, out)
	}
	assert.Len(t, states(s), 1)

	t.Run("a wrong password is tried at few BMCs, and once at each", func(t *testing.T) {
		var ofMany, ofOne atomic.Int32
		sheet, chassis := header, refusingBMC(t, &ofOne)
		for i := range 6 {
			sheet += row(fmt.Sprint("n", i), refusingBMC(t, &ofMany), ",")
			sheet += fmt.Sprintf("blade%d,%s/redfish/v1/Systems/%[1]d,,,root,wrong%[1]d\n", i, chassis)
		}
		_, err := command.enroll(t, sheet)
		assert.ErrorContains(t, err, "faults in 12 of 12 rows")
		assert.Equal(t, []int32{mostRefusals, 1}, []int32{ofMany.Load(), ofOne.Load()})
	})

	t.Run("without the check, the conductor finds it", func(t *testing.T) {
		out, err := command.enroll(t, header+"late,"+addressOf(m[2])+",,,admin,wrong\n", "--no-check", "--to", "manageable")
		assert.ErrorContains(t, err, "1 node did not become manageable")
		assert.Regexp(t, "late: FAILED: it is enroll: .*credentials", out)
	})
}

func TestErasing(t *testing.T) {
	t.Parallel()
	s := apitest.New(t)
	s.CreateNode("deployed")
	s.Run("deployed", "manage", "provide", "active")
	const sheet = "name,driver,mac\ndeployed,fake-hardware,52:54:00:00:00:01\nn1,fake-hardware\nn2,fake-hardware\n"
	typing := func(answer string) invocation {
		keyboard, terminal, err := pty.Open()
		require.NoError(t, err)
		t.Cleanup(func() { keyboard.Close(); terminal.Close() })
		fmt.Fprint(keyboard, answer+"\r")
		return invocation{url: s.URL, input: terminal}
	}

	out, err := typing("y").enroll(t, sheet, "--to", "available")
	assert.Contains(t, out, "The disks of 2 machines will be ERASED")
	assert.ErrorContains(t, err, "nothing is enrolled")
	assert.Equal(t, []any{"active"}, states(s))

	// The run is interrupted as its first verb arrives.
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.Handler.ServeHTTP(w, r); r.Method == http.MethodPut {
			interrupt()
		}
	}))
	defer proxy.Close()
	_, err = invocation{url: proxy.URL, ctx: ctx}.enroll(t, sheet, "--to", "available")
	assert.ErrorContains(t, err, "run the command again")

	out = typing("2").mustEnroll(t, sheet, "--to", "available")
	assert.Contains(t, out, "That includes 2 enrolled earlier: n1, n2.")
	assert.Contains(t, out, "deployed: already enrolled, in state active; differs from row 2 in port 52:54:00:00:00:01")
	assert.Contains(t, out, "deployed: left alone, since it is active")
	assert.Equal(t, []any{"active", "available", "available"}, states(s))
	assert.Empty(t, s.Get("/v1/ports").Body["ports"])
}

func TestAProjectEnrollsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, apitest.Grant(t, "admin@*", "admin@red", "member@red"))
	as := func(user string) invocation {
		return invocation{url: strings.Replace(s.URL, "//", "//"+strings.Replace(user, "@", "%40", 1)+":sesame@", 1)}
	}
	root := s.By("admin@*")
	root.CreateNode("lent", model.Object{"owner": "blue", "lessee": "red"})
	root.CreateNode("own", model.Object{"owner": "red", "driver_info": model.Object{"fake_password": "stored"}})
	const header = "name,driver,bmc,driver_info.fake_password\n"

	_, err := as("member@red").enroll(t, header+"n1,fake-hardware\n")
	assert.ErrorContains(t, err, "may not create nodes")
	_, err = as("admin@red").enroll(t, header+"n1,redfish,127.0.0.1:1\n")
	assert.ErrorContains(t, err, "may not change redfish_address")
	out, _ := as("admin@red").enroll(t, header+"lent,fake-hardware\n")
	assert.Contains(t, out, "A node that is not yours")

	assert.NotContains(t, as("admin@red").mustEnroll(t, header+"n1,fake-hardware\nown,fake-hardware,,guess\n"), "differs")
	assert.Equal(t, "red", root.Get("/v1/nodes/n1").Body["owner"])
}
