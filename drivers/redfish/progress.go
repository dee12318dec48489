package redfish

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"unironic/drivers"
	"unironic/internal/redact"
)

var bootStages = map[string]drivers.BootProgress{
	"PrimaryProcessorInitializationStarted":   {State: drivers.POSTRunning, Stage: "processor initialisation"},
	"BusInitializationStarted":                {State: drivers.POSTRunning, Stage: "bus initialisation"},
	"MemoryInitializationStarted":             {State: drivers.POSTRunning, Stage: "memory initialisation"},
	"SecondaryProcessorInitializationStarted": {State: drivers.POSTRunning, Stage: "secondary processor initialisation"},
	"PCIResourceConfigStarted":                {State: drivers.POSTRunning, Stage: "PCI resource configuration"},
	"SystemHardwareInitializationComplete":    {State: drivers.POSTOver, Stage: drivers.StageAfterPOST},
	"SetupEntered":                            {State: drivers.POSTOver, Stage: drivers.StageSetup},
	"OSBootStarted":                           {State: drivers.POSTOver, Stage: "the start of an operating system"},
	"OSRunning":                               {State: drivers.POSTOver, Stage: "a running operating system"},

	// HPE's. A machine with nothing to boot gets no further than InPostDiscoveryComplete.
	"Reset":                   {State: drivers.POSTRunning, Stage: "the reset before POST"},
	"InPost":                  {State: drivers.POSTRunning, Stage: "POST"},
	"InPostDiscoveryStart":    {State: drivers.POSTRunning, Stage: "device discovery"},
	"InPostDiscoveryComplete": {State: drivers.POSTOver, Stage: drivers.StageAfterPOST},
	"FinishedPost":            {State: drivers.POSTOver, Stage: drivers.StageAfterPOST},
}

const maxStageName = 60

type progressFields struct {
	BootProgress struct{ LastState, LastStateTime, OemLastState string }
	Oem          struct{ Hpe, Hp struct{ PostState string } }
}

// BootProgress reads the system's BootProgress, or HPE's PostState where that tells more.
func (m *Machine) BootProgress(ctx context.Context) (drivers.BootProgress, error) {
	return run(ctx, m, "read the boot progress", func(op *operation) (drivers.BootProgress, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.BootProgress{}, err
		}
		return op.bootProgress(system), nil
	})
}

func (op *operation) bootProgress(system *computerSystem) drivers.BootProgress {
	shown := system.progressFields
	state, since := shown.BootProgress.LastState, shown.BootProgress.LastStateTime
	hpe := cmp.Or(shown.Oem.Hpe.PostState, shown.Oem.Hp.PostState)
	if hpe != "" && bootStages[state].State == drivers.POSTUnknown {
		state, since = hpe, ""
	}
	progress, known := bootStages[state]
	if state == "OEM" {
		state = cmp.Or(shown.BootProgress.OemLastState, state)
	}
	isIdle := slices.Contains([]string{"", "None", "Null", "Unknown", "PowerOff"}, state)
	if !known && !isIdle {
		name := redact.Line(quote(state, op.service.secrets()), maxStageName)
		progress.Stage = "the vendor's stage " + name
	}
	progress.Mark = strings.TrimSpace(state + " " + since)
	if _, err := time.Parse(time.RFC3339, since); !known && !isIdle || since != "" && err != nil {
		progress.Mark = quote(progress.Mark, op.service.secrets()) // That is too slow for every poll.
	}
	return progress
}
