package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"unironic/drivers"
	"unironic/internal/sleep"
)

const (
	// openTimeout outlasts finding the console, a slow login and the wait for the BMC's prompt.
	openTimeout = 2 * time.Minute
	readSize    = 8 << 10
)

// link is one attempt to open a console, and then the session with the BMC.
type link struct {
	// opened gets the attempt's outcome, and lost what ends the session afterwards. Each gets one at most.
	opened, lost chan error
	// edits tells which credentials were used.
	edits int64
	// bmcSession is the BMC's name for the session, if it has one. It is set before opened.
	bmcSession string
	// connection is the number that input for this session has. It is 0 until the viewers know that it is live.
	connection atomic.Int64
	typing     atomic.Bool
	// liveSince is zero until the session has seen that the link is open.
	liveSince time.Time

	cancel  context.CancelFunc
	running sync.WaitGroup
}

// openLink starts an attempt, for which a place has been taken. It goes on after ctx ends, until close.
func (s *session) openLink(ctx context.Context, console drivers.ConsoleReclaimer, former, gap string) *link {
	l := &link{opened: make(chan error, 1), lost: make(chan error, 1), edits: s.held.Edits}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	l.running.Go(func() {
		defer s.keeper.freePlace()
		opening, cancel := context.WithTimeout(ctx, openTimeout)
		defer cancel()
		release, err := s.keeper.Sockets.Hold(opening)
		if err != nil {
			l.opened <- err
			return
		}
		defer release()
		var stream drivers.ConsoleSession
		err = recovering(func() (err error) {
			if stream, err = console.ReclaimConsole(opening, former); err == nil {
				l.bmcSession = stream.SessionID()
			}
			return err
		})
		if l.opened <- err; err != nil {
			return
		}
		if gap != "" {
			s.print(noteLine("output may be missing here. " + gap))
		}
		s.serve(ctx, l, stream)
	})
	return l
}

// serve copies in both directions until ctx ends, and then closes the stream.
func (s *session) serve(ctx context.Context, l *link, stream io.ReadWriteCloser) {
	var copying sync.WaitGroup
	for _, direction := range []func() error{
		func() error { return s.readFrom(stream) },
		func() error { return s.typeAt(ctx, l, stream) },
	} {
		copying.Go(func() {
			select {
			case l.lost <- recovering(direction):
			default:
			}
		})
	}
	<-ctx.Done()
	_ = stream.Close() // The BMC times out a session that it was not told of.
	copying.Wait()
}

func (s *session) readFrom(stream io.Reader) error {
	buffer := make([]byte, readSize)
	for {
		size, err := stream.Read(buffer)
		if size > 0 {
			s.keeper.Observer.ConsoleRead(size)
			s.print(buffer[:size])
		}
		if errors.Is(err, io.EOF) {
			return errors.New("the BMC closed it")
		} else if err != nil {
			return err
		}
	}
}

// typeAt deletes input before it types it, so a crash loses keys and never repeats them.
func (s *session) typeAt(ctx context.Context, l *link, stream io.Writer) error {
	for {
		l.typing.Store(false)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.typed:
		}
		connection := l.connection.Load()
		if connection == 0 {
			continue
		}
		l.typing.Store(true)
		keys, err := s.keeper.store.TakeConsoleInput(ctx, s.lease, connection)
		if err != nil {
			sleep.For(ctx, lookInterval/4)
		} else if len(keys) > 0 {
			if _, err := stream.Write(keys); err != nil {
				return err
			}
		}
	}
}

func (l *link) close() {
	l.cancel()
	l.running.Wait()
}

// recovering keeps one BMC's odd answer from ending the process, and with it every plan.
func recovering(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return do()
}
