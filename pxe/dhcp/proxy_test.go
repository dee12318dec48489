package dhcp

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe"
)

const (
	baseURL = "http://192.0.2.1:6180"
	folder  = "52-54-00-aa-bb-0c/"
)

var (
	ourAddress = net.IPv4(192, 0, 2, 1).To4()
	machineID  = append([]byte{0}, "0123456789abcdef"...)

	asIPXE       = dhcpv4.WithUserClass("iPXE", false)
	asHTTPClient = dhcpv4.WithOption(dhcpv4.OptClassIdentifier("HTTPClient:Arch:00016:UNDI:003001"))
	asRequest    = dhcpv4.WithMessageType(dhcpv4.MessageTypeRequest)
)

// oneRecord answers every lookup by MAC alike.
type oneRecord struct {
	pxe.Records

	method     pxe.Method
	kernelArch string
	err        error
	reached    []pxe.Milestone
}

func (o *oneRecord) ByMAC(context.Context, net.HardwareAddr) (pxe.Record, error) {
	return pxe.Record{Method: o.method, KernelArch: o.kernelArch}, o.err
}

func (o *oneRecord) Reached(_ context.Context, _ pxe.Record, milestone pxe.Milestone) error {
	o.reached = append(o.reached, milestone)
	return nil
}

func newProxy(records *oneRecord) proxy {
	return proxy{
		site:    site{address: ourAddress, tftp: ourAddress, baseURL: baseURL},
		records: records, progress: pxe.NewProgress(records, zerolog.Nop()),
	}
}

func discover(t testing.TB, arch iana.Arch, more ...dhcpv4.Modifier) *dhcpv4.DHCPv4 {
	t.Helper()
	request, err := dhcpv4.NewDiscovery(net.HardwareAddr{0x52, 0x54, 0, 0xaa, 0xbb, 0x0c}, append([]dhcpv4.Modifier{
		dhcpv4.WithOption(dhcpv4.OptClassIdentifier("PXEClient:Arch:00000:UNDI:002001")),
		dhcpv4.WithOption(dhcpv4.OptClientArch(arch)),
		dhcpv4.WithGeneric(dhcpv4.OptionClientMachineIdentifier, machineID),
	}, more...)...)
	require.NoError(t, err)
	return request
}

// exchange returns the reply as the client would parse it, or nil.
func exchange(t *testing.T, p proxy, request *dhcpv4.DHCPv4, port int) *dhcpv4.DHCPv4 {
	t.Helper()
	reply := p.respond(t.Context(), request, port)
	if reply == nil {
		return nil
	}
	reply, err := dhcpv4.FromBytes(reply.ToBytes())
	require.NoError(t, err)
	require.True(t, reply.YourIPAddr.IsUnspecified(), "no address is ever handed out")
	require.False(t, reply.Options.Has(dhcpv4.OptionIPAddressLeaseTime))
	require.Equal(t, request.TransactionID, reply.TransactionID)
	return reply
}

