package intake

import (
	"context"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// SetBootMode accepts a boot mode. A BMC that cannot set it shows in last_error.
func (in *Intake) SetBootMode(ctx context.Context, nodeID int64, mode string, caller model.Caller) error {
	return in.reconfigure(ctx, nodeID, plan.SetBootMode(mode), nil, caller)
}

// SetSecureBoot is SetBootMode for secure boot.
func (in *Intake) SetSecureBoot(ctx context.Context, nodeID int64, on bool, caller model.Caller) error {
	return in.reconfigure(ctx, nodeID, plan.SetSecureBoot(on), nil, caller)
}

// AttachMedia accepts an image for one of the machine's virtual drives. As in Ironic, a BMC without any shows in
// last_error.
func (in *Intake) AttachMedia(ctx context.Context, nodeID int64, kind, url string, caller model.Caller) error {
	work, err := plan.AttachMedia(kind, url)
	if err != nil {
		return err
	}
	return in.reconfigure(ctx, nodeID, work, refusePowerFailure, caller)
}

// DetachMedia accepts the emptying of the virtual drives of some kinds, or of all.
func (in *Intake) DetachMedia(ctx context.Context, nodeID int64, kinds []string, caller model.Caller) error {
	return in.reconfigure(ctx, nodeID, plan.DetachMedia(kinds), refusePowerFailure, caller)
}

func refusePowerFailure(node *model.Node, caller model.Caller) error {
	if node.Maintenance && node.Fault == model.PowerFailure {
		return model.Refuse(model.Unavailable, "The virtual media of node %s cannot be changed until its BMC answers "+
			"again: %s", node.Label(), node.SeenBy(caller.Rights).MaintenanceCause(*node.MaintenanceCause).Text)
	}
	return nil
}

// reconfigure starts a plan that changes a setting of the BMC, and leaves the provision state alone.
func (in *Intake) reconfigure(
	ctx context.Context, nodeID int64, work *model.Plan, check func(*model.Node, model.Caller) error, caller model.Caller,
) error {
	return in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		if check != nil {
			if err := check(node, caller); err != nil {
				return err
			}
		}
		if kind := lifecycle.KindOf(node.State); kind != lifecycle.Stable && kind != lifecycle.Failed {
			return conflict("Node %s is in state %q, and %s would disturb that. Try again later.", node.Label(),
				node.State, work.Purpose)
		}
		if node.Busy {
			return refuseBusy(ctx, tx, caller, node, model.Busy)
		}
		if err := in.requireOwnParent(ctx, tx, caller, node); err != nil {
			return err
		}
		if err := in.requireInterface(ctx, tx, node, "management"); err != nil {
			return err
		}
		accepted := *work
		accepted.AskedBy = caller.Actor
		return transition.StartWithoutMove(ctx, tx, node, &accepted, model.PowerUnknown,
			caller.Because("management_requested", "A client sent "+work.Purpose+"."))
	})
}
