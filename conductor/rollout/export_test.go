package rollout

import "context"

// Advance is one round of Drive.
func (r *Rollouts) Advance(ctx context.Context) error {
	_, err := r.advance(ctx)
	return err
}
