package console

import (
	"context"
	"time"

	"unironic/db"
	"unironic/internal/sleep"
)

const (
	watchedInterval = 10 * time.Millisecond
	// batchBytes is how much one statement writes, give or take a chunk.
	batchBytes = 512 << 10
)

// relayUnwatched stores the output of the consoles that are only recorded, many in one statement.
func (k *Keeper) relayUnwatched(ctx context.Context, holder string) {
	for sleep.For(ctx, k.lookInterval) {
		_, _ = k.relay(ctx, holder, false) // What fails is still there in the next round.
	}
}

// relayWatched stores output at once for the consoles that have viewers, so that an echo feels live.
func (k *Keeper) relayWatched(ctx context.Context, holder string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.printed:
		}
		waiting, err := k.relay(ctx, holder, true)
		if waiting || err != nil {
			nudge(k.printed)
		}
		if sleep.For(ctx, watchedInterval); err != nil {
			sleep.For(ctx, lookInterval/4)
		}
	}
}

// relay is one round. It reports whether any output was waiting, and so may have left some for the next.
func (k *Keeper) relay(ctx context.Context, holder string, watched bool) (anyWaiting bool, err error) {
	var batch []*output
	size := 0
	write := func() error {
		err := k.write(ctx, holder, batch, false)
		for _, o := range batch {
			o.storing.Unlock()
		}
		batch, size = nil, 0
		return err
	}
	for _, s := range k.listSessions() {
		o := s.output
		if !o.storing.TryLock() {
			anyWaiting = true
			continue
		}
		waiting, now := o.due(watched)
		if anyWaiting = anyWaiting || waiting; !now {
			o.storing.Unlock()
			continue
		}
		if batch, size = append(batch, o), size+o.take(); size >= batchBytes {
			if err := write(); err != nil {
				return true, err
			}
		}
	}
	return anyWaiting, write()
}

// write masks and stores what was taken from some outputs, whose storing is held.
func (k *Keeper) write(ctx context.Context, holder string, outputs []*output, ends bool) error {
	if len(outputs) == 0 {
		return nil
	}
	nodeIDs := make([]int64, len(outputs))
	for i, o := range outputs {
		nodeIDs[i] = o.lease.NodeID
	}
	// Another process may have handed out a token a moment ago, so they are read for each write.
	tokens, err := k.store.ConsoleTokens(ctx, nodeIDs)
	if err != nil {
		return err
	}
	var chunks []db.ConsoleChunk
	for _, o := range outputs {
		if chunk := o.chunk(tokens[o.lease.NodeID], ends); chunk != nil {
			chunks = append(chunks, *chunk)
		}
	}
	if len(chunks) == 0 {
		return nil
	}
	if err := k.store.AppendConsoleOutput(ctx, holder, chunks); err != nil {
		return err
	}
	for _, o := range outputs {
		o.stored(ctx, k.store)
	}
	return nil
}

// flush stores all that a console has printed so far. What it prints later goes to another recording, or to none.
func (k *Keeper) flush(ctx context.Context, o *output, nextRecording int64) error {
	o.storing.Lock()
	defer o.storing.Unlock()
	// What a failed round has left comes first.
	for more := true; more; {
		more = o.unconfirmed != nil || len(o.taken) > 0
		if o.take() == 0 && o.masked[0] == nil && o.masked[1] == nil && !o.unpaused {
			break
		}
		if err := k.write(ctx, o.lease.Holder, []*output{o}, !more); err != nil {
			return err
		}
	}
	o.recording = nextRecording
	return nil
}
