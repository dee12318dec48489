package intake

import (
	"context"
	"time"

	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
)

// busyTimeout is how long a request waits for a busy node, as Ironic's does for a locked one.
const busyTimeout = 2 * time.Second

// Config is what a process that accepts requests needs.
type Config struct {
	Store    *db.Store
	Settings plan.Settings
	// RequireMaintenanceReason refuses maintenance that comes without one.
	RequireMaintenanceReason bool
	// Discovery enrols a machine that posts an inventory and matches no node.
	Discovery bool
}

// Intake accepts requests for work. Each is one transaction that checks the request, moves the
// node, stores the plan and records why. It never talks to a machine.
type Intake struct {
	store                    *db.Store
	settings                 plan.Settings
	requireMaintenanceReason bool
	discovery                bool
}

// New returns an Intake. It needs no conductor in the same process.
func New(cfg Config) *Intake {
	return &Intake{
		store: cfg.Store, settings: cfg.Settings.WithDefaults(), requireMaintenanceReason: cfg.RequireMaintenanceReason, discovery: cfg.Discovery,
	}
}

// HardwareType is a driver, with the interfaces that its nodes may use.
type HardwareType = registry.HardwareType

// HardwareTypes lists the drivers, sorted by name.
func (*Intake) HardwareTypes() []HardwareType { return registry.HardwareTypes() }

// DriverProperties describes the driver_info keys of a driver.
func (*Intake) DriverProperties(name string) (map[string]string, error) {
	hardware, ok := registry.HardwareTypeNamed(name)
	if !ok {
		return nil, transition.UnknownDriver(model.NotFound, name)
	}
	return plan.Properties(hardware), nil
}

// Validate says, for each kind of interface but vendor, what keeps the node from using it. A kind
// that is ready maps to nil.
func (in *Intake) Validate(ctx context.Context, node *model.Node) (map[string]error, error) {
	ports, err := in.store.PortsOfNode(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	results := map[string]error{}
	for _, kind := range registry.InterfaceKinds() {
		if kind != "vendor" {
			results[kind] = in.settings.Validate(kind, node, ports)
		}
	}
	if results["deploy"] == nil {
		_, results["deploy"] = instanceTraits(node)
	}
	return results, nil
}

// withNode runs a transaction on the locked node, again and again for a short time while it refuses as Busy.
func (in *Intake) withNode(ctx context.Context, nodeID int64, do func(*db.Tx, *model.Node) error) error {
	giveUp := time.Now().Add(busyTimeout)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := in.store.InTx(ctx, func(tx *db.Tx) error {
			node, err := tx.LockNode(ctx, nodeID)
			if err != nil {
				return err
			}
			return do(tx, node)
		})
		if !model.Refused(err, model.Busy) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// refuseBusy says what a busy node is busy with.
func refuseBusy(ctx context.Context, tx *db.Tx, node *model.Node, kind model.RefusalKind) error {
	plan, err := tx.Plan(ctx, node.ID)
	if err != nil {
		return err
	}
	doing := "state " + string(node.State)
	if plan != nil {
		doing = plan.Purpose + " that " + plan.AskedBy.String() + " asked for"
		if step := plan.Current(); step != nil {
			doing += ", at step " + step.Name
		}
		if plan.Progress.WaitingFor != "" {
			doing += ", waiting for " + plan.Progress.WaitingFor
		}
	}
	return model.Refuse(kind, "Node %s is locked by %s. Retry after the current operation is completed.", node.Label(), doing)
}

// requireInterface refuses a request that no conductor could take to the node's BMC.
func (in *Intake) requireInterface(ctx context.Context, tx *db.Tx, node *model.Node, kind string) error {
	if err := transition.RequireConductor(ctx, tx, node.ConductorGroup, model.NotFound); err != nil {
		return err
	}
	if err := in.settings.Validate(kind, node, nil); err != nil {
		return model.Refuse(model.Invalid, "%s", transition.Capitalised(err.Error()))
	}
	return nil
}
