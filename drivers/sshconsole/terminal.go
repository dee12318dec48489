package sshconsole

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"unironic/drivers"
)

const chunkSize = 8 << 10

// terminal is an SSH session with a pty.
type terminal struct {
	client  *ssh.Client
	session *ssh.Session
	input   io.Writer
	// output is closed when the session is over. What nobody takes waits in the SSH window, which holds 2 MiB.
	output chan []byte

	goodbye time.Duration
	closing chan struct{}
	running sync.WaitGroup
}

// openTerminal closes the client if it fails.
func (c *Console) openTerminal(ctx context.Context, client *ssh.Client) (*terminal, error) {
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	t := &terminal{client: client, output: make(chan []byte), goodbye: c.timing.goodbye, closing: make(chan struct{})}
	output, err := t.startShell()
	if err != nil {
		_ = client.Close()
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.ResourceShortage {
			return nil, fmt.Errorf("%w: the BMC has no free session: %s", drivers.ErrConsoleInUse, c.quote(refusal.Message))
		}
		return nil, c.lost(ctx, "start a terminal", err)
	}
	t.running.Go(func() { t.receive(output) })
	t.running.Go(func() { t.keepAlive(c.timing.keepalive) })
	return t, nil
}

func (t *terminal) startShell() (output io.Reader, err error) {
	const rows, columns = 24, 80
	if t.session, err = t.client.NewSession(); err != nil {
		return nil, err
	}
	if t.input, err = t.session.StdinPipe(); err != nil {
		return nil, err
	}
	if output, err = t.session.StdoutPipe(); err != nil {
		return nil, err
	}
	if err = t.session.RequestPty("xterm", rows, columns, nil); err != nil {
		return nil, err
	}
	return output, t.session.Shell()
}

func (t *terminal) receive(output io.Reader) {
	defer close(t.output)
	buffer := make([]byte, chunkSize)
	for {
		n, err := output.Read(buffer)
		if err != nil {
			return
		}
		select {
		case t.output <- bytes.Clone(buffer[:n]):
		case <-t.closing:
		}
	}
}

// keepAlive has the BMC say something, so that impatientConn can tell a silent machine from a dead BMC.
func (t *terminal) keepAlive(interval time.Duration) {
	for {
		select {
		case <-t.closing:
			return
		case <-time.After(interval):
		}
		if _, _, err := t.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
			return
		}
	}
}

// close ends the session before the connection: an iLO that is only hung up on may keep the console taken.
func (t *terminal) close() {
	close(t.closing)
	defer time.AfterFunc(t.goodbye, func() { _ = t.client.Close() }).Stop()
	_ = t.session.Close()
	_ = t.session.Wait()
	_ = t.client.Close()
	t.running.Wait()
}
