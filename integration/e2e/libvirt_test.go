//go:build sushy

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
)

const (
	guestUUID = "e2e00000-0000-4000-8000-000000000001"

	biosCode            = "/usr/share/seabios/bios-256k.bin"
	uefiCode            = "/usr/share/OVMF/OVMF_CODE_4M.secboot.fd"
	plainVariables      = "/usr/share/OVMF/OVMF_VARS_4M.fd"
	secureBootVariables = "/usr/share/OVMF/OVMF_VARS_4M.ms.fd"

	powerOnMark = "=== power on"
)

// The type qemu is software emulation: where KVM is nested, it can hang a guest without a word. The card has no ROM,
// because QEMU's own is iPXE, which would not need our TFTP server.
var domainXML = template.Must(template.New("domain").Parse(`
<domain type="qemu" xmlns:qemu="http://libvirt.org/schemas/domain/qemu/1.0">
  <name>guest</name>
  <uuid>` + guestUUID + `</uuid>
  <memory unit="GiB">2</memory>
  <vcpu>1</vcpu>
  <os>
    <type arch="x86_64" machine="q35">hvm</type>
    <loader type="pflash" readonly="yes">` + uefiCode + `</loader>
    <nvram template="` + plainVariables + `"/>
  </os>
  <features><acpi/><smm state="on"/></features>
  <devices>
    <disk type="file" device="disk">
      <driver name="qemu" type="raw"/>
      <source file="{{.Disk}}"/>
      <target dev="vda" bus="virtio"/>
    </disk>
    <interface type="ethernet">
      <mac address="` + guestMAC + `"/>
      <target dev="` + tap + `" managed="no"/>
      <model type="virtio"/>
      <driver name="qemu"/>
      <rom enabled="no"/>
    </interface>
    <serial type="unix"><source mode="connect" path="{{.Serial}}"/></serial>
    <rng model="virtio"><backend model="random">/dev/urandom</backend></rng>
    <controller type="usb" model="none"/>
    <memballoon model="none"/>
  </devices>
  {{if .OwnBootOrder}}
  <qemu:commandline>
    <qemu:arg value="-global"/><qemu:arg value="ide-cd.bootindex=1"/>
    <qemu:arg value="-global"/><qemu:arg value="virtio-blk-device.bootindex=2"/>
  </qemu:commandline>
  {{end}}
</domain>`))

// A lab has several guests, and sushy-tools updates firmware only for a client that names one. This one is never on.
const neighbourXML = `
<domain type="qemu">
  <name>neighbour</name>
  <memory unit="MiB">64</memory>
  <os><type arch="x86_64" machine="q35">hvm</type></os>
</domain>`

// domain is a UEFI guest under a libvirtd of its own.
type domain struct {
	uri    string
	disk   string
	serial console
}

// newDomain defines the guest, switched off. With ownBootOrder it tries a CD and then its disk, whatever libvirt is
// told, like a machine whose firmware was set up that way.
func newDomain(t *testing.T, ownBootOrder bool) domain {
	t.Helper()
	dir, err := os.MkdirTemp("", "libvirt") //nolint:usetesting // t.TempDir is too long for the paths of sockets
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	pool, socket := filepath.Join(dir, "pool"), filepath.Join(dir, "serial.sock")
	require.NoError(t, os.Mkdir(pool, 0o700))

	d := domain{disk: newDisk(t, pool), serial: newConsole(t)}
	recordSerialPort(t, socket, d.serial)
	startLibvirtDaemon(t, dir, "virtlogd", "virtlogd-sock")
	d.uri = "qemu+unix:///session?socket=" + startLibvirtDaemon(t, dir, "libvirtd", "libvirt-sock")

	d.virsh(t, "pool-create-as", "default", "dir", "--target", pool) // where sushy-tools puts a CD
	var guestXML strings.Builder
	parts := object{"Disk": d.disk, "Serial": socket, "OwnBootOrder": ownBootOrder}
	require.NoError(t, domainXML.Execute(&guestXML, parts))
	for _, definition := range []string{neighbourXML, guestXML.String()} {
		file := filepath.Join(dir, "domain.xml")
		require.NoError(t, os.WriteFile(file, []byte(definition), 0o600))
		d.virsh(t, "define", file)
	}
	t.Cleanup(func() { // a guest outlives its libvirtd
		if d.isOn(t) {
			d.virsh(t, "destroy", guestUUID)
		}
	})
	return d
}

// startLibvirtDaemon returns the socket's path. As root a daemon would use the host's folders, so it runs in a user
// namespace where it seems to be nobody, and keeps everything in dir.
func startLibvirtDaemon(t *testing.T, dir, program, socketName string) string {
	t.Helper()
	daemon := exec.Command(program)
	daemon.Env = []string{"PATH=" + os.Getenv("PATH")}
	for _, folder := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		daemon.Env = append(daemon.Env, folder+"="+dir)
	}
	nobody := []syscall.SysProcIDMap{{ContainerID: 65534, HostID: 0, Size: 1}}
	daemon.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, UidMappings: nobody, GidMappings: nobody,
	}
	log := startLogged(t, daemon, program+".log")

	socket := filepath.Join(dir, "libvirt", socketName)
	require.Eventually(t, func() bool {
		_, err := os.Stat(socket)
		return err == nil
	}, bootPatience, tick, "see %s", log)
	return socket
}

// recordSerialPort listens for QEMU, which connects at each power-on.
func recordSerialPort(t *testing.T, socket string, log console) {
	t.Helper()
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	var recording sync.WaitGroup
	recording.Go(func() {
		for {
			port, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintf(log, "\n%s\n", powerOnMark)
			_, _ = io.Copy(log, port)
			port.Close()
		}
	})
	t.Cleanup(func() {
		listener.Close()
		recording.Wait()
	})
}

func (d domain) virsh(t *testing.T, args ...string) string {
	t.Helper()
	return string(run(t, "virsh", append([]string{"--connect", d.uri}, args...)...))
}

func (d domain) isOn(t *testing.T) bool {
	t.Helper()
	return strings.Contains(d.virsh(t, "list", "--uuid"), guestUUID)
}

// hasCD tells whether the guest's next boot would find a CD.
func (d domain) hasCD(t *testing.T) bool {
	t.Helper()
	return strings.Contains(d.virsh(t, "domblklist", guestUUID, "--inactive", "--details"), "cdrom")
}

func (d domain) powerOns() int {
	return strings.Count(readLog(d.serial.Name()), powerOnMark)
}
