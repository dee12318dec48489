package ops

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"unironic/api/rest"
	"unironic/conductor/console"
	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/sleep"
	"unironic/internal/terminal"
)

const (
	maxInputBytes = 64 << 10
	// maxCloseReason is what a close frame holds.
	maxCloseReason = 123
	// inputPause and outputPause bound how often one viewer makes the database work.
	inputPause  = 5 * time.Millisecond
	outputPause = 20 * time.Millisecond
	// drawingShare lets a flood of output keep a fifth of a processor busy for each screen.
	drawingShare = 5

	// A socket's login is checked at each tick. It is pinged every pingTicks, and closed after silentTicks without an answer.
	consoleTick            = time.Second
	pingTicks, silentTicks = 10, 30
	// farewellTime is how long a client gets to hear why its socket closes.
	farewellTime = 2 * time.Second

	// consoleClosed is the state in a socket's last message.
	consoleClosed model.ConsoleState = "closed"
)

// consoleMessage is a text message to the client. Output is sent in binary messages, or as a screen.
type consoleMessage struct {
	Node   string             `json:"node,omitempty"`
	State  model.ConsoleState `json:"state,omitempty"`
	Reason string             `json:"reason,omitempty"`
	// Dropped says why input did not reach the machine.
	Dropped string           `json:"dropped,omitempty"`
	Screen  *terminal.Update `json:"screen,omitempty"`
}

// farewell is why the server ends a socket.
type farewell struct {
	status websocket.StatusCode
	reason string
}

func (f *farewell) Error() string { return f.reason }

// consoleSocket joins one WebSocket to one viewer. It queues nothing: output waits in the database and input in the
// client, so a slow client holds one update and delays nobody else.
type consoleSocket struct {
	handlers    *Handlers
	request     *rest.Request
	wantsScreen bool

	// refusal is why there is no viewer.
	refusal  error
	viewer   *console.Viewer
	nodeUUID string
	places   []chan struct{}

	conn  *websocket.Conn
	parts sync.WaitGroup
	// typing is set while input waits for the console. The client's pongs are not read meanwhile.
	typing, heard atomic.Bool
}

func (s *consoleSocket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer s.detach()
	running, stop := s.handlers.untilShutdown(r)
	defer stop()
	var err error
	s.conn, err = websocket.Accept(w, r, &websocket.AcceptOptions{
		InsecureSkipVerify: true, // fromOwnPage has checked the origin
		OnPongReceived:     func(context.Context, []byte) { s.heard.Store(true) },
	})
	if err != nil {
		return // Accept has answered.
	}
	s.conn.SetReadLimit(maxInputBytes)

	// The library closes the connection when a read's or write's context ends, so theirs outlasts the session.
	link, cut := context.WithCancel(context.WithoutCancel(r.Context()))
	defer s.parts.Wait()
	defer cut()
	session, end := context.WithCancelCause(running)
	defer end(nil)
	s.parts.Go(func() { end(s.readInput(session, link)) })
	if s.refusal != nil {
		end(&farewell{websocket.StatusPolicyViolation, s.request.Sentence(s.refusal)})
	}
	s.parts.Go(func() {
		end(s.watch(session, link))
		sleep.For(link, farewellTime)
		cut()
	})
	if s.refusal == nil {
		end(s.writeOutput(session, link))
	}

	last, said := errors.AsType[*farewell](context.Cause(session))
	if running.Err() != nil {
		last, said = &farewell{websocket.StatusServiceRestart, "The server is shutting down."}, true
	}
	if said && s.say(link, consoleMessage{State: consoleClosed, Reason: last.reason}) == nil {
		_ = s.conn.Close(last.status, strings.ToValidUTF8(last.reason[:min(len(last.reason), maxCloseReason)], ""))
	}
	_ = s.conn.CloseNow()
}

