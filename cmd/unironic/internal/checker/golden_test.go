package checker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"unironic/drivers/sim"
)

const sharedRecordings = "../../../../../shared/redfish/"

func TestRecordedServers(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"ami-nvidia-dgx-h100", "dell-r750", "hpe-dl385-gen10plus", "lenovo-sr670-v2", "openbmc-nvidia-gb200",
		"supermicro-sys-821ge", "full/dell-r750", "full/lenovo-sr670-v2", "full/openbmc-nvidia-bluefield",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(sharedRecordings); err != nil && os.Getenv("CI") == "" {
				t.Skipf("the recordings are not beside the repository: %v", err)
			}
			recording, err := sim.ReadRecording(sharedRecordings + name + ".json")
			require.NoError(t, err)
			replay, err := sim.StartReplay(recording, sim.Config{Password: testPassword})
			require.NoError(t, err)
			defer replay.Close()
			screen := check(t, replay.Address()).screen()
			assertGolden(t, "shared/"+strings.ReplaceAll(name, "/", "-"), screen)
			assert.LessOrEqual(t, strings.Count(screen, "\n"), 30, "one screen")
			assert.Zero(t, replay.OpenSessions())
		})
	}
}

// Each quirk's section has the lines that differ from the plain machine's screens. The exercise shows that the verdicts
// of reading are true, and the simulator that the exercise's are.
func TestEachQuirk(t *testing.T) {
	t.Parallel()
	screens := func(t *testing.T, quirks ...sim.Quirk) (read, exercised string) {
		_, machine := startMachine(t, sim.Config{Lag: 100 * time.Millisecond}, sim.MachineConfig{Quirks: quirks})
		before := state(machine)
		read = check(t, machine.Address()).screen()
		counts := machine.Snapshot().Counts
		assert.Zero(t, counts.BMCWrites, "reading writes nothing")
		assert.Zero(t, counts.FailedLogins)
		assert.Equal(t, before, state(machine))

		var run invocation
		if slices.Contains(quirks, sim.OverrideReadsHdd) {
			run.patience = 4 * time.Second
		}
		exercised = run.check(t, machine.Address(), "--exercise", "--yes").screen()
		assert.Equal(t, before, state(machine), "everything is put back")
		counts = machine.Snapshot().Counts
		assert.Equal(t, []int{1, 1}, []int{counts.Boots, counts.ForcedOffs})
		return read, exercised
	}
	plainRead, plainExercised := screens(t)
	assertGolden(t, "simulator", plainRead)
	assertGolden(t, "simulator-exercise", plainExercised)

	quirks := slices.Concat(sim.Quirks(), sim.MaintenanceQuirks(), sim.SlowQuirks())
	sections := make([]string, len(quirks))
	var group errgroup.Group
	group.SetLimit(8) // They mostly wait.
	for i, quirk := range quirks {
		group.Go(func() error {
			t.Run(string(quirk), func(t *testing.T) {
				read, exercised := screens(t, quirk)
				sections[i] = fmt.Sprintf("== %s\n%s", quirk, changes(read, plainRead))
				if differs := changes(exercised, plainExercised+changes(read, plainRead)); differs != "" {
					sections[i] += "-- with --exercise\n" + differs
				}
			})
			return nil
		})
	}
	require.NoError(t, group.Wait())
	if !slices.Contains(sections, "") { // -run has not left any out.
		assertGolden(t, "quirks", strings.Join(sections, ""))
	}
}

func TestSimulatedIPMI(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{IPMI: true, PoweredOn: true})
	before := state(machine)
	read := check(t, ipmiAddress(machine)).screen()
	assert.Zero(t, machine.Snapshot().BMCWrites)
	exercised := check(t, ipmiAddress(machine), "--exercise", "--yes").screen()
	assertGolden(t, "ipmi", read+"-- with --exercise\n"+changes(exercised, read))
	assert.Equal(t, before, state(machine))
	assert.Equal(t, 1, machine.Snapshot().ForcedOffs)
}

func TestPyghmi(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3"
	if _, err := os.Stat("/usr/lib/python3/dist-packages/pyghmi"); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "install the Debian package python3-pyghmi")
		t.Skip("needs the Debian package python3-pyghmi")
	}
	log := filepath.Join(t.TempDir(), "changes")
	server := exec.CommandContext(t.Context(), python, "../../../../drivers/ipmi/testdata/pyghmi_bmc.py",
		"--log", log, "--password", testPassword)
	server.Stderr = t.Output()
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	var port int
	_, err = fmt.Fscan(output, &port)
	require.NoError(t, err)
	address := fmt.Sprintf("ipmi://127.0.0.1:%d", port)

	read := check(t, address, "--timeout", "1m").screen()
	require.NoFileExists(t, log, "reading changes nothing")
	exercised := check(t, address, "--timeout", "1m", "--exercise", "--yes").screen()
	assertGolden(t, "pyghmi", read+"-- with --exercise\n"+changes(exercised, read))
	changed, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Equal(t, []string{"network", "default", "on", "off"}, strings.Fields(string(changed)),
		"the machine never starts with the override to the network")
}
