package model

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// dellUUID is a recorded iDRAC's.
const dellUUID = "4c4c4544-0035-3410-8050-c6c04f314733"

func byRedfish(ip, id, serial string) *Node {
	address := ip + ":443/redfish/v1/systems/1"
	return &Node{
		MachineIdentities: []string{address, address + "#" + id, UUIDIdentity + id},
		Learned:           Learned{Identified: true, Serial: serial},
	}
}

func byIPMI(ip, id, serial string) *Node {
	return &Node{
		MachineIdentities: []string{"ipmi://" + ip + ":623", ip + ":623#", UUIDIdentity + id},
		Learned:           Learned{Identified: true, Serial: serial},
	}
}

func TestAUUIDMatchesInEveryVendorsByteOrder(t *testing.T) {
	t.Parallel()
	redfish := byRedfish("192.0.2.1", dellUUID, "")
	for guid, want := range map[string]bool{
		dellUUID:                               true,
		"44454c4c-3500-1034-8050-c6c04f314733": true, // SMBIOS
		"3347314f-c0c6-5080-1034-350044454c4c": true, // IPMI
		"3347314f-c0c6-5080-3410-00354c4c4544": true, // the same iDRAC's service root
		"4c4c4544-0035-3410-8050-c6c04f313347": false,
	} {
		ipmi := byIPMI("192.0.2.2", guid, "")
		assert.Equal(t, want, redfish.SameUUID(ipmi), guid)
		assert.Equal(t, want, ipmi.SameUUID(redfish), guid)
	}
}

func TestByteOrdersAreMutual(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{1})
	for range 200 {
		id := uuid.Must(uuid.NewRandomFromReader(random)).String()
		require.Contains(t, byteOrders(id), id)
		for _, order := range byteOrders(id) {
			require.Contains(t, byteOrders(order), id)
		}
	}
}

func TestPlaceholdersMatchNothing(t *testing.T) {
	t.Parallel()
	for _, id := range append([]string{
		"00000000-0000-0000-0000-000000000000", "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF", "not a uuid", "",
		"00000000-0000-0000-0000-000000000001", "00020003-0004-0005-0006-000700080009",
	}, placeholderUUIDs...) {
		assert.False(t, byRedfish("192.0.2.1", id, "").SameUUID(byIPMI("192.0.2.2", id, "")), id)
	}
	ignoring, other := byRedfish("192.0.2.1", dellUUID, ""), byIPMI("192.0.2.2", dellUUID, "")
	ignoring.DriverInfo = Object{IgnoreUUIDKey: "True"}
	assert.False(t, ignoring.SameUUID(other) || other.SameUUID(ignoring))
}

func TestOneMachine(t *testing.T) {
	t.Parallel()
	redfish := func(host int, serial string) *Node { return byRedfish(fmt.Sprint("192.0.2.", host), dellUUID, serial) }
	ipmi := func(host int, serial string) *Node { return byIPMI(fmt.Sprint("192.0.2.", host), dellUUID, serial) }
	for name, test := range map[string]struct {
		nodes []*Node
		macs  map[int64][]string
		want  bool
	}{
		"Redfish and IPMI":             {nodes: []*Node{redfish(1, "AB1"), ipmi(2, "")}, want: true},
		"with other serial numbers":    {nodes: []*Node{redfish(1, "AB1"), ipmi(2, "AB2")}},
		"unless they are one BMC's":    {nodes: []*Node{redfish(1, "AB1"), ipmi(1, "AB2")}, want: true},
		"or one is a placeholder":      {nodes: []*Node{redfish(1, "AB1"), ipmi(2, "0123456789")}, want: true},
		"two addresses of one BMC":     {nodes: []*Node{redfish(1, "AB1"), redfish(2, "ab1"), ipmi(1, "")}, want: true},
		"one address twice":            {nodes: []*Node{ipmi(1, ""), ipmi(1, ""), redfish(2, "")}, want: true},
		"boards with no serial":        {nodes: []*Node{ipmi(1, ""), ipmi(2, "")}},
		"boards with the same filler":  {nodes: []*Node{redfish(1, "System Serial Number"), redfish(2, "System Serial Number")}},
		"three copies of a mock-up":    {nodes: []*Node{redfish(1, "AB1"), redfish(2, "AB1"), redfish(3, "AB1")}},
		"a third proves a placeholder": {nodes: []*Node{redfish(1, "AB1"), ipmi(2, ""), redfish(3, "AB3")}},
		"other MAC addresses":          {nodes: []*Node{redfish(1, ""), ipmi(2, "")}, macs: map[int64][]string{0: {"a"}, 1: {"b"}}},
		"a common one": {
			nodes: []*Node{redfish(1, ""), ipmi(2, "")}, macs: map[int64][]string{0: {"a"}, 1: {"b", "a"}}, want: true,
		},
	} {
		for i, node := range test.nodes {
			node.ID = int64(i)
		}
		assert.Equal(t, test.want, OneMachine(test.nodes, test.macs), name)
	}
}

func TestSameAddress(t *testing.T) {
	t.Parallel()
	const path = ":443/redfish/v1/systems/1"
	named := func(host, serial string) *Node {
		return &Node{
			MachineIdentities: []string{host + path, "192.0.2.1" + path + "#"},
			Learned:           Learned{Identified: true, Serial: serial},
		}
	}
	unreached := func(identities ...string) *Node { return &Node{MachineIdentities: identities} }
	for name, test := range map[string]struct {
		other *Node
		want  bool
	}{
		"another name for its IP address":    {named("alias", "AB1"), true},
		"another machine behind one proxy":   {named("next", "AB2"), false},
		"unreached, by IP address":           {unreached("192.0.2.1" + path), true},
		"unreached, without the system":      {unreached("bmc:443/redfish/v1"), true},
		"unreached, by another name":         {unreached("alias"+path, "192.0.2.1"+path+Unreached), true},
		"unreached, another system of a BMC": {unreached("bmc:443/redfish/v1/systems/2"), false},
	} {
		assert.Equal(t, test.want, named("bmc", "AB1").SameAddress(test.other), name)
	}
}
