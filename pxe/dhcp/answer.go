package dhcp

import (
	"bytes"
	"net"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"unironic/pxe"
)

const (
	// bootServerPort is where PXE firmware asks for its boot file once it has an address.
	bootServerPort = 4011

	classPXE  = "PXEClient"
	classHTTP = "HTTPClient"

	ipxeFeatureHTTP = 19
	// The file field of a packet's header holds this many bytes; longer names go only in option 67.
	maxHeaderFile = 127
)

// PXE's discovery control (sub-option 6) set to 8 means "fetch the boot file, show no menu".
var skipDiscovery = []byte{6, 1, 8, 255}

// client is what a request says about the firmware that sent it.
type client struct {
	pxe.Firmware

	class string
}

// identify returns false for every packet that is not boot firmware asking for a boot file. On port 67
// that leaves only DISCOVER: a REQUEST there is about an address, and belongs to the site's server.
func identify(request *dhcpv4.DHCPv4, port int) (client, bool) {
	kind := request.MessageType()
	asksForFile := kind == dhcpv4.MessageTypeDiscover
	if port == bootServerPort {
		asksForFile = kind == dhcpv4.MessageTypeRequest || kind == dhcpv4.MessageTypeInform
	}
	class, _, _ := strings.Cut(request.ClassIdentifier(), ":")
	if !asksForFile || request.OpCode != dhcpv4.OpcodeBootRequest || len(request.ClientHWAddr) != 6 ||
		(class != classPXE && class != classHTTP) {
		return client{}, false
	}

	c := client{pxe.Firmware{Arch: pxe.ArchX86, HTTP: class == classHTTP, RunsIPXE: runsIPXE(request)}, class}
	arch := iana.INTEL_X86PC // Old BIOS ROMs send none.
	if offered := request.ClientArch(); len(offered) > 0 {
		arch = offered[0]
	}
	switch arch {
	case iana.INTEL_X86PC:
	case iana.EFI_X86_64, iana.EFI_BC, iana.EFI_X86_64_HTTP, iana.EFI_BC_HTTP:
		c.UEFI = true
	case iana.EFI_ARM64, iana.EFI_ARM64_HTTP:
		c.UEFI, c.Arch = true, pxe.ArchARM
	default:
		return client{}, false
	}
	return c, true
}

func runsIPXE(request *dhcpv4.DHCPv4) bool {
	encoded := request.Options.Get(dhcpv4.OptionEtherboot)
	if encoded == nil {
		return bytes.Contains(request.Options.Get(dhcpv4.OptionUserClassInformation), []byte("iPXE"))
	}
	features := dhcpv4.Options{}
	return features.FromBytes(encoded) == nil && features.Has(dhcpv4.GenericOptionCode(ipxeFeatureHTTP))
}

// site is how machines reach us.
type site struct {
	address   net.IP // of the interface that we listen on
	tftp      net.IP // nil when TFTP is off
	baseURL   string
	loaderDir string
}

// bootFile returns what the client should fetch next, or "" if that would take TFTP and it is off.
func (s site) bootFile(c client, mac net.HardwareAddr, record pxe.Record) string {
	name := pxe.ProxyLoader(s.loaderDir, record, c.Firmware)
	loader := pxe.LoaderPath(mac, name)
	switch {
	case name == "":
		return s.baseURL + "/" + pxe.EntryScript
	case c.HTTP:
		return s.baseURL + "/" + loader
	case s.tftp != nil:
		return loader
	default:
		return ""
	}
}

// answer builds a reply that names a boot file and no address.
func (s site) answer(request *dhcpv4.DHCPv4, c client, file string) (*dhcpv4.DHCPv4, error) {
	kind := dhcpv4.MessageTypeAck
	if request.MessageType() == dhcpv4.MessageTypeDiscover {
		kind = dhcpv4.MessageTypeOffer
	}
	reply, err := dhcpv4.NewReplyFromRequest(request,
		dhcpv4.WithMessageType(kind),
		dhcpv4.WithClientIP(request.ClientIPAddr),
		dhcpv4.WithServerIP(s.address),
		dhcpv4.WithOption(dhcpv4.OptServerIdentifier(s.address)),
		dhcpv4.WithOption(dhcpv4.OptClassIdentifier(c.class)),
		dhcpv4.WithOptionCopied(request, dhcpv4.OptionClientMachineIdentifier),
	)
	if err != nil {
		return nil, err
	}
	if kind == dhcpv4.MessageTypeOffer {
		reply.SetBroadcast() // The client has no address yet, so a relay must broadcast the offer.
	}
	if s.tftp != nil {
		reply.ServerIPAddr = s.tftp
	}
	// Some boot ROMs read past the end of option 67, so the header's field is used where it can be.
	if len(file) <= maxHeaderFile {
		reply.BootFileName = file
	}
	if len(file) > maxHeaderFile || c.HTTP {
		reply.UpdateOption(dhcpv4.OptBootFileName(file))
	}
	// Some UEFI firmware ignores an offer with this option. Without it, all ask again on port 4011.
	if !c.UEFI {
		reply.UpdateOption(dhcpv4.OptGeneric(dhcpv4.OptionVendorSpecificInformation, skipDiscovery))
	}
	return reply, nil
}

// destination says where the reply to a request goes.
func destination(request *dhcpv4.DHCPv4, port int, sender net.Addr) net.Addr {
	switch {
	case port == bootServerPort:
		return sender
	case request.GatewayIPAddr != nil && !request.GatewayIPAddr.IsUnspecified():
		return &net.UDPAddr{IP: request.GatewayIPAddr, Port: dhcpv4.ServerPort}
	default:
		return &net.UDPAddr{IP: net.IPv4bcast, Port: dhcpv4.ClientPort}
	}
}
