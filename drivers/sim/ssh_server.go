package sim

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// sshLoginTime is how long a client may take to log in.
const sshLoginTime = time.Minute

// SSHState is what a BMC's SSH server has seen.
type SSHState struct {
	Logins       int  // those that succeeded
	FailedLogins int  // each wrong password, and any password while the account is locked
	Locked       bool // also for Redfish
	Sessions     int  // open now
	Consoles     int  // sessions that have the console now
	Escapes      int  // times that a client typed its way out of the console
	Evictions    int  // consoles that a client's command took from another

	Commands   []string // the last that the BMC's shell ran
	StrayInput string   // the last that the shell was sent after a console had closed
}

// sshBMC is a BMC's SSH server. Until a client comes, it costs a socket and a goroutine.
type sshBMC struct {
	machine *Machine
	vendor  *sshVendor
	port    int

	mu          sync.Mutex // may be taken with the machine's held
	hostKeys    []ssh.Signer
	state       SSHState
	failures    int
	lockedUntil time.Time
	connections map[net.Conn]bool
	consoles    map[*sshShell]bool
}

// SSHAddress returns the host and port of the BMC's SSH server, or "" if it has none. The other SSH methods need one.
func (m *Machine) SSHAddress() string {
	if m.ssh == nil {
		return ""
	}
	return net.JoinHostPort(m.rack.config.AdvertisedHost, strconv.Itoa(m.ssh.port))
}

// SSHState copies the state of the BMC's SSH server.
func (m *Machine) SSHState() SSHState {
	b := m.ssh
	b.mu.Lock()
	defer b.mu.Unlock()
	state := b.state
	state.Commands = append([]string(nil), state.Commands...)
	state.Locked, state.Consoles = time.Now().Before(b.lockedUntil), len(b.consoles)
	return state
}

// SSHFingerprints returns those of the BMC's host keys: its Ed25519 key, then its ECDSA key.
func (m *Machine) SSHFingerprints() []string {
	var fingerprints []string
	for _, key := range m.ssh.keys() {
		fingerprints = append(fingerprints, ssh.FingerprintSHA256(key.PublicKey()))
	}
	return fingerprints
}

// ReplaceHostKeys gives the BMC new SSH host keys, as a reset to the factory's settings does. Its sessions end.
func (m *Machine) ReplaceHostKeys() {
	m.ssh.mu.Lock()
	m.ssh.hostKeys = nil
	m.ssh.mu.Unlock()
	m.ssh.hangUp()
}

// DropSSHConsoles closes each open SSH console from the BMC's side. Its client is left at the BMC's shell, if any.
func (m *Machine) DropSSHConsoles() {
	m.ssh.mu.Lock()
	defer m.ssh.mu.Unlock()
	m.ssh.dropConsoles()
}

// listenSSH does not serve yet, since a client would find the machine half made.
func listenSSH(m *Machine, console SSHConsole) (*sshBMC, net.Listener, error) {
	listener, err := m.rack.listen(0)
	if err != nil {
		return nil, nil, err
	}
	return &sshBMC{
		machine: m, vendor: sshVendors[console], port: portOf(listener),
		connections: map[net.Conn]bool{}, consoles: map[*sshShell]bool{},
	}, listener, nil
}

func (b *sshBMC) serve(listener net.Listener) {
	rack := b.machine.rack
	context.AfterFunc(rack.ctx, func() { _ = listener.Close() })
	rack.spawn(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				if !pause(rack.ctx, rack.config.RetryPause) {
					return
				}
			} else if !rack.spawn(func() { b.serveConnection(conn) }) {
				_ = conn.Close()
			}
		}
	})
}

func (b *sshBMC) serveConnection(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(b.machine.rack.ctx, func() { _ = conn.Close() })()
	b.change(func() { b.connections[conn] = true })
	defer b.change(func() { delete(b.connections, conn) })
	if b.machine.isRestarting() {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(sshLoginTime)) // It fails only on a closed socket, as the next call then does.
	_, channels, requests, err := ssh.NewServerConn(conn, b.serverConfig())
	if err != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { ssh.DiscardRequests(requests) })
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.Prohibited, "only sessions are offered")
		} else if channel, requests, err := offer.Accept(); err == nil {
			running.Go(func() { b.serveSession(channel, requests) })
		}
	}
}

func (b *sshBMC) serverConfig() *ssh.ServerConfig {
	config := &ssh.ServerConfig{}
	for _, key := range b.keys() {
		config.AddHostKey(key)
	}
	if b.vendor.takesPassword {
		config.PasswordCallback = func(client ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return nil, b.logIn(client.User(), string(password))
		}
	}
	if b.vendor.asksForPassword {
		config.KeyboardInteractiveCallback = func(client ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge,
		) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Password: "}, []bool{false})
			if err != nil {
				return nil, err
			}
			return nil, b.logIn(client.User(), answers[0])
		}
	}
	return config
}

// keys makes the host keys when they are first needed.
func (b *sshBMC) keys() []ssh.Signer {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.hostKeys == nil {
		// None of these can fail for such keys.
		_, edwards, _ := ed25519.GenerateKey(rand.Reader)
		nist, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		first, _ := ssh.NewSignerFromSigner(edwards)
		second, _ := ssh.NewSignerFromSigner(nist)
		b.hostKeys = []ssh.Signer{first, second}
	}
	return b.hostKeys
}

func (b *sshBMC) logIn(username, password string) error {
	m := b.machine
	m.mu.Lock()
	valid := username == m.rack.config.Username && password == m.password && !b.locked()
	m.mu.Unlock()

	b.mu.Lock()
	defer b.mu.Unlock()
	if valid {
		b.state.Logins++
		b.failures = 0
		return nil
	}
	b.state.FailedLogins++
	if b.failures++; b.failures == b.vendor.lockAfter {
		b.failures, b.lockedUntil = 0, time.Now().Add(b.vendor.lockTime)
	}
	return errors.New("wrong user name or password")
}

// locked is false for a BMC without SSH.
func (b *sshBMC) locked() (locked bool) {
	if b != nil {
		b.change(func() { locked = time.Now().Before(b.lockedUntil) })
	}
	return locked
}

// hangUp ends every connection. It does nothing for a BMC without SSH.
func (b *sshBMC) hangUp() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for conn := range b.connections {
		_ = conn.Close()
	}
}

// dropConsoles needs b.mu held.
func (b *sshBMC) dropConsoles() {
	for shell := range b.consoles {
		close(shell.dropped)
	}
	clear(b.consoles)
}

func (b *sshBMC) change(edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
}

func (m *Machine) isRestarting() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.restart.away > 0
}
