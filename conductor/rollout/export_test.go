package rollout

import "context"

// Advance is one round of Drive.
func (r *Rollouts) Advance(ctx context.Context) error {
	_, err := r.advance(ctx)
	return err
}

// PauseWithdrawn is one round of WatchStarters.
func (r *Rollouts) PauseWithdrawn(ctx context.Context, users Users) error {
	return r.pauseWithdrawn(ctx, users)
}
