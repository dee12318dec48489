// Package sshconsole reaches a machine's serial port through its BMC's SSH server.
//
// On Dell, HPE and Lenovo the login leads to the BMC's own shell, where a command opens the console and an escape leads
// back. Whoever may type at the machine must not get that shell. So the escape is taken out of the input, input waits
// while the output looks like the shell's, and the session ends when it is.
//
// The password is sent once at most, and only after the host key has been checked against its pin. Nothing here ends
// another client's session.
package sshconsole

import (
	"context"
	"fmt"
	"io"
	"time"

	"unironic/drivers"
	"unironic/internal/redact"
)

var _ drivers.SerialConsole = (*Console)(nil)

// Config names a console and its login.
type Config struct {
	// Route's kind is one of the SSH consoles.
	Route              drivers.ConsoleRoute
	Username, Password string
	Pins               drivers.HostKeyPins
	// Fingerprint, if not empty, is that of the only host key to accept. That key then replaces the pin.
	Fingerprint string
	// FingerprintKey is the driver_info key that sets Fingerprint.
	FingerprintKey string
}

// String keeps the password out of anything that prints a Config.
func (c Config) String() string { return c.Route.Address() }

type timing struct {
	// open bounds everything from the connection to the open console.
	open time.Duration
	// nudge is how long a shell may be silent before it is sent an empty line.
	nudge time.Duration
	// A console that does not announce itself counts as open if the prompt stays away: for reading after silentOpen, or
	// after bannerWait where a banner was due, and for typing once confirm has passed too.
	silentOpen, bannerWait, confirm time.Duration
	// quiet is how long nothing must follow a prompt for it to be the shell's.
	quiet time.Duration
	// echo is how long Enter waits for the echo of its line.
	echo time.Duration
	// The BMC is asked for a sign of life after each keepalive, and is given up after silence.
	keepalive, silence time.Duration
	// goodbye is how long the BMC may take to confirm that the console is free.
	goodbye time.Duration
}

var usualTiming = timing{
	open: 45 * time.Second, nudge: 3 * time.Second,
	silentOpen: 500 * time.Millisecond, bannerWait: 10 * time.Second, confirm: 3 * time.Second,
	quiet: 500 * time.Millisecond, echo: 200 * time.Millisecond,
	keepalive: 15 * time.Second, silence: 50 * time.Second, goodbye: time.Second,
}

// Console is one BMC's SSH console. It holds nothing between sessions.
type Console struct {
	config Config
	timing timing
}

// New does no I/O.
func New(config Config) *Console { return &Console{config: config, timing: usualTiming} }

// OpenConsole logs in and opens the console. The stream has none of the BMC's own words.
func (c *Console) OpenConsole(ctx context.Context) (io.ReadWriteCloser, error) {
	stream, err := c.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open %s at BMC %s: %w", c.config.Route.Kind.Title(), c.config.Route.Address(), err)
	}
	return stream, nil
}

func (c *Console) open(ctx context.Context) (*stream, error) {
	vendor, known := vendors[c.config.Route.Kind]
	switch {
	case !known:
		return nil, fmt.Errorf("%w: %q is no SSH console", drivers.ErrUnsupported, c.config.Route.Kind)
	case c.config.Username == "":
		return nil, fmt.Errorf("%w: SSH needs a user name, and driver_info has none", drivers.ErrUnsupported)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.timing.open,
		fmt.Errorf("%w within %s", drivers.ErrUnreachable, c.timing.open))
	defer cancel()
	client, err := c.logIn(ctx)
	if err != nil {
		return nil, err
	}
	terminal, err := c.openTerminal(ctx, client)
	if err != nil {
		return nil, err
	}
	entered, err := c.enter(ctx, terminal, vendor)
	if err != nil {
		terminal.close()
		return nil, err
	}
	return c.startStream(terminal, vendor, entered), nil
}

// quote makes the BMC's words fit for an error.
func (c *Console) quote(words string) string {
	const maxQuote = 300
	return redact.Line(controlSequence.ReplaceAllString(words, ""), maxQuote, c.config.Password)
}

// lost describes a failure of the connection. It may quote the BMC.
func (c *Console) lost(ctx context.Context, doing string, err error) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", doing, context.Cause(ctx))
	case inUse.MatchString(err.Error()):
		return fmt.Errorf("%w: %s", drivers.ErrConsoleInUse, c.quote(err.Error()))
	}
	return fmt.Errorf("%s: %w: %s", doing, drivers.ErrUnreachable, c.quote(err.Error()))
}
