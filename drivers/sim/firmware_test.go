package sim

import (
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pin/tftp/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOverrideLastsAsLongAsItSays(t *testing.T) {
	t.Parallel()
	for _, mode := range []BootMode{UEFI, Legacy} {
		b := newBench(t, Config{}, MachineConfig{BootMode: mode, Disks: installed()})
		live := b.rack.Images().LiveISO
		b.bootISO(live.URL)
		got := b.awaitRunning(RunningLiveISO)
		assert.Equal(t, live.SHA256, got.LiveISOSHA256)
		assert.Contains(t, got.KernelLine, "boot=live")
		assert.Equal(t, overrideDisabled, got.OverrideEnabled)

		b.accepts(b.sendReset(resetForceRestart))
		b.awaitRunning(RunningDisk)
		b.accepts(b.setBoot(object{targetField: targetCD, enabledField: overrideContinuous}))
		for range 2 {
			b.accepts(b.sendReset(resetForceRestart))
			b.awaitRunning(RunningLiveISO)
		}
	}
}

func TestAnyBytesAreALiveISO(t *testing.T) {
	t.Parallel()
	for _, content := range [][]byte{[]byte("tiny"), synthetic("large", 100_000), bootableISO("LIVE", "a=b")} {
		for _, withRange := range []bool{true, false} {
			b := newBench(t, Config{}, MachineConfig{})
			url := serveWithoutRange(t, content)
			if withRange {
				url = b.rack.Publish("any.iso", content).URL
			}
			b.bootISO(url)
			assert.Equal(t, sha256Hex(content), b.awaitRunning(RunningLiveISO).LiveISOSHA256)
		}
	}
}

func TestABrokenISOFallsThroughToTheDisk(t *testing.T) {
	t.Parallel()
	files := map[string][]byte{"loader": {1}, "boot/grub/grub.cfg": []byte("linux /missing\ninitrd /loader\n")}
	whole := bootableISO("LIVE", "a=b")
	for cause, image := range map[string][]byte{
		"no El Torito entry for UEFI": writeISO("X", files, map[byte]string{platformBIOS: "loader"}),
		"/missing":                    writeISO("X", files, map[byte]string{platformEFI: "loader"}),
		"no boot menu": writeISO("X", map[string][]byte{"loader": {1}},
			map[byte]string{platformEFI: "loader"}),
		"ends too soon": whole[:len(whole)-sectorSize],
	} {
		b := newBench(t, Config{}, MachineConfig{Disks: installed()})
		b.bootISO(b.rack.Publish("broken.iso", image).URL)
		assert.Contains(t, b.awaitRunning(RunningDisk).BootError, cause)
	}
}

func TestInsertNeedsAReachableImageAndAnEmptySlot(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	b.refuses(b.insertCD(object{"Image": b.rack.Images().LiveISO.URL + ".gone"}), http.StatusBadRequest, "404")
	b.accepts(b.insertCD(b.live()))
	b.refuses(b.insertCD(b.live()), http.StatusBadRequest, "ResourceInUse")
}

func TestBootFaultsEndOnTheDisk(t *testing.T) {
	t.Parallel()
	for faults, shown := range map[Faults]string{{OverrideDropped: true}: targetNone, {OverrideIgnored: true}: targetCD,
		{MediaNeverRead: true}: targetCD} {
		b := newBench(t, Config{}, MachineConfig{Disks: installed()})
		b.fault(faults)
		b.accepts(b.insertCD(b.live()))
		b.accepts(b.setBoot(onceFromCD()))
		assert.Equal(t, shown, field[string](b.read(systemPath).body, "Boot", targetField))
		b.accepts(b.sendReset(resetOn))
		b.awaitRunning(RunningDisk)
		assert.Zero(t, b.rack.Downloads(b.rack.Images().LiveISO))
	}
}

func TestBootsAnISOMadeByXorriso(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("xorriso"); err != nil && os.Getenv("CI") == "" {
		t.Skip("xorriso is not installed")
	}
	tree, image := t.TempDir(), filepath.Join(t.TempDir(), "made.iso")
	for name, content := range map[string]string{
		"EFI/BOOT/grub.cfg":         "menuentry 'x' {\n linuxefi /a-long-kernel-name.6.12 'a=$b;' c\n initrdefi /initrd\n}",
		"isolinux/isolinux.cfg":     "label x\n kernel /a-long-kernel-name.6.12\n initrd /initrd\n append a=$b; c",
		"a-long-kernel-name.6.12":   "kernel",
		"initrd":                    "ramdisk",
		"isolinux/isolinux.bin":     strings.Repeat("b", sectorSize),
		"boot/grub/efi-startup.img": strings.Repeat("e", sectorSize),
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(tree, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(tree, name), []byte(content), 0o644))
	}
	output, err := exec.Command("xorriso", "-as", "mkisofs", "-r", "-J", "-o", image, "-b", "isolinux/isolinux.bin",
		"-no-emul-boot",
		"-eltorito-alt-boot", "-e", "boot/grub/efi-startup.img", "-no-emul-boot", tree).CombinedOutput()
	require.NoError(t, err, string(output))
	content, err := os.ReadFile(image)
	require.NoError(t, err)
	for _, mode := range []BootMode{UEFI, Legacy} {
		b := newBench(t, Config{}, MachineConfig{BootMode: mode})
		b.bootISO(b.rack.Publish("made.iso", content).URL)
		got := b.awaitRunning(RunningLiveISO)
		assert.Equal(t, "a=$b; c", got.KernelLine)
		assert.Equal(t, sha256Hex([]byte("kernel")), got.KernelSHA256)
		assert.Equal(t, sha256Hex([]byte("ramdisk")), got.RamdiskSHA256)
	}
}

