// Package suspects keeps the attention list quick.
//
// The list reads only the nodes that db.MayNeedAttention keeps. A write that could give a node a problem makes it a
// suspect, and this package clears those that are well. Clearing late costs time, and never hides a problem.
package suspects

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"unironic/conductor/explain"
	"unironic/db"
	"unironic/internal/sleep"
)

const interval = 30 * time.Second

// ClearRegularly works until ctx ends. Any number of processes may run it.
func ClearRegularly(ctx context.Context, store *db.Store, log zerolog.Logger) {
	for {
		if err := store.ClearSuspects(ctx, explain.IsWell); err != nil && ctx.Err() == nil {
			log.Warn().Err(err).Msg("could not clear the nodes that are well from those that the attention list reads")
		}
		if !sleep.For(ctx, interval) {
			return
		}
	}
}
