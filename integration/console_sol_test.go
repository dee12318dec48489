package integration

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

const (
	openIPMIConfig = `name "bmc"
set_working_mc 0x20
startlan 1
  addr %s %s
  priv_limit admin
  allowed_auths_admin md5
  guid %s
endlan
sol "tcp:%s" 115200
chassis_control "/bin/sh chassis"
user 2 true "admin" %q admin 10 md5
`
	openIPMIEmulation = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n"
	// The chassis keeps each setting in a file. A request for power only leaves a file, and the test switches it on.
	openIPMIChassis = `case "$1 $2 $3" in
"set power 1") : >power-requested ;;
set*) printf %s "$3" >"$2" ;;
*) echo "$2:$(cat "$2")" ;;
esac
`
)

// openIPMIHost is a simulated machine whose BMC is OpenIPMI's ipmi_sim.
type openIPMIHost struct {
	*host
	folder string
}

func (s *site) addOpenIPMIHost() openIPMIHost {
	t := s.t
	program, folder := findClient(t, "ipmi_sim"), t.TempDir()
	machine, err := s.rack.Add(sim.MachineConfig{})
	require.NoError(t, err)
	cable, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer cable.Close()
	address := freeAddress(t)
	ip, port, _ := net.SplitHostPort(address)
	for name, text := range map[string]string{
		"lan.conf": fmt.Sprintf(openIPMIConfig, ip, port, strings.ReplaceAll(machine.UUID(), "-", ""), cable.Addr(), bmcPassword),
		"sim.emu":  openIPMIEmulation, "chassis": openIPMIChassis, "power": "0", "boot": "none",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	bmc := exec.CommandContext(t.Context(), program, "-c", "lan.conf", "-f", "sim.emu", "-s", folder, "-n")
	bmc.Dir = folder
	require.NoError(t, bmc.Start())
	near, err := cable.Accept()
	require.NoError(t, err)
	serial := machine.AttachSerial()
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(near, serial) })
	copying.Go(func() { _, _ = io.Copy(serial, near) })
	t.Cleanup(func() {
		_, _, _ = bmc.Wait(), serial.Close(), near.Close()
		copying.Wait()
	})

	h := s.enrol(machine, object{
		"driver": "ipmi", "boot_interface": "ipxe", "console_interface": "ipmitool-socat", "automated_clean": false,
		"driver_info": object{"ipmi_address": address, "ipmi_username": "admin", "ipmi_password": bmcPassword},
	})
	h.addPort()
	h.run("manage", "manageable")
	h.run("provide", "available")
	return openIPMIHost{h, folder}
}

// recording is the whole of the node's only one, so far.
func (h openIPMIHost) recording() string {
	var explanation struct{ Recordings []struct{ Path string } }
	h.expect(200, "GET", "/unironic/nodes/"+h.uuid, nil).into(&explanation)
	if len(explanation.Recordings) == 0 {
		return ""
	}
	return string(h.expect(200, "GET", explanation.Recordings[0].Path, nil).body)
}

// awaitRecorder prints a line until it is recorded, since what nobody listens to is lost.
func (h openIPMIHost) awaitRecorder(line string) {
	await.Until(h.t, func() error {
		h.PrintSerial(line + "\r\n")
		return await.Check(strings.Contains(h.recording(), line), "%q is not recorded", line)
	})
}

func (h openIPMIHost) bootAndPanic() {
	await.Until(h.t, func() error { return os.Remove(filepath.Join(h.folder, "power-requested")) })
	h.fault(sim.Faults{KernelPanics: true, ConsoleText: "<b>\x1b]0;title\amarkup</b>"})
	h.PressPowerButton()
	await.Until(h.t, func() error {
		recorded := h.recording()
		return await.Check(strings.Contains(recorded, "end "+sim.KernelPanicLine), "the console shows %q", recorded)
	})
}

// typeAtPort does what Nova's proxy does with the console's URL.
func (h openIPMIHost) typeAtPort(line string) {
	await.Until(h.t, func() error {
		var shown struct {
			Info struct{ URL string } `json:"console_info"`
		}
		h.expect(200, "GET", h.path("/states/console"), nil).into(&shown)
		conn, err := net.Dial("tcp", strings.TrimPrefix(shown.Info.URL, "tcp://"))
		if err != nil {
			return err
		}
		defer conn.Close()
		require.NoError(h.t, conn.SetDeadline(time.Now().Add(await.StallLimit)))
		_, err = io.WriteString(conn, line+"\r")
		for output, seen := bufio.NewReader(conn), ""; err == nil && seen != line+"\r\n"; {
			seen, err = output.ReadString('\n')
		}
		require.NoError(h.t, err, "the machine got %q", h.SerialInput())
		return nil
	})
}

func TestAPanicOverSerialOverLANIsQuoted(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--lease-ttl", "1h", "--power-timeout", "1h", "--agent-timeout", "1s",
		"--socat-listen", "127.0.16.16:21000-21999")
	s.rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + s.bootAddress + "/boot.ipxe"})
	front, first := s.front().start(), s.conductor("first").start()
	early, late := s.addOpenIPMIHost(), s.addOpenIPMIHost()
	hosts := []openIPMIHost{early, late}
	early.request(202, "PUT", "/states/console", object{"enabled": true})
	// A refused poll is forgotten once the plan has logged in.
	require.NoError(t, dbtest.Exec(t, s.databaseURL, `UPDATE node_work SET poll_refused = true, poll_failures = 1`))
	for _, h := range hosts {
		h.useDisk()
		h.ask("active")
		h.awaitRecorder("before the takeover")
	}
	early.bootAndPanic()

	// The BMCs keep the dead conductor's sessions, and would refuse the next one's.
	s.killConductor(first)
	second := s.conductor("second").start()
	late.awaitRecorder("after the takeover")
	late.bootAndPanic()
	early.typeAtPort("anyone there")

	for _, h := range hosts {
		require.NoError(t, os.WriteFile(filepath.Join(h.folder, "power"), []byte("1"), 0o600))
	}
	for _, h := range hosts {
		assert.Contains(t, h.settle("deploy failed").LastError, "agent")
		h.explains(sim.KernelPanicLine)
	}
	front.stop()
	second.stop()
	s.serve().start()
	for _, h := range hosts {
		h.explains(sim.KernelPanicLine)
		whole := h.recording()
		for _, line := range []string{"before the takeover", "Initializing memory... 100%", "<b>markup</b>", "ipa-api-url="} {
			assert.Contains(t, whole, line)
		}
		assert.NotContains(t, whole, "in use", "our own session was waited for")
	}
	early.typeAtPort("after the restart")
}
