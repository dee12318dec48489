package integration

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

func TestBMCAddressesAsPeopleGiveThem(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := s.addHost(sim.MachineConfig{})
	system := h.DriverInfo()["redfish_system_id"].(string)
	verify := func(endsIn string, info object) node {
		info["redfish_username"], info["redfish_password"] = "admin", bmcPassword
		return s.enrol(h.Machine, object{"name": nil, "driver_info": info}).run("manage", endsIn)
	}
	for _, info := range []object{
		{"redfish_address": h.Address()},
		{"redfish_address": " " + h.Address() + "/ ", "redfish_verify_ca": "False"},
		{"redfish_address": h.Address() + "/redfish/v1/"},
		{"redfish_address": h.Address() + system + "/"},
		{"redfish_address": h.Address(), "redfish_system_id": strings.Trim(system, "/") + "/"},
	} {
		verify("manageable", info)
	}
	for _, notASystem := range []string{"/redfish/v1/Systems/other", "/redfish/v1/Managers"} {
		assert.Contains(t,
			verify("enroll", object{"redfish_address": h.Address(), "redfish_system_id": notASystem}).LastError, system)
	}
	assert.Contains(t, verify("enroll", object{}).LastError, "redfish_address")
}

func TestABMCsWordsStayText(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--bmc-retry-time", "100ms").addHost(sim.MachineConfig{})
	h.fault(sim.Faults{BMCError: "'); DROP TABLE nodes; -- \x00\xff%s " + strings.Repeat("é", 50_000)})
	lastError := h.run("manage", "enroll").LastError
	assert.Contains(t, lastError, "DROP TABLE nodes")
	assert.Less(t, len(lastError), 4096)
}

func TestASlowClientIsDisconnected(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	each([]string{s.apiAddress, s.bootAddress}, func(address string) {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: never finished")
		require.NoError(t, err)
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(await.StallLimit)))
		_, err = io.ReadAll(conn)
		assert.NoError(t, err, "the server hangs up first")
	})
}
