package model

import "encoding/json"

// RetainedBoot is the boot of a deleted node. Its files are still served, and its token is void.
type RetainedBoot struct {
	// SecretHash is its key.
	SecretHash []byte
	// Record is empty if it cannot be decrypted.
	Record    json.RawMessage
	RunsAgent bool
	NodeUUID  string
	// MachineIdentities, Serial and MACs are what the node knew of its machine.
	MachineIdentities []string
	Serial            string
	MACs              []string
	// Revision is as a Boot's.
	Revision int64
}

// IsOn reports whether the boot is on the machine of a node, whose ports have the addresses macs.
func (b RetainedBoot) IsOn(node *Node, macs []string) bool {
	// The BMC decides where there is one, since machines can share a MAC address, such as that of a USB adapter.
	if len(b.MachineIdentities) == 0 || len(node.MachineIdentities) == 0 {
		return overlap(b.MACs, macs)
	}
	former := &Node{MachineIdentities: b.MachineIdentities, Learned: Learned{Serial: b.Serial, Identified: true}}
	if node.SameAddress(former) { // The address may have passed to another machine.
		return former.SystemUUID() == "" || node.SystemUUID() == "" || former.SystemUUID() == node.SystemUUID()
	}
	return node.SameUUID(former) && OneMachine([]*Node{node, former}, nil)
}
