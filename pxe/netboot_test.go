package pxe

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pin/tftp/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/pxetest"
)

var scriptPaths = []string{
	"pxelinux.cfg/" + testMAC, "pxelinux.cfg/01-" + testMAC, "grub.cfg-01-" + testMAC, "52:54:00:aa:bb:0c.conf",
}

// startTFTP returns the address of a server that stops with the test.
func (r *rig) startTFTP() string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		assert.NoError(r, NewTFTP(r.config).Serve(ctx, conn))
	}()
	r.Cleanup(func() { cancel(); <-stopped })
	return conn.LocalAddr().String()
}

func tftpGet(address, name string) (string, error) {
	client, err := tftp.NewClient(address)
	if err != nil {
		return "", err
	}
	transfer, err := client.Receive(name, "octet")
	if err != nil {
		return "", err
	}
	var content strings.Builder
	_, err = transfer.WriteTo(&content)
	return content.String(), err
}

func TestIPXEBoot(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(r.spec(MethodIPXE, "nofb\nipa-api-url=http://[fd00::1]:6385"))
	assert.Equal(t, loaderContent("snponly.efi"), r.get(r.url+"/"+testMAC+"/snponly.efi"))
	assert.Contains(t, r.get(r.url+"/boot.ipxe"),
		"#!ipxe\nchain http://[fd00::1]:6180/pxelinux.cfg/${netX/mac:hexhyp} ||\n")
	folder := "http://[fd00::1]:6180/" + record.Node
	assert.Contains(t, r.get(r.url+"/pxelinux.cfg/"+strings.ToUpper(testMAC)), "\nimgfree\n"+
		"kernel "+folder+"/deploy_kernel initrd=deploy_ramdisk BOOTIF=52:54:00:aa:bb:0c nofb "+
		"ipa-api-url=http://[fd00::1]:6385 || goto retry\ninitrd "+folder+"/deploy_ramdisk || goto retry\nboot\n")
	r.request(http.MethodHead, r.url+"/"+record.Node+"/deploy_ramdisk", "")
	assert.Equal(t, originFiles["/kernel"], r.get(r.url+"/"+record.Node+"/deploy_kernel"))
	assert.Equal(t, originFiles["/ramdisk"], r.get(r.url+"/"+record.Node+"/deploy_ramdisk"))
	assert.Equal(t, []Milestone{MilestoneLoader, MilestoneScript, MilestoneKernel, MilestoneRamdisk},
		r.records.milestones())
}

func TestIPXEBootsAReadyMadeISO(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(Spec{Node: r.spec("").Node, Method: MethodIPXE, ISO: r.origin + "/live.iso"})
	assert.Equal(t, "#!ipxe\nset found 1\nsanboot http://[fd00::1]:6180/"+record.Node+"/boot_iso\n",
		r.get(r.url+"/pxelinux.cfg/"+testMAC))
	assert.Equal(t, originFiles["/live.iso"], r.get(r.url+"/"+record.Node+"/boot_iso"))
}

func TestPlainPXEOverBothProtocols(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(r.spec(MethodPXE, "a=${b};c"))
	address := r.startTFTP()
	grubLine := "  linux /" + record.Node + "/deploy_kernel BOOTIF=01-" + testMAC + " 'a=${b};c'\n"
	for name, want := range map[string]string{
		"BOOTX64.EFI":                       loaderContent("bootx64.efi"),
		"grubx64.efi":                       loaderContent("grubx64.efi"),
		testMAC + "/ldlinux.c32":            loaderContent("ldlinux.c32"),
		"/grub/grub.cfg":                    "configfile /$net_default_mac.conf\nsearch ",
		"/52:54:00:aa:bb:0c.conf":           grubLine,
		`EFI\centos\grub.cfg-01-` + testMAC: grubLine,
		testMAC + "/pxelinux.cfg/01-" + testMAC: "  append initrd=" + record.Node +
			"/deploy_ramdisk BOOTIF=01-" + testMAC + " a=${b};c\n",
		testMAC + "/" + record.Node + "/deploy_kernel": originFiles["/kernel"],

		"/tftpboot/52:54:00:aa:bb:0c.conf": grubLine,
		"grub/52:54:00:aa:bb:0c.conf":      grubLine,
		"pxelinux.cfg/20-" + testMAC:       "  append initrd=",
		"inspector.ipxe":                   "#!ipxe\nchain ",
		record.Node + "/config":            "/deploy_kernel 'a=${b};c'\n",
		record.Node + "/rescue_kernel":     originFiles["/kernel"],
		record.Node + "/ramdisk":           originFiles["/ramdisk"],
	} {
		content, err := tftpGet(address, name)
		require.NoError(t, err, name)
		assert.Contains(t, content, want, name)
		assert.Equal(t, content, r.get(r.url+"/"+name), name)
	}
	assert.Equal(t, http.StatusBadGateway, r.status(r.url+"/pxelinux.cfg/"+testMAC),
		"these parameters are not safe for iPXE")
}

func TestTheAdvertisedURLMayHaveAPath(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(r.spec(MethodPXE))
	r.config.BaseURL = "http://boot.example/under"
	server := r.serve(r.config)
	for _, base := range []string{server, server + "/under"} {
		assert.Contains(t, r.get(base+"/grub.cfg-01-"+testMAC), "linux /under/"+record.Node+"/deploy_kernel")
	}
}

