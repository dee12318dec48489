package sshconsole

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"unironic/drivers"
	"unironic/drivers/sim"
)

func TestTheStreamIsTheSerialPortAndNothingElse(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		v := attach(t, machine, console)
		var every []byte
		for b := range 256 {
			every = append(every, byte(b))
		}
		printed := string(every) + "\r\nsystem> racadm>> </>hpiLO-> in a log line\r\n"
		machine.PrintSerial(printed)
		v.await(printed)
		assert.Equal(t, printed, strings.TrimLeft(v.seen(), "\r\n"))

		const keys = "\x1b[A\x1b[B\rüñí\x03\x1b"
		v.send(keys)
		eventually(t, func() bool { return machine.SerialInput() == keys })

		require.NoError(t, v.Close())
		require.NoError(t, v.Close())
		assert.ErrorIs(t, v.end(), net.ErrClosed)
		_, err := v.Write([]byte("x"))
		assert.ErrorIs(t, err, net.ErrClosed)
		eventually(t, func() bool { return machine.SSHState().Sessions == 0 })
		assert.Equal(t, 1, machine.SSHState().Logins)
	})
}

func TestTypingNeverLeavesTheConsole(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		v := attach(t, machine, console)
		const attempts = "\x1chelp\r\x1b(help\r\x1b\x1b((help\r\x1b\x1c(help\r~.help\r~~..\r"
		v.send(attempts)
		for _, key := range attempts {
			v.send(string(key))
		}
		v.send("the end")
		v.await("the end")
		state := machine.SSHState()
		assert.Zero(t, state.Escapes)
		assert.Empty(t, state.StrayInput)
	})
}

func TestTheSessionEndsWhenTheBMCDropsToItsShell(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		v := attach(t, machine, console)
		machine.PrintSerial("last words")
		v.await("last words")
		machine.DropSSHConsoles()
		assert.ErrorIs(t, v.end(), drivers.ErrUnreachable)
		assert.NotContains(t, v.seen(), ">")
		_, err := v.Write([]byte("help\r"))
		assert.Error(t, err)
		eventually(t, func() bool { return machine.SSHState().Sessions == 0 })
		assert.Empty(t, machine.SSHState().StrayInput)
	})
}

func TestKeysThatCrossThePromptAreNeverRun(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		console.timing.echo = patience
		v := attach(t, machine, console)
		typing := make(chan error)
		go func() {
			_, err := io.WriteString(v, strings.Repeat("help\r", 1<<16))
			typing <- err
		}()
		v.await("help\r\nhelp\r\n")
		machine.DropSSHConsoles()
		assert.ErrorIs(t, <-typing, drivers.ErrUnreachable)
		assert.Len(t, machine.SSHState().Commands, 1, "only the command that opened the console")
	}, withShell...)
}

func TestAPromptOnALineOfItsOwnCostsOnlyTheTyping(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		v := attach(t, machine, console)
		machine.PrintSerial("\r\nracadm>>\r\nstill recorded")
		v.await("still recorded")
		_, err := v.Write([]byte("x"))
		assert.ErrorIs(t, err, errShellMayBe)
		assert.Empty(t, machine.SerialInput())
	}, sim.DellSSH)
}

func TestAConsoleInUseIsLeftToItsClients(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		places := map[drivers.ConsoleKind]int{drivers.ConsoleDell: 4, drivers.ConsoleHPE: 1, drivers.ConsoleLenovo: 1}
		var holder *viewer
		for range places[console.config.Route.Kind] {
			holder = attach(t, machine, console)
		}
		console.timing.silentOpen = patience
		_, err := console.OpenConsole(t.Context())
		assert.ErrorIs(t, err, drivers.ErrConsoleInUse)
		machine.PrintSerial("still here")
		holder.await("still here")
		assert.Zero(t, machine.SSHState().Evictions)
	}, withShell...)
}

func TestASlowReaderHoldsBackTheBMCAndLosesNothing(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		stream, err := console.OpenConsole(t.Context())
		require.NoError(t, err)
		defer stream.Close()
		machine.PrintSerialNoise(1 << 40)
		text := make([]byte, 3<<20)
		_, err = io.ReadFull(stream, text)
		require.NoError(t, err)
		assert.Contains(t, string(text[len(text)-1<<20:]), "number 40000\r\n")
	}, sim.DellSSH)
}

