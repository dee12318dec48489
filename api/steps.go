package api

import (
	"unironic/db/model"
)

var (
	stepInterface = oneOf("bios", "deploy", "firmware", "management", "power", "raid", "vendor")
	stepName      = textOf(1, 255)

	// manualStep is a clean or service step.
	manualStep = objectOf(members{
		"interface": stepInterface, "step": stepName, "args": anyObject, "order": naturalNumber,
		"execute_on_child_nodes": shape(strictBool).and(onThisNodeOnly), "limit_child_node_execution": listOf(0, anything),
	}, "interface", "step")
	deployStep = objectOf(members{"interface": stepInterface, "step": stepName, "args": anyObject, "priority": naturalNumber},
		"interface", "step", "args", "priority")
	runbookStep = objectOf(members{"interface": stepInterface, "step": stepName, "args": anyObject, "order": naturalNumber},
		"interface", "step", "order")
)

// onThisNodeOnly refuses what would otherwise run on the wrong machine.
func onThisNodeOnly(name string, onChildren any) error {
	if onChildren == true {
		return model.Refuse(model.Unsupported, "%s is not supported. Ask for the step on each child node.", name)
	}
	return nil
}

// distinctSteps is the steps of a template or runbook: at least one, and none twice.
func distinctSteps(step shape) shape {
	return listOf(1, step).and(func(name string, steps any) error {
		seen := map[string]bool{}
		for _, task := range model.RequestedStepsOf(listOfType[model.Object](steps)) {
			if seen[task.String()] {
				return invalid("%s has the step %s more than once.", name, task)
			}
			seen[task.String()] = true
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
		masked[i]["args"] = model.Mask(args)
	}
	return masked
}
