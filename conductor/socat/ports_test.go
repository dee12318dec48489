package socat_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/conductor"
	"unironic/conductor/console"
	"unironic/conductor/socat"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/drivers/sim"
)

type obj = model.Object

const (
	patience = 2 * time.Minute
	tick     = 10 * time.Millisecond
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// site has a conductor without ports, and a rack.
type site struct {
	*apitest.Site

	t    *testing.T
	rack *sim.Rack
}

func newSite(t *testing.T) site {
	t.Helper()
	rack, err := sim.Start(sim.Config{})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	return site{apitest.New(t), t, rack}
}

// newHost returns a loopback address that nobody else uses, so that its ports are free.
func newHost() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+rand.IntN(250), rand.IntN(256), 1+rand.IntN(250))
}

// addConductor starts one that opens ports.
func (s site) addConductor(address string, config socat.Config) *conductor.Conductor {
	s.t.Helper()
	require.NoError(s.t, config.Address.Set(address))
	tools, bmcs := s.Conductor.Tools, registry.Open(registry.Options{})
	tools.BMCs = bmcs
	running, err := conductor.Start(s.t.Context(), conductor.Config{
		Store: s.Store, Log: zerolog.Nop(), Name: "with-ports", Tools: tools, ConsolePorts: config,
		Consoles: console.Config{BMCs: bmcs},
	})
	require.NoError(s.t, err)
	s.t.Cleanup(running.Stop)
	return running
}

func (s site) addNode(name string, fields obj) *sim.Machine {
	s.t.Helper()
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true, PoweredOn: true})
	require.NoError(s.t, err)
	s.CreateNode(name, obj{
		"driver": "ipmi", "driver_info": machine.IPMIDriverInfo(), "console_interface": model.SocatInterface,
	}, fields)
	return machine
}

func (s site) set(node, path string, value any) {
	s.t.Helper()
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/"+node, apitest.Add(path, value))
}

func (s site) put(status int, node string, enabled any) apitest.Answer {
	s.t.Helper()
	return s.Expect(status, "PUT", "/v1/nodes/"+node+"/states/console", obj{"enabled": enabled})
}

// awaitAddress waits as Nova does, until the console is enabled at a host.
func (s site) awaitAddress(node, host string) (address string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		info, _ := s.Send("GET", "/v1/nodes/"+node+"/states/console", nil).Body["console_info"].(obj)
		address = strings.TrimPrefix(model.Text(info, "url"), "tcp://")
		return info["type"] == "socat" && strings.HasPrefix(address, host+":")
	}, patience, tick)
	return address
}

func (s site) awaitFailure(node string) string {
	s.t.Helper()
	var shown obj
	require.Eventually(s.t, func() bool {
		shown = s.Get("/v1/nodes/" + node).Body
		return shown["last_error"] != nil
	}, patience, tick)
	assert.Equal(s.t, false, shown["console_enabled"])
	return model.Text(shown, "last_error")
}

func (s site) awaitClosed(address string) {
	s.t.Helper()
	require.Eventually(s.t, func() bool {
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	}, patience, tick)
}

type client struct {
	net.Conn

	t      *testing.T
	output *bufio.Reader
}

func (s site) dial(address string) client {
	s.t.Helper()
	var conn net.Conn
	require.Eventually(s.t, func() (connected bool) {
		conn, _ = net.Dial("tcp", address)
		return conn != nil
	}, patience, tick)
	s.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	return client{conn, s.t, bufio.NewReader(conn)}
}

// echo types a line, and returns the output up to its echo.
func (c client) echo(line string) string {
	c.t.Helper()
	_, err := io.WriteString(c, line+"\r")
	require.NoError(c.t, err)
	var seen string
	for !strings.HasSuffix(seen, line+"\r\n") {
		more, err := c.output.ReadString('\n')
		require.NoError(c.t, err, seen)
		seen += more
	}
	return seen
}

