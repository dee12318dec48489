package console

import (
	"context"
	"time"

	"unironic/db"
	"unironic/internal/sleep"
)

const (
	// watchedPause is short enough for an echo to feel live.
	watchedPause = 10 * time.Millisecond
	// Output that nobody watches is stored less often the more consoles print. A killed conductor loses one pause of it.
	leastPause, pausePerConsole, mostPause = 100 * time.Millisecond, 2 * time.Millisecond, time.Second
	// batchBytes is how much one statement writes, give or take a chunk.
	batchBytes = 512 << 10
)

// keepRelaying stores the output of the consoles that are watched, or of the others, many in one statement.
func (k *Keeper) keepRelaying(ctx context.Context, holder string, watched bool) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.printed[watched]:
		}
		waiting, err := k.relay(ctx, holder, watched)
		if waiting > 0 {
			sleep.Nudge(k.printed[watched])
		}
		switch {
		case err != nil: // What has failed is still there in the next round.
			sleep.For(ctx, mostPause/2)
		case watched:
			sleep.For(ctx, watchedPause)
		default:
			sleep.For(ctx, min(max(time.Duration(waiting)*pausePerConsole, leastPause), mostPause))
		}
	}
}

// relay is one round. It counts the consoles that had output waiting, and so may have left some for the next.
func (k *Keeper) relay(ctx context.Context, holder string, watched bool) (count int, err error) {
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
			count++
			continue
		}
		waiting, now := o.due(watched)
		if waiting {
			count++
		}
		if !now {
			o.storing.Unlock()
			continue
		}
		if batch, size = append(batch, o), size+o.take(); size >= batchBytes {
			if err := write(); err != nil {
				return count, err
			}
		}
	}
	return count, write()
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
