package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/model"
)

func (s site) bootPort(node *model.Node) string {
	return insert(s, db.Ports, &model.Port{NodeID: node.ID, Address: newMAC(), PXEEnabled: true}).Address
}

func TestMachinesThatShareAnAddressFindTheirOwnNodes(t *testing.T) {
	s := newSite(t)
	owner, ownerMAC := s.booting("")
	shared := s.port(owner).Address
	plain, plainMAC := s.booting("")
	repaired, _ := s.booting("") // That port's card was replaced.
	repairedMAC := s.bootPort(repaired)
	idleMAC := s.port(s.node()).Address
	unclear, unclearMAC := s.booting("", withSerial("SN-1"))
	s.port(unclear)

	for mac, want := range map[string]*model.Node{ownerMAC: owner, plainMAC: plain, repairedMAC: repaired} {
		found, err := s.Lookup(s.ctx, LookupRequest{Addresses: []string{shared, mac}})
		require.NoError(t, err)
		assert.Equal(t, want.UUID, found.Node.UUID)
		node, err := s.ContinueInspection(s.ctx, "", inventory("", "", shared, mac), client.Actor)
		require.NoError(t, err)
		assert.Equal(t, want.UUID, node.UUID)
	}
	_, err := s.Lookup(s.ctx, LookupRequest{Addresses: []string{shared, idleMAC}})
	s.expect(isNotFound("expects no lookup"), err) // It is not taken for the one node that waits.
	_, err = s.Lookup(s.ctx, LookupRequest{Addresses: []string{shared, unclearMAC}})
	s.expect(isNotFound("more than one node"), err)
	node, err := s.ContinueInspection(s.ctx, "", inventory("", "SN-1", shared, newMAC()), client.Actor)
	require.NoError(t, err)
	assert.Equal(t, unclear.UUID, node.UUID, "the serial number outweighs a node that only some addresses fit")
}

func withSerial(serial string) tweak { return func(n *model.Node) { n.Learned.Serial = serial } }

func TestANodeWhoseOnlyPortIsSharedGetsNoOtherMachine(t *testing.T) {
	s := newSite(t)
	first, shared := s.booting("", withSerial("SN-1"))
	second, _ := s.booting("") // The ramdisk has no driver for that port's card.
	_, err := s.Lookup(s.ctx, LookupRequest{Addresses: []string{shared, s.bootPort(second)}})
	s.expect(isNotFound("more than one node"), err)

	third, _ := s.booting("", withSerial("SN-3"))
	for serial, want := range map[string]*model.Node{"SN-3": third, "SN-1": first, "the board's own": first} {
		node, err := s.ContinueInspection(s.ctx, "", inventory("", serial, shared, newMAC()), client.Actor)
		require.NoError(t, err)
		assert.Equal(t, want.UUID, node.UUID, serial)
	}
	node, err := s.ContinueInspection(s.ctx, "", inventory("", "SN-3", shared, s.port(first).Address), client.Actor)
	require.NoError(t, err)
	assert.Equal(t, first.UUID, node.UUID, "two ports outweigh a serial number, which may be a whole chassis's")
}

func TestAPlaceholderSerialNumberFindsNoNode(t *testing.T) {
	s := newSite(t)
	const placeholder = "To Be Filled By O.E.M."
	s.booting("", withSerial(placeholder))
	_, err := s.ContinueInspection(s.ctx, "", inventory("", placeholder, newMAC()), client.Actor)
	s.expect(isNotFound("No node has a port"), err)
}

func TestAnAgentThatIsTurnedAwayIsRecordedOnce(t *testing.T) {
	s := newSite(t)
	waiting, mac := s.booting("token")
	twin, twinMAC := s.booting("token")
	served, servedMAC := s.booting("token", in(model.CleanWait))
	_, err := s.Lookup(s.ctx, LookupRequest{Addresses: []string{servedMAC}})
	require.NoError(t, err)
	_, err = s.ContinueInspection(s.ctx, "", inventory("", "", servedMAC), client.Actor)
	require.Error(t, err)
	require.Empty(t, s.bootOf(waiting).TurnedAway, "an ISO that inspects at every boot is no stranger")

	stranger := newMAC()
	for range 3 {
		for _, addresses := range [][]string{{stranger}, {newMAC()}, {mac, twinMAC}} {
			_, err = s.Lookup(s.ctx, LookupRequest{Addresses: addresses})
			require.Error(t, err)
			_, err = s.ContinueInspection(s.ctx, "", inventory("", "", addresses...), client.Actor)
			require.Error(t, err)
		}
		require.Error(t, s.Heartbeat(s.ctx, waiting.UUID, Heartbeat{CallbackURL: "http://192.0.2.1", Token: "guess"}))
	}
	assert.Len(t, s.codes(waiting), 1+5)
	assert.Len(t, s.codes(twin), 1+4)
	assert.Len(t, s.codes(served), 1, "its own agent has called")
	told := model.DescribeTurnedAway(s.bootOf(waiting).AgentsTurnedAway(model.OpInspect))
	for _, phrase := range []string{stranger, "may be this node's", "more than one node", "token is missing"} {
		assert.Contains(t, told, phrase)
	}

	require.NoError(t, s.Heartbeat(s.ctx, waiting.UUID, Heartbeat{CallbackURL: "http://192.0.2.1", Token: "token"}))
	assert.Empty(t, s.bootOf(waiting).AgentsTurnedAway(model.OpClean), "they explain no later silence")
}
