package ipmi

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
)

// Offsets in an RMCP+ datagram.
const (
	offsetFormat  = 4
	offsetPayload = 5
	offsetStatus  = 17
	payloadMask   = 0x3f
)

var errInterrupted = errors.New("interrupted")

// link is the socket under go-ipmi's client, and makes up for four of its habits:
//   - Cancelled through its context, it leaves a goroutine reading. Interrupted here, it just returns.
//   - It takes any datagram for the answer to a login step, even a late copy of the one before.
//   - It reports a failed login only as text.
//   - A damaged datagram can make it panic, in a goroutine where no caller can recover.
type link struct {
	net.Conn
	interrupted atomic.Bool
	// harmless reports whether the client can decode a datagram without a panic.
	harmless func(datagram []byte) bool

	// step is the payload type of the last request, and status what a login step's answer said.
	step     types.PayloadType
	answered bool
	status   types.RmcpStatusCode
}

// Dial makes the link go-ipmi's "proxy", which also spares IPv6 addresses its way of adding a port.
func (l *link) Dial(_, _ string) (net.Conn, error) {
	return l, nil
}

// watch interrupts the link when ctx ends, until the returned function is called.
func (l *link) watch(ctx context.Context) func() {
	l.interrupted.Store(false)
	fired := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(fired)
		l.interrupted.Store(true)
		_ = l.SetReadDeadline(time.Now()) // It fails only on a closed socket, which nobody reads.
	})
	return func() {
		if !stop() {
			<-fired
		}
	}
}

func (l *link) Write(datagram []byte) (int, error) {
	if l.interrupted.Load() {
		return 0, errInterrupted
	}
	l.step, l.answered, l.status = payloadType(datagram), false, types.RmcpStatusCodeNoErrors
	return l.Conn.Write(datagram)
}

func (l *link) Read(buffer []byte) (int, error) {
	for !l.interrupted.Load() {
		n, err := l.Conn.Read(buffer)
		if err != nil {
			if l.interrupted.Load() {
				break
			}
			return 0, err
		}
		// The answer to each login step has the next payload type.
		want := l.step
		if l.step != types.PayloadTypeIPMI {
			want++
		}
		if payloadType(buffer[:n]) != want || (want == types.PayloadTypeIPMI && !l.harmless(buffer[:n])) {
			continue
		}
		l.answered = true
		if l.step != types.PayloadTypeIPMI && n > offsetStatus {
			l.status = types.RmcpStatusCode(buffer[offsetStatus])
		}
		return n, nil
	}
	return 0, errInterrupted
}

func payloadType(datagram []byte) types.PayloadType {
	if len(datagram) <= offsetPayload || types.AuthType(datagram[offsetFormat]) != types.AuthTypeRMCPPlus {
		return types.PayloadTypeIPMI
	}
	return types.PayloadType(datagram[offsetPayload] & payloadMask)
}
