package sshconsole

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"unironic/drivers"
	"unironic/drivers/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 30 * time.Second

type pins struct {
	mu   sync.Mutex
	keys map[string]string
	err  error
}

func (p *pins) Pinned(_ context.Context, address string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.keys[address], nil
}

func (p *pins) Pin(_ context.Context, address, previous, key string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil && p.keys[address] == previous {
		p.keys[address] = key
	}
	return p.keys[address], p.err
}

func consoleAt(t *testing.T, kind drivers.ConsoleKind, address string) *Console {
	at, err := net.ResolveTCPAddr("tcp", address)
	require.NoError(t, err)
	console := New(Config{
		Route:    drivers.ConsoleRoute{Kind: kind, Host: at.IP.String(), Port: at.Port},
		Username: "admin", Password: "password", Pins: &pins{keys: map[string]string{}}, FingerprintKey: "the_key",
	})
	console.timing.confirm = time.Millisecond
	return console
}

// simulated returns a machine that has booted, and its console.
func simulated(t *testing.T, vendor sim.SSHConsole) (*sim.Machine, *Console) {
	rack, err := sim.Start(sim.Config{})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	machine, err := rack.Add(sim.MachineConfig{
		SSHConsole: vendor, PoweredOn: true, Disks: []sim.Disk{{Name: "/dev/sda", SizeGiB: 1, ImageSHA256: "os"}},
	})
	require.NoError(t, err)
	eventually(t, func() bool { return machine.Snapshot().Running == sim.RunningDisk })
	return machine, consoleAt(t, drivers.ConsoleKind(vendor), machine.SSHAddress())
}

// forVendors runs a test for each of the vendors, or for all.
func forVendors(t *testing.T, test func(*testing.T, *sim.Machine, *Console), vendors ...sim.SSHConsole) {
	t.Parallel()
	if vendors == nil {
		vendors = sim.SSHConsoles()
	}
	for _, vendor := range vendors {
		t.Run(string(vendor), func(t *testing.T) {
			t.Parallel()
			machine, console := simulated(t, vendor)
			test(t, machine, console)
		})
	}
}

var withShell = []sim.SSHConsole{sim.DellSSH, sim.HPESSH, sim.LenovoSSH}

// viewer reads a stream to its end.
type viewer struct {
	io.ReadWriteCloser
	t     *testing.T
	ended chan struct{}

	mu   sync.Mutex
	text strings.Builder
	err  error
}

func open(t *testing.T, console *Console) *viewer {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // The stream outlives it.
	stream, err := console.OpenConsole(ctx)
	require.NoError(t, err)
	v := &viewer{ReadWriteCloser: stream, t: t, ended: make(chan struct{})}
	go func() {
		defer close(v.ended)
		buffer := make([]byte, 32<<10)
		for v.err == nil {
			var n int
			n, v.err = stream.Read(buffer)
			v.mu.Lock()
			v.text.Write(buffer[:n])
			v.mu.Unlock()
		}
	}()
	t.Cleanup(func() { _ = stream.Close(); <-v.ended })
	return v
}

// attach opens a simulated machine's console, and waits until the BMC has joined it to the serial port.
func attach(t *testing.T, machine *sim.Machine, console *Console) *viewer {
	t.Helper()
	v := open(t, console)
	eventually(t, func() bool { return machine.SerialClients() > 0 })
	return v
}

func (v *viewer) seen() string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.text.String()
}

func (v *viewer) await(text string) {
	v.t.Helper()
	eventually(v.t, func() bool { return strings.Contains(v.seen(), text) })
}

func (v *viewer) send(keys string) {
	v.t.Helper()
	_, err := io.WriteString(v, keys)
	require.NoError(v.t, err)
}

func (v *viewer) end() error {
	v.t.Helper()
	select {
	case <-v.ended:
	case <-time.After(patience):
		require.FailNow(v.t, "the stream goes on", v.seen())
	}
	return v.err
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 5*time.Millisecond)
}

func newHostKey(t *testing.T) ssh.Signer {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	return signer
}

// listen hands each connection to serve, and closes it when the test ends.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			running.Go(func() { serve(conn) })
		}
	})
	return listener.Addr().String()
}

// scripted is an SSH server for the habits that the simulator lacks. Without a config it lets anybody in.
func scripted(t *testing.T, config *ssh.ServerConfig, script func(ssh.Channel)) string {
	if config == nil {
		config = &ssh.ServerConfig{NoClientAuth: true}
		config.AddHostKey(newHostKey(t))
	}
	return listen(t, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range channels {
			channel, requests, err := offer.Accept()
			if err != nil {
				return
			}
			for request := range requests {
				if _ = request.Reply(true, nil); request.Type == "shell" {
					script(channel)
					_ = channel.Close()
				}
			}
		}
	})
}

// converse prints each text, and echoes a line after each but the last. It returns those lines.
func converse(channel ssh.Channel, texts ...string) (lines []string) {
	for i, text := range texts {
		if _, _ = io.WriteString(channel, text); i == len(texts)-1 {
			break
		}
		line, key := "", []byte{0}
		for _, err := channel.Read(key); err == nil && key[0] != '\r'; _, err = channel.Read(key) {
			line += string(key)
			_, _ = channel.Write(key)
		}
		_, _ = io.WriteString(channel, "\r\n")
		lines = append(lines, line)
	}
	return lines
}

func echo(channel ssh.Channel) { _, _ = io.Copy(channel, channel) }
