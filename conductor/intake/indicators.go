package intake

import (
	"context"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db/model"
	"unironic/drivers/fake"
)

// Indicators lists a machine's lights as the API shows them. The fake's need no conductor.
func (in *Intake) Indicators(ctx context.Context, node *model.Node, caller model.Caller) (any, error) {
	if node.Interface("management") != plan.FakeInterface {
		return in.AskBMC(ctx, node.ID, steps.RequestIndicators, nil, caller)
	}
	var listed []any
	for _, light := range fake.Lights() {
		listed = append(listed, model.Object{
			"name": light.ID + "@" + light.Component, "component": light.Component,
			"readonly": light.ReadOnly, "states": light.States,
		})
	}
	return listed, nil
}

// Indicator returns the state of one light as the API shows it.
func (in *Intake) Indicator(
	ctx context.Context, node *model.Node, id, component string, caller model.Caller,
) (any, error) {
	if node.Interface("management") != plan.FakeInterface {
		return in.AskBMC(ctx, node.ID, steps.RequestIndicator, model.Object{"id": id, "component": component}, caller)
	}
	for _, light := range fake.Lights() {
		if light.ID == id && light.Component == component {
			return model.Object{"state": light.State}, nil
		}
	}
	return nil, invalid("Node %s has no indicator %q.", node.Label(), id+"@"+component)
}
