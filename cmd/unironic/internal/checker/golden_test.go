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
			file := sharedRecordings + name + ".json"
			replay := replayFile(t, file)
			screen, recorded := recordAndReplay(t, replay.Address())
			assertScrubbed(t, file, recorded)
			assertGolden(t, "shared/"+strings.ReplaceAll(name, "/", "-"), screen)
			assert.LessOrEqual(t, strings.Count(screen, "\n"), 28, "one screen")
			assert.Zero(t, replay.OpenSessions())
		})
	}
}

func allQuirks() []sim.Quirk {
	return slices.Concat(sim.Quirks(), sim.MaintenanceQuirks(), sim.SlowQuirks())
}

// packed puts up to eight quirks in each machine, to save time.
func packed(quirks []sim.Quirk) (machines [][]sim.Quirk) {
	for _, quirk := range quirks {
		i := slices.IndexFunc(machines, func(has []sim.Quirk) bool {
			return len(has) < 8 && !slices.ContainsFunc(has, quirk.Excludes)
		})
		if i < 0 {
			i, machines = len(machines), append(machines, nil)
		}
		machines[i] = append(machines[i], quirk)
	}
	return machines
}

// Each quirk's section has the lines that differ from the plain machine's screen.
func TestReadingEachQuirk(t *testing.T) {
	t.Parallel()
	rack, _ := startMachine(t, sim.Config{}, sim.MachineConfig{})
	read := func(quirks ...sim.Quirk) string {
		machine, err := rack.Add(sim.MachineConfig{Quirks: quirks})
		require.NoError(t, err)
		before := state(machine)
		screen := check(t, machine.Address()).screen()
		counts := machine.Snapshot().Counts
		assert.Zero(t, counts.BMCWrites+counts.FailedLogins, "reading writes nothing: %s", quirks)
		assert.Equal(t, before, state(machine), quirks)
		return screen
	}
	plain := read()
	var sections strings.Builder
	assertGolden(t, "simulator", plain)
	for _, quirk := range allQuirks() {
		fmt.Fprintf(&sections, "== %s\n%s", quirk, changes(read(quirk), plain))
	}
	assertGolden(t, "quirks", sections.String())
}

// The exercise shows that reading has told the truth.
func TestExercisingEachQuirk(t *testing.T) {
	t.Parallel()
	exercise := func(t *testing.T, run invocation, quirks ...sim.Quirk) result {
		_, machine := startMachine(t, sim.Config{Lag: 100 * time.Millisecond}, sim.MachineConfig{Quirks: quirks})
		before := state(machine)
		got := run.check(t, machine.Address(), "--exercise", "--yes")
		assert.NoError(t, got.err)
		assert.Equal(t, before, state(machine), "everything is put back")
		counts := machine.Snapshot().Counts
		assert.Equal(t, []int{1, 1}, []int{counts.Boots, counts.ForcedOffs})
		return got
	}
	plain := exercise(t, invocation{}).screen()
	assertGolden(t, "simulator-exercise", plain)

	// The first hides the override, and the second would fail the tasks of other quirks.
	apart := []sim.Quirk{sim.OverrideReadsHdd, sim.TaskCompletesWithErrors}
	t.Run("apart", func(t *testing.T) {
		t.Parallel()
		hidden := exercise(t, invocation{patience: 4 * time.Second}, apart...)
		assert.Contains(t, hidden.words(), "Boot override maybe the BMC accepted cdrom, and shows disk")
	})
	together := slices.DeleteFunc(allQuirks(), func(q sim.Quirk) bool { return slices.Contains(apart, q) })
	for _, quirks := range packed(together) {
		t.Run(fmt.Sprint(quirks), func(t *testing.T) {
			t.Parallel()
			assert.Contains(t, exercise(t, invocation{}, quirks...).words(), "Power yes the machine went on and off "+
				"Boot override yes the BMC took an override to cdrom Virtual media yes the BMC took the ISO, and fetched it")
		})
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
