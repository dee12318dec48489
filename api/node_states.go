package api

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"unironic/db/model"
)

const maxMaintenanceReason = 4096

func stateRoutes() []route {
	return []route{
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/states", status: http.StatusOK, handle: onNode(showStates)},
		{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/states/power", status: http.StatusAccepted, handle: onNode(setPower),
			takes: members{"target": anyText, "timeout": looseInteger(math.MinInt32, math.MaxInt32)}, needs: []string{"target"},
		},
		{
			method: http.MethodPut, pattern: "/v1/nodes/{node}/maintenance", status: http.StatusAccepted,
			takes: members{"reason": anyText}, handle: onNode(setMaintenance),
		},
		{method: http.MethodDelete, pattern: "/v1/nodes/{node}/maintenance", status: http.StatusAccepted, handle: onNode(liftMaintenance)},
		{method: http.MethodGet, pattern: "/v1/nodes/{node}/validate", status: http.StatusOK, handle: onNode(validateNode)},
		{
			method: http.MethodGet, pattern: "/v1/nodes/validate", status: http.StatusOK,
			takes: members{"node": uuidOrName, "node_uuid": uuidText}, handle: validateNamedNode,
		},
	}
}

var stateFields = []string{
	"console_enabled", "last_error", "power_state", "provision_state", "target_power_state", "target_provision_state",
	"provision_updated_at", "raid_config", "target_raid_config", "boot_mode", "secure_boot",
}

func showStates(c *call, n *node) (any, error) {
	fields := slices.DeleteFunc(nodeForm.visible(c, stateFields), func(f *field[node]) bool { return f.name == "links" })
	return rawJSON(nodeForm.appendItem(nil, c, n, fields)), nil
}

// accepted ends a request under states/ by saying where to watch, spelling the node as the request did.
func (c *call) accepted(err error) (any, error) {
	if err == nil {
		c.locate("nodes/" + c.param("node") + "/states")
	}
	return nil, err
}

func setPower(c *call, n *node) (any, error) {
	target, timeout := model.Power(c.args.text("target")), int(c.args.number("timeout"))
	if target == model.SoftPowerOff || target == model.SoftReboot || timeout != 0 {
		if err := c.needs(27, "A soft power action or a timeout"); err != nil {
			return nil, err
		}
	}
	if c.args.has("timeout") && timeout < 1 {
		return nil, invalid("timeout must be a positive number of seconds.")
	}
	return c.accepted(c.intake.SetPower(c.ctx, n.ID, model.Power(brief(string(target))), timeout, c.actor()))
}

func setMaintenance(c *call, n *node) (any, error) {
	var reason *string
	if c.args.has("reason") {
		text := []rune(c.args.text("reason"))
		reason = new(string(text[:min(len(text), maxMaintenanceReason)]))
	}
	return nil, c.intake.SetMaintenance(c.ctx, n.ID, true, reason, c.actor())
}

func liftMaintenance(c *call, n *node) (any, error) {
	return nil, c.intake.SetMaintenance(c.ctx, n.ID, false, nil, c.actor())
}

// validateNamedNode is the older form of the route, with the node in the query.
func validateNamedNode(c *call) (any, error) {
	if err := c.checkNodeArgument(); err != nil {
		return nil, err
	}
	n, err := c.findNode(c.store, cmp.Or(c.args.text("node_uuid"), c.args.text("node")))
	if err != nil {
		return nil, err
	}
	return validateNode(c, n)
}

func validateNode(c *call, n *node) (any, error) {
	problems, err := c.intake.Validate(c.ctx, n)
	results := model.Object{}
	for kind, problem := range problems {
		results[kind] = model.Object{"result": true}
		if problem != nil {
			results[kind] = model.Object{"result": false, "reason": problem.Error()}
		}
	}
	return results, err
}
