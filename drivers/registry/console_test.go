package registry

import (
	"context"
	"io"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/sim"
)

type object = map[string]any

type pinMap map[string]string

func (p pinMap) Pinned(_ context.Context, address string) (string, error) { return p[address], nil }

func (p pinMap) Pin(_ context.Context, address, _, key string) (string, error) {
	p[address] = key
	return key, nil
}

func connections(t *testing.T) *Connections {
	c := Open(Options{})
	t.Cleanup(func() { c.Close(context.WithoutCancel(t.Context())) })
	return c
}

func with(info, more object) object {
	info = maps.Clone(info)
	maps.Copy(info, more)
	return info
}

func TestASimulatedConsoleIsFoundFromTheRedfishKeysAlone(t *testing.T) {
	t.Parallel()
	rack, err := sim.Start(sim.Config{})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	for kind, config := range map[drivers.ConsoleKind]sim.MachineConfig{
		drivers.ConsoleDell:    {SSHConsole: sim.DellSSH, IPMI: true},
		drivers.ConsoleHPE:     {SSHConsole: sim.HPESSH},
		drivers.ConsoleLenovo:  {SSHConsole: sim.LenovoSSH},
		drivers.ConsoleOpenBMC: {SSHConsole: sim.OpenBMCSSH},
		drivers.ConsoleSOL:     {IPMI: true, Quirks: []sim.Quirk{sim.DellIdentity}},
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			machine, err := rack.Add(config)
			require.NoError(t, err)
			c := connections(t)
			route, err := c.ConsoleRoute(t.Context(), ProtocolOf("redfish"), machine.DriverInfo())
			require.NoError(t, err)
			assert.Equal(t, kind, route.Kind)
			if kind != drivers.ConsoleSOL {
				assert.Zero(t, machine.SSHState().Logins)
			}

			console, err := c.Console(ProtocolOf("redfish"), machine.DriverInfo(), pinMap{})
			require.NoError(t, err)
			stream, err := console.OpenConsole(t.Context())
			require.NoError(t, err)
			defer stream.Close()
			_, err = io.WriteString(stream, "hello")
			require.NoError(t, err)
			assert.Eventually(t, func() bool { return machine.SerialInput() == "hello" }, time.Minute, 10*time.Millisecond)
			assert.Zero(t, machine.Snapshot().BMCWrites)
		})
	}
}

