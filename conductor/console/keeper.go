package console

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"unironic/db"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
	"unironic/internal/openfiles"
	"unironic/internal/sleep"
)

const (
	// MaxSessions is the most consoles that one conductor has open, if its limit on open files allows.
	MaxSessions = 4096
	// lookInterval is for lost signals, expired viewers, dead conductors and retries.
	lookInterval = time.Second
	// claimsAtOnce leaves some of a dead conductor's consoles to each of the others.
	claimsAtOnce = 128
)

// BMCs reaches consoles. It is registry.Connections, or a fake in tests.
type BMCs interface {
	Console(*registry.Protocol, map[string]any, drivers.HostKeyPins) (drivers.ConsoleReclaimer, error)
}

// Observer is told what a conductor's consoles do. It is called from many goroutines, and must not block.
type Observer interface {
	// ConsoleTried tells how an attempt to open a console ended. ConsoleClosed follows each that ended live.
	ConsoleTried(outcome model.ConsoleState)
	ConsoleClosed()
	ConsoleRead(bytes int)
}

type unobserved struct{}

func (unobserved) ConsoleTried(model.ConsoleState) {}
func (unobserved) ConsoleClosed()                  {}
func (unobserved) ConsoleRead(int)                 {}

// Config is what a conductor needs for consoles.
type Config struct {
	BMCs BMCs
	// RecordAll records the nodes that have no console interface too.
	RecordAll bool
	// Secrets are masked beside each node's own.
	Secrets []string
	// Sessions bounds the open consoles; zero is MaxSessions. Each takes a socket from Sockets, which may be nil.
	Sessions int
	Sockets  *openfiles.Gate
	// Observer may be nil.
	Observer Observer
}

// Keeper holds a conductor's consoles, under one registration after another.
type Keeper struct {
	Config
	store *db.Store
	log   zerolog.Logger
	name  string
	// These are shorter in tests.
	firstPause, lookInterval time.Duration
	// signalled says that changed has nodes.
	signalled chan struct{}
	// printed says that output waits, by whether its console is watched.
	printed map[bool]chan struct{}

	mutex    sync.Mutex
	sessions map[int64]*session
	changed  map[int64]bool
	open     int
	unstored map[int64]refusal
	// stranded is the output of sessions that ended while the database was away.
	stranded map[int64]*output
}

// NewKeeper starts nothing. name is the conductor's.
func NewKeeper(cfg Config, store *db.Store, name string, log zerolog.Logger) *Keeper {
	cfg.Sessions = cmp.Or(cfg.Sessions, MaxSessions)
	if cfg.Observer == nil {
		cfg.Observer = unobserved{}
	}
	return &Keeper{
		Config: cfg, store: store, log: log, name: name, firstPause: firstPause, lookInterval: lookInterval,
		signalled: make(chan struct{}, 1),
		printed:   map[bool]chan struct{}{true: make(chan struct{}, 1), false: make(chan struct{}, 1)},
		sessions:  map[int64]*session{}, changed: map[int64]bool{}, unstored: map[int64]refusal{},
		stranded: map[int64]*output{},
	}
}

// Hear takes a signal about a node's console. The keeper may be nil.
func (k *Keeper) Hear(news db.ConsoleNews, nodeID int64) {
	if k == nil {
		return
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if news != db.ConsoleInput {
		k.changed[nodeID] = true
		sleep.Nudge(k.signalled)
	} else if s := k.sessions[nodeID]; s != nil {
		sleep.Nudge(s.typed)
	}
}

// Run keeps consoles for a registered conductor until ctx ends, and then closes them and hands them over. Calls must
// not overlap.
func (k *Keeper) Run(ctx context.Context, holder string) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { k.keepRelaying(ctx, holder, true) })
	running.Go(func() { k.keepRelaying(ctx, holder, false) })
	regularly := time.NewTicker(k.lookInterval)
	defer regularly.Stop()
	// only is nil for a look at all consoles. After a failure, a claim may have happened unseen.
	var only []int64
	for unsure := false; ; {
		claimed, err := k.store.ClaimConsoles(ctx, holder, only, claimsAtOnce)
		if err == nil && (unsure || claimed > 0 || len(k.listSessions()) > 0) {
			var held []db.HeldConsole
			if held, err = k.store.HeldConsoles(ctx, holder, only); err == nil {
				k.assign(ctx, &running, held, only)
			}
		}
		unsure = err != nil || unsure && only != nil
		if only == nil && claimed == claimsAtOnce {
			continue
		} else if only == nil && err == nil {
			k.dropStranded()
		}
		select {
		case <-ctx.Done():
			return
		case <-regularly.C:
			only = nil
		case <-k.signalled:
			only = k.takeChanged()
		}
	}
}

func (k *Keeper) takeChanged() []int64 {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	defer clear(k.changed)
	return slices.AppendSeq([]int64{}, maps.Keys(k.changed))
}

func (k *Keeper) listSessions() []*session {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return slices.Collect(maps.Values(k.sessions))
}

// assign gives each held console a session, and stops the sessions whose console is gone. A session that is still
// closing is replaced at the next look.
func (k *Keeper) assign(ctx context.Context, running *sync.WaitGroup, held []db.HeldConsole, only []int64) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	kept := map[int64]bool{}
	for _, console := range held {
		s := k.sessions[console.NodeID]
		if s == nil {
			s = k.startSession(ctx, running, console)
		}
		if kept[console.NodeID] = s.lease == console.ConsoleLease; kept[console.NodeID] {
			s.tell(console)
		}
	}
	for nodeID, s := range k.sessions {
		if !kept[nodeID] && (only == nil || slices.Contains(only, nodeID)) {
			s.stop()
		}
	}
}

func (k *Keeper) startSession(ctx context.Context, running *sync.WaitGroup, held db.HeldConsole) *session {
	// Stranded output goes on if it is from our last registration, and nobody has had the console since.
	o := k.stranded[held.NodeID]
	if delete(k.stranded, held.NodeID); o == nil || o.lease.Holder == held.Holder || o.lease.Epoch != held.Epoch-1 {
		o = &output{position: held.Position, recording: held.Recording}
	}
	if o.lease = held.ConsoleLease; o.unconfirmed != nil {
		o.unconfirmed.Epoch = held.Epoch
	}
	s := newSession(k, held, o)
	ctx, s.stop = context.WithCancel(ctx)
	k.sessions[held.NodeID] = s
	running.Go(func() {
		defer s.stop()
		s.run(ctx)
		k.mutex.Lock()
		delete(k.sessions, held.NodeID)
		k.mutex.Unlock()
		k.Hear(db.ConsoleChanged, held.NodeID) // It may be wanted again already.
	})
	return s
}

func (k *Keeper) strand(o *output) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.stranded[o.lease.NodeID] = o
}

// dropStranded follows a claim of all that could be had, so the rest has gone to other conductors.
func (k *Keeper) dropStranded() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	clear(k.stranded)
}

// takePlace counts an open console, unless there are too many. Recordings leave some room for people.
func (k *Keeper) takePlace(watched bool) bool {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.open >= k.Sessions || !watched && k.open >= k.Sessions-k.Sessions/8 {
		return false
	}
	k.open++
	return true
}

func (k *Keeper) freePlace() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.open--
}