// rest waits until the other side hangs up.
func (c client) rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.output)
	require.NoError(c.t, err)
	return string(rest)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.addNode("n", nil)
	validation := func() obj { return s.Get("/v1/nodes/n/validate").Body["console"].(obj) }
	assert.Contains(t, s.put(http.StatusBadRequest, "n", true).Fault(), "--socat-listen")
	assert.Contains(t, validation()["reason"], "--socat-listen")
	assert.JSONEq(t, `{"console_enabled": false, "console_info": null}`, s.Get("/v1/nodes/n/states/console").Raw)

	s.addConductor(newHost()+":21000-21001", socat.Config{})
	assert.Equal(t, true, validation()["result"])
	for key, value := range (obj{"ipmi_protocol_version": "1.5", "ipmi_terminal_port": "telnet", "ipmi_address": ""}) {
		was := s.Get("/v1/nodes/n").Body["driver_info"].(obj)[key]
		s.set("n", "/driver_info/"+key, value)
		assert.Contains(t, s.put(http.StatusBadRequest, "n", true).Fault(), key)
		assert.Contains(t, validation()["reason"], key)
		s.set("n", "/driver_info/"+key, was)
	}
}

func TestPortsDoNotClash(t *testing.T) {
	t.Parallel()
	host := newHost()
	s := newSite(t)
	stranger, err := net.Listen("tcp", host+":21001")
	require.NoError(t, err)
	defer stranger.Close()
	s.addConductor(host+":21000-21002", socat.Config{})
	s.addConductor(host+":21000-21002", socat.Config{})
	s.addNode("a", obj{"console_enabled": true}) // as an import makes it
	s.addNode("b", nil)
	s.addNode("c", nil)
	assert.True(t, strings.HasSuffix(s.put(http.StatusAccepted, "b", "True").Header.Get("Location"), "/b/states/console"))
	a, b := s.awaitAddress("a", host), s.awaitAddress("b", host)
	assert.ElementsMatch(t, []string{host + ":21000", host + ":21002"}, []string{a, b})
	internal := s.Get("/v1/nodes/a").Body["driver_internal_info"].(obj)
	assert.Equal(t, a, fmt.Sprint(host, ":", internal["allocated_ipmi_terminal_port"]))

	for port, says := range map[any]string{nil: "no port is free", 21000: "another node", "21001": "already in use"} {
		s.set("c", "/driver_info/ipmi_terminal_port", port)
		s.put(http.StatusAccepted, "c", true)
		assert.Contains(t, s.awaitFailure("c"), says)
	}
	s.set("c", "/driver_info/ipmi_terminal_port", 21010)
	s.put(http.StatusAccepted, "c", true)
	assert.Equal(t, host+":21010", s.awaitAddress("c", host))
	assert.Subset(t, s.Get("/v1/nodes/c").Body, obj{"last_error": nil, "driver_internal_info": obj{}})

	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/a", nil)
	s.awaitClosed(a)
	s.set("b", "/console_interface", "no-console")
	s.awaitClosed(b)
}

func TestAClientTypesUntilTheConsoleIsDisabled(t *testing.T) {
	t.Parallel()
	host := newHost()
	s := newSite(t)
	s.addConductor(host+":21000-21009", socat.Config{})
	machine := s.addNode("n", nil)
	s.put(http.StatusAccepted, "n", true)
	address := s.awaitAddress("n", host)
	first := s.dial(address)
	first.echo("first")
	s.put(http.StatusAccepted, "n", true)
	assert.Equal(t, address, s.awaitAddress("n", host))
	second := s.dial(address)
	first.echo("not evicted")
	require.NoError(t, first.Close())
	assert.NotContains(t, second.echo("second"), "first")
	assert.Equal(t, "first\rnot evicted\rsecond\r", machine.SerialInput())

	// Nova switches it off and on, to get rid of the last client.
	s.put(http.StatusAccepted, "n", false)
	assert.Equal(t, false, s.Get("/v1/nodes/n/states/console").Body["console_enabled"])
	s.put(http.StatusAccepted, "n", true)
	second.rest()
	s.dial(s.awaitAddress("n", host)).echo("third")
}

