package bmo

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

// Process is a server that runs until it is killed, or the test ends. Its runs share one log.
type Process struct {
	log     *os.File
	command *exec.Cmd
	ended   chan struct{}
}

func NewProcess(t *testing.T, name string) *Process {
	log, err := os.Create(filepath.Join(t.ArtifactDir(), name+".log"))
	require.NoError(t, err)
	p := &Process{log: log}
	t.Cleanup(func() {
		p.Kill()
		log.Close()
	})
	return p
}

// Start gives the program no environment but the one named, so that no setting of the user's
// points it at a real cluster or Ironic.
func (p *Process) Start(t *testing.T, environment []string, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(context.Background(), program, args...)
	command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, environment...)
	command.Stdout, command.Stderr = p.log, p.log
	require.NoError(t, command.Start())
	p.command, p.ended = command, make(chan struct{})
	go func(ended chan struct{}) {
		_ = command.Wait()
		close(ended)
	}(p.ended)
}

func (p *Process) Kill() {
	if p.command != nil {
		_ = p.command.Process.Signal(syscall.SIGKILL)
		<-p.ended
		p.command = nil
	}
}

func (p *Process) Output(t *testing.T) string {
	content, err := os.ReadFile(p.log.Name())
	require.NoError(t, err)
	return string(content)
}

// Await waits for a server to answer, and shows the end of its log if it does not.
func (p *Process) Await(t *testing.T, answers func() error) {
	t.Helper()
	await.Until(t, func() error {
		err := answers()
		if err == nil {
			return nil
		}
		log := p.Output(t)
		err = fmt.Errorf("%w\n%s", err, log[max(0, len(log)-2000):])
		select {
		case <-p.ended:
			t.Fatalf("%s ended with %s: %v", p.command.Path, p.command.ProcessState, err)
		default:
		}
		return err
	})
}

var portsGiven atomic.Int32

// freePort stays below the ephemeral ports, so that nothing takes it while its process is down.
func freePort(t *testing.T) string {
	for range 1000 {
		port := fmt.Sprint(7000 + (os.Getpid()%200*20+int(portsGiven.Add(1)))%4000)
		if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
	t.Fatal("no free port")
	return ""
}

func FreeAddress(t *testing.T) string { return "127.0.0.1:" + freePort(t) }

func WriteFile(t *testing.T, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
