package v1

import (
	"net/http"
	"regexp"
	"strings"

	"unironic/api/rest"
	"unironic/db/model"
)

const logicalSwitch, physicalSwitch = "vtep-logical-switch", "vtep-physical-switch"

var datapathPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

var localLink = rest.ObjectOf(rest.Members{
	"port_id": rest.AnyText, "hostname": rest.AnyText, "switch_info": rest.AnyText, logicalSwitch: rest.AnyText,
	physicalSwitch: rest.AnyText, "network_type": rest.OneOf("managed", "unmanaged"),
	"switch_id": rest.ParsedBy(func(text string) (string, bool) {
		if address, ok := rest.ParseMAC(text); ok {
			return address, true
		}
		return strings.ToLower(text), datapathPattern.MatchString(strings.ToLower(text))
	}, "a MAC address or an OpenFlow datapath id"),
}).And(func(name string, value any) error {
	link := rest.Values(value.(model.Object))
	switch {
	case link.Has(logicalSwitch) != link.Has(physicalSwitch):
		return rest.Invalid("%s must have both %s and %s, or neither.", name, logicalSwitch, physicalSwitch)
	case len(link) == 0, link.Text("network_type") == "unmanaged":
	case !link.Has("port_id") || !link.Has("switch_id") && !link.Has("hostname") && !link.Has(logicalSwitch):
		return rest.Invalid("%s needs port_id, and switch_id or hostname, unless its network_type is unmanaged.", name)
	}
	return nil
})

// hasVTEP reports whether the version has the vtep keys, which Ironic added and later removed.
func hasVTEP(r *rest.Request) bool { return r.Version >= 90 && r.Version < 105 }

// CheckLinkVersion refuses a new port whose local_link_connection has keys that the request's version lacks.
func CheckLinkVersion(r *rest.Request, p *port) error {
	switch link := p.LocalLinkConnection; {
	case link["network_type"] != nil && r.Version < 64:
		return r.RequireVersion(64, "network_type in local_link_connection")
	case link[logicalSwitch] != nil && !hasVTEP(r):
		return rest.Refuse(http.StatusNotAcceptable,
			"The vtep keys of local_link_connection exist only in API versions 1.90 to 1.104.")
	}
	return nil
}

// localLinkBinding shows a connection as empty to a version that could not make sense of it.
func localLinkBinding() rest.Binding[port] {
	link := rest.Object(localLink, func(p *port) *model.Object { return &p.LocalLinkConnection })
	stored := link.Get
	link.Get = func(r *rest.Request, p *port) any {
		if p.LocalLinkConnection[logicalSwitch] != nil && !hasVTEP(r) {
			return model.Object{}
		}
		return stored(r, p)
	}
	return link
}

func checkLinkPatchVersion(r *rest.Request, operations rest.Patch) error {
	for _, operation := range operations {
		if strings.Join(operation.Path, "/") == "local_link_connection/network_type" {
			return r.RequireVersion(64, "network_type in local_link_connection")
		}
	}
	return nil
}
