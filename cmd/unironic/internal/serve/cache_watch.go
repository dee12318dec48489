package serve

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"unironic/db"
	"unironic/internal/diskspace"
	"unironic/pxe"
	"unironic/pxe/cache"
)

const cacheWatchInterval = 5 * time.Second

// cacheWatch tells this process's cache which files the boots need, and warns when they do not fit together. An evicted
// file is fetched again when a machine asks for it, and that fails if its origin has changed.
type cacheWatch struct {
	store *db.Store
	cache *cache.Cache
	log   zerolog.Logger
	// serves is false without the boot role. Such a process warns of nothing, but may share the folder of one that has.
	serves bool
	// observe is told both sizes at each look.
	observe func(needed, capacity int64)

	// pins saves reading each record again, which may hold a config drive. It is nil before the first look.
	pins     map[db.BootVersion][]cache.Pin
	tooSmall bool
	// toCopy has the file:// files of instances, by SHA-256, until this cache has them or nobody does.
	toCopy map[string]cache.Pin
}

func (s *Service) watchCache(ctx context.Context, parts *errgroup.Group) {
	if s.cache == nil {
		return
	}
	watch := &cacheWatch{
		store: s.Database.Store, cache: s.cache, log: s.log, serves: s.has(roleBoot), observe: s.metrics.CacheMeasured,
		toCopy: map[string]cache.Pin{},
	}
	parts.Go(func() error {
		watch.run(ctx)
		return nil
	})
}

func (w *cacheWatch) run(ctx context.Context) {
	for {
		_ = w.look(ctx) // An outage of the database is in the log already.
		select {
		case <-ctx.Done():
			return
		case <-time.After(cacheWatchInterval):
		}
	}
}

func (w *cacheWatch) look(ctx context.Context) error {
	newcomers, err := w.readBoots(ctx)
	if err != nil {
		return err
	}
	if w.cache.Keep(w.priorities()); !w.serves {
		return nil
	}
	needed, capacity := w.needed(), w.cache.Capacity()
	w.observe(needed, capacity)
	wasTooSmall := w.tooSmall
	if w.tooSmall = needed > capacity; !w.tooSmall {
		w.copyLocalFiles(ctx)
		return nil
	}
	text := fmt.Sprintf("The cache is too small for the boots in use: their files take %s, and it can hold %s. "+
		"An evicted file cannot be served again once its origin has changed or is gone. "+
		"Raise --cache-size, or free disk space.", diskspace.Format(needed), diskspace.Format(capacity))
	if !wasTooSmall {
		w.log.Warn().Int64("needed_bytes", needed).Int64("capacity_bytes", capacity).Msg(text)
	}
	for _, nodeID := range newcomers {
		err = errors.Join(err, w.store.WarnOfBoot(ctx, nodeID, "cache_too_small", text))
	}
	return err
}

// readBoots brings pins up to date, and returns the nodes whose boot has gained files since the last look.
func (w *cacheWatch) readBoots(ctx context.Context) (newcomers []int64, err error) {
	versions, err := w.store.BootVersions(ctx)
	if err != nil {
		return nil, err
	}
	current := make(map[db.BootVersion][]cache.Pin, len(versions))
	for _, version := range versions {
		pins, known := w.pins[version]
		if !known {
			boot, err := w.store.BootOfVersion(ctx, version)
			if errors.Is(err, db.ErrNoBoot) {
				continue
			} else if err != nil {
				return nil, err
			}
			record, _ := pxe.DecodeRecord(boot.Record) // One that cannot be decoded needs no file.
			if pins = record.Pins(); len(pins) > 0 && w.pins != nil && version.NodeID != 0 {
				newcomers = append(newcomers, version.NodeID)
			}
			for _, pin := range pins {
				if w.serves && !boot.RunsAgent && pin.IsLocalFile() {
					w.toCopy[pin.SHA256] = pin
				}
			}
		}
		current[version] = pins
	}
	w.pins = current
	return newcomers, nil
}

// copyLocalFiles lets an instance outlive the process that prepared its boot, whose host alone may have these bytes.
// Unlike an agent's, that boot cannot be prepared again.
func (w *cacheWatch) copyLocalFiles(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cacheWatchInterval) // A download goes on, and the next look finds it.
	defer cancel()
	for sum, pin := range w.toCopy {
		file, err := w.cache.Open(ctx, pin)
		if err == nil {
			_ = file.Close() // Nothing was written.
		}
		if !errors.Is(err, cache.ErrUnavailable) {
			delete(w.toCopy, sum)
		}
	}
}

func (w *cacheWatch) priorities() map[string]cache.Priority {
	priorities := map[string]cache.Priority{}
	for version, pins := range w.pins {
		priority := cache.InUse
		if version.NodeID == 0 {
			priority = cache.Retained
		}
		for _, pin := range pins {
			priorities[pin.SHA256] = max(priorities[pin.SHA256], priority)
		}
	}
	return priorities
}

// needed counts a file once, however many boots share it.
func (w *cacheWatch) needed() (size int64) {
	counted := map[string]bool{}
	for _, pins := range w.pins {
		for _, pin := range pins {
			if !counted[pin.SHA256] {
				counted[pin.SHA256], size = true, size+pin.Size
			}
		}
	}
	return size
}
