package conductor

import (
	"context"
	"fmt"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
)

// SetPower accepts a power action. A timeout of 0 seconds means the default.
func (in *Intake) SetPower(ctx context.Context, nodeID int64, target model.Power, timeoutSeconds int, actor model.Actor) error {
	return in.withNode(ctx, nodeID, func(tx *db.Tx, node *model.Node) error {
		plan, ends, ok := steps.PowerPlan(node, target, timeoutSeconds)
		switch {
		case !ok:
			return model.Refuse(model.Invalid, "%q is not a power target. The choices are: %q.", target,
				[]model.Power{model.PowerOn, model.PowerOff, model.Reboot, model.SoftPowerOff, model.SoftReboot})
		case node.State == model.Cleaning || node.State == model.CleanWait:
			return model.Refuse(model.Invalid, "The requested action %q cannot be performed on node %s while it is in state %q.",
				target, node.Label(), node.State)
		case node.DisablePowerOff && ends == model.PowerOff:
			return model.Refuse(model.Conflict, "Node %s has disable_power_off set, so it can only be rebooted.", node.Label())
		case node.Busy:
			return refuseBusy(ctx, tx, node, model.Busy)
		}
		if err := in.requireInterface(ctx, tx, node, "power"); err != nil {
			return err
		}
		waiting, err := tx.Plan(ctx, node.ID)
		if err != nil {
			return err
		}
		if waiting != nil && steps.Uninterruptible(waiting) && target != model.PowerOn {
			return model.Refuse(model.Conflict, "Node %s is running %s, which must not be cut off. Retry when it is over.",
				node.Label(), waiting.Current().Task)
		}
		if err := keepCutOffTimings(ctx, tx, node, waiting); err != nil {
			return err
		}
		plan.AskedBy, plan.Suspended = actor, waiting
		return startAside(ctx, tx, node, plan, ends, actor.Because("power_requested", fmt.Sprintf("A client asked for %q.", target)))
	})
}

// startAside starts a plan that leaves the provision state alone.
func startAside(ctx context.Context, tx *db.Tx, node *model.Node, plan *model.Plan, ends model.Power, reason model.Reason) error {
	if !lifecycle.InUse(node.State) {
		steps.Guard(plan, node)
	}
	node.TargetPower = ends
	// In a failed state it says why, and baremetal-operator cannot go on without it.
	if lifecycle.KindOf(node.State) != lifecycle.Failed {
		node.LastError = ""
	}
	if err := save(ctx, tx, node, plan, reason); err != nil {
		return err
	}
	if err := tx.Record(ctx, node, asideEventType(plan), reason); err != nil {
		return err
	}
	return tx.TakeOver(ctx, node.ID, plan)
}

func asideEventType(plan *model.Plan) string {
	if plan.Operation == model.OpPower {
		return db.EventPower
	}
	return db.EventManagement
}
