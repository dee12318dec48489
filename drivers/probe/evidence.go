package probe

import (
	"context"
	"errors"

	"unironic/drivers"
	"unironic/drivers/ipmi"
)

// readConsole opens no console: that could keep a person out, and would be a second login.
func (b *BMC) readConsole(ctx context.Context) (Finding, error) {
	route, err := b.connections.ConsoleRoute(ctx, b.protocol(), b.driverInfo())
	if err != nil {
		return Finding{}, err
	}
	if route.Doubt != "" {
		b.report.Notes = append(b.report.Notes,
			"the console needs --driver-info redfish_console_port, as the address seems forwarded")
	}
	machine, isIPMI := b.Machine.(*ipmi.Machine)
	if !isIPMI {
		return Finding{Verdict: Yes, Detail: route.String() + ", by the BMC's word; not opened"}, nil
	}
	if err = machine.CheckConsole(ctx); errors.Is(err, drivers.ErrConsoleInUse) {
		return Finding{Verdict: Yes, Detail: "Serial-over-LAN is enabled, and in use now"}, nil
	}
	return Finding{Verdict: Yes, Detail: "Serial-over-LAN is enabled"}, err
}

func (b *BMC) readLogs(ctx context.Context) (Finding, error) {
	logs, err := b.Machine.(drivers.LogReader).HardwareLogs(ctx)
	var names []string
	for _, log := range logs {
		names = append(names, log.Name)
	}
	return Finding{Verdict: Yes, Detail: b.quote(firstOf(names))}, err
}
