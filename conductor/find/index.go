package find

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/internal/sleep"
)

// indexEvery is long enough that a node which changes many times is indexed once.
const indexEvery = 10 * time.Second

// KeepIndex indexes changed nodes until the context ends, so that a search has little to catch up on.
func KeepIndex(ctx context.Context, store *db.Store, log zerolog.Logger) {
	if err := store.QueueUnsignedNodes(ctx); err != nil && ctx.Err() == nil {
		log.Warn().Err(err).Msg("could not renew the search index after an upgrade")
	}
	for failing := false; ; {
		err := store.UpdateSearchIndex(ctx, entries)
		if err != nil && !failing && ctx.Err() == nil {
			log.Warn().Err(err).Msg("could not update the search index")
		}
		if failing = err != nil; !sleep.For(ctx, indexEvery) {
			return
		}
	}
}