func TestOtherGenerationsOfShells(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind  drivers.ConsoleKind
		texts []string
		lines []string
		sent  string
	}{
		"an old iDRAC with another quit key": {
			drivers.ConsoleDell,
			[]string{"/admin1-> ", "COMMAND NOT RECOGNIZED\r\n/admin1-> ", "Connected to Serial Device 2. To end type: ^]\r\n"},
			[]string{"connect com2", "console com2"}, "a\x1b(z",
		},
		"XCC3": {
			drivers.ConsoleLenovo, []string{"system> ", "The command line contains extraneous arguments\r\nsystem> ", ""},
			[]string{"console 1", "console start"}, "a\x1c\x1dz",
		},
		"an iLO 7 that is silent at first, and has a short banner": {
			drivers.ConsoleHPE, []string{"", "</>hpeiLO-> ", "Virtual Serial Port Active: COM1\r\n"},
			[]string{"", "vsp"}, "a\x1c\x1dz",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			console := consoleAt(t, test.kind, scripted(t, nil, func(channel ssh.Channel) {
				assert.Equal(t, test.lines, converse(channel, test.texts...))
				echo(channel)
			}))
			console.timing.nudge, console.timing.silentOpen = patience, 2*time.Second
			if test.texts[0] == "" {
				console.timing.nudge = time.Millisecond
			}
			v := open(t, console)
			v.send("a\x1c\x1d\x1b(z")
			v.await("z")
			assert.Equal(t, test.sent, v.seen())
		})
	}
}

func TestRefusalsQuoteTheBMC(t *testing.T) {
	t.Parallel()
	const prompt = "\r\n</>hpiLO-> "
	for words, want := range map[string]error{
		"Requested service is unavailable, it is already in use by a different client.": drivers.ErrConsoleInUse,
		"error_tag=COMMAND NOT RECOGNIZED":                                              drivers.ErrUnsupported,
		"The serial port is disabled":                                                   drivers.ErrBusy,
	} {
		console := consoleAt(t, drivers.ConsoleHPE, scripted(t, nil, func(channel ssh.Channel) {
			converse(channel, prompt, "\x1b[31m"+words+prompt)
			rest, _ := io.ReadAll(channel)
			assert.Empty(t, rest)
		}))
		_, err := console.OpenConsole(t.Context())
		assert.ErrorIs(t, err, want)
		assert.ErrorContains(t, err, `"`+words+`"`)
	}
}

func TestInputWaitsOutALateRefusal(t *testing.T) {
	t.Parallel()
	opened := make(chan struct{})
	console := consoleAt(t, drivers.ConsoleLenovo, scripted(t, nil, func(channel ssh.Channel) {
		converse(channel, "system> ", "")
		<-opened
		converse(channel, "The console is in use\r\nsystem> ")
		rest, _ := io.ReadAll(channel)
		assert.Empty(t, rest)
	}))
	console.timing.confirm = patience
	v := open(t, console)
	time.AfterFunc(100*time.Millisecond, func() { close(opened) })
	_, err := v.Write([]byte("power off\r"))
	assert.ErrorIs(t, err, drivers.ErrConsoleInUse)
}

func TestOpeningIsBounded(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]string{
		"no handshake": listen(t, func(net.Conn) {}),
		"no prompt":    scripted(t, nil, echo),
		"endless greeting": scripted(t, nil, func(channel ssh.Channel) {
			for _, err := io.WriteString(channel, "hello"); err == nil; _, err = io.WriteString(channel, "hello") {
				time.Sleep(time.Millisecond)
			}
		}),
	} {
		console := consoleAt(t, drivers.ConsoleDell, address)
		console.timing.open = 300 * time.Millisecond
		_, err := console.OpenConsole(t.Context())
		assert.ErrorIs(t, err, drivers.ErrUnreachable, name)
	}
}

// gatedWriter drops everything once it is shut.
type gatedWriter struct {
	io.Writer
	shut   *atomic.Bool
	writes *atomic.Int64
}

func (g gatedWriter) Write(data []byte) (int, error) {
	if g.writes.Add(1); g.shut.Load() {
		return len(data), nil
	}
	return g.Writer.Write(data)
}

func TestKeepalivesTellASilentMachineFromADeadBMC(t *testing.T) {
	t.Parallel()
	machine, _ := simulated(t, sim.OpenBMCSSH)
	var shut atomic.Bool
	var answers atomic.Int64
	console := consoleAt(t, drivers.ConsoleOpenBMC, listen(t, func(near net.Conn) {
		far, err := net.Dial("tcp", machine.SSHAddress())
		if !assert.NoError(t, err) {
			return
		}
		defer far.Close()
		go func() { _, _ = io.Copy(gatedWriter{near, &shut, &answers}, far) }()
		_, _ = io.Copy(far, near)
	}))
	console.timing.keepalive, console.timing.silence = 100*time.Millisecond, 3*time.Second
	v := attach(t, machine, console)
	before := answers.Load()
	eventually(t, func() bool { return answers.Load() > before+35 })
	v.send("alive")
	v.await("alive")
	shut.Store(true)
	assert.ErrorIs(t, v.end(), drivers.ErrUnreachable)
}
