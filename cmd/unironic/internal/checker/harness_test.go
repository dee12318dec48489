package checker

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/probe"
	"unironic/drivers/sim"
)

var update = flag.Bool("update", false, "rewrite the golden screens in testdata")

const testPassword = "s3cret-Pa55"

// invocation is one run of the command, without a terminal.
type invocation struct {
	ctx context.Context
	// patience is short where a wait has to run out.
	patience time.Duration
	input    io.Reader
}

type result struct {
	out, notes string
	err        error
}

func (i invocation) run(t *testing.T, args ...string) result {
	t.Helper()
	if i.ctx == nil {
		i.ctx = t.Context()
	}
	var out, notes strings.Builder
	command := (&options{probe: probe.Options{Patience: i.patience}}).command()
	command.SilenceUsage, command.SilenceErrors = true, true
	command.SetArgs(args)
	command.SetIn(cmp.Or[io.Reader](i.input, strings.NewReader("")))
	command.SetOut(&out)
	command.SetErr(&notes)
	err := command.ExecuteContext(i.ctx)
	assert.NotContains(t, fmt.Sprint(out.String(), notes.String(), err), testPassword)
	return result{out.String(), notes.String(), err}
}

// check logs in as admin, with testPassword unless the arguments have another.
func (i invocation) check(t *testing.T, address string, args ...string) result {
	t.Helper()
	return i.run(t, append([]string{address, "--username", "admin", "--password", testPassword}, args...)...)
}

func check(t *testing.T, address string, args ...string) result {
	t.Helper()
	return invocation{}.check(t, address, args...)
}

func (r result) report(t *testing.T) (report probe.Report) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.out), &report), "%s %v", r.out, r.err)
	return report
}

// words is the screen without its line breaks.
func (r result) words() string { return strings.Join(strings.Fields(r.out), " ") }

var changing = []struct {
	form *regexp.Regexp
	with string
}{
	{regexp.MustCompile(`(127\.0\.0\.1:|ipmi_port=|on port )\d{5}`), "${1}PORT."},
	{regexp.MustCompile(`(?m)^(Latency +).*`), "${1}..."},
	{regexp.MustCompile(`(until|since) \d{4}-\d\d-\d\d`), "$1 DATE"},
}

// screen is the output and the exit status, without what changes from run to run.
func (r result) screen() string {
	text := r.out
	if r.err != nil {
		text += "exit 1: " + r.err.Error() + "\n"
	}
	for _, part := range changing {
		text = part.form.ReplaceAllString(text, part.with)
	}
	return strings.ReplaceAll(text, "PORT.", "PORT")
}

// changes lists the lines that are not in the other screen.
func changes(screen, from string) string {
	known := slices.Collect(strings.Lines(from))
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(screen)), func(line string) bool {
		return slices.Contains(known, line)
	}), "")
}

func assertGolden(t *testing.T, name, screen string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(screen), 0o644))
	}
	stored, _ := os.ReadFile(path) // A missing file differs too.
	assert.Equal(t, string(stored), screen,
		"if the new screen is true, run: go test ./cmd/unironic/internal/checker -update")
}

func startMachine(t *testing.T, rack sim.Config, machine sim.MachineConfig) (*sim.Rack, *sim.Machine) {
	t.Helper()
	rack.Password = testPassword
	started, err := sim.Start(rack)
	require.NoError(t, err)
	t.Cleanup(started.Close)
	added, err := started.Add(machine)
	require.NoError(t, err)
	return started, added
}

func plainMachine(t *testing.T, config sim.MachineConfig) *sim.Machine {
	t.Helper()
	_, machine := startMachine(t, sim.Config{}, config)
	return machine
}

func ipmiAddress(machine *sim.Machine) string {
	return fmt.Sprintf("ipmi://127.0.0.1:%d", machine.IPMIDriverInfo()["ipmi_port"])
}

// state is all that an exercise has to put back.
func state(machine *sim.Machine) string {
	s := machine.Snapshot()
	override := s.OverrideTarget + " " + s.OverrideEnabled
	if s.OverrideEnabled == "Disabled" || s.OverrideTarget == "None" {
		override = "none"
	}
	return fmt.Sprintf("on=%t override=%s mode=%s%s cd=%q usb=%q first=%s sessions=%d", s.PoweredOn, override,
		s.BootMode, s.StagedBootMode, s.CD, s.USB, s.FirstBootDevice, s.OpenSessions)
}
