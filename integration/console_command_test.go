package integration

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// hostWithConsole is switched on, and has Serial-over-LAN.
func (s *site) hostWithConsole() *host {
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true})
	require.NoError(s.t, err)
	h := s.enrol(machine, object{"driver": "ipmi", "boot_interface": "ipxe", "driver_info": machine.IPMIDriverInfo()})
	h.request(202, "PUT", "/states/power", object{"target": "power on"})
	h.await(func(n node) bool { return n.Power == "power on" && n.settled() })
	return h
}

func (h *host) awaitTyped(keys string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		typed := h.SerialInput()
		return await.Check(strings.HasSuffix(typed, keys), "the machine got %q, which does not end in %q", typed, keys)
	})
}

// person runs `unironic console` on a terminal.
type person struct {
	*process

	keyboard, tty *os.File
	before        *term.State
}

func (h *host) attachPerson() *person {
	keyboard, tty, err := pty.Open()
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _, _ = tty.Close(), keyboard.Close() })
	p := &person{process: newProcess(h.t, "console", " "+h.Name()), keyboard: keyboard, tty: tty}
	p.before = p.settings()
	p.prepare = func(command *exec.Cmd) {
		command.Stdin, command.Stdout, command.Stderr = tty, tty, tty
		command.Env = append(h.clientEnvironment(), "GORACE=atexit_sleep_ms=0")
	}
	p.launch()
	go func() { _, _ = io.Copy(&p.output, keyboard) }()
	p.sees("Leave with Ctrl+].", 1)
	return p
}

func (p *person) settings() *term.State {
	state, err := term.GetState(int(p.tty.Fd()))
	require.NoError(p.t, err)
	return state
}

func (p *person) sees(text string, times int) {
	p.t.Helper()
	await.Until(p.t, func() error {
		shown := p.output.String()
		return await.Check(strings.Count(shown, text) >= times, "the terminal shows %q, without %q", shown, text)
	})
}

func (p *person) types(keys string) {
	_, err := p.keyboard.WriteString(keys)
	require.NoError(p.t, err)
}

func (p *person) endsWith(exitCode int) {
	p.t.Helper()
	await.Receive(p.t, p.exited)
	assert.Equal(p.t, exitCode, p.command.ProcessState.ExitCode())
	assert.Equal(p.t, p.before, p.settings(), "the terminal is left in raw mode")
	p.sees("\x1b[?25h", 1) // The cursor is shown again.
}

func TestConsoleCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	front := s.front().start()
	s.conductor("one").start()
	h := s.hostWithConsole()

	first := h.attachPerson()
	h.PrintSerial("\x1b]52;c;c2VjcmV0\a\x1b]0;title\a\x1b[6n\x1b[31mlogin:\x1b[m ")
	first.sees("\x1b[31mlogin:", 1)
	assert.NotRegexp(t, `\x1b\]|\[6n`, first.output.String())
	first.types("root\r\x03")
	h.awaitTyped("root\r\x03")

	late := h.attachPerson()
	late.sees("root", 1)
	assert.Equal(t, 1, h.SerialClients(), "viewers share one session")

	script := exec.Command(binary, "console", "--linger", "100ms", h.uuid)
	script.Env, script.Stdin = s.clientEnvironment(), strings.NewReader("\ufeffone\r\ntwo\n")
	var printed, notices strings.Builder
	script.Stdout, script.Stderr = &printed, &notices
	require.NoError(t, script.Run(), "%s", &notices)
	assert.Contains(t, printed.String(), "login:")
	assert.NotContains(t, printed.String(), "unironic:")
	h.awaitTyped("\x03one\rtwo\r")
	late.sees("two", 1)

	late.types("bye\x1dnever")
	late.endsWith(0)
	h.awaitTyped("bye")

	front.stop()
	first.sees("The server is shutting down; connecting again", 1)
	first.types("lost")
	first.sees("what was typed is dropped", 1)
	front.start()
	first.sees("Leave with Ctrl+].", 2)
	first.types("again")
	h.awaitTyped("byeagain")
	first.sees("again", 2)
	assert.Equal(t, 1, strings.Count(first.output.String(), "login:"), "what was shown is not repeated")

	signalled := h.attachPerson()
	signalled.signal(syscall.SIGHUP)
	signalled.endsWith(0)

	h.request(204, "DELETE", "", nil)
	first.endsWith(1)
	first.sees("The node was deleted.", 1)
	assert.Contains(t, newProcess(t, "console", "--url", s.url, h.Name()).refusal(), "could not be found")
}
