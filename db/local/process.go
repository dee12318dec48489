package local

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
)

const keptLines = 6

// process is a child: initdb or the postmaster.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// Read these only once exited is closed.
	err       error
	lastLines []string
}

// environment passes on nothing that redirects PostgreSQL, such as PGDATA,
// and none of our secrets.
func environment() []string {
	env := []string{"LC_ALL=C", "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// inheritedPath is the name by which a child finds the index-th folder it
// inherits. Going through the descriptor skips the folder's parents, which
// may be closed to the child's account, and keeps the name short and plain.
func inheritedPath(index int, dir *os.File) string {
	if !hasDescriptorPaths {
		return dir.Name()
	}
	return fmt.Sprintf("/proc/self/fd/%d", 3+index)
}

// spawn starts a PostgreSQL program. On Linux, the program gets the signal whenOrphaned if this process dies first.
func (s *Server) spawn(
	program string, args []string, inherit []*os.File, whenOrphaned syscall.Signal,
) (*process, error) {
	reader, writer := io.Pipe()
	cmd := exec.Command(filepath.Join(s.binaries.dir, program), args...) //nolint:noctx // stopped by signals, in stages
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", environment(), inherit
	cmd.Stdout, cmd.Stderr = writer, writer
	cmd.WaitDelay = time.Second // backends of a killed postmaster keep its output open
	// Its own session keeps the terminal's Ctrl-C away from it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: s.folder.account.credential}
	signalWhenOrphaned(cmd.SysProcAttr, whenOrphaned)

	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.exited)
		p.readOutput(reader, s.config.Log)
	}()
	go func() {
		defer writer.Close()
		// Linux sends that signal when the thread that started the child ends, so keep the thread alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		<-p.exited
		return nil, err
	}
	return p, nil
}

func (p *process) readOutput(output io.Reader, log zerolog.Logger) {
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		if line == "" {
			continue
		}
		level := zerolog.DebugLevel
		if strings.HasPrefix(line, "PANIC:") || strings.Contains(line, "was terminated by signal") {
			level = zerolog.ErrorLevel
		}
		log.WithLevel(level).Str("program", filepath.Base(p.cmd.Path)).Msg(line)
		p.lastLines = append(p.lastLines[max(0, len(p.lastLines)+1-keptLines):], line)
	}
	_, _ = io.Copy(io.Discard, output) // an overlong line must not block the child
}

// failure describes how the process ended, with the last lines of its output.
func (p *process) failure() error {
	return fmt.Errorf("%s ended (%s): %s",
		filepath.Base(p.cmd.Path), p.cmd.ProcessState, strings.Join(p.lastLines, "; "))
}
