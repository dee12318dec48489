package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"unironic/db"
	"unironic/db/model"
	"unironic/internal/redact"
)

const (
	// margin is kept before the last 256 KiB and dropped after masking, so that the cut leaves no half of a secret.
	margin  = 2 << 10
	maxRead = model.ConsoleBytesKept + margin
	// echoWait is how long the first characters of a possible secret wait for the rest.
	echoWait = 15 * time.Millisecond
	// chunksToMerge is how many chunks are written before they are joined.
	chunksToMerge = 1000
	// These bound, in bytes a second, what a flood writes to the database. A serial port at 115200 baud sends 11 KiB.
	unwatchedRate, watchedRate = 64 << 10, 512 << 10
	// maxSecrets bounds those that a long session collects.
	maxSecrets = 1000
)

func noteLine(text string) []byte { return []byte("\r\n" + model.ConsoleNotePrefix + text + "]\r\n") }

// output is what a console has printed, on its way to the database. It holds a bounded amount, and never blocks the
// reader.
type output struct {
	lease db.ConsoleLease

	mutex sync.Mutex
	// read is not masked yet. skipped means that its beginning was dropped.
	read    []byte
	skipped bool
	readAt  time.Time
	watched bool
	secrets []string

	// storing guards the rest, and is held from take to stored.
	storing sync.Mutex
	// taken is what the present round masks.
	taken        []byte
	takenSkipped bool
	masker       redact.Stream
	masked       [2][]string
	// unpaused means that the masker may hold what a pause would let through.
	unpaused  bool
	recording int64
	position  int64
	// unconfirmed is sent again unchanged, since a write that failed may have happened.
	unconfirmed *db.ConsoleChunk
	notBefore   time.Time
	chunks      int
}

// add reports whether anybody watches.
func (o *output) add(printed []byte) (watched bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.read = append(o.read, printed...); len(o.read) > maxRead*3/2 {
		o.read, o.skipped = o.read[:copy(o.read, o.read[len(o.read)-maxRead:])], true
	}
	o.readAt = time.Now()
	return o.watched
}

func (o *output) setWatched(watched bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.watched = watched
}

// hide adds secrets. Earlier ones stay, since the machine may print what the node has dropped.
func (o *output) hide(secrets []string) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, secret := range secrets {
		if !slices.Contains(o.secrets, secret) {
			o.secrets = append(o.secrets, secret)
		}
	}
	o.secrets = o.secrets[max(len(o.secrets)-maxSecrets, 0):]
}

// due says whether there is something to store, and whether now is the time. storing is held.
func (o *output) due(watched bool) (waiting, now bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	more := len(o.read) > 0 || len(o.taken) > 0 || o.unconfirmed != nil
	waiting = o.watched == watched && (more || o.unpaused)
	return waiting, waiting && time.Now().After(o.notBefore) && (more || time.Since(o.readAt) > echoWait)
}

// take sets aside what has been read, and returns how much is to be stored. Tokens that are read after this include any
// that it can hold.
func (o *output) take() int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.unconfirmed != nil {
		return len(o.unconfirmed.Content)
	}
	if len(o.taken) == 0 {
		o.taken, o.takenSkipped, o.read, o.skipped = o.read, o.skipped, nil, false
	}
	return len(o.taken)
}

// chunk masks what was taken, and returns nil if that leaves nothing. With ends, nothing is held back.
func (o *output) chunk(tokens []string, ends bool) *db.ConsoleChunk {
	if o.unconfirmed != nil {
		return o.unconfirmed
	}
	o.mutex.Lock()
	secrets, paused := o.secrets, time.Since(o.readAt) > echoWait && len(o.read) == 0
	ends = ends && len(o.read) == 0
	o.mutex.Unlock()
	if !slices.Equal(secrets, o.masked[0]) || !slices.Equal(tokens, o.masked[1]) {
		o.masker.Hide(secrets, tokens)
		o.masked = [2][]string{secrets, tokens}
	}

	var content []byte
	if o.takenSkipped {
		content = o.masker.End()
	}
	content = append(content, o.masker.Next(o.taken)...)
	if ends {
		content = append(content, o.masker.End()...)
	} else if paused {
		content = append(content, o.masker.Pause()...)
	}
	if o.takenSkipped || len(content) > model.ConsoleBytesKept {
		note := noteLine("output came too fast to be kept, and some is skipped here")
		content = append(note, content[min(max(margin, len(content)+len(note)-model.ConsoleBytesKept), len(content)):]...)
	}
	if o.taken, o.takenSkipped, o.unpaused = nil, false, !paused && !ends; len(content) == 0 {
		return nil
	}
	o.position += int64(len(content))
	o.unconfirmed = &db.ConsoleChunk{
		NodeID: o.lease.NodeID, Epoch: o.lease.Epoch, EndsAt: o.position, Recording: o.recording,
		Content: content,
	}
	return o.unconfirmed
}

// stored follows a chunk's write, and puts the next one off by its size.
func (o *output) stored(ctx context.Context, store *db.Store) {
	if o.unconfirmed == nil {
		return
	}
	rate := time.Duration(unwatchedRate)
	if o.mutex.Lock(); o.watched {
		rate = watchedRate
	}
	o.mutex.Unlock()
	o.notBefore = time.Now().Add(time.Duration(len(o.unconfirmed.Content)) * time.Second / rate)
	o.unconfirmed = nil
	if o.chunks++; o.chunks >= chunksToMerge && store.MergeConsoleOutput(ctx, o.lease.NodeID) == nil {
		o.chunks = 0
	}
}
