package steps

import (
	"context"
	"errors"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
)

// finalizeRescue has the agent open its login. The agent then stops listening, and that is the
// only receipt there is.
func (r *Run) finalizeRescue(ctx context.Context) (Result, error) {
	client, err := r.agent(ctx)
	if err != nil {
		return done, err
	}
	_, err = client.Commands(ctx)
	switch silent := r.Plan.Progress.Intent != nil && errors.Is(err, drivers.ErrUnreachable); {
	case silent && r.waited() < r.lateTaskTime():
		return wait("the agent to show whether it took the password", time.Hour, time.Second, ""), nil
	case silent:
	case err != nil:
		return done, err
	default:
		if err := r.sendRescuePassword(ctx, client); err != nil {
			return done, err
		}
	}
	r.Effects.ForgetAgent = true
	return done, nil
}

func (r *Run) sendRescuePassword(ctx context.Context, client *agent.Client) error {
	hash, err := agent.HashPassword(r.Plan.RescuePassword)
	if err != nil {
		return err
	}
	r.Plan.Progress.Intent, r.Plan.Progress.AskedAt = &model.Intent{}, time.Time{}
	if err := r.Store.Checkpoint(ctx); err != nil {
		return err
	}
	return client.FinalizeRescue(ctx, hash)
}
