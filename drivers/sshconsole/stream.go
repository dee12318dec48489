package sshconsole

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"unironic/drivers"
)

const (
	// maxUnread is how much output is looked through ahead of the reader.
	maxUnread = 64 << 10
	// maxBurst is how much is typed between two looks at the output.
	maxBurst = 256
	// echoLength is how much of a line's end must come back to count as its echo.
	echoLength = 16
)

var (
	errShellIsBack  = errors.New("the BMC left the console for its own shell")
	errShellMayBe   = errors.New("the output had the prompt of the BMC's own shell, so typing is not safe")
	errSessionEnded = errors.New("the BMC ended the session or stopped answering")
)

// stream is an open console. Its goroutine decides what is output, and when input may go.
type stream struct {
	terminal *terminal

	// output is closed at the end. last and err are set before that.
	output chan []byte
	last   []byte
	err    error
	// unread is the reader's.
	unread []byte

	// A writer offers keys, or an Enter, and types them once it is told to.
	writing      sync.Mutex
	filter       escapeFilter
	keys, enters chan []byte
	mayType      chan struct{}

	closeOnce sync.Once
	// closed is the caller's word, ended follows any end, and released follows the end of the connection.
	closed, ended, released chan struct{}
}

func (c *Console) startStream(t *terminal, v vendor, entered entry) *stream {
	s := &stream{
		terminal: t, filter: escapeFilter{escapes: v.escapes},
		output: make(chan []byte), keys: make(chan []byte), enters: make(chan []byte), mayType: make(chan struct{}, 1),
		closed: make(chan struct{}), ended: make(chan struct{}), released: make(chan struct{}),
	}
	if entered.quitKey != "" {
		s.filter.escapes = append(slices.Clip(v.escapes), escape{keys: entered.quitKey})
	}
	r := &relay{stream: s, timing: c.timing, watch: shellWatch{prompt: entered.prompt, farewells: v.farewells}}
	if !entered.confirmed {
		r.confirmation = time.After(c.timing.confirm)
	}
	go func() {
		defer close(s.released)
		err := r.run(entered.output)
		switch {
		case errors.Is(err, net.ErrClosed):
		case r.confirmation != nil && inUse.Match(r.watch.passed): // A slow BMC's refusal.
			err = fmt.Errorf("%w: the BMC says %q", drivers.ErrConsoleInUse, c.quote(string(r.watch.passed)))
		default:
			err = fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
		}
		s.last, s.err = r.pending, fmt.Errorf("%s at BMC %s: %w", c.config.Route.Kind.Title(), c.config.Route.Address(), err)
		close(s.ended)
		close(s.output)
		t.close()
	}()
	return s
}

func (s *stream) Read(buffer []byte) (int, error) {
	if len(s.unread) == 0 {
		var open bool
		if s.unread, open = <-s.output; !open {
			if s.unread, s.last = s.last, nil; len(s.unread) == 0 {
				return 0, s.err
			}
		}
	}
	n := copy(buffer, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// Write counts the keys of an escape as written.
func (s *stream) Write(keys []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for rest := s.filter.strip(keys); len(rest) > 0; {
		burst, offer := rest[:min(len(rest), maxBurst)], s.keys
		if enter := bytes.IndexAny(burst, "\r\n"); enter == 0 {
			burst, offer = burst[:1], s.enters
		} else if enter > 0 {
			burst = burst[:enter]
		}
		select {
		case offer <- burst:
		case <-s.ended:
			return 0, s.err
		}
		select {
		case <-s.mayType:
		case <-s.ended:
			return 0, s.err
		}
		if _, err := s.terminal.input.Write(burst); err != nil {
			return 0, fmt.Errorf("%w: %w", drivers.ErrUnreachable, errSessionEnded)
		}
		rest = rest[len(burst):]
	}
	return len(keys), nil
}

func (s *stream) Close() error {
	s.closeOnce.Do(func() { close(s.closed) })
	<-s.released
	return nil
}

// relay is the state of a stream's goroutine. Each of its timers is nil unless it holds input back.
type relay struct {
	*stream
	timing  timing
	watch   shellWatch
	pending []byte

	// confirmation runs while a console that did not announce itself may yet be refused.
	confirmation <-chan time.Time
	// quiet runs while the watch waits.
	quiet <-chan time.Time
	// echo runs until the end of the line is heard back. If the shell had come back before those keys, its prompt would
	// be ahead of their echo. So holding Enter keeps keys that cross a prompt from becoming a command.
	echo        <-chan time.Time
	line, heard []byte
}

func (r *relay) run(first []byte) error {
	closed := r.take(first)
	for !closed {
		received, output, keys, enters := r.terminal.output, r.output, r.keys, r.enters
		behind := len(r.pending) >= maxUnread // Then a prompt may be waiting unseen.
		if len(r.pending) == 0 {
			output = nil
		} else if behind {
			received = nil
		}
		if r.watch.prompt != "" && (behind || r.confirmation != nil || r.watch.waiting()) {
			keys, enters = nil, nil
		} else if r.echo != nil {
			enters = nil
		}

		var burst []byte
		select {
		case <-r.closed:
			r.pending = nil
			return net.ErrClosed
		case chunk, open := <-received:
			if !open {
				return errSessionEnded
			}
			closed = r.take(chunk)
		case output <- r.pending:
			r.pending = nil
		case <-r.confirmation:
			r.confirmation = nil
		case <-r.echo:
			r.echo = nil
		case <-r.quiet:
			closed = r.settle(behind)
		case burst = <-keys:
		case burst = <-enters:
		}
		if burst != nil {
			if r.watch.doubtful {
				return errShellMayBe
			}
			r.noteTyped(burst)
			r.mayType <- struct{}{}
		}
	}
	return errShellIsBack
}

// take reports whether the console has closed.
func (r *relay) take(chunk []byte) bool {
	output, closed := r.watch.scan(chunk)
	r.pending = append(r.pending, output...)
	if r.quiet = nil; r.watch.waiting() {
		r.quiet = time.After(r.timing.quiet)
	}
	if r.echo != nil {
		heard := slices.Concat(r.heard, chunk)
		if r.heard = lastBytes(heard, echoLength); bytes.Contains(heard, r.line) {
			r.echo = nil
		}
	}
	return closed
}

func (r *relay) settle(behind bool) (closed bool) {
	if behind { // The rest of the line may have come long ago.
		r.quiet = time.After(r.timing.quiet)
		return false
	}
	output, closed := r.watch.settle()
	r.pending, r.quiet = append(r.pending, output...), nil
	return closed
}

func (r *relay) noteTyped(burst []byte) {
	if r.watch.prompt == "" {
		return
	}
	r.watch.noteTyped(burst)
	if burst[0] == '\r' || burst[0] == '\n' {
		return
	}
	if r.echo == nil {
		r.line, r.heard = nil, nil
	}
	r.line, r.echo = lastBytes(slices.Concat(r.line, burst), echoLength), time.After(r.timing.echo)
}
