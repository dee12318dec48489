package transition

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// CheckEdit refuses an edit that leaves the node unusable, and fills in default interfaces. If the node now points at
// another machine, what was known of the old one is dropped. The caller saves the node.
func CheckEdit(ctx context.Context, tx *db.Tx, before, node *model.Node) error {
	if err := CompleteInterfaces(node); err != nil {
		return err
	}
	if node.ConductorGroup != before.ConductorGroup {
		if err := RequireConductor(ctx, tx, node.ConductorGroup, model.Invalid); err != nil {
			return err
		}
	}
	if reflect.DeepEqual(before.DriverInfo, node.DriverInfo) && before.Interface("power") == node.Interface("power") {
		return nil
	}
	identities := plan.ConfiguredIdentities(node)
	if slices.Equal(identities, plan.ConfiguredIdentities(before)) {
		return nil
	}
	// A waiting plan would go on with another machine, and switch that one off.
	if kind := lifecycle.KindOf(node.State); kind == lifecycle.Waiting || kind == lifecycle.Held {
		return model.Refuse(model.Conflict,
			"Node %s cannot be pointed at another machine while in state %s. Abort first.", node.Label(), node.State)
	}
	node.MachineIdentities = identities
	if !lifecycle.InUse(node.State) {
		node.Learned = model.Learned{}
	}
	// An idle agent would take the next deploy to the old machine.
	if _, err := AgentBoot(ctx, tx, node); errors.Is(err, db.ErrNoBoot) {
		return nil
	} else if err != nil {
		return err
	}
	return tx.EndBoot(ctx, node.ID)
}