func TestEachFirmwareGetsItsFile(t *testing.T) {
	t.Parallel()
	withIPXE := t.TempDir()
	for _, name := range []string{"snponly.efi", "snponly-arm64.efi"} {
		require.NoError(t, os.WriteFile(filepath.Join(withIPXE, name), nil, 0o600))
	}
	features := func(codes ...byte) dhcpv4.Modifier { return dhcpv4.WithGeneric(dhcpv4.OptionEtherboot, codes) }
	for name, test := range map[string]struct {
		method  pxe.Method
		request *dhcpv4.DHCPv4
		file    string
	}{
		"BIOS":                {pxe.MethodIPXE, discover(t, iana.INTEL_X86PC), folder + "undionly.kpxe"},
		"UEFI":                {pxe.MethodIPXE, discover(t, iana.EFI_X86_64), folder + "snponly.efi"},
		"UEFI, as type 9":     {pxe.MethodIPXE, discover(t, iana.EFI_BC), folder + "snponly.efi"},
		"arm64":               {pxe.MethodIPXE, discover(t, iana.EFI_ARM64), folder + "snponly-arm64.efi"},
		"iPXE":                {pxe.MethodIPXE, discover(t, iana.EFI_X86_64, asIPXE), baseURL + "/boot.ipxe"},
		"iPXE with HTTP":      {pxe.MethodIPXE, discover(t, iana.INTEL_X86PC, features(21, 1, 1, 19, 1, 1)), baseURL + "/boot.ipxe"},
		"iPXE without HTTP":   {pxe.MethodIPXE, discover(t, iana.INTEL_X86PC, asIPXE, features(21, 1, 1)), folder + "undionly.kpxe"},
		"HTTP boot into iPXE": {pxe.MethodIPXE, discover(t, iana.EFI_X86_64_HTTP, asHTTPClient), baseURL + "/" + folder + "snponly.efi"},
		"HTTP boot on arm64":  {pxe.MethodPXE, discover(t, iana.EFI_ARM64_HTTP, asHTTPClient), baseURL + "/" + folder + "snponly-arm64.efi"},
		"plain PXE on UEFI":   {pxe.MethodPXE, discover(t, iana.EFI_X86_64), folder + "snponly.efi"},
		"and once iPXE runs":  {pxe.MethodPXE, discover(t, iana.EFI_X86_64, asIPXE), baseURL + "/boot.ipxe"},
		"plain PXE, iPXE ROM": {pxe.MethodPXE, discover(t, iana.INTEL_X86PC, asIPXE), folder + "pxelinux.0"},
	} {
		records := &oneRecord{method: test.method}
		p := newProxy(records)
		p.site.loaderDir = withIPXE
		reply := exchange(t, p, test.request, dhcpv4.ServerPort)
		require.NotNil(t, reply, name)
		assert.Equal(t, test.file, reply.BootFileName, name)
		assert.Equal(t, dhcpv4.MessageTypeOffer, reply.MessageType(), name)
		assert.Equal(t, strings.Split(test.request.ClassIdentifier(), ":")[0], reply.ClassIdentifier(), name)
		assert.Equal(t, machineID, reply.Options.Get(dhcpv4.OptionClientMachineIdentifier), name)
		assert.Equal(t, "192.0.2.1", reply.ServerIPAddr.String(), name)
		assert.Equal(t, []pxe.Milestone{pxe.MilestoneDHCP}, records.reached, name)
	}
}

func TestEverythingElseIsLeftAlone(t *testing.T) {
	t.Parallel()
	prepared := oneRecord{method: pxe.MethodIPXE}
	for name, test := range map[string]struct {
		records oneRecord
		request *dhcpv4.DHCPv4
	}{
		"an unknown machine":       {oneRecord{err: pxe.ErrNoBoot}, discover(t, iana.EFI_X86_64)},
		"a database that is away":  {oneRecord{method: pxe.MethodIPXE, err: io.ErrClosedPipe}, discover(t, iana.EFI_X86_64)},
		"a virtual-media boot":     {oneRecord{method: pxe.MethodISO}, discover(t, iana.EFI_X86_64)},
		"an operating system":      {prepared, discover(t, iana.EFI_X86_64, dhcpv4.WithOption(dhcpv4.OptClassIdentifier("udhcp 1.37")))},
		"a request for an address": {prepared, discover(t, iana.EFI_X86_64, asRequest)},
		"a kernel for others":      {oneRecord{method: pxe.MethodIPXE, kernelArch: pxe.ArchX86}, discover(t, iana.EFI_ARM64)},
		"another architecture":     {prepared, discover(t, iana.EFI_RISCV64)},
	} {
		assert.Nil(t, exchange(t, newProxy(&test.records), test.request, dhcpv4.ServerPort), name)
		assert.Empty(t, test.records.reached, name)
	}
}

