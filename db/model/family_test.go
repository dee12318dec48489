package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichChildrenShareTheirParentsPower(t *testing.T) {
	t.Parallel()
	for value, shares := range map[any]bool{
		nil: true, "": true, false: true, "False": true, true: false, "true": false, "its own": false,
	} {
		child := &Node{ParentNode: new("parent"), DriverInfo: Object{DedicatedPowerKey: value}}
		assert.Equal(t, shares, child.SharesParentsPower(), "%v", value)
	}
	assert.False(t, (&Node{}).SharesParentsPower())
}

func TestAChildWithItsParentsUUIDAndSerialIsAnotherMachine(t *testing.T) {
	t.Parallel()
	node := func(id string) *Node {
		return &Node{
			UUID: id, MachineIdentities: []string{id + ":443/redfish/v1/Systems/1"},
			Learned: Learned{Identified: true, Serial: "CZ20410C4D"},
		}
	}
	host, card := node("host"), node("card")
	assert.True(t, OneMachine([]*Node{host, card}, nil))
	card.ParentNode = &host.UUID
	assert.False(t, OneMachine([]*Node{host, card}, nil))
	assert.False(t, OneMachine([]*Node{card, host}, nil))
}
