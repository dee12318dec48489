package transition

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
)

func AgentBoot(ctx context.Context, tx *db.Tx, node *model.Node) (*model.Boot, error) {
	boot, err := tx.LockBoot(ctx, node.ID)
	if err == nil && !boot.RunsAgent {
		return nil, db.ErrNoBoot
	}
	return boot, err
}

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
	systems := plan.ConfiguredIdentities(node)
	if slices.Equal(systems, plan.ConfiguredIdentities(before)) {
		return nil
	}
	// A waiting plan would go on with another machine, and switch that one off.
	if kind := lifecycle.KindOf(node.State); kind == lifecycle.Waiting || kind == lifecycle.Held {
		return model.Refuse(model.Conflict, "Node %s cannot be pointed at another machine while in state %s. Abort first.",
			node.Label(), node.State)
	}
	node.MachineIdentities = systems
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

func CompleteInterfaces(node *model.Node) error {
	hardware, ok := registry.HardwareTypeNamed(node.Driver)
	if !ok {
		return UnknownDriver(model.Invalid, node.Driver)
	}
	if node.Interfaces == nil {
		node.Interfaces = map[string]string{}
	}
	for _, kind := range registry.InterfaceKinds() {
		choices := hardware.Interfaces[kind]
		if node.Interfaces[kind] == "" {
			node.Interfaces[kind] = choices[0]
		}
		for _, name := range []string{node.Interfaces[kind], node.Interface(kind)} {
			if !slices.Contains(choices, name) {
				return model.Refuse(model.Invalid, "The %s interface %q is not enabled for the hardware type %s. The choices are: %s.",
					kind, name, hardware.Name, strings.Join(choices, ", "))
			}
		}
	}
	return nil
}

func UnknownDriver(kind model.RefusalKind, name string) error {
	var names []string
	for _, hardware := range registry.HardwareTypes() {
		names = append(names, hardware.Name)
	}
	return model.Refuse(kind, "No conductor supports the driver %q. The enabled drivers are: %s.", name, strings.Join(names, ", "))
}

// RequireConductor refuses work that no live conductor would pick up.
func RequireConductor(ctx context.Context, tx *db.Tx, group string, kind model.RefusalKind) error {
	live, err := tx.LiveGroups(ctx, group)
	if _, served := live[group]; err != nil || served {
		return err
	}
	if len(live) == 0 {
		return model.Refuse(model.Unavailable, "No conductor is running. Start unironic serve with the conductor role.")
	}
	return model.Refuse(kind, "No conductor serves the conductor group %q. Those served are %q.", group, slices.Sorted(maps.Keys(live)))
}
