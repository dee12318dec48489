package redfish

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"unironic/drivers"
	"unironic/internal/openfiles"
)

const (
	idleLimit     = 10 * time.Minute
	sweepInterval = time.Minute
	// logoutsAtOnce is high so that Close gets its requests out even if no BMC answers in time.
	logoutsAtOnce = 1024
	// lateLogoutTime is how long an operation that outlasts Close waits for its logout.
	lateLogoutTime = 3 * time.Second
	// loginGrace is how long Close waits for logins under way, to learn which sessions to delete.
	loginGrace = time.Second
)

// Pool keeps state between operations: a session per BMC and credential, and each system's links. It runs one
// goroutine, however many BMCs it knows.
type Pool struct {
	transport *transport
	turns     turns
	// largeLogPages has a place for each that is being read.
	largeLogPages chan struct{}

	// background outlives callers and ends with Close.
	background context.Context //nolint:containedctx // It is the pool's lifetime.
	stop       context.CancelFunc
	workers    sync.WaitGroup

	mu       sync.Mutex
	closed   bool
	systems  map[string]*knownSystem
	services map[access]*service
}

// knownSystem is what the pool remembers of one machine identity. The pool's lock guards inUse and lastUsed. The other
// fields belong to the operation that has the turn.
type knownSystem struct {
	config   Config
	service  *service
	inUse    bool
	lastUsed time.Time

	links   systemLinks
	pending map[link]pendingEject
}

// NewPool returns a pool, which must be closed.
func NewPool() *Pool {
	p := &Pool{transport: newTransport(), systems: map[string]*knownSystem{}, services: map[access]*service{}}
	p.largeLogPages = make(chan struct{}, largeLogPagesAtOnce)
	p.background, p.stop = context.WithCancel(context.Background())
	p.workers.Go(func() {
		ticker := time.NewTicker(sweepInterval)
		defer ticker.Stop()
		for {
			select {
			case <-p.background.Done():
				return
			case now := <-ticker.C:
				p.transport.authorities.forget()
				p.evict(p.background, now.Add(-idleLimit))
			}
		}
	})
	return p
}

// Observe has each HTTP request reported. Call it before the pool is used.
func (p *Pool) Observe(observer drivers.CallObserver) { p.transport.observe = observer }

// UseGate has each HTTP request wait for a socket. Call it before the pool is used.
func (p *Pool) UseGate(sockets *openfiles.Gate) { p.transport.sockets = sockets }

// SetTimeouts replaces the defaults. Call it before the pool is used.
func (p *Pool) SetTimeouts(timeouts Timeouts) { p.transport.timeouts = timeouts.WithDefaults() }

// Machine returns the machine that config names, without calling it.
func (p *Pool) Machine(config Config) *Machine {
	return &Machine{pool: p, config: config}
}

// Close deletes the sessions, and waits for the answers as long as ctx allows; a slow BMC has at least got the request
// by then. An operation that is still running deletes its own session.
func (p *Pool) Close(ctx context.Context) {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()

	p.evict(ctx, time.Now().Add(idleLimit))

	grace, cancel := context.WithTimeout(ctx, loginGrace)
	defer cancel()
	p.mu.Lock()
	var logins []*login
	for _, s := range p.services {
		if pending := s.loginUnderWay(); pending != nil {
			logins = append(logins, pending)
		}
	}
	p.mu.Unlock()
	for _, pending := range logins {
		select {
		case <-pending.done:
		case <-grace.Done():
		}
	}
	p.stop()
	p.workers.Wait()
}

// checkOut returns the system's entry. If its settings have changed, the old session goes first,
// since the BMC may have no slot to spare.
func (p *Pool) checkOut(ctx context.Context, name string, config Config) *knownSystem {
	p.mu.Lock()
	known, old := p.systems[name], (*service)(nil)
	if known == nil || known.config != config {
		if known != nil {
			old = known.service
		}
		known = &knownSystem{config: config, service: p.use(config.access)}
		p.systems[name] = known
	}
	known.inUse = true
	p.mu.Unlock()

	if old != nil {
		p.release(ctx, old)
	}
	return known
}

func (p *Pool) checkIn(ctx context.Context, name string, known *knownSystem) {
	p.mu.Lock()
	known.inUse, known.lastUsed = false, time.Now()
	closed := p.closed
	if closed {
		delete(p.systems, name)
	}
	p.mu.Unlock()

	if closed {
		p.releaseLate(ctx, known.service)
	}
}

// use begins one use of a service. It needs the pool's lock held.
func (p *Pool) use(login access) *service {
	shared := p.services[login]
	if shared == nil {
		shared = &service{pool: p, access: login}
		p.services[login] = shared
	}
	shared.users++
	return shared
}

// releaseLate is release for a caller whose context may have ended.
func (p *Pool) releaseLate(ctx context.Context, s *service) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lateLogoutTime)
	defer cancel()
	p.release(ctx, s)
}

// release ends one use of a service. The last one logs out.
func (p *Pool) release(ctx context.Context, s *service) {
	p.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		delete(p.services, s.access)
	}
	p.mu.Unlock()

	if last {
		s.logOut(ctx, s.takeSession(""))
	}
}

// evict forgets the systems last used before the given time.
func (p *Pool) evict(ctx context.Context, before time.Time) {
	var dropped []*service
	p.mu.Lock()
	for name, known := range p.systems {
		if !known.inUse && known.lastUsed.Before(before) {
			delete(p.systems, name)
			dropped = append(dropped, known.service)
		}
	}
	p.mu.Unlock()

	var group errgroup.Group
	group.SetLimit(logoutsAtOnce)
	for _, s := range dropped {
		group.Go(func() error {
			p.release(ctx, s)
			return nil
		})
	}
	_ = group.Wait() // No member fails.
}

// detach runs work in a goroutine of the pool, so that it goes on if the caller gives up. A closed pool starts no
// goroutine, and work then runs in the caller's.
func (p *Pool) detach(ctx context.Context, s *service, work func(context.Context), done chan<- struct{}) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		work(ctx)
		close(done)
		return
	}
	defer p.mu.Unlock()
	s.users++
	p.workers.Go(func() {
		work(p.background)
		p.release(p.background, s)
		close(done)
	})
}
