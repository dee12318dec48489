package v1

import (
	"unironic/api/rest"
	"unironic/db/model"
	"unironic/internal/redact"
)

var (
	stepInterface = rest.OneOf("bios", "deploy", "firmware", "management", "power", "raid", "vendor")
	stepName      = rest.TextOf(1, 255)

	// manualStep is a clean or service step.
	manualStep = rest.ObjectOf(rest.Members{
		"interface": stepInterface, "step": stepName, "args": rest.AnyObject, "order": rest.NaturalNumber,
		"execute_on_child_nodes":     rest.StrictBool,
		"limit_child_node_execution": rest.ListOf(0, rest.Anything),
	}, "interface", "step")
	deployStep = rest.ObjectOf(rest.Members{
		"interface": stepInterface, "step": stepName, "args": rest.AnyObject, "priority": rest.NaturalNumber,
	}, "interface", "step", "args", "priority")
	runbookStep = rest.ObjectOf(rest.Members{
		"interface": stepInterface, "step": stepName, "args": rest.AnyObject, "order": rest.NaturalNumber,
	}, "interface", "step", "order")
)

// readChildren notes which steps are for the node's children. As in Ironic, each node that one names must exist.
func (v *verbRequest) readChildren(steps []model.Object) error {
	found := map[string]bool{}
	for i, step := range steps {
		requested := &v.RequestedSteps[i]
		if requested.OnChildren = step["execute_on_child_nodes"] == true; !requested.OnChildren {
			continue
		}
		entries, _ := step["limit_child_node_execution"].([]any)
		for _, entry := range entries {
			text, _ := entry.(string)
			id, isUUID := rest.ParseUUID(text)
			if !isUUID {
				return rest.Invalid("limit_child_node_execution of the step %s must be a list of node UUIDs.", requested)
			}
			if !found[id] {
				if _, err := v.handlers.findNode(v.Request, id); err != nil {
					return err
				}
			}
			found[id], requested.Children = true, append(requested.Children, id)
		}
	}
	return nil
}

// distinctSteps is the steps of a template or runbook: at least one, and none twice.
func distinctSteps(step rest.Shape) rest.Shape {
	return rest.ListOf(1, step).And(func(name string, steps any) error {
		seen := map[string]bool{}
		for _, requested := range model.RequestedStepsOf(rest.ListOfType[model.Object](steps)) {
			if seen[requested.String()] {
				return rest.Invalid("%s has the step %s more than once.", name, requested)
			}
			seen[requested.String()] = true
		}
		return nil
	})
}

// maskedSteps returns steps that are fit to be shown, each with its args.
func maskedSteps(steps []model.Object) []model.Object {
	masked := make([]model.Object, len(steps))
	for i, step := range steps {
		args, _ := step["args"].(model.Object)
		masked[i] = model.CloneObject(step)
		masked[i]["args"] = redact.AsIronic(args)
	}
	return masked
}
