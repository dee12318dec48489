package transition

import (
	"encoding/json"
	"strconv"
	"strings"

	"unironic/db/model"
)

// ShowRequestedStep puts the plan's current requested step in the node's clean_step, deploy_step or service_step.
func ShowRequestedStep(node *model.Node, plan *model.Plan) {
	if plan != nil && plan.Suspended != nil {
		plan = plan.Suspended
	}
	node.CleanStep, node.DeployStep, node.ServiceStep = model.Object{}, model.Object{}, model.Object{}
	if plan == nil || plan.Current() == nil || plan.Current().Requested == nil {
		return
	}
	requested := plan.Current().Requested
	shown := model.Object{
		"interface": requested.Interface, "step": requested.Name, "abortable": requested.Abortable,
		"priority": json.Number(strconv.Itoa(requested.Priority)), "args": maskArgs(requested.Args),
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

// maskArgs hides the secrets that a key's name does not give away, too: the query of a firmware image's URL, which may
// be a signature, and the data of a raw command, which may be a password.
func maskArgs(args model.Object) model.Object {
	masked := model.Mask(args)
	if raw := strings.Fields(model.Text(masked, "raw_bytes")); len(raw) > 2 {
		masked["raw_bytes"] = strings.Join(append(raw[:2], model.Masked), " ")
	}
	for _, list := range []string{"settings", "firmware_images"} {
		images, _ := masked[list].([]any)
		for _, item := range images {
			image, _ := item.(model.Object)
			for _, key := range []string{"url", "checksum"} {
				if url, _, signed := strings.Cut(model.Text(image, key), "?"); signed {
					image[key] = url + "?" + model.Masked
				}
			}
		}
	}
	return masked
}
