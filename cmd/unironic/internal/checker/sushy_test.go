//go:build sushy

package checker

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
)

// Its fake driver needs no libvirt, and takes up to 11 s over a change of power.
func TestSushyTools(t *testing.T) {
	t.Parallel()
	source, dir := os.Getenv("SUSHY_TOOLS"), t.TempDir()
	require.FileExists(t, filepath.Join(source, "sushy_tools/emulator/main.py"),
		"set SUSHY_TOOLS to the absolute path of sushy-tools' source")
	digest, err := bcrypt.GenerateFromPassword([]byte(testPassword), bcrypt.MinCost)
	require.NoError(t, err)
	users, config := filepath.Join(dir, "htpasswd"), filepath.Join(dir, "emulator.conf")
	require.NoError(t, os.WriteFile(users, fmt.Appendf(nil, "admin:%s\n", digest), 0o600))
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "SUSHY_EMULATOR_AUTH_FILE = %q\n", users), 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())

	emulator := exec.CommandContext(t.Context(), "/usr/bin/python3", "-B", "-m", "sushy_tools.emulator.main", "--fake",
		"--config", config, "--interface", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	emulator.Env, emulator.Stderr = []string{"PYTHONPATH=" + source, "TMPDIR=" + dir}, t.Output()
	require.NoError(t, emulator.Start())
	t.Cleanup(func() { _ = emulator.Wait() })
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", free.Addr().String())
		return err == nil && connection.Close() == nil
	}, time.Minute, 100*time.Millisecond)

	address := "http://" + free.Addr().String()
	read := check(t, address).screen()
	exercised := check(t, address, "--exercise", "--yes").screen()
	assertGolden(t, "sushy-tools", read+"-- with --exercise\n"+changes(exercised, read))

	file := filepath.Join(dir, "recording.json")
	require.Equal(t, read, check(t, address, "--record", file).screen())
	// Its system's id is a UUID, which a recording replaces.
	uuid := regexp.MustCompile(`[0-9a-f]{8}-[-0-9a-f]{27}`)
	replayed := check(t, replayFile(t, file).Address()).screen()
	require.Equal(t, uuid.ReplaceAllString(read, "UUID"), uuid.ReplaceAllString(replayed, "UUID"))
	require.NotContains(t, replayed, uuid.FindString(read))
}
