package api

import "net/http"

// eventRoutes takes Neutron's port events. As in Ironic, they are checked and have no effect.
func eventRoutes() []route {
	portEvent := objectOf(members{
		"event":   oneOf("network.bind_port", "network.unbind_port", "network.delete_port"),
		"port_id": uuidText, "mac_address": macAddress, "status": anyText,
		"device_id": orNothing(uuidText), "binding:host_id": orNothing(uuidText), "binding:vnic_type": orNothing(anyText),
	}, "event", "port_id", "mac_address", "status")
	return []route{{
		method: http.MethodPost, pattern: "/v1/events", status: http.StatusNoContent, since: 54,
		takes: members{"events": listOf(1, portEvent)}, needs: []string{"events"},
		handle: func(*call) (any, error) { return nil, nil },
	}}
}
