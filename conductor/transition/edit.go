package transition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
)

// CheckEdit refuses an edit that leaves the node unusable, and fills in default interfaces. If the node now points at
// another machine, what was known of the old one is dropped. The caller saves the node.
func CheckEdit(ctx context.Context, tx *db.Tx, before, node *model.Node, actor model.Actor) error {
	noteBMCEdit(before, node)
	var policy *model.ConductorPolicy
	if slices.ContainsFunc(registry.InterfaceKinds(), func(kind string) bool { return node.Interfaces[kind] == "" }) {
		var err error
		if policy, err = tx.ConductorPolicy(ctx, node.ConductorGroup); err != nil {
			return err
		}
	}
	if err := CompleteInterfaces(node, policy); err != nil {
		return err
	}
	if node.ConductorGroup != before.ConductorGroup {
		if err := RequireConductor(ctx, tx, node.ConductorGroup, model.Invalid); err != nil {
			return err
		}
	}
	addresses, former := plan.ConfiguredIdentities(node), plan.ConfiguredIdentities(before)
	// While driver_info cannot be read it leads to no other machine, and the node goes on protecting its own.
	unreadable := len(addresses) == 0 && plan.ProtocolOf(node, "power") != nil
	if unreadable || slices.Equal(addresses, former) {
		return nil
	}
	isNew := func(address string) bool { return !slices.Contains(former, address) && !node.KnownAs(address) }
	if len(addresses) > 0 && !slices.ContainsFunc(addresses, isNew) {
		others := slices.DeleteFunc(node.MachineIdentities, func(name string) bool { return slices.Contains(former, name) })
		node.MachineIdentities = slices.Compact(slices.Sorted(slices.Values(slices.Concat(others, addresses))))
		return nil
	}
	return repoint(ctx, tx, node, addresses, actor)
}

func repoint(ctx context.Context, tx *db.Tx, node *model.Node, addresses []string, actor model.Actor) error {
	// A waiting plan would go on with another machine, and switch that one off.
	if kind := lifecycle.KindOf(node.State); kind == lifecycle.Waiting || kind == lifecycle.Held {
		return model.Refuse(model.Conflict,
			"Node %s cannot be pointed at another machine while in state %s. Abort first.", node.Label(), node.State)
	}
	if len(node.MachineIdentities) > 0 {
		if err := forgetMachine(ctx, tx, node); err != nil {
			return err
		}
		reason := actor.Because("repointed", fmt.Sprintf(
			"The node now points at %s, so what was known of its machine is forgotten.",
			cmp.Or(strings.Join(addresses, " and "), "no BMC")))
		if err := tx.Record(ctx, node, db.EventManagement, reason); err != nil {
			return err
		}
	} else if holdsMachine(node) {
		node.InUseSince, node.Learned.Newcomer = new(tx.Now()), true
	}
	node.MachineIdentities = addresses
	// An idle agent would take the next deploy to the old machine.
	if _, err := AgentBoot(ctx, tx, node); errors.Is(err, db.ErrNoBoot) {
		return nil
	} else if err != nil {
		return err
	}
	node.Agent = model.AgentSighting{}
	return tx.EndBoot(ctx, node.ID)
}
