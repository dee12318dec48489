package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARetainedBootKnowsItsMachine(t *testing.T) {
	t.Parallel()
	const (
		address, ipmi = "bmc.example:443/redfish/v1/systems/1", "ipmi://bmc.example:623"
		system        = "uuid:4c4c4544-0042-3510-8052-b4c04f4d4e32"
		another       = "uuid:4c4c4544-0031-4a10-8047-c3c04f395832"
	)
	mac := []string{"52:54:00:00:00:01"}
	boot := RetainedBoot{MachineIdentities: []string{address, system}, MACs: mac}
	for name, test := range map[string]struct {
		identities, macs []string
		same             bool
	}{
		"the same address":                  {[]string{address, system}, nil, true},
		"the same address, not yet reached": {[]string{address}, nil, true},
		"another protocol":                  {[]string{ipmi, system}, nil, true},
		"no BMC, and the same port":         {nil, mac, true},
		"no BMC, and another port":          {nil, []string{"52:54:00:00:00:02"}, false},
		"another machine at that address":   {[]string{address, another}, nil, false},
		"another machine with a common MAC": {[]string{"other.example:443/redfish/v1/systems/1", another}, mac, false},
	} {
		assert.Equal(t, test.same, boot.IsOn(&Node{MachineIdentities: test.identities}, test.macs), name)
	}
}
