package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// clientFolder names the folder that holds a client's baremetal, openstack and python3. The default
// is that of the program on PATH.
const clientFolder = "UNIRONIC_CLIENT_DIR"

// interpreter starts a client's own shell once, since that takes seconds, and has it run each line
// of input. It answers in JSON: first with the client's commands, then with each result.
const interpreter = `
import io, json, shlex, sys, time

# --wait would look only every ten seconds.
time.sleep = lambda seconds, sleep=time.sleep: sleep(min(seconds, 0.2))

answers, printed = sys.stdout, io.StringIO()
sys.stdout = sys.stderr = printed
try:
    if sys.argv.pop() == "openstack":
        from openstackclient.shell import OpenStackShell as Shell
        prefix = ["baremetal"]
    else:
        from ironicclient.shell import App as Shell
        prefix = []
    shell = Shell()
    shell.options, _ = shell.parser.parse_known_args([])
    shell.command_options, shell.interactive_mode = [], False
    shell.configure_logging()
    shell.initialize_app([])
    print(json.dumps([name for name, _ in shell.command_manager]), file=answers, flush=True)

    for line in sys.stdin:
        printed.seek(0)
        printed.truncate()
        words = prefix + shlex.split(line)
        command = shell.command_manager.find_command(words)[1]
        try:
            status = shell.run_subcommand(words)
        except SystemExit as refusal:
            status = refusal.code
        print(json.dumps({"command": command, "status": status, "output": printed.getvalue()}),
              file=answers, flush=True)
finally:
    sys.stderr = sys.__stderr__
    sys.stderr.write(printed.getvalue())
`

// cli is a running client.
type cli struct {
	t        testing.TB
	lines    io.Writer
	answers  *json.Decoder
	commands []string
	ran      map[string]bool
}

func findClient(t testing.TB, program string) string {
	path, err := exec.LookPath(filepath.Join(os.Getenv(clientFolder), program))
	if err != nil {
		require.Empty(t, os.Getenv("CI"), "%v", err)
		t.Skipf("the client is not installed: %v", err)
	}
	path, err = filepath.EvalSymlinks(path)
	require.NoError(t, err)
	return path
}

// clientEnvironment has the settings given as its only OS_ variables.
func clientEnvironment(t testing.TB, settings ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(),
		func(variable string) bool { return strings.HasPrefix(variable, "OS_") })
	return slices.Concat(inherited, settings, []string{"no_proxy=*", "XDG_CACHE_HOME=" + t.TempDir()})
}

// baremetal runs the stock client as a program, which takes seconds, and returns what it printed.
func (s *site) baremetal(args ...string) string {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), findClient(s.t, "baremetal"), args...)
	command.Env = clientEnvironment(s.t, "OS_AUTH_TYPE=none", "OS_ENDPOINT="+s.url)
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	require.NoError(s.t, err, "baremetal %s: %s", args, &complaints)
	return strings.TrimSpace(string(printed))
}

// startCLI starts baremetal or openstack in the interpreter.
func startCLI(t testing.TB, program string, settings ...string) *cli {
	python := filepath.Join(filepath.Dir(findClient(t, program)), "python3")
	command := exec.CommandContext(t.Context(), python, "-c", interpreter, program)
	command.Env = clientEnvironment(t, settings...)
	var complaints output
	command.Stderr = &complaints
	lines, err := command.StdinPipe()
	require.NoError(t, err)
	answers, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // the test's context has ended it
		if t.Failed() {
			t.Logf("%s said: %s", program, &complaints)
		}
	})
	c := &cli{t: t, lines: lines, answers: json.NewDecoder(answers), ran: map[string]bool{}}
	require.NoError(t, c.answers.Decode(&c.commands))
	return c
}

func (c *cli) has(command string) bool { return slices.Contains(c.commands, command) }

func (c *cli) try(line string) (status int, printed string) {
	c.t.Helper()
	_, err := fmt.Fprintln(c.lines, line)
	require.NoError(c.t, err)
	var result struct {
		Command, Output string
		Status          int
	}
	require.NoError(c.t, c.answers.Decode(&result), line)
	c.ran[result.Command] = true
	return result.Status, strings.TrimSpace(result.Output)
}

// run returns what a command printed. It must succeed, and print each of the texts.
func (c *cli) run(line string, texts ...string) string {
	c.t.Helper()
	status, printed := c.try(line)
	require.Zero(c.t, status, "%s: %s", line, printed)
	for _, text := range texts {
		require.Contains(c.t, printed, text, line)
	}
	return printed
}

func (c *cli) refused(line, reason string) {
	c.t.Helper()
	status, printed := c.try(line)
	require.NotZero(c.t, status, "%s: %s", line, printed)
	require.Contains(c.t, printed, reason, line)
}

// value returns one column of what a command prints. Warnings come before it.
func (c *cli) value(line, column string) string {
	c.t.Helper()
	printed := c.run(line + " -f value -c " + column)
	return printed[strings.LastIndex(printed, "\n")+1:]
}
