package ipmi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const bootFlagsSize = 5

// SaveBootOverride keeps the boot flags whole. Flags that are not marked valid have been used up, and name no target.
func (m *Machine) SaveBootOverride(ctx context.Context) (drivers.SavedOverride, error) {
	return run(ctx, m, "read the boot device", func(s *session) (drivers.SavedOverride, error) {
		answer, err := s.ask(ctx, types.CommandGetSystemBootOptions, 4, paramBootFlags, 0, 0)
		if err != nil {
			return drivers.SavedOverride{}, err
		}
		var data [bootFlagsSize]byte
		copy(data[:], answer[2:])
		saved := drivers.SavedOverride{Data: string(data[:])}
		if flags := (bootFlags{flags: data[0], selector: data[1] & selectorMask}); flags.flags&flagValid != 0 &&
			flags.selector != 0 {
			saved.Target = cmp.Or(string(flags.override().Device), fmt.Sprintf("device 0x%02x", flags.selector))
			saved.Persistent = flags.flags&flagPersistent != 0
		}
		return saved, nil
	})
}

// RestoreBootOverride writes the saved flags.
func (m *Machine) RestoreBootOverride(ctx context.Context, saved drivers.SavedOverride) error {
	var data [bootFlagsSize]byte
	copy(data[:], saved.Data)
	_, err := run(ctx, m, "put the boot device back", func(s *session) (struct{}, error) {
		return struct{}{}, s.writeBootFlags(ctx, bootFlags{flags: data[0], selector: data[1], rest: [3]byte(data[2:])})
	})
	return err
}
