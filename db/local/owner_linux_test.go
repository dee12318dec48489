package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
)

const (
	ownerDirVariable = "LOCAL_TEST_OWNER_DIR"
	nobody           = 65534
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(ownerDirVariable); dir != "" {
		if err := runOwner(dir); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

// runOwner stands in for serve: it runs a server until its input ends.
func runOwner(dir string) error {
	server, err := Start(context.Background(), Config{Dir: dir, Log: zerolog.Nop(), Disposable: true})
	if err != nil {
		return err
	}
	fmt.Println(server.PID(), server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	return server.Stop()
}

type owner struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func spawnOwner(t *testing.T, dir string, as *syscall.Credential) owner {
	t.Helper()
	cmd := exec.Command("/proc/self/exe")
	cmd.Dir, cmd.Env = "/", append(os.Environ(), ownerDirVariable+"="+dir, "PGDATA=/nowhere", "PGPORT=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = cmd.Wait()
	})
	return owner{cmd, input, bufio.NewReader(output)}
}

func (o owner) firstLine() string {
	line, _ := o.output.ReadString('\n')
	return line
}

func (o owner) ready(t *testing.T) (postmaster int, url string) {
	t.Helper()
	line := o.firstLine()
	_, err := fmt.Sscan(line, &postmaster, &url)
	require.NoError(t, err, line)
	return postmaster, url
}

func (o owner) kill(t *testing.T) {
	t.Helper()
	require.NoError(t, o.Process.Kill())
	require.Error(t, o.Wait())
}

func TestPostgreSQLStopsWithAKilledOwnerAndLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := spawnOwner(t, dir, nil)
	postmaster, url := owner.ready(t)
	commitData(t, url)

	ownerGroup, err := syscall.Getpgid(owner.Process.Pid)
	require.NoError(t, err)
	postmasterGroup, err := syscall.Getpgid(postmaster)
	require.NoError(t, err)
	require.NotEqual(t, ownerGroup, postmasterGroup, "Ctrl-C goes to the whole group")

	owner.kill(t)

	require.Eventually(t, func() bool { return !isRunning(t, postmaster) }, waitTimeout, tick)
	requireData(t, start(t, dir).URL())
}

func TestOrphanIsStoppedByTheNextStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := spawnOwner(t, dir, nil)
	orphan, url := owner.ready(t)
	commitData(t, url)
	// Frozen, it cannot act on the news of its owner's death.
	require.NoError(t, syscall.Kill(orphan, syscall.SIGSTOP))
	require.Eventually(t, func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", orphan))
		return strings.Contains(string(status), "(stopped)")
	}, waitTimeout, tick)
	owner.kill(t)
	require.True(t, isRunning(t, orphan))

	server := start(t, dir)

	require.False(t, isRunning(t, orphan))
	requireData(t, server.URL())
}

func TestStaleProcessIDHarmsNoOtherPostgreSQL(t *testing.T) {
	t.Parallel()
	stranger := start(t, t.TempDir())
	strangerPID := stranger.PID()
	dir := t.TempDir()
	stopped := start(t, dir)
	require.NoError(t, stopped.Stop())
	require.NoError(t, os.WriteFile(stopped.folder.pidFile(), []byte(strconv.Itoa(strangerPID)+"\n"), 0o644))

	// A lingering backend holds the cluster's lock, so the file is consulted.
	lingering, err := os.Open(stopped.folder.clusterPath())
	require.NoError(t, err)
	defer lingering.Close()
	require.NoError(t, syscall.Flock(int(lingering.Fd()), syscall.LOCK_EX))
	ctx, cancel := context.WithTimeout(t.Context(), 2*ownerExitGrace)
	defer cancel()
	_, err = Start(ctx, stopped.config)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, lingering.Close())
	commitData(t, start(t, dir).URL())
	require.True(t, isRunning(t, strangerPID))
	require.Equal(t, strangerPID, stranger.PID())
}

func TestKillDuringInitdbLeavesNoHalfMadeCluster(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	draft := filepath.Join(dir, "postgres", "unfinished")
	owner := spawnOwner(t, dir, nil)
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(draft, "global", "pg_control"))
		return err == nil
	}, waitTimeout, tick)
	owner.kill(t)

	commitData(t, start(t, dir).URL())
	require.NoDirExists(t, draft)
}

func TestRootAndOrdinaryUsers(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as other users; the other tests now run as an ordinary one")
	}
	ordinary := &syscall.Credential{Uid: nobody, Gid: nobody}
	parent := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(parent), 0o755))
	require.NoError(t, os.Chmod(parent, 0o755))
	dir := filepath.Join(parent, "data")

	require.Contains(t, spawnOwner(t, dir, ordinary).firstLine(),
		"permission denied; give --data-dir a folder that user id 65534 can write")

	require.NoError(t, os.Mkdir(dir, 0o755))
	require.NoError(t, os.Chown(dir, nobody, nobody))
	owner := spawnOwner(t, dir, ordinary)
	_, url := owner.ready(t)
	commitData(t, url)
	require.NoError(t, owner.input.Close())
	require.NoError(t, owner.Wait())

	asRoot := start(t, dir)
	requireData(t, asRoot.URL())
	require.EqualValues(t, nobody, asRoot.folder.account.credential.Uid, "the cluster keeps its owner")
	require.NoError(t, asRoot.Stop())

	backup := filepath.Join(parent, "backup")
	require.NoError(t, exec.Command("cp", "-R", dir, backup).Run())
	restored := start(t, backup)
	requireData(t, restored.URL())

	for _, as := range []*syscall.Credential{nil, ordinary, restored.folder.account.credential} {
		probe := exec.Command(filepath.Join(restored.binaries.dir, "pg_isready"), "-d", restored.URL())
		probe.Dir, probe.SysProcAttr = "/", &syscall.SysProcAttr{Credential: as}
		require.Equal(t, as == nil, probe.Run() == nil, "only root reaches root's socket, tried as %v", as)
	}
}