func TestDeployedAndUnknownMachinesGoOnToTheirDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, path := range scriptPaths {
		assert.Equal(t, http.StatusNotFound, r.status(r.url+"/"+path))
	}
	assert.Contains(t, r.get(r.url+"/boot.ipxe"), ":disk\nsanboot --no-describe --drive 0x80 || exit 1\n")
	assert.Contains(t, r.get(r.url+"/pxelinux.cfg/default"), "localboot 0")

	record := r.boot(r.spec(MethodDisk))
	for i, want := range []string{"sanboot --no-describe --drive 0x80", "localboot 0",
		"chainloader /EFI/BOOT/BOOTX64.EFI", "exit 1"} {
		assert.Contains(t, r.get(r.url+"/"+scriptPaths[i]), want)
	}
	assert.Equal(t, http.StatusNotFound, r.status(r.url+"/"+record.Node+"/deploy_kernel"))
	assert.Empty(t, r.records.milestones())
}

func TestNoNameReachesWhatIsNotMeantForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	spec := r.spec(MethodISO, "ipa-agent-token=hunter2")
	spec.ISO = r.origin + "/live.iso"
	record := r.boot(spec)
	address := r.startTFTP()
	dir := r.config.LoaderDir
	for _, name := range append([]string{
		record.Node + "/deploy_kernel", record.Node + "/boot_iso", record.Node + "/config",
		"media/" + record.Node + "/boot.iso",
		"media/" + record.Secret + "/../boot.iso", "media//boot.iso", "/", ".", "private.key", dir + "/private.key",
		"../" + filepath.Base(dir) + "/private.key", `..\private.key`, "%2e%2e/snponly.efi",
		"snponly.efi/../private.key",
		testMAC + "/../private.key", "pxelinux.cfg/../private.key", "grub.cfg\n", "pxelinux.cfg/" + testMAC + "\n",
	}, scriptPaths...) {
		assert.Equal(t, http.StatusNotFound, r.status(r.url+(&url.URL{Path: "/" + name}).EscapedPath()), name)
		_, err := tftpGet(address, name)
		assert.ErrorContains(t, err, "no such file", name)
	}
	_, err := tftpGet(address, record.ISOURL(""))
	assert.ErrorContains(t, err, "no such file")
}

func TestAStockClientFetchesALoaderAndCannotWrite(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	address := r.startTFTP()
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	fetched := filepath.Join(t.TempDir(), "loader")
	pxetest.Run(t, "tftp", "-m", "binary", host, port, "-c", "get", "undionly.kpxe", fetched)
	content, err := os.ReadFile(fetched)
	require.NoError(t, err)
	assert.Equal(t, loaderContent("undionly.kpxe"), string(content))

	client, err := tftp.NewClient(address)
	require.NoError(t, err)
	_, err = client.Send("undionly.kpxe", "octet")
	assert.ErrorContains(t, err, "does not support write")
}

func TestTFTPWaitsForTheDatabase(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.boot(r.spec(MethodPXE))
	address := r.startTFTP()
	r.records.change(func() { r.records.outages = 1 })
	content, err := tftpGet(address, "pxelinux.cfg/01-"+testMAC)
	require.NoError(t, err)
	assert.Contains(t, content, "deploy_kernel")
}

// stoppingWriter stops the server once a transfer is under way.
type stoppingWriter struct{ cancel context.CancelFunc }

func (w stoppingWriter) Write(p []byte) (int, error) {
	w.cancel()
	return len(p), nil
}

func TestTFTPBoundsTransfersAndCutsThemShortOnStop(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	record := r.boot(r.spec(MethodPXE))
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	server := NewTFTP(r.config)
	server.slots = make(chan struct{}, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(ctx, conn) }()

	client, err := tftp.NewClient(conn.LocalAddr().String())
	require.NoError(t, err)
	running, err := client.Receive(record.Node+"/deploy_kernel", "octet")
	require.NoError(t, err)
	_, err = tftpGet(conn.LocalAddr().String(), "undionly.kpxe")
	require.ErrorContains(t, err, "too many transfers")

	_, err = running.WriteTo(stoppingWriter{cancel})
	require.Error(t, err)
	require.NoError(t, <-stopped)
	assert.Empty(t, r.records.milestones(), "half a kernel is no milestone")
}

func TestAMissingLoaderIsNamed(t *testing.T) {
	t.Parallel()
	absent := loader{names: []string{"absent.efi"}, debian: "some-package", purpose: "booting"}
	_, err := loaders{dir: t.TempDir()}.find(absent, "absent.efi")
	require.EqualError(t, err,
		"absent.efi is missing, which booting needs: install the package some-package, or put it in --loader-dir")

	dir := t.TempDir()
	for _, l := range allLoaders {
		require.NoError(t, os.WriteFile(filepath.Join(dir, l.names[len(l.names)-1]), nil, 0o600))
	}
	for _, a := range uefiArchs {
		writeFile(t, filepath.Join(dir, a.file("grub")), []byte("GRUB"))
	}
	assert.Empty(t, MissingLoaders(dir))
}

func TestFindNeighbour(t *testing.T) {
	t.Parallel()
	const table = "IP address  HW type  Flags  HW address  Mask  Device\n" +
		"192.0.2.50  0x1  0x0  00:00:00:00:00:00  *  br0\n192.0.2.5  0x1  0x2  52:54:00:aa:bb:0c  *  br0\n"
	assert.Equal(t, testMAC, dashed(findNeighbour(table, netip.MustParseAddr("::ffff:192.0.2.5"))))
	assert.Nil(t, findNeighbour(table, netip.MustParseAddr("192.0.2.50")))
}
