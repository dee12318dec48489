package openfiles

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// quietTime is how long a client may take over its next request before a newcomer gets its connection's place.
	quietTime   = time.Second
	roomRecheck = 10 * time.Millisecond
)

// Listener bounds the connections of one HTTP server. When they are all taken, a newcomer waits for one to close, and
// the one that has been quiet for longest is closed for it.
type Listener struct {
	net.Listener

	limit     int
	closed    chan struct{}
	closeOnce sync.Once
	freed     chan struct{}
	// lingering has a place for each request that may stay open for long.
	lingering chan struct{}

	mu sync.Mutex
	// quietSince has every connection. The time is zero while it has a request.
	quietSince map[net.Conn]time.Time
	// upgraded has the connections that a running handler has taken over, such as WebSockets.
	upgraded map[net.Conn]struct{}
	crowded  bool
}

// Limit returns the listener that server must serve. It takes the server's ConnState, BaseContext and
// ConnContext, and wraps its Handler.
func Limit(server *http.Server, listener net.Listener, connections int) *Listener {
	l := &Listener{
		Listener: listener, limit: connections, closed: make(chan struct{}), freed: make(chan struct{}, 1),
		quietSince: map[net.Conn]time.Time{}, lingering: make(chan struct{}, max(connections*3/4, 1)),
		upgraded: map[net.Conn]struct{}{},
	}
	handler := server.Handler
	server.ConnState = l.track
	server.BaseContext = func(net.Listener) context.Context {
		return context.WithValue(context.Background(), listenerKey{}, l)
	}
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer l.releaseIfUpgraded(r.Context().Value(connKey{}).(net.Conn))
		if l.isCrowded() { // A busy client is never quiet, and takes turns this way.
			w.Header().Set("Connection", "close")
		}
		handler.ServeHTTP(w, r)
	})
	return l
}

type (
	listenerKey struct{}
	connKey     struct{}
)

// MayLinger reports whether a request, by its context, may hold its connection for long. A quarter of the connections
// is kept for the others. The request counts until its context ends.
func MayLinger(ctx context.Context) bool {
	l, limited := ctx.Value(listenerKey{}).(*Listener)
	if !limited {
		return true
	}
	select {
	case l.lingering <- struct{}{}:
		context.AfterFunc(ctx, func() { <-l.lingering })
		return true
	default:
		return false
	}
}

func (l *Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	for err == nil && !l.makeRoom() {
		select {
		case <-l.closed:
			_ = conn.Close()
			return nil, net.ErrClosed
		case <-l.freed:
		case <-time.After(roomRecheck):
		}
	}
	return conn, err
}

func (l *Listener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return l.Listener.Close()
}

// makeRoom reports whether there is room for one more connection.
func (l *Listener) makeRoom() bool {
	l.mu.Lock()
	var quietest net.Conn
	if len(l.quietSince) >= l.limit {
		earliest := time.Now().Add(-quietTime)
		for conn, since := range l.quietSince {
			if !since.IsZero() && since.Before(earliest) {
				quietest, earliest = conn, since
			}
		}
		delete(l.quietSince, quietest)
	}
	room := len(l.quietSince) < l.limit
	l.crowded = !room
	l.mu.Unlock()
	if quietest != nil {
		_ = quietest.Close()
	}
	return room
}

func (l *Listener) isCrowded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.crowded
}

// releaseIfUpgraded stands in for the server, which no longer reports on such a connection.
func (l *Listener) releaseIfUpgraded(conn net.Conn) {
	l.mu.Lock()
	_, upgraded := l.upgraded[conn]
	l.mu.Unlock()
	if upgraded {
		l.track(conn, http.StateClosed)
	}
}

// AwaitUpgraded waits for the handlers that have taken over their connections, which a server's Shutdown does not.
func (l *Listener) AwaitUpgraded(ctx context.Context) {
	for {
		l.mu.Lock()
		running := len(l.upgraded)
		l.mu.Unlock()
		if running == 0 {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(roomRecheck):
		}
	}
}

func (l *Listener) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch state {
	case http.StateNew, http.StateIdle:
		l.quietSince[conn] = time.Now()
	case http.StateActive:
		l.quietSince[conn] = time.Time{}
	case http.StateHijacked:
		l.upgraded[conn] = struct{}{}
	case http.StateClosed:
		delete(l.quietSince, conn)
		delete(l.upgraded, conn)
		select {
		case l.freed <- struct{}{}:
		default:
		}
	}
}
