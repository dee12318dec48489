package dbtest

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// Proxy is a TCP proxy on loopback in front of a PostgreSQL, which can fail as networks and real proxies do.
type Proxy struct {
	listener net.Listener
	target   *pgconn.Config
	carrying sync.WaitGroup

	mu    sync.Mutex
	links []*link // oldest first
	cut   bool
}

// link is one client's connection, and the proxy's own to the server.
type link struct {
	client, server net.Conn
	silent, closed atomic.Bool
}

// NewProxy serves the database at url until the test ends.
func NewProxy(t testing.TB, url string) *Proxy {
	t.Helper()
	target, err := pgconn.ParseConfig(url)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{listener: listener, target: target}
	p.carrying.Go(p.accept)
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		p.carrying.Wait()
	})
	return p
}

// Address is the proxy's host and port.
func (p *Proxy) Address() string { return p.listener.Addr().String() }

// URL names the database through the proxy.
func (p *Proxy) URL() string { return p.urlAt(p.Address()) }

func (p *Proxy) urlAt(hosts string) string {
	user := p.target.User
	if p.target.Password != "" {
		user += ":" + p.target.Password
	}
	return "postgres://" + user + "@" + hosts + "/" + p.target.Database + "?sslmode=disable"
}

// Silence makes the open connections that choose picks go silent for good: both ends stay open, and what they send
// is dropped. It offers them oldest first, and returns how many were picked. New connections work.
func (p *Proxy) Silence(choose func(index int) bool) (silenced int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	index := 0
	for _, l := range p.links {
		if l.closed.Load() || l.silent.Load() {
			continue
		}
		if choose(index) {
			l.silent.Store(true)
			silenced++
		}
		index++
	}
	return silenced
}

// Cut closes all connections, and each new one until Mend.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for _, l := range p.links {
		l.close()
	}
	p.links = nil
}

// Mend ends Cut.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		network, address := pgconn.NetworkAddress(p.target.Host, p.target.Port)
		server, err := net.Dial(network, address) //nolint:noctx // on this host
		if err != nil {
			_ = client.Close()
			continue
		}
		p.carry(&link{client: client, server: server})
	}
}

func (p *Proxy) carry(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cut {
		l.close()
		return
	}
	p.links = append(p.links, l)
	p.carrying.Go(func() { l.copy(l.server, l.client) })
	p.carrying.Go(func() { l.copy(l.client, l.server) })
}

func (l *link) copy(to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err == nil && !l.silent.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err == nil {
			continue
		}
		// A silent link does not pass on that one end has gone, either.
		if l.silent.Load() {
			_ = from.Close()
		} else {
			l.close()
		}
		return
	}
}

func (l *link) close() {
	l.closed.Store(true)
	_ = l.client.Close()
	_ = l.server.Close()
}
