package ipmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"unironic/drivers"
)

const maxDatagram = 1024

var errNoAnswer = errors.New("nothing came back")

// link is the UDP socket to a BMC. It resends lost requests, with growing pauses so as not to flood a slow BMC.
type link struct {
	net.Conn
	// timeout is how long an answer may take. interval is the pause before the first resend.
	timeout, interval time.Duration
	// unanswered counts the datagrams that the BMC may still be working through.
	unanswered int
}

// exchange is one request and its answer.
type exchange struct {
	// request builds the datagram. It is called again for each resend.
	request func() ([]byte, error)
	// answered reports whether a datagram is the answer.
	answered func(datagram []byte) bool
	// once turns resending off, for a request that must not run twice. Some BMCs, such as pyghmi's, would run a
	// duplicate.
	once bool
	// limit shortens the link's timeout.
	limit time.Duration
}

// exchange sends a request and waits for its answer. It fails with drivers.ErrUnreachable, which after a timeout also
// wraps errNoAnswer.
func (l *link) exchange(ctx context.Context, e exchange) error {
	timeout := l.timeout
	if e.limit > 0 {
		timeout = min(timeout, e.limit)
	}
	deadline, pause := time.Now().Add(timeout), l.interval
	for ctx.Err() == nil {
		datagram, err := e.request()
		if err != nil {
			return err
		}
		if _, err := l.Write(datagram); err != nil {
			return fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
		}
		l.unanswered++
		resendAt := time.Now().Add(pause)
		pause *= 2
		for {
			wake := deadline
			if !e.once && resendAt.Before(deadline) {
				wake = resendAt
			}
			datagram, err := l.receive(ctx, wake)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			} else if err != nil {
				return fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
			}
			backlog := l.unanswered > 1
			l.unanswered = max(l.unanswered-1, 0)
			if e.answered(datagram) {
				return nil
			}
			// A BMC that is still answering earlier duplicates has not begun on this request, so restart the timeout.
			if backlog {
				deadline, resendAt = time.Now().Add(timeout), time.Now().Add(pause)
			}
		}
		if !time.Now().Before(deadline) {
			l.unanswered = 0
			return fmt.Errorf("%w: %w in %s", drivers.ErrUnreachable, errNoAnswer, timeout.Round(time.Millisecond))
		}
	}
	return fmt.Errorf("%w: %w", drivers.ErrUnreachable, context.Cause(ctx))
}

func (l *link) receive(ctx context.Context, deadline time.Time) ([]byte, error) {
	if err := l.SetReadDeadline(deadline); err != nil {
		return nil, err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = l.SetReadDeadline(time.Now()) // It fails only on a closed socket, which nobody reads.
	})
	buffer := make([]byte, maxDatagram)
	n, err := l.Read(buffer)
	if !stop() {
		<-interrupted // Wait, or the deadline that it sets could cut short the logout that follows.
		if err != nil {
			return nil, context.Cause(ctx)
		}
	}
	return buffer[:n], err
}
