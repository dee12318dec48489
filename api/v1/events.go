package v1

import (
	"net/http"

	"unironic/api/rest"
	"unironic/internal/access"
)

// eventRoutes takes Neutron's port events. As in Ironic, they are checked and have no effect.
func eventRoutes() []rest.Route {
	portEvent := rest.ObjectOf(rest.Members{
		"event":   rest.OneOf("network.bind_port", "network.unbind_port", "network.delete_port"),
		"port_id": rest.UUID, "mac_address": rest.MACAddress, "status": rest.AnyText,
		"device_id": rest.Nullable(rest.UUID), "binding:host_id": rest.Nullable(rest.UUID),
		"binding:vnic_type": rest.Nullable(rest.AnyText),
	}, "event", "port_id", "mac_address", "status")
	return []rest.Route{{
		Method: http.MethodPost, Pattern: "/v1/events", Rule: access.WriteSystem,
		Status: http.StatusNoContent, Since: 54, Args: rest.Members{"events": rest.ListOf(1, portEvent)},
		Required: []string{"events"}, Handle: func(*rest.Request) (any, error) { return nil, nil },
	}}
}
