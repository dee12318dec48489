package v1

import (
	"cmp"
	"math"
	"net/http"
	"slices"

	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/access"
)

const maxMaintenanceReason = 4096

func (h *Handlers) stateRoutes() []rest.Route {
	return []rest.Route{
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/states", Rule: access.ReadNode,
			Status: http.StatusOK, Handle: h.onNode(showStates),
		},
		{
			Method: http.MethodPut, Pattern: "/v1/nodes/{node}/states/power", Rule: access.Operate,
			Status:   http.StatusAccepted,
			Args:     rest.Members{"target": rest.AnyText, "timeout": rest.LooseInteger(math.MinInt32, math.MaxInt32)},
			Required: []string{"target"}, Handle: h.onNode(h.setPower),
		},
		{
			Method: http.MethodPut, Pattern: "/v1/nodes/{node}/maintenance", Rule: access.Provision,
			Status: http.StatusAccepted, Args: rest.Members{"reason": rest.AnyText},
			Handle: h.onNode(h.setMaintenance),
		},
		{
			Method: http.MethodDelete, Pattern: "/v1/nodes/{node}/maintenance", Rule: access.Provision,
			Status: http.StatusAccepted, Handle: h.onNode(h.liftMaintenance),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/{node}/validate", Rule: access.Provision,
			Status: http.StatusOK, Handle: h.onNode(h.validateNode),
		},
		{
			Method: http.MethodGet, Pattern: "/v1/nodes/validate", Rule: access.Provision,
			Status: http.StatusOK, Args: rest.Members{"node": rest.UUIDOrName, "node_uuid": rest.UUID},
			Handle: h.validateNamedNode,
		},
	}
}

var stateFields = []string{
	"console_enabled", "last_error", "power_state", "provision_state", "target_power_state", "target_provision_state",
	"provision_updated_at", "raid_config", "target_raid_config", "boot_mode", "secure_boot",
}

func showStates(r *rest.Request, n *node) (any, error) {
	fields := slices.DeleteFunc(NodeForm.Visible(r, stateFields), func(f *rest.Field[node]) bool {
		return f.Name == "links"
	})
	return rest.RawJSON(NodeForm.AppendItem(nil, r, n, fields)), nil
}

// accepted answers a request under states/ with where to watch its progress. It names the node as the request did.
func accepted(r *rest.Request, err error) (any, error) {
	if err == nil {
		r.Locate("nodes/" + r.Param("node") + "/states")
	}
	return nil, err
}

func (h *Handlers) setPower(r *rest.Request, n *node) (any, error) {
	target, timeout := model.Power(r.Args.Text("target")), int(r.Args.Number("timeout"))
	if target == model.SoftPowerOff || target == model.SoftReboot || timeout != 0 {
		if err := r.RequireVersion(27, "A soft power action or a timeout"); err != nil {
			return nil, err
		}
	}
	if r.Args.Has("timeout") && timeout < 1 {
		return nil, rest.Invalid("timeout must be a positive number of seconds.")
	}
	return accepted(r, h.intake.SetPower(r.Ctx, n.ID, model.Power(model.Brief(string(target))), timeout, r.Caller()))
}

func (h *Handlers) setMaintenance(r *rest.Request, n *node) (any, error) {
	var reason *string
	if r.Args.Has("reason") {
		text := []rune(r.Args.Text("reason"))
		reason = new(string(text[:min(len(text), maxMaintenanceReason)]))
	}
	return nil, h.intake.SetMaintenance(r.Ctx, n.ID, true, reason, r.Caller())
}

func (h *Handlers) liftMaintenance(r *rest.Request, n *node) (any, error) {
	return nil, h.intake.SetMaintenance(r.Ctx, n.ID, false, nil, r.Caller())
}

// validateNamedNode is the older form of the route, with the node in the query.
func (h *Handlers) validateNamedNode(r *rest.Request) (any, error) {
	if err := checkNodeArgument(r); err != nil {
		return nil, err
	}
	n, err := h.permittedNode(r, cmp.Or(r.Args.Text("node_uuid"), r.Args.Text("node")))
	if err != nil {
		return nil, err
	}
	return h.validateNode(r, n)
}

func (h *Handlers) validateNode(r *rest.Request, n *node) (any, error) {
	if !n.SeenBy(r.Rights).Instance() {
		n.InstanceInfo = model.Object{} // The reasons would quote it.
	}
	problems, err := h.intake.Validate(r.Ctx, n)
	results := model.Object{}
	for kind, problem := range problems {
		results[kind] = model.Object{"result": true}
		switch {
		case problem == nil:
		case kind == "deploy" || kind == "boot": // These tell a lessee what its instance_info lacks.
			results[kind] = model.Object{"result": false, "reason": problem.Error()}
		default:
			results[kind] = model.Object{"result": false, "reason": n.SeenBy(r.Rights).Text(problem.Error())}
		}
	}
	return results, err
}
