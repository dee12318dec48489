package inspection

import (
	"maps"
	"slices"
	"strings"

	"unironic/db/model"
)

// maxPorts is far beyond real hardware, and bounds the rows that one report can create.
const maxPorts = 1024

// validateInterfaces records the interfaces in the plugin data, and returns those that get a port.
func (i *inspection) validateInterfaces(nics []nic) []nic {
	if skipped := len(list(i.Report.Inventory["interfaces"])) - len(nics); skipped > 0 {
		i.warn("skipped %d of the interfaces for having no Ethernet address", skipped)
	}
	allByName, validByName, macs := model.Object{}, model.Object{}, []any{}
	var valid []nic
	for _, n := range nics {
		entry := maps.Clone(n.details)
		entry["mac_address"], entry["pxe_enabled"], entry["ipv6_address"] = n.mac, n.pxe, nil
		if address, _, _ := strings.Cut(model.Text(n.details, "ipv6_address"), "%"); address != "" {
			entry["ipv6_address"] = address
		}
		allByName[n.name] = model.CloneObject(entry)

		switch {
		case !n.ownedByHost():
			continue
		case len(valid) == maxPorts:
			i.warn("only the first %d interfaces get a port", maxPorts)
			continue
		}
		validByName[n.name] = model.CloneObject(entry)
		// VLANs and bonds repeat the address of the interface under them.
		if !slices.Contains(macs, any(n.mac)) {
			macs, valid = append(macs, n.mac), append(valid, n)
		}
	}
	if len(valid) == 0 {
		i.warn("no interface qualifies for a port")
	}
	data := i.Report.PluginData
	data["all_interfaces"], data["valid_interfaces"], data["macs"] = allByName, validByName, macs
	return valid
}

func (i *inspection) addPorts(nics []nic) {
	for _, n := range nics {
		if i.port(n.mac) == nil {
			i.ports = append(i.ports, clonePort(&model.Port{NodeID: i.node.ID, NodeUUID: i.node.UUID, Address: n.mac}))
		}
	}
}

func (i *inspection) updatePorts(nics []nic) {
	// A boot from virtual media says nothing about which port can boot from the network.
	if boot := slices.IndexFunc(nics, func(n nic) bool { return n.pxe }); boot >= 0 {
		for _, port := range i.ports {
			port.PXEEnabled = port.Address == nics[boot].mac
		}
	}
	for _, n := range nics {
		if id := model.Text(n.details, "client_id"); id != "" {
			if port := i.port(n.mac); port != nil {
				port.Extra["client-id"] = id
			}
		}
	}
}

// setLocalLinks fills in where each port is plugged in, and keeps what is already set.
func (i *inspection) setLocalLinks(nics []nic) {
	for _, n := range nics {
		neighbour := object(object(i.Report.PluginData["parsed_lldp"])[n.name])
		if neighbour == nil {
			continue
		}
		port := i.port(n.mac)
		if port == nil {
			continue
		}
		link := map[string]string{
			"port_id":     model.Text(neighbour, "switch_port_id"),
			"switch_info": model.Text(neighbour, "switch_system_name"),
		}
		if mac, ok := parseMAC(model.Text(neighbour, "switch_chassis_id")); ok {
			link["switch_id"] = mac
		}
		for key, value := range link {
			if _, set := port.LocalLinkConnection[key]; !set && value != "" {
				port.LocalLinkConnection[key] = value
			}
		}
	}
}

// port finds one of the node's ports by UUID or MAC, or returns nil.
func (i *inspection) port(id string) *model.Port {
	mac, isMAC := parseMAC(id)
	for _, port := range i.ports {
		if isMAC && port.Address == mac || id != "" && strings.EqualFold(port.UUID, id) {
			return port
		}
	}
	return nil
}

func clonePort(port *model.Port) *model.Port {
	clone := *port
	clone.Extra = model.CloneObject(port.Extra)
	clone.InternalInfo = model.CloneObject(port.InternalInfo)
	clone.LocalLinkConnection = model.CloneObject(port.LocalLinkConnection)
	return &clone
}
