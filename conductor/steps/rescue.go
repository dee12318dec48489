package steps

import (
	"context"
	"errors"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/internal/openfiles"
)

// finalizeRescue has the agent open its login. The agent then stops listening, and that is the
// only receipt there is.
func (r *Run) finalizeRescue(ctx context.Context) (Result, error) {
	client, err := r.agent(ctx)
	if err != nil {
		return done, err
	}
	_, err = client.Commands(ctx)
	sent := r.Plan.Progress.Intent != nil
	switch {
	case err == nil:
		if err := r.sendRescuePassword(ctx, client); err != nil {
			return done, err
		}
	case !sent || !errors.Is(err, drivers.ErrUnreachable) || openfiles.IsShortage(err):
		return done, err
	case r.waited() < r.lateTaskTime(): // The silence may be a hiccup.
		return wait("the agent to show whether it took the password", time.Hour, time.Second, ""), nil
	}
	r.Effects.ForgetAgent = true
	return done, nil
}

func (r *Run) sendRescuePassword(ctx context.Context, client *agent.Client) error {
	hash, err := agent.HashPassword(r.Plan.RescuePassword)
	if err != nil {
		return err
	}
	if err := r.mayWrite(ctx); err != nil {
		return err
	}
	r.Plan.Progress.Intent, r.Plan.Progress.AskedAt = &model.Intent{}, time.Time{}
	if err := r.Store.Checkpoint(ctx); err != nil {
		return err
	}
	return client.FinalizeRescue(ctx, hash)
}