func TestStrangersNeitherTypeNorFillTheHistory(t *testing.T) {
	t.Parallel()
	host := newHost()
	s := newSite(t)
	s.addConductor(host+":21000-21009", socat.Config{})
	machine := s.addNode("n", obj{"console_enabled": true})
	address := s.awaitAddress("n", host)
	history := func() (openings, others int) {
		codes := s.Get("/unironic/history?node=n").Column("history", "code")
		others = len(slices.DeleteFunc(slices.Clone(codes), func(code any) bool { return code == "console_opened_by_port" }))
		return len(codes) - others, others
	}
	_, before := history()

	// These wait behind the first client, so each has said all by its turn.
	first := s.dial(address)
	first.echo("first")
	const request = "POST / HTTP/1.1\r\n\r\nreboot\r"
	for _, sent := range []string{"", request, "\x16\x03\x01"} {
		probe := s.dial(address)
		_, err := io.WriteString(probe, sent)
		require.NoError(t, errors.Join(err, probe.Close()))
	}
	require.NoError(t, first.Close())
	late := s.dial(address)
	_, err := late.output.ReadString(']')
	require.NoError(t, err)
	_, err = io.WriteString(late, request)
	require.NoError(t, err)
	late.rest()
	openings, _ := history()
	assert.Equal(t, 2, openings)

	for range 9 {
		next := s.dial(address)
		next.echo("x")
		require.NoError(t, next.Close())
	}
	openings, others := history()
	assert.Equal(t, 10, openings)
	assert.GreaterOrEqual(t, others, before)
	assert.NotContains(t, machine.SerialInput(), "reboot")
}

func TestAPortOutlivesItsConductor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	old, heir := newHost(), newHost()
	first := s.addConductor(old+":21000-21999", socat.Config{})
	s.addNode("n", obj{"console_enabled": true})
	before := s.awaitAddress("n", old)
	s.addConductor(heir+":21000-21999", socat.Config{})
	first.Stop()
	s.awaitClosed(before)
	after := s.awaitAddress("n", heir)
	assert.Equal(t, strings.Replace(before, old, heir, 1), after)
	s.dial(after).echo("taken over")
}

func TestAnUndeployClosesThePortUntilTheNextDeploy(t *testing.T) {
	t.Parallel()
	host := newHost()
	s := newSite(t)
	s.addConductor(host+":21000-21009", socat.Config{})
	s.addNode("n", obj{
		"driver": "fake-hardware", "power_interface": "ipmitool", "console_enabled": true, "automated_clean": false,
	})
	s.Run("n", "manage", "provide", "active")
	address := s.awaitAddress("n", host)
	tenant := s.dial(address)
	_, err := tenant.output.ReadString(']')
	require.NoError(t, err)
	s.Run("n", "deleted")
	tenant.rest()
	s.awaitClosed(address)
	assert.Equal(t, address, s.awaitAddress("n", host))
	s.Run("n", "active")
	_, err = s.dial(address).output.ReadString(']')
	require.NoError(t, err)
}

func TestAClientIsToldWhyAndIdleOnesAreDropped(t *testing.T) {
	t.Parallel()
	host := newHost()
	s := newSite(t)
	running := s.addConductor(host+":21000-21009", socat.Config{MaxPorts: 1})
	s.addNode("refused", obj{"console_enabled": true}).SetPassword("another")
	address := s.awaitAddress("refused", host)
	assert.Contains(t, s.dial(address).rest(), "ipmi_password")
	s.addNode("idle", obj{"console_enabled": true})
	assert.Contains(t, s.awaitFailure("idle"), "open files")

	running.Stop()
	s.addConductor(host+":21000-21009", socat.Config{IdleTimeout: 200 * time.Millisecond})
	s.put(http.StatusAccepted, "idle", true)
	s.dial(s.awaitAddress("idle", host)).rest()
}
