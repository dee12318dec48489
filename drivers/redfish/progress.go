package redfish

import (
	"cmp"
	"context"
	"strings"

	"unironic/drivers"
)

var postStates = map[string]drivers.POSTState{
	"PrimaryProcessorInitializationStarted":   drivers.POSTRunning,
	"BusInitializationStarted":                drivers.POSTRunning,
	"MemoryInitializationStarted":             drivers.POSTRunning,
	"SecondaryProcessorInitializationStarted": drivers.POSTRunning,
	"PCIResourceConfigStarted":                drivers.POSTRunning,
	"SystemHardwareInitializationComplete":    drivers.POSTOver,
	"SetupEntered":                            drivers.POSTOver,
	"OSBootStarted":                           drivers.POSTOver,
	"OSRunning":                               drivers.POSTOver,

	// HPE's. A machine with nothing to boot gets no further than InPostDiscoveryComplete.
	"Reset":                   drivers.POSTRunning,
	"InPost":                  drivers.POSTRunning,
	"InPostDiscoveryStart":    drivers.POSTRunning,
	"InPostDiscoveryComplete": drivers.POSTOver,
	"FinishedPost":            drivers.POSTOver,
}

// BootProgress reads the system's BootProgress, or HPE's PostState where that tells more.
func (m *Machine) BootProgress(ctx context.Context) (drivers.BootProgress, error) {
	return run(ctx, m, "read the boot progress", func(op *operation) (drivers.BootProgress, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.BootProgress{}, err
		}
		var shown struct {
			BootProgress struct{ LastState, LastStateTime string }
			Oem          struct{ Hpe, Hp struct{ PostState string } }
		}
		_ = decode(system.source, &shown) // It decoded without error before.
		state, since := shown.BootProgress.LastState, shown.BootProgress.LastStateTime
		hpe := cmp.Or(shown.Oem.Hpe.PostState, shown.Oem.Hp.PostState)
		if hpe != "" && postStates[state] == drivers.POSTUnknown {
			state, since = hpe, ""
		}
		return drivers.BootProgress{State: postStates[state], Mark: quote(strings.TrimSpace(state+" "+since), nil)}, nil
	})
}
