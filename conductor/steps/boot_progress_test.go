package steps

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

// stagedMachine shows one boot progress while it is off, and another while it is on.
type stagedMachine struct {
	*fakeMachine
	off, on drivers.BootProgress
	err     error
	looks   int
}

func (m *stagedMachine) shown() drivers.BootProgress {
	if m.power == drivers.PowerOn {
		return m.on
	}
	return m.off
}

func (m *stagedMachine) PowerAndHealth(context.Context) (drivers.PowerState, drivers.HealthReport, error) {
	return m.power, drivers.HealthReport{Progress: m.shown()}, nil
}

func (m *stagedMachine) BootProgress(context.Context) (drivers.BootProgress, error) {
	if m.looks++; m.err != nil {
		return drivers.BootProgress{}, m.err
	}
	return m.shown(), nil
}

func TestATimeoutSaysWhereTheBMCHasTheMachine(t *testing.T) {
	t.Parallel()
	memory := drivers.BootProgress{State: drivers.POSTRunning, Mark: "memory", Stage: "memory initialisation"}
	running := drivers.BootProgress{State: drivers.POSTOver, Mark: "os", Stage: "a running operating system"}
	idle := drivers.BootProgress{State: drivers.POSTOver, Mark: "idle", Stage: drivers.StageAfterPOST}
	setup := drivers.BootProgress{State: drivers.POSTOver, Mark: "setup", Stage: drivers.StageSetup}
	for name, test := range map[string]struct {
		machine       stagedMachine
		fetched       pxe.Milestone
		says, saysNot string
		milestones    int
	}{
		"stuck":                 {stagedMachine{off: running, on: memory}, "", "is stuck in memory initialisation", "ISO", 1},
		"in setup":              {stagedMachine{on: setup}, "", "stuck in the firmware's setup utility", "hardware", 1},
		"past POST":             {stagedMachine{on: running}, "", "shows the machine in a running operating", "stuck", 1},
		"with nothing to boot":  {stagedMachine{on: idle}, "", "POST is over", "stuck", 1},
		"the last boot's end":   {stagedMachine{off: running, on: running}, "", "The last thing seen", "running", 0},
		"the last boot's hang":  {stagedMachine{off: memory, on: memory}, "", "before the power-on too", "is stuck", 0},
		"a BMC that lags":       {stagedMachine{on: memory}, pxe.MilestoneKernel, "never asked for the ramdisk", "stuck", 1},
		"a BMC that reads ISOs": {stagedMachine{on: memory}, pxe.MilestoneISORead, "is stuck in memory", "ramdisk", 1},
		"a BMC that is silent":  {stagedMachine{err: errSilent}, "", "The last thing seen", "stuck", 0},
		"a refused login":       {stagedMachine{err: drivers.ErrCredentials}, "", "The last thing seen", "stuck", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, machine := newRig(t), &test.machine
			machine.fakeMachine, r.connection = r.bmc, machine
			r.bmc.onBoot = func(drivers.BootDevice) { r.store.reach(string(test.fetched)) }
			failed := r.run(untilTheAgentCalls(model.OpDeploy)(r))
			require.NotNil(t, failed)
			assert.Equal(t, model.ProblemAgentSilent, failed.problem)
			assert.Contains(t, failed.text, test.says)
			assert.NotContains(t, failed.text, test.saysNot)
			assert.Len(t, stagesOf(r.store.boot), test.milestones)
			assert.Less(t, machine.looks, int(r.tools.AgentTimeout/time.Minute)+10)
			if strings.Contains(name, "refused") {
				assert.Equal(t, 1, machine.looks)
			}
		})
	}
}
