package steps

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/conductor/plan"
	"unironic/drivers"
)

func TestOnlyANewVersionIsAChange(t *testing.T) {
	t.Parallel()
	type versions map[string]string
	for name, test := range map[string]struct {
		subject     string
		before, now versions
		want        bool
	}{
		"a named component":              {"bios", versions{"bios": "1"}, versions{"bios": "2"}, true},
		"another component":              {"bios", versions{"bios": "1"}, versions{"bios": "1", "bmc": "2"}, false},
		"a component that is not listed": {"bmc", versions{"bmc": "1"}, versions{}, false},
		"any, for an unnamed image": {
			plan.SubjectFirmware, versions{"bios": "1", "bmc": "1"}, versions{"bmc": "2"}, true,
		},
		"adapters that appear": {
			plan.SubjectFirmware, versions{"bios": "1"}, versions{"bios": "1", "nic:1": "2"}, false,
		},
		"an adapter by another name": {"nic:x", versions{"nic:1": "1"}, versions{"nic:1": "2"}, true},
		"an adapter that vanishes": {
			"nic:1", versions{"nic:1": "1", "nic:2": "5"}, versions{"nic:2": "5"}, false,
		},
	} {
		look := func(listed versions) string {
			var components []drivers.FirmwareComponent
			for component, version := range listed {
				components = append(components, drivers.FirmwareComponent{Component: component, Version: version})
			}
			return firmwareVersion(components, test.subject)
		}
		assert.Equal(t, test.want, changed(look(test.before), look(test.now)), name)
	}
}
