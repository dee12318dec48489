package attach

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/screen"
	"unironic/db/model"
	"unironic/internal/sleep"
	"unironic/internal/terminal"
)

const (
	maxMessageBytes = 1 << 20
	// silenceLimit is four of the server's pings.
	silenceLimit   = 40 * time.Second
	reconnectPause = 500 * time.Millisecond
	reconnectFor   = 2 * time.Minute
	// leaveTimeout bounds the wait for a server that hangs, or for a pipe that nobody reads.
	leaveTimeout = 2 * time.Second
	// overlapBytes of the last output are enough to find one's place in the output that a new connection starts with.
	overlapBytes = 4096
)

// errLeft ends a session without a failure.
var errLeft = errors.New("the user has left")

// message is one of the server's text messages.
type message struct {
	model.ConsoleStatus

	Node    string `json:"node"`
	Dropped string `json:"dropped"`
}

// session is one run of the command, over any number of connections.
type session struct {
	api          *client.Client
	node         string
	linger       time.Duration
	in           io.Reader
	out, notices io.Writer
	// interactive means that a person types.
	interactive, noticesOnTerminal bool

	end    context.CancelCauseFunc
	filter *terminal.Filter
	recent []byte
	// live is the connection while the console takes input.
	live atomic.Pointer[websocket.Conn]
	// printed is set by the first output, and active by any since the last look.
	printed, active atomic.Bool

	noticeMutex sync.Mutex
	lastNotice  string
}

func (s *session) run(signalled context.Context) error {
	ctx, end := context.WithCancelCause(signalled)
	defer end(nil)
	s.end, s.filter = end, terminal.NewFilter()
	// Nothing can interrupt a read of standard input or a write to standard output, so these may end with the process.
	go s.forwardInput(ctx)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		end(s.stayConnected(ctx))
	}()
	<-ctx.Done()
	select {
	case <-closed:
	case <-time.After(leaveTimeout):
	}
	if cause := context.Cause(ctx); signalled.Err() == nil && !errors.Is(cause, errLeft) {
		return cause
	}
	return nil
}

// stayConnected reconnects after anything but a refusal, once there has been a connection.
func (s *session) stayConnected(ctx context.Context) error {
	var lost time.Time
	for {
		silence := time.NewTimer(silenceLimit)
		conn, err := s.api.Dial(ctx, "/unironic/nodes/"+url.PathEscape(s.node)+"/console",
			func() { silence.Reset(silenceLimit) })
		if status := client.Status(err); err == nil {
			err, lost = s.follow(ctx, conn, silence), time.Now()
		} else if lost.IsZero() || status != 0 && status < http.StatusInternalServerError {
			return err
		} else if time.Since(lost) > reconnectFor {
			return fmt.Errorf("gave up connecting again after %s: %w", reconnectFor, err)
		}
		if ctx.Err() == nil {
			s.notify(strings.TrimSuffix(err.Error(), ".") + "; connecting again")
		}
		if !sleep.For(ctx, reconnectPause) {
			return ctx.Err()
		}
	}
}

// follow shows what one connection brings, and returns why it ended.
func (s *session) follow(ctx context.Context, conn *websocket.Conn, silence *time.Timer) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	defer s.live.Store(nil)
	following, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() {
		select {
		case <-following.Done():
			_ = conn.Close(websocket.StatusNormalClosure, "") // unlike a cut, it lets the last keys arrive
		case <-silence.C:
			_ = conn.CloseNow()
		}
	})
	conn.SetReadLimit(maxMessageBytes)
	for first := true; ; first = false {
		kind, content, err := conn.Read(context.WithoutCancel(ctx))
		silence.Reset(silenceLimit)
		switch {
		case err != nil:
			return s.closed(err)
		case kind == websocket.MessageText:
			s.heed(conn, content)
		case first:
			s.show(s.unseen(content))
		default:
			s.show(content)
		}
	}
}

// closed ends the session if the server has closed the connection for good.
func (s *session) closed(err error) error {
	farewell, said := errors.AsType[websocket.CloseError](err)
	if !said || farewell.Reason == "" {
		return errors.New("the connection to the server was lost")
	}
	err = errors.New(screen.Printable(farewell.Reason))
	if farewell.Code == websocket.StatusNormalClosure || farewell.Code == websocket.StatusPolicyViolation {
		s.end(fmt.Errorf("the console was closed: %w", err))
	}
	return err
}

func (s *session) heed(conn *websocket.Conn, content []byte) {
	var told message
	if err := json.Unmarshal(content, &told); err != nil {
		s.end(fmt.Errorf("%s does not speak unironic's console protocol: %w", s.api.URL(), err))
		return
	}
	if told.Dropped != "" {
		s.inputLost(errors.New(screen.Printable(told.Dropped)))
	}
	if told.Node == "" {
		return
	}
	s.node = told.Node // the name may be another machine's by the next connection
	switch s.live.Store(nil); told.State {
	case model.ConsoleLive:
		if s.interactive {
			told.Reason += " Leave with Ctrl+]."
		}
		s.live.Store(conn)
		s.notify(told.Reason)
	case model.ConsoleLoginRefused, model.ConsoleUnsupported, model.ConsoleHostKeyChanged:
		s.end(errors.New(screen.Printable(told.Reason)))
	default:
		s.notify(told.Reason)
	}
}

// unseen leaves out what an earlier connection has shown.
func (s *session) unseen(backlog []byte) []byte {
	if at := bytes.LastIndex(backlog, s.recent); at >= 0 && len(s.recent) > 0 {
		return backlog[at+len(s.recent):]
	}
	return backlog
}

func (s *session) show(output []byte) {
	s.recent = append(s.recent, output...)
	s.recent = s.recent[max(0, len(s.recent)-overlapBytes):]
	s.printed.Store(true)
	s.active.Store(true)
	if _, err := s.out.Write(s.filter.Pass(output)); errors.Is(err, syscall.EPIPE) {
		s.end(errLeft)
	} else if err != nil {
		s.end(fmt.Errorf("write the console's output: %w", err))
	}
}

// notify says a thing once, on a line of its own.
func (s *session) notify(text string) {
	s.noticeMutex.Lock()
	defer s.noticeMutex.Unlock()
	if text = screen.Printable(text); text == s.lastNotice {
		return
	}
	s.lastNotice = text
	before, after := "", "\n"
	if s.noticesOnTerminal {
		if after = "\r\n"; s.printed.Load() {
			before = after
		}
	}
	fmt.Fprint(s.notices, before, "unironic: ", text, after)
}
