package inspection

import (
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
)

// The types of IEEE 802.1AB.
const (
	tlvChassisID         = 1
	tlvPortID            = 2
	tlvPortDescription   = 4
	tlvSystemName        = 5
	tlvSystemDescription = 6
	tlvCapabilities      = 7
	tlvManagementAddress = 8
	tlvOrganization      = 127

	maxTLVBytes = 511
)

// parseLLDP adds parsed_lldp to the plugin data. What a BMC has already parsed stays.
func (i *inspection) parseLLDP(nics []nic) {
	data := i.Report.PluginData
	parsed := model.CloneObject(object(data["parsed_lldp"]))
	done := map[string]bool{}
	for _, n := range nics {
		if done[n.name] {
			continue
		}
		done[n.name] = true
		tlvs := list(object(data["lldp_raw"])[n.name])
		if len(tlvs) == 0 {
			tlvs = list(n.details["lldp"])
		}
		found, skipped := neighbour{}, 0
		for _, tlv := range tlvs {
			if !found.read(list(tlv)) {
				skipped++
			}
		}
		if skipped > 0 {
			i.warn("skipped %d malformed LLDP fields on the interface %s", skipped, n.mac)
		}
		if len(found) > 0 {
			parsed[n.name] = model.Object(found)
		}
	}
	if len(parsed) > 0 {
		data["parsed_lldp"] = parsed
	}
}

// neighbour is what a switch says about itself, under Ironic's names.
type neighbour model.Object

// set keeps the first value, since an interface may hear more than one switch.
func (n neighbour) set(name string, value any) {
	if n[name] == nil {
		n[name] = value
	}
}

func (n neighbour) add(name string, value any) { n[name] = append(list(n[name]), value) }

// read takes a pair of a type and a value in hex, and reports whether it is well formed.
func (n neighbour) read(tlv []any) bool {
	if len(tlv) != 2 {
		return false
	}
	kind, kindErr := strconv.Atoi(pythonText(tlv[0]))
	value, valueErr := hex.DecodeString(pythonText(tlv[1]))
	if kindErr != nil || valueErr != nil || len(value) > maxTLVBytes {
		return false
	}
	switch kind {
	case tlvChassisID:
		return n.readID("switch_chassis_id", value, 4)
	case tlvPortID:
		return n.readID("switch_port_id", value, 3)
	case tlvPortDescription:
		n.set("switch_port_description", wireText(value))
	case tlvSystemName:
		n.set("switch_system_name", wireText(value))
	case tlvSystemDescription:
		n.set("switch_system_description", wireText(value))
	case tlvCapabilities:
		if len(value) != 4 {
			return false
		}
		n.set("switch_capabilities_support", listOf(switchRoles(binary.BigEndian.Uint16(value))))
		n.set("switch_capabilities_enabled", listOf(switchRoles(binary.BigEndian.Uint16(value[2:]))))
	case tlvManagementAddress:
		if len(value) < 2 {
			return false
		}
		if address := wireAddress(value[1], value[2:]); address != "" {
			n.add("switch_mgmt_addresses", address)
		}
	case tlvOrganization:
		return len(value) >= 4 && n.readExtension(binary.BigEndian.Uint32(value), value[4:])
	}
	return true
}

// readID reads a subtype and an identifier. The subtype after macSubtype is a network address.
func (n neighbour) readID(name string, value []byte, macSubtype byte) bool {
	if len(value) < 2 {
		return false
	}
	var id string
	switch value[0] {
	case macSubtype:
		id = wireAddress(familyMAC, value[1:])
	case macSubtype + 1:
		id = wireAddress(value[1], value[2:])
	default:
		id = wireText(value[1:])
	}
	if id != "" {
		n.set(name, id)
	}
	return id != ""
}

// Extensions of IEEE 802.1 and 802.3: the organisation's three bytes, then the subtype.
const (
	dot1PortVLAN         = 0x0080c2_01
	dot1ProtocolVLAN     = 0x0080c2_02
	dot1VLANName         = 0x0080c2_03
	dot1ProtocolIdentity = 0x0080c2_04
	dot1ManagementVLAN   = 0x0080c2_06
	dot1Aggregation      = 0x0080c2_07
	dot3PhysicalLayer    = 0x00120f_01
	dot3Aggregation      = 0x00120f_03
	dot3FrameSize        = 0x00120f_04
)

var extensionBytes = map[uint32]int{
	dot1PortVLAN: 2, dot1ProtocolVLAN: 3, dot1VLANName: 3, dot1ProtocolIdentity: 1, dot1ManagementVLAN: 2,
	dot1Aggregation: 5, dot3PhysicalLayer: 5, dot3Aggregation: 5, dot3FrameSize: 2,
}

