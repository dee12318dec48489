package connection

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// writeChunk is small enough that a slow link shows progress during a large write.
const writeChunk = 256 << 10

var processStart = time.Now()

// moment is a time on the monotonic clock. It is safe for concurrent use.
type moment struct{ sinceStart atomic.Int64 }

func (m *moment) setNow() { m.sinceStart.Store(int64(time.Since(processStart))) }
func (m *moment) age() time.Duration {
	return time.Since(processStart) - time.Duration(m.sinceStart.Load())
}

// socket is a connection to PostgreSQL that knows when it last carried a byte. That tells a long answer from none.
type socket struct {
	net.Conn
	// address is the one that was dialled.
	address        string
	opened, active moment
	// direct is set once the other end is known to be PostgreSQL itself, and no pooler.
	direct atomic.Bool
	// pool hears of each answer, once the connection has joined it.
	pool   atomic.Pointer[Pool]
	detach func() bool
}

// dialSockets makes connections that are cut when open ends.
func dialSockets(open context.Context, dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s := &socket{Conn: conn, address: address, detach: context.AfterFunc(open, func() { _ = conn.Close() })}
		s.opened.setNow()
		return s, nil
	}
}

// cancelOnlyDirectly keeps pgx from sending a pooler the request that cancels an abandoned statement. PgBouncer 1.18
// and 1.19 can crash on one, as when its sender exits. It is for a config that makes one connection.
func cancelOnlyDirectly(config *pgconn.Config) {
	var loggedIn atomic.Pointer[socket]
	dial, validate := config.DialFunc, config.ValidateConnect
	config.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) (err error) {
		loggedIn.Store(socketOf(conn))
		if validate != nil {
			err = validate(ctx, conn)
		}
		if err != nil && !conn.IsClosed() { // Nothing was abandoned, and the next dial is another attempt.
			loggedIn.Store(nil)
		}
		return err
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if s := loggedIn.Load(); s != nil && !s.direct.Load() &&
			(address == s.address || address == s.RemoteAddr().String()) {
			return nil, errors.New("an earlier connection to it was abandoned")
		}
		return dial(ctx, network, address)
	}
}

func socketOf(conn *pgconn.PgConn) *socket {
	plain := conn.Conn()
	if encrypted, ok := plain.(*tls.Conn); ok {
		plain = encrypted.NetConn()
	}
	found, _ := plain.(*socket)
	return found
}

func (s *socket) Read(buffer []byte) (int, error) {
	count, err := s.Conn.Read(buffer)
	if count > 0 {
		s.active.setNow()
		if pool := s.pool.Load(); pool != nil {
			pool.answered()
		}
	}
	return count, err
}

func (s *socket) Write(buffer []byte) (written int, err error) {
	for written < len(buffer) && err == nil {
		var count int
		count, err = s.Conn.Write(buffer[written:min(written+writeChunk, len(buffer))])
		written += count
		s.active.setNow()
	}
	return written, err
}

func (s *socket) Close() error {
	s.detach()
	return s.Conn.Close()
}
