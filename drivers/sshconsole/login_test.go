package sshconsole

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"unironic/drivers"
	"unironic/drivers/sim"
)

func TestAWrongPasswordCostsOneFailedLogin(t *testing.T) {
	forVendors(t, func(t *testing.T, machine *sim.Machine, console *Console) {
		console.config.Password = "not-the-s3cret"
		_, err := console.OpenConsole(t.Context())
		require.ErrorIs(t, err, drivers.ErrCredentials)
		assert.NotContains(t, err.Error(), "s3cret")
		assert.Equal(t, 1, machine.SSHState().FailedLogins)
	})
}

func TestThePasswordIsSentOnceWhateverTheServerAsks(t *testing.T) {
	t.Parallel()
	refused := errors.New("refused")
	type asker = func(ask func(echo bool)) error
	for name, test := range map[string]struct {
		interactive asker
		sent        int32
		want        error
	}{
		"asks again":          {func(ask func(bool)) error { ask(false); ask(false); return nil }, 1, drivers.ErrCredentials},
		"asks nothing":        {func(func(bool)) error { return refused }, 1, drivers.ErrCredentials},
		"asks something else": {func(ask func(bool)) error { ask(true); return refused }, 0, drivers.ErrUnsupported},
	} {
		var sent atomic.Int32
		config := &ssh.ServerConfig{
			PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { sent.Add(1); return nil, refused },
			KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge,
			) (*ssh.Permissions, error) {
				failed := false
				err := test.interactive(func(echo bool) {
					answers, err := ask("", "", []string{"?"}, []bool{echo})
					sent.Add(int32(len(answers)))
					failed = failed || err != nil
				})
				if failed {
					return nil, refused
				}
				return nil, err
			},
		}
		config.AddHostKey(newHostKey(t))
		_, err := consoleAt(t, drivers.ConsoleOpenBMC, scripted(t, config, echo)).OpenConsole(t.Context())
		require.ErrorIs(t, err, test.want, name)
		assert.Equal(t, test.sent, sent.Load(), name)
	}
}

func TestHangingUpOnThePasswordCountsAsARefusal(t *testing.T) {
	t.Parallel()
	key := newHostKey(t)
	console := consoleAt(t, drivers.ConsoleOpenBMC, listen(t, func(conn net.Conn) {
		config := &ssh.ServerConfig{
			PasswordCallback: func(ssh.ConnMetadata, []byte) (*ssh.Permissions, error) { return nil, conn.Close() },
		}
		config.AddHostKey(key)
		_, _, _, _ = ssh.NewServerConn(conn, config)
	}))
	_, err := console.OpenConsole(t.Context())
	assert.ErrorIs(t, err, drivers.ErrCredentials)
}

func TestTheHostKeyIsPinnedAtFirstUse(t *testing.T) {
	t.Parallel()
	machine, console := simulated(t, sim.OpenBMCSSH)
	stored := console.config.Pins.(*pins)
	address, old := machine.SSHAddress(), machine.SSHFingerprints()[0]
	refusal := func() error {
		logins := machine.SSHState().Logins
		_, err := console.OpenConsole(t.Context())
		assert.Equal(t, logins, machine.SSHState().Logins+machine.SSHState().FailedLogins, "no password is sent")
		return err
	}

	stored.err = errors.New("the database is away")
	require.ErrorIs(t, refusal(), stored.err)
	stored.err = nil
	open(t, console)
	assert.Equal(t, "ssh-ed25519 "+old, stored.keys[address])

	machine.ReplaceHostKeys()
	ed25519, ecdsa := machine.SSHFingerprints()[0], machine.SSHFingerprints()[1]
	err := refusal()
	require.ErrorIs(t, err, drivers.ErrHostKeyChanged)
	assert.ErrorContains(t, err, old)
	assert.ErrorContains(t, err, "--driver-info the_key="+ed25519)

	console.config.Fingerprint = "SHA256:neither"
	err = refusal()
	require.ErrorIs(t, err, drivers.ErrHostKeyChanged)
	assert.ErrorContains(t, err, "the_key is SHA256:neither")
	assert.Equal(t, "ssh-ed25519 "+old, stored.keys[address])

	// Any of the BMC's keys may be named. It stays pinned, though the BMC has a key of a type that we prefer.
	console.config.Fingerprint = ecdsa
	open(t, console)
	console.config.Fingerprint = ""
	open(t, console)
	assert.Equal(t, "ecdsa-sha2-nistp256 "+ecdsa, stored.keys[address])
	assert.Equal(t, 3, machine.SSHState().Logins)
}

func TestOldAlgorithms(t *testing.T) {
	t.Parallel()
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	sha1Only, err := ssh.NewSignerWithAlgorithms(signer.(ssh.AlgorithmSigner), []string{ssh.KeyAlgoRSA})
	require.NoError(t, err)
	withCipher := func(cipher string) *Console {
		config := &ssh.ServerConfig{NoClientAuth: true, Config: ssh.Config{
			KeyExchanges: []string{ssh.InsecureKeyExchangeDH1SHA1}, Ciphers: []string{cipher}, MACs: []string{ssh.HMACSHA1},
		}}
		config.AddHostKey(sha1Only)
		return consoleAt(t, drivers.ConsoleOpenBMC, scripted(t, config, echo))
	}

	v := open(t, withCipher(ssh.InsecureCipherAES128CBC))
	v.send("hello")
	v.await("hello")

	_, err = withCipher(ssh.InsecureCipherRC4).OpenConsole(t.Context())
	assert.ErrorIs(t, err, drivers.ErrUnsupported)
	assert.ErrorContains(t, err, "the BMC has arcfour")
}