func (s *consoleSocket) readInput(session, link context.Context) error {
	for {
		_, keys, err := s.conn.Read(link)
		if err != nil {
			return err
		}
		if s.viewer == nil || session.Err() != nil {
			continue
		}
		s.typing.Store(true)
		if err := s.viewer.Send(session, keys); err != nil && session.Err() == nil {
			why := "The database does not answer, so what was typed may be lost."
			if refusal, ok := errors.AsType[*model.Refusal](err); ok {
				why = refusal.Text
			}
			_ = s.say(link, consoleMessage{Dropped: why}) // The next read fails too.
		}
		sleep.For(session, inputPause)
		s.heard.Store(true)
		s.typing.Store(false)
	}
}

func (s *consoleSocket) writeOutput(session, link context.Context) error {
	var screen *terminal.Screen
	if s.wantsScreen {
		screen = terminal.NewScreen()
	}
	var told model.ConsoleStatus
	for pause := time.Duration(0); sleep.For(session, pause); {
		update, err := s.viewer.Next(session)
		switch {
		case model.Refused(err, model.NotFound):
			return &farewell{websocket.StatusNormalClosure, "The node was deleted."}
		case errors.Is(err, console.ErrHandedOver):
			return &farewell{websocket.StatusPolicyViolation, err.Error()}
		case err != nil:
			return err
		}
		pause = outputPause
		var message consoleMessage
		if screen != nil {
			began := time.Now()
			screen.Draw(update.Output)
			message.Screen = new(screen.Update())
			pause = max(pause, (drawingShare-1)*time.Since(began))
		} else if len(update.Output) > 0 {
			if err := s.send(link, websocket.MessageBinary, update.Output); err != nil {
				return err
			}
		}
		if update.Status != told {
			told = update.Status
			message.Node, message.State, message.Reason = s.nodeUUID, told.State, told.Reason
		}
		if message != (consoleMessage{}) {
			if err := s.say(link, message); err != nil {
				return err
			}
		}
	}
	return session.Err()
}

// watch ends the session of a user whose login or role is gone, and of a client that has gone silent.
func (s *consoleSocket) watch(session, link context.Context) error {
	for tick, heard := 1, 0; sleep.For(session, s.handlers.consoleTick); tick++ {
		if err := s.checkLogin(); err != nil {
			return err
		}
		if s.typing.Load() || s.heard.Swap(false) {
			heard = tick
		} else if tick-heard > silentTicks {
			return &farewell{websocket.StatusTryAgainLater, "The client answers no ping."}
		}
		if tick%pingTicks == 0 {
			s.parts.Go(func() { s.ping(link) })
		}
	}
	return session.Err()
}

func (s *consoleSocket) checkLogin() error {
	caller, err := s.handlers.guard.Identify(s.request)
	switch {
	case model.Refused(err, model.Unavailable):
		return &farewell{websocket.StatusTryAgainLater, "The user's login cannot be checked just now."}
	case err != nil && s.request.UserID != "": // The client may be able to get a new token.
		return &farewell{websocket.StatusTryAgainLater, "The user's token is no longer valid."}
	case err != nil:
		return &farewell{websocket.StatusPolicyViolation, "The user's login is no longer valid."}
	case s.viewer != nil && !caller.Rights.May(access.UseConsole, s.viewer.Through()):
		return &farewell{websocket.StatusPolicyViolation, "The user no longer has a role that may use the console."}
	default:
		return nil
	}
}

// ping leaves the verdict to watch, since any pong sets heard, however late.
func (s *consoleSocket) ping(link context.Context) {
	ctx, cancel := context.WithTimeout(link, pingTicks*s.handlers.consoleTick)
	defer cancel()
	_ = s.conn.Ping(ctx)
}

func (s *consoleSocket) say(link context.Context, message consoleMessage) error {
	return s.send(link, websocket.MessageText, rest.AppendJSON(nil, message))
}

func (s *consoleSocket) send(link context.Context, kind websocket.MessageType, content []byte) error {
	ctx, cancel := context.WithTimeout(link, streamWriteTimeout)
	defer cancel()
	return s.conn.Write(ctx, kind, content)
}
