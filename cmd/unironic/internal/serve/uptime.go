package serve

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"unironic/db"
	"unironic/internal/openfiles"
)

const uptimeTimeout = 2 * time.Second

// recordUptime tells the database that this process serves its roles, now and until ctx ends. Conductors leave the
// gaps out of every deadline. A failure needs no handling: it is such a gap.
func (s *Service) recordUptime(ctx context.Context, parts *errgroup.Group) {
	note := func() {
		if openfiles.Exhausted() { // Nobody can connect.
			return
		}
		ctx, cancel := context.WithTimeout(ctx, uptimeTimeout)
		defer cancel()
		_ = s.Database.NoteUptime(ctx, s.process)
	}
	note()
	parts.Go(func() error {
		ticker := time.NewTicker(db.UptimeInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				note()
			case <-ctx.Done():
				ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), uptimeTimeout)
				defer cancel()
				_ = s.Database.EndUptime(ctx, s.process.ID)
				return nil
			}
		}
	})
}
