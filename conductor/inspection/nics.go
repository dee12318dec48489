package inspection

import (
	"encoding/hex"
	"net"
	"regexp"
	"slices"
	"strings"

	"unironic/db/model"
)

// nic is an interface of the inventory that has an Ethernet address.
type nic struct {
	name, mac string
	// pxe is set on the interface that the machine booted from.
	pxe     bool
	details model.Object
}

// nics skips what has no Ethernet address, such as a Fibre Channel port with its 8-byte name.
func (r Report) nics() []nic {
	bootMAC := r.bootMAC()
	var nics []nic
	for _, item := range list(r.Inventory["interfaces"]) {
		details := object(item)
		mac, ok := parseMAC(model.Text(details, "mac_address"))
		if !ok {
			continue
		}
		name := model.Text(details, "name")
		if name == "" {
			name = mac
		}
		nics = append(nics, nic{name: name, mac: mac, pxe: mac == bootMAC, details: details})
	}
	return nics
}

func (r Report) bootMAC() string {
	for _, text := range []string{
		model.Text(object(r.Inventory["boot"]), "pxe_interface"), model.Text(r.PluginData, "boot_interface"),
	} {
		// PXELINUX puts the hardware type first.
		if len(text) == len("01-aa-bb-cc-dd-ee-ff") {
			text = text[len("01-"):]
		}
		if mac, ok := parseMAC(text); ok {
			return mac
		}
	}
	return ""
}

var macSeparators = strings.NewReplacer(":", "", "-", "", ".", "")

func parseMAC(text string) (string, bool) {
	octets, err := hex.DecodeString(macSeparators.Replace(text))
	if err != nil || len(octets) != 6 {
		return "", false
	}
	mac := net.HardwareAddr(octets).String()
	return mac, mac != "00:00:00:00:00:00" && mac != "ff:ff:ff:ff:ff:ff"
}

func (n nic) ip() string {
	if address := model.Text(n.details, "ipv4_address"); address != "" {
		return address
	}
	address, _, _ := strings.Cut(model.Text(n.details, "ipv6_address"), "%")
	return address
}

func (n nic) ownedByHost() bool {
	address, _ := parseIP(n.ip())
	return n.name != "lo" && !address.IsLoopback() && !n.leadsToBMC()
}

const supermicroFixedMAC = "be:3a:f2:b6:05:9f"

// HostAddresses returns those of a BMC's list that get a port.
func HostAddresses(listed []string) []string {
	addresses := slices.DeleteFunc(slices.Clone(listed), func(mac string) bool { return mac == supermicroFixedMAC })
	return addresses[:min(len(addresses), maxPorts)]
}

var (
	usbName    = regexp.MustCompile(`^(usb\d+$|en\w*\du\d+)`)
	usbDrivers = []string{"cdc_ether", "cdc_eem", "cdc_ncm", "rndis_host"}
)

// leadsToBMC recognises the USB interface that a BMC shows its host. Its address may be the same in
// every machine of a model. A real USB adapter has an address that its maker registered.
func (n nic) leadsToBMC() bool {
	if n.pxe {
		return false
	}
	if n.name == "idrac" || n.mac == supermicroFixedMAC {
		return true
	}
	usb := usbName.MatchString(n.name) || slices.Contains(usbDrivers, model.Text(n.details, "driver"))
	locallyAdministered := strings.ContainsRune("26ae", rune(n.mac[1]))
	return usb && (locallyAdministered || strings.HasPrefix(n.ip(), "169.254."))
}
