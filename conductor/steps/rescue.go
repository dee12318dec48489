package steps

import (
	"context"
	"errors"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
)

func rescuePlan(node *model.Node, password string) *model.Plan {
	plan := &model.Plan{Operation: model.OpRescue, Purpose: "the rescue"}
	if implementation(node, "rescue") != agentInterface {
		return plan
	}
	plan.RescuePassword = password
	plan.Steps = append(rebootAgentSequence(node), named(stepFinalizeRescue)...)
	return Guard(plan, node)
}

// finalizeRescue has the agent open its login. The agent then stops listening, and that is the
// only receipt there is.
func (r *Run) finalizeRescue(ctx context.Context) (Result, error) {
	client, err := r.agent(ctx)
	if err != nil {
		return done, err
	}
	asked := r.Plan.Progress.Intent != nil
	if _, err := client.Commands(ctx); err != nil && (!asked || !errors.Is(err, drivers.ErrUnreachable)) {
		return done, err
	} else if err == nil {
		hash, err := agent.HashPassword(r.Plan.RescuePassword)
		if err != nil {
			return done, err
		}
		r.Plan.Progress.Intent = &model.Intent{}
		if err := r.Ledger.Checkpoint(ctx); err != nil {
			return done, err
		}
		if err := client.FinalizeRescue(ctx, hash); err != nil {
			return done, err
		}
	}
	r.Effects.ForgetAgent = true
	return done, nil
}
