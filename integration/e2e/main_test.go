//go:build e2e || sushy

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	insideVariable = "E2E_INSIDE_NAMESPACE"

	bridge   = "provision"
	tap      = "guest"
	serverIP = "192.0.2.1"
	// serverIPv6 is bracketed, as URLs and listen addresses need it.
	serverIPv6 = "[2001:db8::1]"

	// Emulated guests on a busy machine are slow; these only end a hang.
	bootPatience   = 6 * time.Minute
	deployPatience = 15 * time.Minute
	tick           = 250 * time.Millisecond
)

func TestMain(m *testing.M) {
	setUp := buildNetwork
	if os.Getenv(insideVariable) == "" {
		setUp = enterNamespaces
	}
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
	m.Run()
}

// enterNamespaces runs this binary again in new namespaces. However it ends, the
// kernel then ends every process in them and removes the network.
func enterNamespaces() error {
	if os.Geteuid() != 0 {
		return errors.New("these tests need root for their network namespace: run make with sudo")
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	// Process 1 is a shell, because it reaps orphans. libvirt keeps waiting for a QEMU that is left a zombie.
	args := append([]string{
		unshare, "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c", `"$@"; exit $?`, "sh",
	}, os.Args...)
	return syscall.Exec(unshare, args,
		append(os.Environ(), insideVariable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin"))
}

func buildNetwork() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, existing := range interfaces {
		if existing.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is up, so this is not a new network namespace: unset %s", existing.Name,
				insideVariable)
		}
	}
	ip := exec.Command("ip", "-batch", "-")
	ip.Stdin = strings.NewReader(strings.Join([]string{
		"link set lo up",
		"link add " + bridge + " address 52:54:00:00:00:01 type bridge",
		"address add " + serverIP + "/24 dev " + bridge,
		"address add " + strings.Trim(serverIPv6, "[]") + "/64 dev " + bridge + " nodad",
		"link set " + bridge + " up",
		"tuntap add " + tap + " mode tap user root", // its owner needs no capability, and libvirtd has none
		"link set " + tap + " master " + bridge + " up",
	}, "\n"))
	if output, err := ip.CombinedOutput(); err != nil {
		return fmt.Errorf("build the network: %w: %s", err, output)
	}
	return nil
}

// startSiteDHCP hands out IPv4 addresses, and names no boot file.
func startSiteDHCP(t *testing.T, more ...string) {
	t.Helper()
	startDnsmasq(t, append(more, "--dhcp-range=192.0.2.100,192.0.2.199", "--dhcp-option=option:router")...)
}

// startDnsmasq runs it as another host on the bridge.
func startDnsmasq(t *testing.T, options ...string) {
	t.Helper()
	dnsmasq := exec.Command("sh", append([]string{"-ec", `
		ip link add eth0 type veth peer name site netns 1
		ip address add 192.0.2.2/24 dev eth0
		ip address add 2001:db8::2/64 dev eth0 nodad
		ip link set eth0 up
		exec dnsmasq --no-daemon --conf-file=/dev/null --port=0 --leasefile-ro --no-ping --log-dhcp \
			--dhcp-authoritative "$@"`, "sh"}, options...)...)
	dnsmasq.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	log := startLogged(t, dnsmasq, "dnsmasq.log")
	require.Eventually(t, func() bool { return strings.Contains(readLog(log), "IP range") }, time.Minute, tick,
		"see %s", log)
	run(t, "ip", "link", "set", "site", "master", bridge, "up")
	t.Cleanup(func() { run(t, "ip", "link", "delete", "site") })
}

func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	output, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, output)
	return output
}

// startLogged runs cmd until the test ends, and returns the path of its output.
func startLogged(t *testing.T, cmd *exec.Cmd, name string) string {
	t.Helper()
	log := createLog(t, name)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	return log.Name()
}

// createLog makes a file that is kept after the test, which shows its end on failure.
func createLog(t *testing.T, name string) *os.File {
	t.Helper()
	const shownBytes = 4000
	dir := filepath.Join("../../.cache/e2e/logs", t.Name())
	require.NoError(t, os.MkdirAll(dir, 0o755))
	log, err := os.Create(filepath.Join(dir, name))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, log.Close())
		if text := readLog(log.Name()); t.Failed() {
			t.Logf("the end of %s:\n%s", log.Name(),
				strings.ReplaceAll(text[max(0, len(text)-shownBytes):], "\x1b", "^["))
		}
	})
	return log
}

func readLog(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// built is the absolute path of something that make e2e puts in the repository.
func built(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../..", name))
	require.NoError(t, err)
	_, err = os.Stat(path)
	require.NoError(t, err, "make e2e builds it")
	return path
}