func serveTFTP(t *testing.T, files map[string]string) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	server := tftp.NewServer(func(name string, to io.ReaderFrom) error {
		content, found := files[name]
		if !found {
			return fs.ErrNotExist
		}
		_, err := to.ReadFrom(strings.NewReader(content))
		return err
	}, nil)
	go func() { _ = server.Serve(conn) }()
	t.Cleanup(server.Shutdown)
	return conn.LocalAddr().String()
}

const searchNICs = `#!ipxe
set n:int32 -1
:next
inc n
isset ${net${n}/mac} || goto none
chain pxelinux.cfg/${net${n}/mac:hexhyp} || goto next
:none
exit 1
`

func TestNetworkBoot(t *testing.T) {
	t.Parallel()
	const ipxeKernel = "#!ipxe\nimgfree\nkernel ../k initrd=r a=b # comment\ninitrd ../r && boot"
	const grubKernel = "menuentry x {\nlinux /k initrd=r 'a=b'\ninitrd r\n}"
	tests := map[string]struct {
		mode   BootMode
		target string
		loader string
		files  map[string]string // MAC stands for the machine's, with dashes
		want   Software
		cause  string
	}{
		"iPXE in the ROM":  {UEFI, targetPXE, "", map[string]string{"pxelinux.cfg/MAC": ipxeKernel}, RunningRamdisk, ""},
		"iPXE by TFTP":     {Legacy, targetPXE, "undionly.kpxe", map[string]string{"pxelinux.cfg/MAC": ipxeKernel}, RunningRamdisk, ""},
		"iPXE by HTTP":     {UEFI, targetHTTP, "snponly.efi", map[string]string{"pxelinux.cfg/MAC": ipxeKernel}, RunningRamdisk, ""},
		"iPXE to the disk": {UEFI, targetPXE, "", map[string]string{"pxelinux.cfg/MAC": "#!ipxe\nsanboot --drive 0x80 || exit 1"}, RunningDisk, ""},
		"iPXE, no script":  {UEFI, targetPXE, "", nil, RunningDisk, "exit 1"},
		"iPXE, UEFI needs the initrd named": {
			UEFI, targetPXE, "", map[string]string{"boot.ipxe": "#!ipxe\nkernel k\ninitrd r\nboot"}, RunningDisk,
			"initrd=NAME",
		},
		"iPXE, endless":  {UEFI, targetPXE, "", map[string]string{"boot.ipxe": "#!ipxe\n:a\ngoto a"}, RunningDisk, "does not end"},
		"pxelinux":       {Legacy, targetPXE, "pxelinux.0", map[string]string{"pxelinux.cfg/01-MAC": "label x\nkernel k\nappend initrd=r a=b"}, RunningRamdisk, ""},
		"pxelinux, disk": {Legacy, targetPXE, "pxelinux.0", map[string]string{"pxelinux.cfg/default": "label x\nlocalboot 0"}, RunningDisk, "next boot device"},
		"GRUB by TFTP":   {UEFI, targetPXE, "bootx64.efi", map[string]string{"grub.cfg-01-MAC": grubKernel}, RunningRamdisk, ""},
		"GRUB by HTTP":   {UEFI, targetHTTP, "bootx64.efi", map[string]string{"grub.cfg": "configfile /next", "next": grubKernel}, RunningRamdisk, ""},
		"GRUB, disk":     {UEFI, targetPXE, "bootx64.efi", map[string]string{"grub.cfg": "exit 1"}, RunningDisk, "next boot device"},
		"no loader":      {UEFI, targetPXE, "missing.efi", nil, RunningDisk, "fetch the loader"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, Config{}, MachineConfig{BootMode: test.mode, Disks: installed()})
			files := map[string]string{
				"k": strings.Repeat("kernel", 1000), "r": "ramdisk", "boot.ipxe": searchNICs,
				"undionly.kpxe": "x", "snponly.efi": "x", "pxelinux.0": "x", "bootx64.efi": "x",
			}
			for name, content := range test.files {
				files[strings.ReplaceAll(name, "MAC", strings.ReplaceAll(b.MAC(), ":", "-"))] = content
			}
			urls := map[string]string{}
			for name, content := range files {
				urls[name] = b.rack.Publish(name, []byte(content)).URL
			}
			b.rack.SetDHCP(DHCP{
				IPXEScript: urls["boot.ipxe"], TFTP: serveTFTP(t, files),
				BIOSLoader: test.loader, UEFILoader: test.loader, HTTPLoader: urls[test.loader],
			})
			b.bootOnce(test.target)
			got := b.awaitRunning(test.want)
			assert.Contains(t, got.BootError, test.cause)
			if test.want == RunningRamdisk {
				assert.Equal(t, "initrd=r a=b", got.KernelLine)
				assert.Equal(t, sha256Hex([]byte(files["k"])), got.KernelSHA256)
				assert.Equal(t, sha256Hex([]byte(files["r"])), got.RamdiskSHA256)
			}
		})
	}
}

func TestABlankMachineBootsFromTheNetwork(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	live := b.rack.Images().LiveISO
	b.rack.SetDHCP(DHCP{IPXEScript: b.rack.Publish("boot.ipxe", []byte("#!ipxe\nsanboot "+live.URL)).URL})
	b.PressPowerButton()
	assert.Equal(t, live.SHA256, b.awaitRunning(RunningLiveISO).LiveISOSHA256)
}

func TestHTTPBootURI(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{})
	live := b.rack.Images().LiveISO
	b.accepts(b.setBoot(object{httpURIField: live.URL}))
	b.bootOnce(targetHTTP)
	assert.Equal(t, live.SHA256, b.awaitRunning(RunningLiveISO).LiveISOSHA256)
}
