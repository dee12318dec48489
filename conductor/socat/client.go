package socat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"sync"
	"time"

	"unironic/conductor/console"
	"unironic/db/model"
	"unironic/internal/redact"
	"unironic/internal/sleep"
)

const (
	// acceptPause comes after each client. It bounds how often a stranger makes the database work.
	acceptPause = 200 * time.Millisecond
	// probeTime is how soon a health check or a port scanner hangs up, or sends its request.
	probeTime = 100 * time.Millisecond
	// lingerTime is how long output goes on after the client's input has ended, as for `echo | nc`.
	lingerTime = time.Second
	inputSize  = 1024
	maxNote    = 1000
)

// otherProtocol matches the start of HTTP or TLS. Any web page can have a browser send those to a port, and a request's
// body would be typed at the machine.
var otherProtocol = regexp.MustCompile(`^((GET|HEAD|POST|OPTIONS) /|\x16\x03)`)

// serve takes one client at a time, as Ironic's socat does. The next waits in the kernel's queue.
func (p *Ports) serve(ctx context.Context, listener net.Listener, nodeID int64) {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		if conn, err := listener.Accept(); err == nil {
			next := client{conn, bufio.NewReaderSize(conn, inputSize), p.config.IdleTimeout}
			if next.isProbe() {
				_ = conn.Close()
				continue
			}
			p.serveClient(ctx, next, nodeID)
		}
		if !sleep.For(ctx, acceptPause) {
			return
		}
	}
}

func (p *Ports) serveClient(ctx context.Context, conn client, nodeID int64) {
	var typing sync.WaitGroup
	defer typing.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	conn.stayOpen()

	viewer, err := p.viewers.AttachByPort(ctx, nodeID, conn.RemoteAddr().String())
	if refusal, isRefusal := errors.AsType[*model.Refusal](err); isRefusal {
		conn.sayGoodbye(refusal.Text)
		return
	} else if err != nil {
		conn.sayGoodbye("The database does not answer.")
		return
	}
	defer viewer.Close()
	settled := make(chan struct{})
	typing.Go(func() {
		defer hangUp()
		if errors.Is(typeAt(ctx, viewer, conn, settled), io.EOF) {
			sleep.For(ctx, lingerTime)
		}
	})
	show(ctx, viewer, conn, sync.OnceFunc(func() { close(settled) }))
}

// typeAt holds the first input back until the console has connected, or has failed to.
func typeAt(ctx context.Context, viewer *console.Viewer, conn client, settled <-chan struct{}) error {
	if err := conn.awaitKeys(); err != nil {
		return err
	}
	for keys := make([]byte, inputSize); ; {
		n, err := conn.input.Read(keys)
		if err != nil {
			return err
		}
		conn.stayOpen()
		select {
		case <-settled:
		case <-ctx.Done():
			return ctx.Err()
		}
		_ = viewer.Send(ctx, keys[:n]) // show tells the client that the console is not connected.
	}
}

// show sends the output until the client leaves, or the console is out of reach for a reason that lasts.
func show(ctx context.Context, viewer *console.Viewer, conn client, settle func()) {
	for shown := model.ConsoleConnecting; ; {
		update, err := viewer.Next(ctx)
		if err != nil {
			return
		}
		// Earlier output may be a former instance's.
		if len(update.Output) > 0 && !update.Backlog {
			conn.stayOpen()
			if _, err := conn.Write(update.Output); err != nil {
				return
			}
		}
		switch state := update.Status.State; state {
		case shown, model.ConsoleConnecting:
		case model.ConsoleLive, model.ConsoleUnavailable:
			settle()
			conn.note(update.Status.Reason)
			shown = state
		default:
			conn.sayGoodbye(update.Status.Reason)
			return
		}
	}
}

type client struct {
	net.Conn

	input       *bufio.Reader
	idleTimeout time.Duration
}

// isProbe spares the BMC a login, and the history an event, for a client that wants no console.
func (c client) isProbe() bool {
	_ = c.SetReadDeadline(time.Now().Add(probeTime))
	err := c.awaitKeys()
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// awaitKeys waits for the first input, and leaves it unread.
func (c client) awaitKeys() error {
	if _, err := c.input.Peek(1); err != nil {
		return err
	}
	if first, _ := c.input.Peek(c.input.Buffered()); otherProtocol.Match(first) {
		return errors.New("the client speaks HTTP or TLS")
	}
	return nil
}

func (c client) stayOpen() { _ = c.SetDeadline(time.Now().Add(c.idleTimeout)) }

// note stands where ipmitool prints its own messages.
func (c client) note(text string) {
	_, _ = fmt.Fprintf(c, "\r\n%s%s]\r\n", model.ConsoleNotePrefix, redact.Line(text, maxNote))
}

// sayGoodbye reads on for a moment, since closing with unread input would reset the connection and lose the note.
func (c client) sayGoodbye(text string) {
	c.note(text)
	_ = c.SetReadDeadline(time.Now().Add(acceptPause))
	_, _ = io.Copy(io.Discard, c)
}
