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

// Boards ship with these in place of a UUID or serial number. They would make strangers look alike.
var placeholders = []string{
	"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff", "03000200-0400-0500-0006-000700080009",
	"0123456789", "default string", "n/a", "na", "none", "not specified", "to be filled by o.e.m.", "unknown",
}

// Identify reads what the BMC knows of the machine.
func (m *Machine) Identify(ctx context.Context) (drivers.Identity, error) {
	return run(ctx, m, "identify the system", func(c *operation) (drivers.Identity, error) {
		system, err := c.system(ctx)
		if err != nil {
			return drivers.Identity{}, err
		}
		maker, err := c.maker(ctx, system)
		if err != nil {
			return drivers.Identity{}, err
		}
		identity := drivers.Identity{
			Machine:  c.systemName(),
			UUID:     strings.ToLower(realName(system.UUID)),
			Serial:   system.serial(maker),
			Vendor:   cmp.Or(realName(maker.bmc), realName(maker.system)),
			Model:    realName(system.Model),
			BootMode: bootModes[system.Boot.text(fieldMode)],
		}
		if system.SecureBoot != "" {
			// While a change is pending this answers 500, which leaves the state unknown.
			var secure struct{ SecureBootEnable flag }
			if _, err := c.get(ctx, system.SecureBoot, &secure); err == nil && secure.SecureBootEnable.known {
				identity.SecureBoot = &secure.SecureBootEnable.on
			}
		}
		return identity, nil
	})
}

func (s *computerSystem) serial(maker maker) string {
	if maker.is("dell") { // The service tag; SerialNumber is the board's.
		return cmp.Or(realName(s.SKU), realName(s.SerialNumber))
	}
	return realName(s.SerialNumber)
}

func realName(text string) string {
	text = redact.Line(text, maxName)
	if slices.Contains(placeholders, strings.ToLower(text)) {
		return ""
	}
	return text
}

// maker names who made the BMC and who the machine; in a white box they differ.
type maker struct{ bmc, system string }

func (c *operation) maker(ctx context.Context, system *computerSystem) (maker, error) {
	root, err := c.service.serviceRoot(ctx)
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
