package intake

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
)

// booting stores a node whose machine is booting the agent, and returns it with its MAC address.
func (s site) booting(token string, tweaks ...tweak) (*model.Node, string) {
	node := s.node(in(model.InspectWait), all(tweaks...))
	boot := &model.Boot{NodeID: node.ID, Secret: node.UUID, RunsAgent: true, Token: token}
	s.inTx(func(tx *db.Tx) error { return tx.StartBoot(s.ctx, boot) })
	return node, s.port(node).Address
}

func (s site) bootOf(node *model.Node) *model.Boot {
	boot, err := s.store.Boot(s.ctx, node.ID)
	require.NoError(s.t, err)
	return boot
}

func TestLookupRevealsTheTokenOnce(t *testing.T) {
	s := newSite(t)
	node, mac := s.booting("")
	tokenFor := func(request LookupRequest) any {
		found, err := s.Lookup(s.ctx, request)
		require.NoError(t, err)
		require.Equal(t, node.UUID, found.Node.UUID)
		return found.Config["agent_token"]
	}
	assert.Nil(t, tokenFor(LookupRequest{NodeUUID: node.UUID}), "an old agent takes no token")
	token := tokenFor(LookupRequest{Addresses: []string{newMAC(), mac}, WantsToken: true})
	assert.NotEmpty(t, token)
	assert.Equal(t, s.bootOf(node).Token, token)
	assert.Equal(t, model.Masked, tokenFor(LookupRequest{NodeUUID: node.UUID, WantsToken: true}))
	assert.Equal(t, model.MilestoneLookup, s.bootOf(node).Milestones[0].Name)
	assert.Nil(t, s.LookupWithoutBoot(node).Config["agent_token"])

	_, otherMAC := s.booting("")
	for cause, request := range map[string]LookupRequest{
		"No node has a port": {Addresses: []string{newMAC()}},
		"more than one node": {Addresses: []string{mac, otherMAC}},
		"No node is waiting": {NodeUUID: s.node().UUID},
		"expects no lookup":  {Addresses: []string{s.port(s.node()).Address}},
	} {
		_, err := s.Lookup(s.ctx, request)
		s.expect(isNotFound(cause), err)
	}
}

func TestHeartbeat(t *testing.T) {
	s := newSite(t)
	const url = "https://192.0.2.1:9999"
	type test struct {
		beat Heartbeat
		want refusal
	}
	badToken := isInvalid("The agent token is missing")
	runTable(s, map[string]test{
		"like the first":      {Heartbeat{url, "2", "token", "CA\n"}, isAccepted},
		"with no certificate": {Heartbeat{url, "2", "token", ""}, isAccepted},
		"another token":       {Heartbeat{url, "2", "guess", "CA"}, badToken},
		"another address":     {Heartbeat{"https://192.0.2.2", "2", "token", "CA"}, isInvalid("callback_url differs")},
		"another certificate": {Heartbeat{url, "2", "token", "other"}, isInvalid("agent_verify_ca differs")},
		"a URL with a user":   {Heartbeat{"https://user@192.0.2.1", "2", "token", "CA"}, isInvalid("must be an http")},
	}, func(s site, test test) {
		node, _ := s.booting("token", busy)
		require.NoError(s.t, s.Heartbeat(s.ctx, node.UUID, Heartbeat{url, "1", "token", "CA"}))
		accepted := s.expect(test.want, s.Heartbeat(s.ctx, node.UUID, test.beat))
		boot := s.bootOf(node)
		assert.Equal(s.t, accepted, boot.Agent.Version == "2")
		assert.Equal(s.t, []string{url, "CA"}, []string{boot.Agent.URL, boot.AgentCA})
	})

	tokenless, _ := s.booting("")
	s.expect(badToken, s.Heartbeat(s.ctx, tokenless.UUID, Heartbeat{CallbackURL: url}))
	s.expect(badToken, s.Heartbeat(s.ctx, s.node().UUID, Heartbeat{CallbackURL: url}))
}

