package keystonetest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const settings = `[DEFAULT]
log_file = %[1]s/keystone.log
[database]
connection = sqlite:///%[1]s/keystone.db
[fernet_tokens]
key_repository = %[1]s/tokens
[fernet_receipts]
key_repository = %[1]s/receipts
[credential]
key_repository = %[1]s/credentials
[identity]
password_hash_rounds = 4
`

// Debian starts the Keystone of python3-keystone on loopback. It ends with the test.
func Debian(t testing.TB) *Keystone {
	dir := t.TempDir()
	file := filepath.Join(dir, "keystone.conf")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, settings, dir), 0o600))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	require.NoError(t, listener.Close())
	url := "http://" + address.String() + "/v3"

	manage := []string{"keystone-manage", "--config-file", file}
	for _, words := range [][]string{
		append(manage, "db_sync"),
		// Without this, requests fail with "database is locked".
		{"/usr/bin/python3", "-c", "import sqlite3; sqlite3.connect('keystone.db').execute('PRAGMA journal_mode=WAL')"},
		append(manage, "fernet_setup", "--keystone-user", strconv.Itoa(os.Getuid()),
			"--keystone-group", strconv.Itoa(os.Getgid())),
		append(manage, "bootstrap", "--bootstrap-password", Password, "--bootstrap-region-id", Region,
			"--bootstrap-public-url", url, "--bootstrap-internal-url", url, "--bootstrap-admin-url", url),
	} {
		command := exec.CommandContext(t.Context(), words[0], words[1:]...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s: %s", words, output)
	}

	// Other cleanups may still need it. setpriv has it die with a test binary that is killed.
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	server := exec.CommandContext(ctx, "setpriv", "--pdeathsig", "KILL",
		"keystone-wsgi-public", "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port))
	server.Env = append(os.Environ(), "OS_KEYSTONE_CONFIG_FILES="+file)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		stop()
		_ = server.Wait()
	})
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
		return err == nil && conn.Close() == nil
	}, 5*time.Minute, 100*time.Millisecond, "Keystone does not listen")

	k := connect(t, url)
	// This release's bootstrap makes neither manager nor service.
	for _, pair := range [][2]string{{"admin", "manager"}, {"manager", "member"}} {
		k.call(http.MethodPut, "/roles/"+k.idOf("role", pair[0])+"/implies/"+k.idOf("role", pair[1]), nil)
	}
	k.Grant(ServiceUser, "service", ServiceUser)
	return k
}
