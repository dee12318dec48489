package intake

import (
	"context"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// RequireConsole refuses a node whose console interface has no console. Only the fake one has.
func RequireConsole(node *model.Node) error {
	if node.Interface("console") != plan.FakeInterface {
		return refuseUnsupported(node, "console", "a console")
	}
	return nil
}

// SetConsole switches the console of a node that is not busy.
func (in *Intake) SetConsole(ctx context.Context, nodeID int64, enable bool, actor model.Actor) error {
	_, err := in.editNode(ctx, nodeID, actor, func(_ *db.Tx, node *model.Node) error {
		// A flag left from an earlier interface can always be cleared, because it blocks a change of driver.
		if err := RequireConsole(node); err != nil && (enable || !node.ConsoleEnabled) {
			return err
		}
		node.ConsoleEnabled = enable
		return nil
	})
	return err
}
