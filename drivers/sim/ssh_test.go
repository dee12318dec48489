package sim

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func startWithSSH(t *testing.T, console SSHConsole) *Machine {
	rack, err := Start(Config{Machines: 1, SSHConsole: console})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	return rack.Machines()[0]
}

// openSSH runs OpenSSH's client, and returns its input and a wait for its output.
func openSSH(t *testing.T, m *Machine) (io.Writer, func(text string)) {
	if _, err := exec.LookPath("ssh"); err != nil {
		require.Empty(t, os.Getenv("CI"), "install the Debian package openssh-client")
		t.Skip("needs the Debian package openssh-client")
	}
	folder := t.TempDir()
	output, err := os.Create(filepath.Join(folder, "output"))
	require.NoError(t, err)
	defer output.Close()
	host, port, err := net.SplitHostPort(m.SSHAddress())
	require.NoError(t, err)
	client := exec.CommandContext(t.Context(), "ssh", "-tt", "-e", "none", "-F", "none", "-p", port,
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-o", "PubkeyAuthentication=no",
		"-o", "KexAlgorithms=curve25519-sha256", "admin@"+host)
	askpass, err := filepath.Abs("testdata/askpass")
	require.NoError(t, err)
	client.Env = []string{"SSH_ASKPASS=" + askpass, "SSH_ASKPASS_REQUIRE=force"}
	client.Stdout, client.Stderr = output, output
	input, err := client.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, client.Start())
	t.Cleanup(func() { _ = client.Wait() })
	return input, func(text string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			printed, _ := os.ReadFile(output.Name())
			assert.Contains(t, string(printed), text)
		}, time.Minute, 10*time.Millisecond)
	}
}

func TestOpenSSHUsesEachConsoleAndEscapesToTheShell(t *testing.T) {
	t.Parallel()
	for console, words := range map[SSHConsole]struct{ command, escape, afterwards string }{
		DellSSH:    {"console com2\r", "\x1c", "racadm>>help\r\nconnect com2"},
		HPESSH:     {"vsp\r", "\x1b(", "</>hpiLO-> help\r\nvsp"},
		LenovoSSH:  {"console 1\r", "\x1b(", "system> help\r\nconsole 1"},
		OpenBMCSSH: {"", "\r~.", "closed."},
	} {
		t.Run(string(console), func(t *testing.T) {
			t.Parallel()
			m := startWithSSH(t, console)
			input, await := openSSH(t, m)
			_, err := io.WriteString(input, words.command+"hello")
			require.NoError(t, err)
			require.Eventually(t, func() bool { return m.SerialInput() == "hello" }, time.Minute, 10*time.Millisecond)
			m.PrintSerial("from the machine")
			await("from the machine")

			_, err = io.WriteString(input, words.escape+"help\r")
			require.NoError(t, err)
			await(words.afterwards)
			state := m.SSHState()
			assert.Equal(t, 1, state.Escapes)
			assert.Zero(t, state.Consoles)
			if console != OpenBMCSSH {
				assert.Equal(t, "help\r", state.StrayInput)
			}
		})
	}
}

func dialSSH(m *Machine, password string) (*ssh.Client, error) {
	return ssh.Dial("tcp", m.SSHAddress(), &ssh.ClientConfig{
		User: "admin", Auth: []ssh.AuthMethod{ssh.Password(password)}, HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
}

func TestFailedSSHLoginsLockTheAccount(t *testing.T) {
	t.Parallel()
	m := startWithSSH(t, OpenBMCSSH)
	for range 4 {
		require.False(t, m.SSHState().Locked)
		_, err := dialSSH(m, "wrong")
		require.Error(t, err)
	}
	_, err := dialSSH(m, "password")
	require.Error(t, err)
	m.mu.Lock()
	defer m.mu.Unlock()
	assert.False(t, m.checkCredentials("admin", "password"), "Redfish has the same account")
}

func TestAnSSHConsoleCanBeTakenByForceAndEndsWithTheBMC(t *testing.T) {
	t.Parallel()
	m := startWithSSH(t, HPESSH)
	client, err := dialSSH(m, "password")
	require.NoError(t, err)
	session := func() *ssh.Session {
		session, err := client.NewSession()
		require.NoError(t, err)
		_, err = session.StdinPipe() // Without it the input ends at once.
		require.NoError(t, err)
		return session
	}
	holder := session()
	require.NoError(t, holder.Start("vsp"))
	require.Eventually(t, func() bool { return m.SSHState().Consoles == 1 }, time.Minute, 10*time.Millisecond)
	refusal, err := session().Output("vsp")
	require.NoError(t, err)
	assert.Equal(t, "Virtual Serial Port is currently in use by another session.", strings.TrimSpace(string(refusal)))

	require.NoError(t, session().Run("stop /system1/oemhp_vsp1"))
	require.NoError(t, holder.Wait())
	assert.Equal(t, 1, m.SSHState().Evictions)

	m.RebootBMC()
	assert.Error(t, client.Wait())
}

func TestAnSSHConsoleMustFitTheVendor(t *testing.T) {
	t.Parallel()
	_, err := Start(Config{Machines: 1, SSHConsole: "cisco"})
	assert.ErrorContains(t, err, "[dell hpe lenovo openbmc]")
	_, err = Start(Config{Machines: 1, SSHConsole: HPESSH, Quirks: []Quirk{IDRAC8}})
	assert.ErrorContains(t, err, "vendor Dell")
}
