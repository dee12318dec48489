package integration

import (
	"bytes"
	"encoding/hex"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// succeed runs a command of the binary to its end, and returns its standard output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.Command(binary, args...)
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "%s", &complaints)
	return string(output)
}

func TestABackupRestoredOnAnEmptyMachineMovesNoHardware(t *testing.T) {
	t.Parallel()
	lost, empty, backup := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "backup.sql")
	s := newSite(t, "", sim.Config{}, "--max-concurrent-cleans", "1")
	serve := s.serve("--data-dir", lost).start()
	active, writing, idle := s.activeHost(sim.MachineConfig{}), s.writingHost(), s.availableHost(sim.MachineConfig{})
	held, switching := s.manageableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	held.ask("clean", cleanSteps("erase_devices", "hold", "erase_devices_metadata"))
	held.awaitState("clean hold")
	reached, release := switching.stall(anyBMCCall)
	switching.request(202, "PUT", "/states/power", object{"target": "power on"})
	await.Receive(t, reached)
	succeed(t, "backup", "--data-dir", lost, backup)
	release(sim.Proceed)

	// Life goes on after the backup: its plans and power states would now harm servers in use.
	writing.finishWriting()
	idle.deployDisk()
	held.run("unhold", "manageable")
	switching.await(node.settled)
	switching.power("power off")
	serve.stop()
	key, err := os.ReadFile(filepath.Join(lost, "secret.key"))
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(lost))
	before := map[*host]sim.Snapshot{}
	for _, h := range []*host{active, writing, idle, held, switching} {
		before[h] = h.Snapshot()
	}

	assert.Contains(t, newProcess(t, "restore", "--data-dir", empty, backup).refusal(), "copy the backup's key there")
	require.NoError(t, os.WriteFile(filepath.Join(empty, "secret.key"), key, 0o600))
	succeed(t, "restore", "--data-dir", empty, backup)
	succeed(t, "rekey", "--data-dir", empty)
	newKey, err := os.ReadFile(filepath.Join(empty, "secret.key"))
	require.NoError(t, err)
	assert.NotEqual(t, key, newKey)
	kept, err := filepath.Glob(filepath.Join(empty, "secret.key.until-*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	keptKey, err := os.ReadFile(kept[0])
	require.NoError(t, err)
	assert.Equal(t, key, keptKey)
	s.serve("--data-dir", empty, "--restore-power", "--power-sync-interval", "1s").start()

	assert.Empty(t, active.settle("active").LastError)
	assert.Contains(t, writing.settle("deploy failed").LastError, "restored from a backup")
	writing.explains("may have been deployed since the backup", "enrol, manage and adopt it",
		"Only if it is not in use. Deploy again")
	assert.Contains(t, switching.settle("manageable").LastError, "restored from a backup")
	assert.Contains(t, held.settle("clean failed").LastError, "restored from a backup")
	assert.Contains(t, idle.awaitStaleRecord("available"), "showed the machine off, and it is on")
	assert.Contains(t, writing.awaitStaleRecord("deploy failed"), "restored from a backup")
	assert.False(t, active.node().Maintenance)
	for h, was := range before {
		h.await(func(n node) bool { return n.Power != "" && (n.Power == "power on") == was.PoweredOn })
		assert.Empty(t, h.events("power_restored"), h.Name())
		now := h.Snapshot()
		assert.Equal(t, []any{was.BMCWrites, was.Steps, was.Running},
			[]any{now.BMCWrites, now.Steps, now.Running}, h.Name())
	}
	for h, was := range before {
		target := map[bool]string{true: "power off", false: "power on"}[was.PoweredOn]
		assert.Equal(t, target, h.power(target).Power, "its BMC password still works")
	}
	// The cleaning that the restore failed must have freed the only cleaning slot.
	s.manageableHost(sim.MachineConfig{}).run("provide", "available")
	assert.Equal(t, []string{"erase_devices succeeded full"}, held.erased(), "the one from before the backup")
}

func TestRestoringIntoAnOutsideDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	key := writeFile(t, "a key for the tests and nothing else")
	serve := s.serve().start()
	writing := s.writingHost()
	backup := succeed(t, "backup", "--database-url", s.databaseURL+"&pool_max_conns=3", "-")
	serve.stop()
	writes := writing.Snapshot().BMCWrites

	target := dbtest.URL(t)
	restore := func(key string, args ...string) *process {
		return newProcess(t,
			append([]string{"restore", "--database-url", target, "--secret-key-file", key}, args...)...)
	}
	assert.Contains(t, restore(key, writeFile(t, "SELECT 1;")).refusal(), "not written by unironic backup")
	assert.Contains(t, restore(key, writeFile(t, strings.TrimSuffix(backup, "COMMIT;\n"))).refusal(), "cut short")
	assert.Contains(t, restore(writeFile(t, "not the key that sealed it"), writeFile(t, backup)).refusal(),
		"wrong secret key")
	assert.Contains(t, restore(key, writeFile(t, backup)).refusal(), "not empty")

	// The original database plays the part of one restored from a disk snapshot.
	succeed(t, "restore", "--in-place", "--database-url", s.databaseURL, "--secret-key-file", key)
	for _, url := range []string{target, s.databaseURL} {
		serve := s.serve("--database-url", url).start()
		assert.Contains(t, writing.settle("deploy failed").LastError, "restored from a backup")
		assert.Equal(t, writes, writing.Snapshot().BMCWrites)
		serve.stop()
	}
}

func TestAnInterruptedCommandDoesNotPassForDone(t *testing.T) {
	t.Parallel()
	key := writeFile(t, "a key for the tests and nothing else")
	for _, args := range [][]string{{"migrate"}, {"restore", "--in-place"}, {"rekey", "--new-secret-key-file", key}} {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		p := newProcess(t,
			append(args, "--database-url", "postgres://unironic@"+silent.Addr().String()+"/db?connect_timeout=600")...)
		p.launch()
		connection, err := silent.Accept()
		require.NoError(t, err)
		p.signal(syscall.SIGTERM)
		await.Receive(t, p.exited)
		assert.Equal(t, 1, p.command.ProcessState.ExitCode(), args[0])
		assert.Contains(t, p.output.String(), "interrupted", args[0])
		require.NoError(t, errors.Join(connection.Close(), silent.Close()))
	}
}

func TestRekeySealsADatabaseThatHadNoKey(t *testing.T) {
	t.Parallel()
	url, first, second := dbtest.URL(t), writeFile(t, "the first key of the tests"),
		writeFile(t, "the second key of the tests")
	s := newSite(t, "", sim.Config{}, "--database-url", url)
	serve := s.serve().start()
	writing := s.writingHost()
	serve.stop()
	password := hex.EncodeToString([]byte(bmcPassword))
	require.Contains(t, succeed(t, "backup", "--database-url", url, "-"), password)

	succeed(t, "rekey", "--database-url", url, "--new-secret-key-file", first)
	assert.NotContains(t, succeed(t, "backup", "--database-url", url, "-"), password)
	succeed(t, "rekey", "--database-url", url, "--secret-key-file", first, "--new-secret-key-file", second)
	assert.Contains(t, s.serve("--secret-key-file", first).refusal(), "wrong secret key")
	s.serve("--secret-key-file", second).start()
	writing.finishWriting()
}
