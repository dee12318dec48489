package console

import (
	"context"

	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// Require refuses a node whose record shows that its console cannot be opened. It does no I/O.
func Require(node *model.Node) error {
	if fields := node.UnreadableFields(); len(fields) > 0 {
		return model.Refuse(model.Invalid, "%s", model.UnreadableNode(fields).Text)
	}
	if plan.ProtocolOf(node, "power") == nil {
		return model.Refuse(model.Unsupported, "Node %s has no console: its power interface, %s, reaches no BMC.",
			node.Label(), node.Interface("power"))
	}
	if err := plan.AwaitedPassword(node); err != nil {
		return model.Refuse(model.Invalid, "The console of node %s cannot be opened: %v", node.Label(), err)
	}
	return nil
}

// requireOwnMachine keeps a duplicate node from typing at a machine in use, and from taking its only console.
func requireOwnMachine(ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan) error {
	err := transition.CheckKnownDuplicates(ctx, tx, node, work)
	if model.Refused(err, model.Conflict) {
		return model.Refuse(model.Conflict, "The console is left to another node: %v.", err)
	}
	return err
}