func TestDiscoveryAndDeployedMachinesGetIPXEButNoMilestone(t *testing.T) {
	t.Parallel()
	for _, records := range []*oneRecord{{err: pxe.ErrNoBoot}, {method: pxe.MethodDisk}} {
		p := newProxy(records)
		p.discovery = records.err != nil
		assert.Equal(t, folder+"snponly.efi",
			exchange(t, p, discover(t, iana.EFI_X86_64), dhcpv4.ServerPort).BootFileName)
		assert.Empty(t, records.reached)
	}
}

func TestWithoutTFTPOnlyHTTPIsOffered(t *testing.T) {
	t.Parallel()
	p := newProxy(&oneRecord{method: pxe.MethodIPXE})
	p.site.tftp, p.site.baseURL = nil, baseURL+"/"+strings.Repeat("long", 40)
	assert.Nil(t, exchange(t, p, discover(t, iana.EFI_X86_64), dhcpv4.ServerPort))
	reply := exchange(t, p, discover(t, iana.EFI_X86_64, asIPXE), dhcpv4.ServerPort)
	assert.Empty(t, reply.BootFileName, "the header would cut it short")
	assert.Equal(t, p.site.baseURL+"/boot.ipxe", reply.BootFileNameOption())
}

func TestTheSecondQuestionAndWhereAnswersGo(t *testing.T) {
	t.Parallel()
	sender := &net.UDPAddr{IP: net.IPv4(192, 0, 2, 50), Port: bootServerPort}
	request := discover(t, iana.EFI_X86_64, asRequest, dhcpv4.WithClientIP(sender.IP))
	reply := exchange(t, newProxy(&oneRecord{method: pxe.MethodIPXE}), request, bootServerPort)
	assert.Equal(t, dhcpv4.MessageTypeAck, reply.MessageType())
	assert.Equal(t, folder+"snponly.efi", reply.BootFileName)

	assert.Equal(t, "192.0.2.50:4011", destination(request, bootServerPort, sender).String())
	assert.Equal(t, "255.255.255.255:68", destination(discover(t, 0), dhcpv4.ServerPort, sender).String())
	relayed := discover(t, 0, dhcpv4.WithGatewayIP(net.IPv4(198, 51, 100, 1)))
	assert.Equal(t, "198.51.100.1:67", destination(relayed, dhcpv4.ServerPort, sender).String())
}

func TestAddressesThatNoMachineCouldUseAreRefused(t *testing.T) {
	t.Parallel()
	for given, says := range map[[2]string]string{
		{"", ":69"}:                      "names no host",
		{"http://127.0.0.1:6180", ":69"}: "cannot reach http://127.0.0.1:6180",
		{"http://0.0.0.0:6180", ":69"}:   "cannot reach http://0.0.0.0:6180",
		{baseURL, "127.0.0.1:69"}:        "use --tftp-listen 192.0.2.1:69",
		{baseURL, ":6969"}:               "use --tftp-listen 192.0.2.1:69",
	} {
		_, err := newSite(ourAddress, Config{BaseURL: given[0], TFTPListen: given[1]})
		assert.ErrorContains(t, err, says)
	}
	s, err := newSite(ourAddress, Config{BaseURL: baseURL + "/", TFTPListen: "0.0.0.0:69"})
	require.NoError(t, err)
	assert.Equal(t, site{address: ourAddress, tftp: ourAddress, baseURL: baseURL}, s)

	_, err = addressOf("no-such-card")
	assert.ErrorContains(t, err, `no interface "no-such-card"; this host has lo`)
}

func FuzzRespond(f *testing.F) {
	f.Add(discover(f, iana.EFI_X86_64, asIPXE).ToBytes())
	f.Add(discover(f, iana.INTEL_X86PC, asRequest).ToBytes())
	f.Fuzz(func(t *testing.T, packet []byte) {
		if request, err := dhcpv4.FromBytes(packet); err == nil {
			p := newProxy(&oneRecord{method: pxe.MethodIPXE})
			exchange(t, p, request, dhcpv4.ServerPort)
			exchange(t, p, request, bootServerPort)
		}
	})
}
