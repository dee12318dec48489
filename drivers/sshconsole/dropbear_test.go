package sshconsole

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// passwordHash is that of "password".
const passwordHash = "$6$unironic$b.hYNTjR.jpeS3JQjf49FaVL6GlIIQqH.vm782W4ereoTXbQ7S.bnnpqqvvnUPGEaJln.KaAgFTNhiPXADKtl."

// iloScript plays an iLO's shell on a real pty, which does the echoing.
const iloScript = `printf '</>hpiLO-> '; read line; [ "$line" = vsp ] || exit
stty raw -echo; printf "Press 'ESC (' to return to the CLI Session.\r\n"; head -c 5; printf '\r\n</>hpiLO-> '; cat`

// startDropbear runs the SSH server that OpenBMC has, with an account that exists only for it. It returns the address
// and the host key as dropbearkey prints it.
func startDropbear(t *testing.T, command string) (address, key string) {
	const nobody = 65534
	wrappers, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so")
	if _, err := os.Stat("/usr/sbin/dropbear"); err != nil || len(wrappers) == 0 {
		require.Empty(t, os.Getenv("CI"), "install the Debian packages dropbear-bin and libnss-wrapper")
		t.Skip("needs the Debian packages dropbear-bin and libnss-wrapper")
	}
	folder := t.TempDir()
	uid, gid, as := os.Getuid(), os.Getgid(), &syscall.SysProcAttr{}
	if uid == 0 { // Root would record its logins on this host.
		uid, gid, as.Credential = nobody, nobody, &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chmod(filepath.Dir(folder), 0o755))
		require.NoError(t, os.Chown(folder, uid, gid))
	}
	account := fmt.Appendf(nil, "admin:%s:%d:%d::%s:/bin/sh\n", passwordHash, uid, gid, folder)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "passwd"), account, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "group"), fmt.Appendf(nil, "admin:x:%d:\n", gid), 0o644))
	program := func(name string, arguments ...string) *exec.Cmd {
		process := exec.CommandContext(t.Context(), name, arguments...)
		process.Dir, process.SysProcAttr = folder, as
		process.Env = []string{"LD_PRELOAD=" + wrappers[0], "NSS_WRAPPER_PASSWD=" + filepath.Join(folder, "passwd"),
			"NSS_WRAPPER_GROUP=" + filepath.Join(folder, "group")}
		return process
	}
	printed, err := program("dropbearkey", "-t", "ed25519", "-f", "key").Output()
	require.NoError(t, err)
	return listen(t, func(conn net.Conn) {
		socket, err := conn.(*net.TCPConn).File()
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		defer socket.Close()
		server := program("/usr/sbin/dropbear", "-i", "-m", "-r", "key", "-c", command)
		server.Stdin, server.Stdout = socket, socket
		_ = server.Run()
	}), string(printed)
}

func TestDropbear(t *testing.T) {
	t.Parallel()
	address, key := startDropbear(t, iloScript)
	console := consoleAt(t, drivers.ConsoleHPE, address)
	v := open(t, console)
	v.send("a\x1b(b\x1b[A")
	assert.ErrorIs(t, v.end(), errShellIsBack)
	assert.Equal(t, "ab\x1b[A", strings.TrimSpace(v.seen()))
	assert.Contains(t, key, hostKey(console.config.Pins.(*pins).keys[address]).fingerprint())

	console.config.Password = "wrong"
	_, err := console.OpenConsole(t.Context())
	assert.ErrorIs(t, err, drivers.ErrCredentials)
}
