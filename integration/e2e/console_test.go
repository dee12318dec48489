//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ipmiPort, serialPort = 6230, 6231

	ipmiSimConfig = `name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 %d
  priv_limit admin
  allowed_auths_admin none md5
  guid 0123456789abcdef0123456789abcdef
endlan
sol "tcp:127.0.0.1:%d" 115200
user 2 true %q %q admin 10 none md5
`
	ipmiSimEmulation = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
`
)

// wireSerialOverLAN puts OpenIPMI's BMC on the guest's serial port. Power and media stay with Redfish.
func wireSerialOverLAN(t *testing.T, s site) {
	t.Helper()
	s.machine.mu.Lock()
	s.machine.serialOverLAN = serialPort
	s.machine.mu.Unlock()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"lan.conf": fmt.Sprintf(ipmiSimConfig, ipmiPort, serialPort, bmcUser, bmcPassword), "sim.emu": ipmiSimEmulation,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	simulator := exec.Command("ipmi_sim", "-c", "lan.conf", "-f", "sim.emu", "-s", dir, "-n")
	simulator.Dir = dir
	startLogged(t, simulator, "ipmi_sim.log")
	for key, value := range (object{
		"ipmi_address": "127.0.0.1", "ipmi_port": ipmiPort, "ipmi_username": bmcUser, "ipmi_password": bmcPassword,
	}) {
		setField(t, "/driver_info/"+key, value)
	}
}

func TestABrokenRamdiskIsDiagnosedFromExplainAlone(t *testing.T) {
	whole, err := os.ReadFile(built(t, ".cache/e2e/probe.initrd"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(built(t, ".cache/e2e"), "broken.initrd"), whole[100:], 0o644))
	site := newSite(t, "broken.initrd", setup{bootInterface: virtualMedia}, "--record-consoles", "--agent-timeout", "2m")
	wireSerialOverLAN(t, site)
	failAndExplain := func() string {
		attempt(t, object{"target": "active"}, "deploy failed")
		explanation := string(run(t, built(t, "bin/unironic"), "explain", "--url", apiURL, "guest"))
		t.Logf("unironic explain guest:\n%s", explanation)
		assert.NotContains(t, explanation, "\x1b")
		return strings.Join(strings.Fields(explanation), " ")
	}

	setField(t, "/driver_info/kernel_append_params", "nofb vga=normal")
	assert.Contains(t, failAndExplain(), "console=ttyS0", "with the default parameters the kernel is silent")

	setField(t, "/driver_info/kernel_append_params", "nofb vga=normal console=ttyS0,115200")
	assert.Contains(t, failAndExplain(), "Kernel panic - not syncing: VFS: Unable to mount root fs")
}

func TestKeystrokesReachAGuest(t *testing.T) {
	site := newSite(t, "probe.initrd", setup{bootInterface: virtualMedia})
	wireSerialOverLAN(t, site)
	setField(t, "/deploy_interface", "ramdisk")
	setField(t, "/instance_info", object{
		"kernel": imagesURL + "/vmlinuz", "ramdisk": imagesURL + "/probe.initrd",
		"ramdisk_kernel_arguments": "console=ttyS0 quiet rdinit=/bin/sh",
	})
	provision(t, object{"target": "active"}, "active")
	console := exec.Command(built(t, "bin/unironic"), "console", "--url", apiURL, "guest")
	keyboard, err := console.StdinPipe()
	require.NoError(t, err)
	screen := startLogged(t, console, "console.log")
	shows := func(text string) {
		t.Helper()
		require.Eventually(t, func() bool { return strings.Contains(readLog(screen), text) }, bootPatience, tick,
			"the console never showed %q", text)
	}
	shows("built-in shell")

	_, err = fmt.Fprintln(keyboard, `echo "e2e: answer=$((6 * 7)) from $(uname -s) :end"`)
	require.NoError(t, err)

	shows("answer=42 from Linux")
	assert.Contains(t, history(t), "opened the console")
}
