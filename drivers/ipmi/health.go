package ipmi

import (
	"cmp"
	"context"
	"strings"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

// chassisFaults are the bits of the chassis status that tell of a present fault, gravest first. An open lid, and the
// cause of the last power event, are none.
var chassisFaults = []struct {
	index  int
	bit    byte
	health drivers.Health
	name   string
}{
	{0, 1 << 3, drivers.HealthCritical, "a main power fault"},
	{0, 1 << 1, drivers.HealthCritical, "a power overload"},
	{0, 1 << 4, drivers.HealthWarning, "a power control fault"},
	{2, 1 << 3, drivers.HealthWarning, "a cooling or fan fault"},
	{2, 1 << 2, drivers.HealthWarning, "a drive fault"},
}

// PowerAndHealth reads the chassis status. It gives no verdict on the system itself, since Ironic has none for IPMI.
func (m *Machine) PowerAndHealth(ctx context.Context) (drivers.PowerState, drivers.HealthReport, error) {
	status, err := run(ctx, m, "read the power state", func(s *session) ([]byte, error) {
		return s.ask(ctx, types.CommandGetChassisStatus, 1)
	})
	if err != nil {
		return drivers.PowerUnknown, drivers.HealthReport{}, err
	}
	return powerIn(status), healthIn(status), nil
}

func healthIn(chassisStatus []byte) drivers.HealthReport {
	var worst drivers.Health
	var names []string
	for _, fault := range chassisFaults {
		if fault.index < len(chassisStatus) && chassisStatus[fault.index]&fault.bit != 0 {
			worst, names = cmp.Or(worst, fault.health), append(names, fault.name)
		}
	}
	if worst == "" {
		return drivers.HealthReport{Overall: drivers.HealthOK}
	}
	return drivers.HealthReport{Overall: worst, Evidence: "the chassis status shows " + strings.Join(names, " and ")}
}
