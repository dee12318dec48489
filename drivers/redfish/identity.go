package redfish

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"unironic/drivers"
	"unironic/internal/redact"
)

const maxName = 255

// Boards ship with these in place of a UUID or serial number. They would make different machines look like duplicates.
var placeholders = []string{
	"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff",
	"03000200-0400-0500-0006-000700080009",
	"0123456789", "default string", "n/a", "na", "none", "not specified", "to be filled by o.e.m.", "unknown",
}

// Identify reads what the BMC knows of the machine.
func (m *Machine) Identify(ctx context.Context) (drivers.Identity, error) {
	return run(ctx, m, "identify the system", func(op *operation) (drivers.Identity, error) {
		system, err := op.system(ctx)
		if err != nil {
			return drivers.Identity{}, err
		}
		maker, err := op.maker(ctx, system)
		if err != nil {
			return drivers.Identity{}, err
		}
		hardware := system.hardware()
		identity := drivers.Identity{
			Machine:      op.systemName(),
			UUID:         strings.ToLower(cleanName(system.UUID)),
			Serial:       system.serial(maker),
			Vendor:       cmp.Or(cleanName(maker.bmc), cleanName(maker.system)),
			Manufacturer: cleanName(maker.system),
			Model:        cleanName(system.Model),
			BootMode:     bootModes[system.Boot.text(fieldMode)],
			MemoryMB:     hardware.memoryMB(),
			Threads:      hardware.ProcessorSummary.LogicalProcessorCount.value,
		}
		if system.SecureBoot != "" {
			// While a change is pending this answers 500, which leaves the state unknown.
			var secure struct{ SecureBootEnable flag }
			if _, err := op.get(ctx, system.SecureBoot, &secure); err == nil && secure.SecureBootEnable.known {
				identity.SecureBoot = &secure.SecureBootEnable.on
			}
		}
		return identity, nil
	})
}

func (s *computerSystem) serial(maker maker) string {
	if maker.is("dell") { // The service tag; SerialNumber is the board's.
		return cmp.Or(cleanName(s.SKU), cleanName(s.SerialNumber))
	}
	return cleanName(s.SerialNumber)
}

func cleanName(text string) string {
	text = redact.Line(text, maxName)
	if slices.Contains(placeholders, strings.ToLower(text)) {
		return ""
	}
	return text
}

// maker holds the makers of the BMC and of the machine, which differ in a white-box server.
type maker struct{ bmc, system string }

func (op *operation) maker(ctx context.Context, system *computerSystem) (maker, error) {
	root, err := op.service.serviceRoot(ctx)
	if absent(err) {
		return maker{system: system.Manufacturer}, nil
	} else if err != nil {
		return maker{}, err
	}
	return maker{bmc: root.Vendor, system: system.Manufacturer}, nil
}

// is reports whether either name has one of the lower-case words.
func (m maker) is(words ...string) bool {
	names := strings.FieldsFunc(strings.ToLower(m.bmc+" "+m.system), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
}
