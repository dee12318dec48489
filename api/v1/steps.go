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
		"execute_on_child_nodes":     rest.Shape(rest.StrictBool).And(onThisNodeOnly),
		"limit_child_node_execution": rest.ListOf(0, rest.Anything),
	}, "interface", "step")
	deployStep = rest.ObjectOf(rest.Members{
		"interface": stepInterface, "step": stepName, "args": rest.AnyObject, "priority": rest.NaturalNumber,
	}, "interface", "step", "args", "priority")
	runbookStep = rest.ObjectOf(rest.Members{
		"interface": stepInterface, "step": stepName, "args": rest.AnyObject, "order": rest.NaturalNumber,
	}, "interface", "step", "order")
)

// onThisNodeOnly refuses what would otherwise run on the wrong machine.
func onThisNodeOnly(name string, onChildren any) error {
	if onChildren == true {
		return model.Refuse(model.Unsupported, "%s is not supported. Ask for the step on each child node.", name)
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
