package transition

import (
	"encoding/json"
	"strconv"

	"unironic/db/model"
	"unironic/internal/redact"
)

// ShowRequestedStep puts the plan's current requested step in the node's clean_step, deploy_step or service_step.
func ShowRequestedStep(node *model.Node, plan *model.Plan) {
	if plan != nil && plan.Suspended != nil {
		plan = plan.Suspended
	}
	node.CleanStep, node.DeployStep, node.ServiceStep = model.Object{}, model.Object{}, model.Object{}
	if plan == nil || plan.KeepsState() || plan.Current() == nil || plan.Current().Requested == nil {
		return
	}
	requested := plan.Current().Requested
	shown := model.Object{
		"interface": requested.Interface, "step": requested.Name, "abortable": requested.Abortable,
		"priority": json.Number(strconv.Itoa(requested.Priority)), "args": redact.Object(redact.AsIronic(requested.Args)),
	}
	if requested.OnChildren {
		shown["execute_on_child_nodes"] = true
	}
	if plan.Interrupt != nil {
		shown["abort_after"] = true
	}
	switch plan.Operation {
	case model.OpClean:
		node.CleanStep = shown
	case model.OpService:
		node.ServiceStep = shown
	default:
		node.DeployStep = shown
	}
}
