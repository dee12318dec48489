package openfiles

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// lane is a queue at the gate.
type lane int

const (
	// firstTry is for peers that answered their last request, or have had none. silentPeer is for the others.
	firstTry lane = iota
	silentPeer
	secondTry
	// lastTry is never cut off, so every request gets its whole timeout in the end.
	lastTry
	lanes

	firstPatience  = 2 * time.Second
	secondPatience = 10 * time.Second
	// maxSilentPeers bounds what is remembered of peers that may be long gone.
	maxSilentPeers = 1 << 16
	// MinGateFiles lets a request through each lane.
	MinGateFiles = 8
)

var errGaveWay = errors.New("the request gave its socket to another")

// Gate bounds the files that outgoing requests hold. While files are short, a request that has had no answer for a
// while gives way to those waiting, and is sent again with more patience. Such repeats get two thirds of the files
// at most, and an eighth is kept for peers that answer, so silent peers hold up only each other.
//
// A nil Gate lets everything through.
type Gate struct {
	files    int
	patience [lastTry]time.Duration

	mu      sync.Mutex
	waiting [lanes][]*Turn
	// holding is in the order of admission.
	holding []*Turn
	held    [lanes]int
	// silent has the peers whose last request got no answer, and the lane in which their next one is repeated.
	silent map[string]lane
}

// NewGate returns a gate for that many files, or MinGateFiles if that is more.
func NewGate(files int) *Gate {
	return &Gate{
		files: max(files, MinGateFiles), silent: map[string]lane{},
		patience: [...]time.Duration{firstPatience, firstPatience, secondPatience},
	}
}

// Turn is one try of a request.
type Turn struct {
	gate     *Gate
	lane     lane
	files    int
	admitted chan struct{}
	cancel   context.CancelCauseFunc

	// The gate's lock guards these.
	overdue, kept, cut bool
}

// Keep stops the try from being cut off and repeated. Call it before sending what must not be sent twice, or once the
// peer has answered. It fails if the try is cut off already.
func (t *Turn) Keep() error {
	if t == nil {
		return nil
	}
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	if t.cut {
		return errGaveWay
	}
	t.kept = true
	return nil
}

// Do runs send when there is a socket for it, and again if it had to give way. peer is the host, with or without a
// port. send must close its socket before it returns, and start its own timeouts itself. An error of the gate's
// matches ErrShortage.
func (g *Gate) Do(ctx context.Context, peer string, send func(context.Context, *Turn) error) error {
	return g.DoWithFiles(ctx, peer, 0, send)
}

// DoWithFiles is Do for a request that opens up to two files beside its socket.
func (g *Gate) DoWithFiles(ctx context.Context, peer string, files int, send func(context.Context, *Turn) error) error {
	if g == nil {
		return send(ctx, nil)
	}
	next := firstTry
	g.mu.Lock()
	repeatIn, isSilent := g.silent[peer]
	if isSilent {
		next = silentPeer
	}
	g.mu.Unlock()
	for {
		asked := time.Now()
		turn := &Turn{gate: g, lane: next, files: socketsFor(peer) + files, admitted: make(chan struct{})}
		try, cancel := context.WithCancelCause(ctx)
		turn.cancel = cancel
		err := g.await(ctx, turn)
		noteWait(ctx, time.Since(asked))
		if err != nil {
			cancel(nil)
			return err
		}
		sent := time.Now()
		gaveWay, err := g.run(try, turn, send)
		if ctx.Err() != nil {
			return err
		}
		g.remember(peer, err != nil && !turn.kept, max(repeatIn, next, secondTry))
		if !gaveWay {
			return err
		}
		noteWait(ctx, time.Since(sent))
		next = max(next+1, repeatIn, secondTry)
	}
}

// socketsFor counts two for a name: its IPv4 and IPv6 addresses are looked up together, and may be tried together.
func socketsFor(peer string) int {
	if host, _, err := net.SplitHostPort(peer); err == nil {
		peer = host
	}
	if _, err := netip.ParseAddr(peer); err != nil {
		return 2
	}
	return 1
}

