package api

import (
	"net/http"

	"unironic/db/model"
)

// vifRoutes answer as Ironic does for noop, the only network interface: it accepts a VIF and
// attaches nothing.
func vifRoutes() []route {
	const path = "/v1/nodes/{node}/vifs"
	return since(28,
		route{
			method: http.MethodGet, pattern: path, status: http.StatusOK,
			handle: onNode(func(*call, *node) (any, error) { return model.Object{"vifs": []any{}}, nil }),
		},
		route{method: http.MethodPost, pattern: path, status: http.StatusNoContent, document: true, handle: onNode(attachVIF)},
		route{method: http.MethodDelete, pattern: path + "/{id}", status: http.StatusNoContent, handle: onNode(detachVIF)})
}

func attachVIF(c *call, n *node) (any, error) {
	if _, err := objectWith(members{"id": uuidOrName}, "id")("vif", c.body); err != nil {
		return nil, err
	}
	if vif := values(c.body.(model.Object)); c.version >= 67 && vif.has("port_uuid") && vif.has("portgroup_uuid") {
		return nil, invalid("Give either port_uuid or portgroup_uuid, not both.")
	}
	return nil, c.requireIdle(n)
}

func detachVIF(c *call, n *node) (any, error) {
	if _, err := uuidOrName("The VIF's id", c.param("id")); err != nil {
		return nil, err
	}
	return nil, c.requireIdle(n)
}

// requireIdle refuses a busy node, as Ironic does for all that needs its lock.
func (c *call) requireIdle(n *node) error { return c.editNode(n, func(*node) error { return nil }) }
