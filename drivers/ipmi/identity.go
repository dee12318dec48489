package ipmi

import (
	"context"

	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/google/uuid"

	"unironic/drivers"
)

const supermicro = "Supermicro"

// vendors names some IANA enterprise numbers as Redfish services name their makers.
var vendors = map[int]string{
	2: "IBM", 11: "HPE", 343: "Intel", 674: "Dell", 2011: "Huawei", 5771: "Cisco", 7244: "Quanta",
	10368: "Fujitsu", 10876: supermicro, 19046: "Lenovo", 47196: "HPE", 47488: supermicro,
}

// Identify names the BMC's maker, and the machine's UUID and serial number where the BMC tells them. The UUID has its
// bytes as they came, since BMCs disagree on their order.
func (m *Machine) Identify(ctx context.Context) (drivers.Identity, error) {
	return run(ctx, m, "identify the system", func(s *session) (drivers.Identity, error) {
		vendor, err := s.vendor(ctx)
		if err != nil {
			return drivers.Identity{}, err
		}
		identity := drivers.Identity{Machine: m.config.MachineIdentity(), Vendor: vendor}
		var id uuid.UUID
		if copy(id[:], s.askIfKnown(ctx, types.CommandGetSystemGUID, len(id))); id != uuid.Nil {
			identity.UUID, identity.Serial = id.String(), s.productText(ctx, fruSerialField)
		}
		return identity, ctx.Err()
	})
}

// askIfKnown is ask for an optional command, which Ironic does without. Any failure gives an answer of zeros.
func (s *session) askIfKnown(ctx context.Context, command types.Command, answerLength int, data ...byte) []byte {
	answer, err := s.ask(ctx, command, answerLength, data...)
	if err != nil {
		return make([]byte, answerLength)
	}
	return answer
}

// vendor is empty if the BMC does not tell, as VirtualBMC may not.
func (s *session) vendor(ctx context.Context) (string, error) {
	id, err := s.ask(ctx, types.CommandGetDeviceID, 0)
	if err != nil && !declined(err) {
		return "", err
	}
	if len(id) < 9 {
		return "", nil
	}
	return vendors[int(id[6])|int(id[7])<<8|int(id[8]&0x0f)<<16], nil
}