func (n neighbour) readExtension(kind uint32, value []byte) bool {
	if len(value) < extensionBytes[kind] {
		return false
	}
	shortAt := func(offset int) any { return number(int64(binary.BigEndian.Uint16(value[offset:]))) }
	switch kind {
	case dot1PortVLAN:
		n.set("switch_port_untagged_vlan_id", shortAt(0))
	case dot1ManagementVLAN:
		n.set("switch_port_management_vlan_id", shortAt(0))
	case dot3FrameSize:
		n.set("switch_port_mtu", shortAt(0))
	case dot1ProtocolVLAN:
		n.setFlags("switch_port_protocol_vlan", value[0]>>1)
		n.add("switch_port_protocol_vlan_ids", shortAt(1))
	case dot1VLANName:
		if len(value) < 3+int(value[2]) {
			return false
		}
		n.add("switch_port_vlans", model.Object{"id": shortAt(0), "name": wireText(value[3:][:value[2]])})
	case dot1ProtocolIdentity:
		if len(value) < 1+int(value[0]) {
			return false
		}
		n.add("switch_protocol_identities", hex.EncodeToString(value[1:][:value[0]]))
	case dot1Aggregation, dot3Aggregation:
		n.setFlags("switch_port_link_aggregation", value[0])
		n.set("switch_port_link_aggregation_id", number(int64(binary.BigEndian.Uint32(value[1:]))))
	case dot3PhysicalLayer:
		n.setFlags("switch_port_autonegotiation", value[0])
		n.set("switch_port_physical_capabilities", listOf(linkModes(binary.BigEndian.Uint16(value[1:]))))
		n.set("switch_port_mau_type", mauType(binary.BigEndian.Uint16(value[3:])))
	}
	return true
}

func (n neighbour) setFlags(feature string, bits byte) {
	n.set(feature+"_support", bits&1 != 0)
	n.set(feature+"_enabled", bits&2 != 0)
}

func wireText(value []byte) string { return withoutNUL(strings.ToValidUTF8(string(value), "\uFFFD")) }

// IANA's address families.
const (
	familyIPv4 = 1
	familyIPv6 = 2
	familyMAC  = 6
)

// wireAddress returns "" for an unknown family or too few bytes.
func wireAddress(family byte, value []byte) string {
	switch {
	case family == familyIPv4 && len(value) >= 4:
		return netip.AddrFrom4([4]byte(value)).String()
	case family == familyIPv6 && len(value) >= 16:
		return netip.AddrFrom16([16]byte(value)).String()
	case family == familyMAC && len(value) >= 6:
		return net.HardwareAddr(value[:6]).String()
	}
	return ""
}

func switchRoles(bits uint16) []string {
	var roles []string
	for index, role := range []string{
		"Repeater", "Bridge", "WLAN", "Router", "Telephone", "DOCSIS cable device", "Station only", "C-Vlan", "S-Vlan",
		"TPMR",
	} {
		if bits&(2<<index) != 0 {
			roles = append(roles, role)
		}
	}
	return roles
}

func linkModes(bits uint16) []string {
	var modes []string
	for index, mode := range []string{
		"10BASE-T hdx", "10BASE-T fdx", "10BASE-T4", "100BASE-TX hdx", "100BASE-TX fdx", "100BASE-T2 hdx",
		"100BASE-T2 fdx",
		"PAUSE fdx", "Asym PAUSE fdx", "Sym PAUSE fdx", "Asym and Sym PAUSE fdx",
		"1000BASE-X hdx", "1000BASE-X fdx", "1000BASE-T hdx", "1000BASE-T fdx",
	} {
		if bits&(0x4000>>index) != 0 {
			modes = append(modes, mode)
		}
	}
	slices.Sort(modes)
	return modes
}

// mauTypes are the media of RFC 4836, by number.
var mauTypes = []string{
	"Unknown", "AUI", "10BASE-5", "FOIRL", "10BASE-2", "10BASE-T duplex mode unknown", "10BASE-FP", "10BASE-FB",
	"10BASE-FL duplex mode unknown", "10BROAD36", "10BASE-T half duplex", "10BASE-T full duplex",
	"10BASE-FL half duplex", "10BASE-FL full duplex", "100 BASE-T4", "100BASE-TX half duplex", "100BASE-TX full duplex",
	"100BASE-FX half duplex", "100BASE-FX full duplex", "100BASE-T2 half duplex", "100BASE-T2 full duplex",
	"1000BASE-X half duplex", "1000BASE-X full duplex", "1000BASE-LX half duplex", "1000BASE-LX full duplex",
	"1000BASE-SX half duplex", "1000BASE-SX full duplex", "1000BASE-CX half duplex", "1000BASE-CX full duplex",
	"1000BASE-T half duplex", "1000BASE-T full duplex", "10GBASE-X", "10GBASE-LX4", "10GBASE-R", "10GBASE-ER",
	"10GBASE-LR", "10GBASE-SR", "10GBASE-W", "10GBASE-EW", "10GBASE-LW", "10GBASE-SW", "10GBASE-CX4", "2BASE-TL",
	"10PASS-TS", "100BASE-BX10D", "100BASE-BX10U", "100BASE-LX10", "1000BASE-BX10D", "1000BASE-BX10U", "1000BASE-LX10",
	"1000BASE-PX10D", "1000BASE-PX10U", "1000BASE-PX20D", "1000BASE-PX20U",
}

func mauType(code uint16) string {
	if int(code) >= len(mauTypes) {
		return mauTypes[0]
	}
	return mauTypes[code]
}