func inventory(bmc, serial string, macs ...string) obj {
	var cards []any
	for i, mac := range macs {
		cards = append(cards, obj{"name": fmt.Sprint("eth", i), "mac_address": mac})
	}
	return obj{"inventory": obj{"bmc_address": bmc, "interfaces": cards, "system_vendor": obj{"serial_number": serial}}}
}

func TestAnInventoryFindsItsNode(t *testing.T) {
	s := newSite(t)
	blade := func(serial string) tweak {
		return all(withBMC("https://192.0.2.2:8443"), func(n *model.Node) { n.Learned.Serial = serial })
	}
	byUUID, otherMAC := s.booting("")
	byMAC, mac := s.booting("")
	byBMC, _ := s.booting("", withBMC("https://192.0.2.1:8443"))
	bySerial, _ := s.booting("", blade("SN-A"))
	s.booting("", blade("SN-B"))
	type test struct {
		uuid string
		body obj
		node *model.Node
		want refusal
	}
	runTable(s, map[string]test{
		"by UUID, before its MAC": {byUUID.UUID, inventory("", "", mac), byUUID, isAccepted},
		"by MAC, before its BMC":  {"", inventory("192.0.2.1", "", mac), byMAC, isAccepted},
		"by its BMC":              {"", inventory("192.0.2.1", "", newMAC()), byBMC, isAccepted},
		"by its serial number":    {"", inventory("192.0.2.2", "SN-A", newMAC()), bySerial, isAccepted},
		"two nodes on one BMC":    {"", inventory("192.0.2.2", "", newMAC()), nil, isNotFound("more than one node")},
		"the MACs of two nodes":   {"", inventory("", "", mac, otherMAC), nil, isNotFound("more than one node")},
		"no node":                 {"", inventory("192.0.2.9", "", newMAC()), nil, isNotFound("No node has a port")},
		"a node in another state": {s.node().UUID, inventory("", "", mac), nil, isNotFound("expects no inventory")},
		"a node with no boot":     {s.node(in(model.Inspecting)).UUID, inventory("", "", mac), nil, isNotFound("expects no inventory")},
		"no interfaces":           {byUUID.UUID, inventory("", ""), nil, isInvalid("one or more interfaces")},
	}, func(s site, test test) {
		node, err := s.ContinueInspection(s.ctx, test.uuid, test.body, client.Actor)
		if s.expect(test.want, err) {
			assert.Equal(s.t, test.node.UUID, node.UUID)
			report, err := s.store.Report(s.ctx, node.ID)
			require.NoError(s.t, err)
			assert.Equal(s.t, test.body["inventory"], report.Inventory)
		}
	})
}

func TestAFailedInspectionCountsEvenIfItsLogsAreBad(t *testing.T) {
	s := newSite(t)
	node, _ := s.booting("")
	_, err := s.ContinueInspection(s.ctx, node.UUID, obj{"error": "no disks", "logs": "!"}, client.Actor)
	require.NoError(t, err)
	report, err := s.store.Report(s.ctx, node.ID)
	require.NoError(t, err)
	assert.Equal(t, "no disks", report.PluginData["error"])
	assert.Equal(t, []string{"created", steps.LogsLost(errArgument).Code}, s.codes(node))
}

func TestDiscoveryEnrolsAnUnknownMachine(t *testing.T) {
	s := newSite(t)
	s.discovery = true
	mac := newMAC()
	node, err := s.ContinueInspection(s.ctx, "", inventory("192.0.2.1", "", mac), client.Actor)
	require.NoError(t, err)
	node = s.reread(node)
	driver, addressKey := registry.Discovered()
	assert.Equal(t, []any{model.Enroll, "discovered", driver}, []any{node.State, node.StateCause.Code, node.Driver})
	assert.Equal(t, obj{addressKey: "192.0.2.1"}, node.DriverInfo)

	_, err = s.ContinueInspection(s.ctx, "", inventory("192.0.2.1", "", mac), client.Actor)
	s.expect(isNotFound("Node "+node.UUID+" matches"), err)
	_, err = s.ContinueInspection(s.ctx, "", inventory("192.0.2.2", "", "none"), client.Actor)
	s.expect(isInvalid("no MAC address"), err)
}
