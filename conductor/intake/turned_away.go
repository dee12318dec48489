package intake

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"unironic/db/model"
)

// maxAddressesShown is more than the network cards of any ordinary server.
const maxAddressesShown = 12

// turnAway records why an agent is refused on the nodes that it may be for, and returns the refusal. Without any, it is
// recorded on the nodes that wait for such a request.
func (in *Intake) turnAway(ctx context.Context, request model.AgentRequest, refusal error, nodes ...*model.Node) error {
	ids := make([]int64, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	away := model.TurnedAway{Request: request, Named: len(nodes) > 0, Cause: refusal.Error()}
	return cmp.Or(in.store.TurnAway(ctx, away, ids...), refusal)
}

// RefuseInventory records that an inventory is malformed, and returns that refusal. The UUID may be empty.
func (in *Intake) RefuseInventory(ctx context.Context, nodeUUID string, refusal error) error {
	if nodeUUID == "" {
		return in.turnAway(ctx, model.AgentInventory, refusal)
	}
	node, err := in.store.BareNodeByUUID(ctx, nodeUUID)
	if err != nil {
		return refusal // The answer must not reveal whether the node exists.
	}
	return in.turnAway(ctx, model.AgentInventory, refusal, node)
}

// refuseUnmatched turns away an agent whose addresses fit no node, or several.
func (in *Intake) refuseUnmatched(
	ctx context.Context, request model.AgentRequest, addresses []string, nodes []*model.Node,
) error {
	if len(nodes) == 0 {
		return in.turnAway(ctx, request, notFound("No node has a port with any of its MAC addresses, %s. "+
			"If they are this machine's, create a port with one.", listAddresses(addresses)))
	}
	return in.turnAway(ctx, request, notFound("It matches more than one node: %s and %s. Its MAC addresses are %s. "+
		"Delete any port whose address is not that machine's alone, and give each node one that is.",
		nodes[0].UUID, nodes[1].UUID, listAddresses(addresses)), nodes...)
}

// refuseUnexpected turns away an agent whose addresses lead to a node that waits for none. The ports may be wrong, and
// the agent another node's.
func (in *Intake) refuseUnexpected(
	ctx context.Context, request model.AgentRequest, addresses []string, node *model.Node,
) error {
	return in.turnAway(ctx, request, notFound("Node %s matches, but is in state %s and expects no %s. "+
		"The agent's MAC addresses are %s. If they are this machine's, correct the ports of both nodes.",
		node.UUID, node.State, request, listAddresses(addresses)))
}

func listAddresses(addresses []string) string {
	if more := len(addresses) - maxAddressesShown; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(addresses[:maxAddressesShown], ", "), more)
	}
	return cmp.Or(strings.Join(addresses, ", "), "none")
}