func replayed(t *testing.T, name string, edit func(sim.Recording)) object {
	file := "../../../shared/redfish/" + name + ".json"
	if _, err := os.Stat(file); err != nil && os.Getenv("CI") == "" {
		t.Skipf("the recordings are not beside the repository: %v", err)
	}
	recording, err := sim.ReadRecording(file)
	require.NoError(t, err)
	if edit != nil {
		edit(recording)
	}
	server, err := sim.StartReplay(recording, sim.Config{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server.DriverInfo()
}

func TestTheConsolesOfRecordedBMCs(t *testing.T) {
	t.Parallel()
	network := func(manager string, protocols object) func(sim.Recording) {
		return func(r sim.Recording) { r["/redfish/v1/Managers/"+manager+"/NetworkProtocol"] = protocols }
	}
	off := object{"ProtocolEnabled": false}
	for name, test := range map[string]struct {
		recording string
		edit      func(sim.Recording)
		info      object
		want      string
	}{
		"Dell":       {recording: "dell-r750", want: "Dell's SSH console on port 22"},
		"HPE":        {recording: "hpe-dl385-gen10plus", want: "HPE's SSH console on port 22"},
		"Lenovo":     {recording: "lenovo-sr670-v2", want: "Lenovo's SSH console on port 22"},
		"OpenBMC":    {recording: "openbmc-nvidia-gb200", want: "OpenBMC's SSH console on port 2200"},
		"Supermicro": {recording: "supermicro-sys-821ge", want: "IPMI Serial-over-LAN on port 623"},
		"AMI":        {recording: "ami-nvidia-dgx-h100", want: "IPMI Serial-over-LAN on port 623"},
		"SSH has moved": {
			"dell-r750", network("iDRAC.Embedded.1", object{"SSH": object{"Port": "2022"}}), nil, "console on port 2022",
		},
		"SSH is off": {"hpe-dl385-gen10plus", network("1", object{"SSH": off}), nil, "Serial-over-LAN on port 623"},
		"both are off": {
			"lenovo-sr670-v2", network("1", object{"SSH": off, "IPMI": off}), nil,
			"SSH is disabled on the BMC, and IPMI over LAN is disabled",
		},
		"one of several systems": {
			"lenovo-sr670-v2", func(r sim.Recording) {
				const systems = "/redfish/v1/Systems"
				r[systems+"/2"], r[systems] = r[systems+"/1"], object{"Members": []string{systems + "/1", systems + "/2"}}
			}, object{"redfish_system_id": "2"}, "its console may be another's",
		},
		"beside a GPU board": {
			"ami-nvidia-dgx-h100", nil, object{"redfish_system_id": "DGX"}, "IPMI Serial-over-LAN on port 623",
		},
		"a kind as typed": {"dell-r750", nil, object{"redfish_console": " IPMI\r\n"}, "Serial-over-LAN on port 623"},
		"a port as typed": {"dell-r750", nil, object{"redfish_console_port": "8022 "}, "Dell's SSH console on port 8022"},
		"switched off":    {"dell-r750", nil, object{"redfish_console": "None"}, "redfish_console is none"},
		"OpenBMC's shell": {"openbmc-nvidia-gb200", nil, object{"redfish_console_port": 22}, "is its own shell"},
		"a password too long for IPMI": {
			"supermicro-sys-821ge", nil,
			object{"redfish_console": "ipmi", "redfish_console_port": 623, "redfish_password": "123456789012345678901"},
			"set driver_info ipmi_username and ipmi_password",
		},
		"an IPMI port of its own": {"ami-nvidia-dgx-h100", nil, object{"ipmi_port": 6230}, "LAN on port 6230"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			info := with(replayed(t, test.recording, test.edit), test.info)
			route, err := connections(t).ConsoleRoute(t.Context(), ProtocolOf("redfish"), info)
			if err != nil {
				assert.ErrorIs(t, err, drivers.ErrUnsupported)
				assert.ErrorContains(t, err, test.want)
				return
			}
			assert.Contains(t, route.String(), test.want)
			assert.Equal(t, "127.0.0.1", route.Host)
			assert.Equal(t, route.Port == route.Kind.UsualPort(), route.Doubt != "", "a replay is on an odd port")
		})
	}
}

type neverOpened struct{ t *testing.T }

func (n neverOpened) OpenConsole(context.Context) (io.ReadWriteCloser, error) {
	n.t.Error("the console was opened")
	return nil, io.EOF
}

func TestADoubtfulPortGetsNoPassword(t *testing.T) {
	find := consoleFinder(func(context.Context) (drivers.ConsoleRoute, drivers.SerialConsole, error) {
		return drivers.ConsoleRoute{Doubt: "behind a port forward"}, neverOpened{t}, nil
	})
	_, err := find.OpenConsole(t.Context())
	assert.ErrorIs(t, err, drivers.ErrUnsupported)
	assert.ErrorContains(t, err, "behind a port forward")
}

func TestARedfishNodesIPMIKeys(t *testing.T) {
	t.Parallel()
	rack, err := sim.Start(sim.Config{Machines: 1, IPMI: true})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	machine, c := rack.Machines()[0], connections(t)
	open := func(info object) error {
		console, err := c.Console(ProtocolOf("redfish"), info, pinMap{})
		require.NoError(t, err)
		stream, err := console.OpenConsole(t.Context())
		if err == nil {
			err = stream.Close()
		}
		return err
	}
	assert.NoError(t, open(with(machine.IPMIDriverInfo(), object{"redfish_address": "bmc.invalid"})))
	addressOnly := with(machine.DriverInfo(), object{
		"ipmi_address": "127.0.0.1", "ipmi_port": machine.IPMIDriverInfo()["ipmi_port"],
	})
	assert.NoError(t, open(addressOnly), "the same host gets the Redfish login")
	assert.ErrorIs(t, open(with(addressOnly, object{"redfish_address": "bmc.invalid"})), drivers.ErrCredentials,
		"another host does not")
	assert.Zero(t, machine.Snapshot().BMCRequests)
}

func TestNodesWithoutAConsole(t *testing.T) {
	t.Parallel()
	rack, err := sim.Start(sim.Config{Machines: 1})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	c := connections(t)
	_, err = c.ConsoleRoute(t.Context(), ProtocolOf("redfish"), rack.Machines()[0].DriverInfo())
	assert.ErrorIs(t, err, drivers.ErrUnsupported)
	_, err = c.Console(ProtocolOf("fake"), nil, nil)
	assert.ErrorIs(t, err, drivers.ErrUnsupported)
	_, err = c.Console(ProtocolOf("ipmitool"), object{"ipmi_address": "bmc.invalid", "ipmi_protocol_version": 1.5}, nil)
	assert.ErrorIs(t, err, drivers.ErrUnsupported)
	_, err = c.Console(ProtocolOf("redfish"), object{"redfish_address": "bmc.invalid", "redfish_console": "ssh"}, nil)
	assert.ErrorContains(t, err, "redfish_console must be one of auto, dell, hpe")
}
