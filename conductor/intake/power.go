package intake

import (
	"context"
	"fmt"

	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// SetPower accepts a power action. A timeout of 0 seconds means the default.
func (in *Intake) SetPower(
	ctx context.Context, nodeID int64, target model.Power, timeoutSeconds int, caller model.Caller,
) error {
	return in.withNode(ctx, nodeID, caller, func(tx *db.Tx, node *model.Node) error {
		work, ends, ok := plan.Power(node, target, timeoutSeconds)
		switch {
		case !ok:
			return invalid("%q is not a power target. The choices are: %q.", target,
				[]model.Power{model.PowerOn, model.PowerOff, model.Reboot, model.SoftPowerOff, model.SoftReboot})
		case node.State == model.Cleaning || node.State == model.CleanWait:
			return invalid("The requested action %q cannot be performed on node %s while it is in state %q.",
				target, node.Label(), node.State)
		case node.DisablePowerOff && ends == model.PowerOff:
			return conflict("Node %s has disable_power_off set, so it can only be rebooted.", node.Label())
		case node.Busy:
			return refuseBusy(ctx, tx, caller, node, model.Busy)
		}
		if err := in.requireOwnParent(ctx, tx, caller, node); err != nil {
			return err
		}
		if err := in.requireInterface(ctx, tx, node, "power"); err != nil {
			return err
		}
		if err := plan.CheckPowerTarget(node, target); err != nil {
			return invalid("%s.", transition.Capitalised(err.Error()))
		}
		waiting, err := planToChange(ctx, tx, node)
		if err != nil {
			return err
		}
		if waiting != nil && plan.Uninterruptible(waiting) && target != model.PowerOn {
			return conflict("Node %s is running %s, which must not be cut off. Retry when it is over.",
				node.Label(), waiting.Current().Requested)
		}
		if err := transition.KeepInterruptedTimings(ctx, tx, node, waiting); err != nil {
			return err
		}
		work.AskedBy, work.Suspended = caller.Actor, waiting
		return transition.StartWithoutMove(ctx, tx, node, work, ends,
			caller.Because("power_requested", fmt.Sprintf("A client asked for %q.", target)))
	})
}
