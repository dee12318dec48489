package integration

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// process is the binary, run again and again with the same arguments.
type process struct {
	t       testing.TB
	args    []string
	prepare func(*exec.Cmd)
	output  output

	command *exec.Cmd
	exited  chan struct{}
	// since is where the output of the current run starts.
	since int
}

type output struct {
	sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.Lock()
	defer o.Unlock()
	return o.buffer.String()
}

func newProcess(t testing.TB, args ...string) *process {
	p := &process{t: t, args: args}
	t.Cleanup(func() {
		p.stop()
		log := p.output.String()
		assert.NotContains(t, log, "DATA RACE")
		assert.NotContains(t, log, "panic")
		if t.Failed() {
			t.Logf("output of %s:\n%s", strings.Join(args, " "), log[max(0, len(log)-6000):])
		}
	})
	return p
}

func (p *process) launch() {
	p.command = exec.Command(binary, p.args...)
	p.command.Stdout, p.command.Stderr = &p.output, &p.output
	p.command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	p.command.SysProcAttr = &syscall.SysProcAttr{}
	if p.prepare != nil {
		p.prepare(p.command)
	}
	p.since = len(p.output.String())
	require.NoError(p.t, p.command.Start())
	command, exited := p.command, make(chan struct{})
	p.exited = exited
	go func() {
		_ = command.Wait()
		close(exited)
	}()
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.command != nil
	}
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	await.Until(p.t, func() error {
		alive := p.running()
		found := strings.Contains(p.output.String()[p.since:], text)
		require.True(p.t, found || alive, "the process ended without saying %q", text)
		return await.Check(found, "the process has not said %q", text)
	})
}

func (p *process) start() *process {
	p.t.Helper()
	p.launch()
	p.awaitOutput(`"message":"ready"`)
	return p
}

// refusal runs a process that must not start, and returns what it said.
func (p *process) refusal() string {
	p.t.Helper()
	p.launch()
	await.Receive(p.t, p.exited)
	require.Equal(p.t, 1, p.command.ProcessState.ExitCode())
	return p.output.String()[p.since:]
}

func (p *process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	await.Receive(p.t, p.exited)
}

func (p *process) stop() {
	if p.running() {
		p.signal(syscall.SIGCONT)
		p.signal(syscall.SIGTERM)
		await.Receive(p.t, p.exited)
		assert.Zero(p.t, p.command.ProcessState.ExitCode(), "exit code after SIGTERM")
	}
}

var portsGiven atomic.Int32

// freeAddress stays below the ephemeral ports, so that nothing takes it while its process is down.
func freeAddress(t testing.TB) string {
	for range 1000 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+(os.Getpid()%40*500+int(portsGiven.Add(1)))%20000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
	t.Fatal("no free port")
	return ""
}
