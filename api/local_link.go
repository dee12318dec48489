package api

import (
	"net/http"
	"regexp"
	"strings"

	"unironic/db/model"
)

const logicalSwitch, physicalSwitch = "vtep-logical-switch", "vtep-physical-switch"

var datapathPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

var localLink = objectOf(members{
	"port_id": anyText, "hostname": anyText, "switch_info": anyText, logicalSwitch: anyText, physicalSwitch: anyText,
	"network_type": oneOf("managed", "unmanaged"),
	"switch_id": parsedBy(func(text string) (string, bool) {
		if address, ok := parseMAC(text); ok {
			return address, true
		}
		return strings.ToLower(text), datapathPattern.MatchString(strings.ToLower(text))
	}, "a MAC address or an OpenFlow datapath id"),
}).and(func(name string, value any) error {
	link := values(value.(model.Object))
	switch {
	case link.has(logicalSwitch) != link.has(physicalSwitch):
		return invalid("%s must have both %s and %s, or neither.", name, logicalSwitch, physicalSwitch)
	case len(link) == 0, link.text("network_type") == "unmanaged":
	case !link.has("port_id") || !link.has("switch_id") && !link.has("hostname") && !link.has(logicalSwitch):
		return invalid("%s needs port_id, and switch_id or hostname, unless its network_type is unmanaged.", name)
	}
	return nil
})

// hasVTEP reports whether the version has the vtep keys, which came and went.
func (c *call) hasVTEP() bool { return c.version >= 90 && c.version < 105 }

func refuseVTEP() error {
	return refuse(http.StatusNotAcceptable, "The vtep keys of local_link_connection exist only in API versions 1.90 to 1.104.")
}

// localLinkBinding shows a connection as empty to a version that could not make sense of it.
func localLinkBinding() binding[port] {
	link := object(localLink, func(p *port) *model.Object { return &p.LocalLinkConnection })
	stored := link.get
	link.get = func(c *call, p *port) any {
		if p.LocalLinkConnection[logicalSwitch] != nil && !c.hasVTEP() {
			return model.Object{}
		}
		return stored(c, p)
	}
	return link
}

func checkLinkPatchVersion(c *call, operations patch) error {
	for _, operation := range operations {
		if strings.Join(operation.path, "/") == "local_link_connection/network_type" {
			return c.needs(64, "network_type in local_link_connection")
		}
	}
	return nil
}
