package attach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/coder/websocket"

	"unironic/internal/sleep"
)

const (
	// leaveKey is Ctrl+], as in telnet and virsh.
	leaveKey = 0x1d
	// pipedPatience is how long piped input waits for the console, so that a script does not hang.
	pipedPatience = time.Minute
	pipedPoll     = 20 * time.Millisecond
)

// forwardInput types standard input at the console, and ends the session when the input asks for that.
func (s *session) forwardInput(ctx context.Context) {
	var typed, afterReturn bool
	for buffer := make([]byte, 4096); ctx.Err() == nil; {
		count, err := s.in.Read(buffer)
		keys, _, leaves := bytes.Cut(buffer[:count], []byte{leaveKey})
		if !s.interactive {
			if !typed {
				keys = bytes.TrimPrefix(keys, []byte("\ufeff")) // a byte order mark
			}
			keys, afterReturn = withEnter(keys, afterReturn)
		}
		if len(keys) > 0 {
			typed = true
			s.typeKeys(ctx, keys)
		}
		switch {
		case leaves, err != nil && s.interactive:
			s.end(errLeft)
		case errors.Is(err, io.EOF):
			if typed {
				s.leaveWhenQuiet(ctx)
			}
			return
		case err != nil:
			s.end(fmt.Errorf("read standard input: %w", err))
		}
	}
}

// withEnter turns each LF or CRLF into the CR that the Enter key sends, which is all that firmware knows.
func withEnter(text []byte, afterReturn bool) (keys []byte, endsInReturn bool) {
	for _, key := range text {
		if key != '\n' {
			keys = append(keys, key)
		} else if !afterReturn {
			keys = append(keys, '\r')
		}
		afterReturn = key == '\r'
	}
	return keys, afterReturn
}

func (s *session) typeKeys(ctx context.Context, keys []byte) {
	conn := s.live.Load()
	for began := time.Now(); conn == nil; conn = s.live.Load() {
		if s.interactive || time.Since(began) > pipedPatience || !sleep.For(ctx, pipedPoll) {
			s.inputLost(errors.New("the console is not connected, so what was typed is dropped"))
			return
		}
	}
	err := conn.Write(context.WithoutCancel(ctx), websocket.MessageBinary, keys)
	if err == nil && !s.interactive {
		err = conn.Ping(ctx) // The server answers once it has taken the keys, so none are left behind at the end.
	}
	if err != nil {
		s.inputLost(errors.New("the connection to the server was lost, so what was typed is dropped"))
	}
}

// inputLost stops a script, whose next lines could do harm without the lost ones. A person is only told.
func (s *session) inputLost(why error) {
	if s.interactive {
		s.notify(why.Error())
	} else {
		s.end(why)
	}
}

func (s *session) leaveWhenQuiet(ctx context.Context) {
	const looks = 10
	for quiet := 0; quiet < looks && sleep.For(ctx, s.linger/looks); quiet++ {
		if s.active.Swap(false) {
			quiet = -1
		}
	}
	s.end(errLeft)
}
