package ipmi

import (
	"context"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

// Overview reads the BMC's device id and the product area of its FRU.
func (m *Machine) Overview(ctx context.Context) (drivers.Overview, error) {
	return run(ctx, m, "describe the system", func(s *session) (drivers.Overview, error) {
		vendor, err := s.vendor(ctx)
		if err != nil {
			return drivers.Overview{}, err
		}
		overview := drivers.Overview{
			BMCVendor: vendor, Login: s.describeLogin(),
			Manufacturer: s.productText(ctx, fruMakerField), Model: s.productText(ctx, fruNameField),
		}
		// The major number's top bit is a status, and the minor number is in decimal digits.
		if id := s.askIfKnown(ctx, types.CommandGetDeviceID, 4); id[2]|id[3] != 0 {
			overview.BMCVersion = fmt.Sprintf("%d.%02x", id[2]&0x7f, id[3])
		}
		return overview, ctx.Err()
	})
}

func (s *session) describeLogin() string {
	if frames, plus := s.frames.(*lanplus); plus {
		for _, suite := range s.config.suites {
			if algorithmsOf(suite) == frames.algorithms {
				return fmt.Sprintf("IPMI 2.0 with cipher suite %d", suite)
			}
		}
	}
	return "IPMI 1.5"
}

// MayControl reports whether the privilege level that logins ask for allows changes of power and boot device.
func (m *Machine) MayControl() bool { return m.config.privilege >= types.PrivilegeLevelOperator }
