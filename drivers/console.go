package drivers

import (
	"context"
	"errors"
	"io"
)

var (
	// ErrConsoleInUse means that another client has the serial console. It is left to them.
	ErrConsoleInUse = errors.New("the console is in use")
	// ErrHostKeyChanged means that the BMC's SSH host key is not the pinned one. No password was sent.
	ErrHostKeyChanged = errors.New("the SSH host key has changed")
)

// SerialConsole reaches a machine's serial port through its BMC.
type SerialConsole interface {
	// OpenConsole makes one attempt, which ctx bounds; the stream outlives ctx. It logs in once at most, and never
	// ends another client's session.
	//
	// Read gives the machine's output, and an error once the session is lost. Write types at the machine, and nothing
	// written reaches the BMC's own shell. One goroutine may read while another writes. Close frees the console for
	// others, ends a blocked Read or Write, and may be called twice.
	OpenConsole(ctx context.Context) (io.ReadWriteCloser, error)
}

// ConsoleReclaimer is a SerialConsole whose BMC keeps a session for a while after its client has died, and refuses others
// meanwhile.
type ConsoleReclaimer interface {
	SerialConsole
	// ReclaimConsole is OpenConsole, but first ends the session with the given id, if that one has the console. Pass the
	// id of an earlier session of ours that nobody uses any more, or "". A BMC may reuse ids, so forget one that has not
	// been alive for some minutes.
	ReclaimConsole(ctx context.Context, abandoned string) (ConsoleSession, error)
}

// ConsoleSession is the stream of a ConsoleReclaimer.
type ConsoleSession interface {
	io.ReadWriteCloser
	// SessionID is a few printable characters, and no secret.
	SessionID() string
}
