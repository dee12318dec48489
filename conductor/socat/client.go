package socat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"unironic/conductor/console"
	"unironic/db/model"
	"unironic/internal/redact"
	"unironic/internal/sleep"
)

const (
	// acceptPause comes after each client. It bounds how fast a stranger can fill the history.
	acceptPause = 200 * time.Millisecond
	// lingerTime is how long output goes on after the client's input has ended, as for `echo | nc`.
	lingerTime = time.Second
	inputSize  = 1024
	maxNote    = 1000
)

// serve takes one client at a time, as Ironic's socat does. The next waits in the kernel's queue.
func (p *Ports) serve(ctx context.Context, listener net.Listener, nodeID int64) {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		if conn, err := listener.Accept(); err == nil {
			p.serveClient(ctx, client{conn, p.config.IdleTimeout}, nodeID)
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

	viewer, err := p.viewers.Attach(ctx, nodeID, model.Actor{Client: "TCP at " + conn.RemoteAddr().String()})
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
	for keys := make([]byte, inputSize); ; {
		n, err := conn.Read(keys)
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

	idleTimeout time.Duration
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