func (g *Gate) await(ctx context.Context, turn *Turn) error {
	g.change(func() { g.waiting[turn.lane] = append(g.waiting[turn.lane], turn) })
	select {
	case <-turn.admitted:
		return nil
	case <-ctx.Done():
		g.leave(turn)
		return AsShortage(fmt.Errorf("no socket came free in time: %w", context.Cause(ctx)))
	}
}

func (g *Gate) run(ctx context.Context, turn *Turn, send func(context.Context, *Turn) error) (gaveWay bool, _ error) {
	defer turn.cancel(nil)
	defer g.leave(turn)
	if turn.lane != lastTry {
		defer time.AfterFunc(g.patience[turn.lane], func() { g.change(func() { turn.overdue = true }) }).Stop()
	}
	err := send(ctx, turn)
	return err != nil && errors.Is(context.Cause(ctx), errGaveWay), err
}

func (g *Gate) leave(turn *Turn) {
	g.change(func() {
		if i := slices.Index(g.holding, turn); i >= 0 {
			g.holding = slices.Delete(g.holding, i, i+1)
			g.held[turn.lane] -= turn.files
		} else {
			g.waiting[turn.lane] = slices.DeleteFunc(g.waiting[turn.lane], func(t *Turn) bool { return t == turn })
		}
	})
}

func (g *Gate) remember(peer string, silent bool, repeatIn lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.silent) >= maxSilentPeers {
		clear(g.silent)
	}
	if silent {
		g.silent[peer] = repeatIn
	} else {
		delete(g.silent, peer)
	}
}

// change applies an edit under the lock, and then admits and cuts off what it can.
func (g *Gate) change(edit func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	edit()
	// Repeats come before silentPeer, which could otherwise starve them; their own bound leaves it room.
	for _, l := range []lane{firstTry, secondTry, lastTry, silentPeer} {
		for len(g.waiting[l]) > 0 && g.hasRoom(g.waiting[l][0]) {
			turn := g.waiting[l][0]
			g.waiting[l], g.holding = g.waiting[l][1:], append(g.holding, turn)
			g.held[l] += turn.files
			close(turn.admitted)
		}
		if l == firstTry && len(g.waiting[l]) > 0 {
			break // The next free file is theirs.
		}
	}
	g.cutOffFor(firstTry, firstTry, silentPeer)
	g.cutOffFor(silentPeer, silentPeer)
	g.cutOffFor(secondTry, secondTry)
}

func (g *Gate) hasRoom(turn *Turn) bool {
	repeats := g.held[secondTry] + g.held[lastTry] + turn.files
	doubtful := repeats + g.held[silentPeer]
	return doubtful+g.held[firstTry] <= g.files &&
		(turn.lane == firstTry || doubtful <= g.files*7/8) && (turn.lane < secondTry || repeats <= g.files*2/3)
}

// cutOffFor cuts off one overdue try for each that waits in a lane, the oldest first.
func (g *Gate) cutOffFor(waiters lane, from ...lane) {
	needed := len(g.waiting[waiters])
	for _, turn := range g.holding {
		if needed == 0 {
			return
		}
		if turn.overdue && !turn.kept && slices.Contains(from, turn.lane) {
			turn.cut = true
			turn.cancel(errGaveWay)
			needed--
		}
	}
}

type waitKey struct{}

// MeasureWait returns a context, and a function that says how long gates have held up the requests made with it.
func MeasureWait(ctx context.Context) (context.Context, func() time.Duration) {
	waited := new(atomic.Int64)
	return context.WithValue(ctx, waitKey{}, waited), func() time.Duration { return time.Duration(waited.Load()) }
}

func noteWait(ctx context.Context, length time.Duration) {
	if waited, ok := ctx.Value(waitKey{}).(*atomic.Int64); ok {
		waited.Add(int64(length))
	}
}
