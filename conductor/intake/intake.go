package intake

import (
	"cmp"
	"context"
	"time"

	"unironic/conductor/console"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/budget"
)

// busyTimeout is how long a request waits for a busy node, as Ironic's does for a locked one.
const busyTimeout = 2 * time.Second

// Config is what a process that accepts requests needs.
type Config struct {
	Store *db.Store
	// Settings serve only the nodes of a group whose conductors have told no policy.
	Settings plan.Settings
	// RequireMaintenanceReason refuses maintenance that comes without one.
	RequireMaintenanceReason bool
	// Discovery enrols a machine that posts an inventory and matches no node.
	Discovery bool
	// HasProjects means that callers can be limited to projects. Deploys then set a lessee, as Ironic's do.
	HasProjects bool
	// ProbeFile, which may be nil, fails if a group's conductor is known to be unable to read a file:// URL.
	ProbeFile func(ctx context.Context, group, url string) error
}

// Intake accepts requests. It is safe for concurrent use.
type Intake struct {
	store                    *db.Store
	catalog                  *catalog.Catalog
	viewers                  *console.Viewers
	settings                 plan.Settings
	requireMaintenanceReason bool
	discovery, hasProjects   bool
	busyTimeout              time.Duration
	probeFile                func(ctx context.Context, group, url string) error
}

// New returns an Intake. It needs no conductor in the same process.
func New(cfg Config) *Intake {
	return &Intake{
		store: cfg.Store, catalog: catalog.New(cfg.Store), settings: cfg.Settings.WithDefaults(),
		requireMaintenanceReason: cfg.RequireMaintenanceReason, discovery: cfg.Discovery, busyTimeout: busyTimeout,
		probeFile: cfg.ProbeFile, hasProjects: cfg.HasProjects, viewers: console.NewViewers(cfg.Store),
	}
}

// Validate says, for each kind of interface but vendor, what keeps the node from using it. A kind
// that is ready maps to nil.
func (in *Intake) Validate(ctx context.Context, node *model.Node) (map[string]error, error) {
	ports, err := in.store.PortsOfNode(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	policy, err := in.store.ConductorPolicy(ctx, node.ConductorGroup)
	if err != nil {
		return nil, err
	}
	results := map[string]error{}
	for _, kind := range registry.InterfaceKinds() {
		if kind != "vendor" {
			results[kind] = cmp.Or(requireReadable(node), in.settings.Under(policy).Validate(kind, node, ports),
				plan.IronicObjects(kind, node),
				in.probeFiles(ctx, node, in.settings.Under(policy).OwnFileURLs(kind, node)))
		}
	}
	if node.UsesSocat() && results["console"] == nil {
		if results["console"], err = in.validateSocat(ctx, node); err != nil {
			return nil, err
		}
	}
	if results["deploy"] == nil {
		_, results["deploy"] = instanceTraits(node)
	}
	return results, nil
}

func (in *Intake) probeFiles(ctx context.Context, node *model.Node, urls []string) error {
	if in.probeFile == nil {
		return nil
	}
	for _, url := range urls {
		if err := in.probeFile(ctx, node.ConductorGroup, url); err != nil {
			return err
		}
	}
	return nil
}

// withNode runs a transaction on the locked node, if the caller may.
func (in *Intake) withNode(
	ctx context.Context, nodeID int64, caller model.Caller, do func(*db.Tx, *model.Node) error,
) error {
	return in.retryWhileBusy(ctx, func(tx *db.Tx) error {
		node, err := tx.LockNode(ctx, nodeID)
		if err != nil {
			return err
		}
		if err := caller.Admit(node); err != nil {
			return err
		}
		return caller.WithoutOtherNodes(do(tx, node), node.UUID)
	})
}

// retryWhileBusy runs a transaction, and again after a Busy refusal until busyTimeout has passed.
func (in *Intake) retryWhileBusy(ctx context.Context, do func(*db.Tx) error) error {
	giveUp, held := time.Now().Add(in.busyTimeout), budget.From(ctx).Size()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := in.store.InTx(ctx, do)
		if !model.Refused(err, model.Busy) || time.Now().After(giveUp) {
			return err
		}
		budget.From(ctx).ShrinkTo(held)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// requireInterface refuses a request that no conductor could take to the node's BMC.
func (in *Intake) requireInterface(ctx context.Context, tx *db.Tx, node *model.Node, kind string) error {
	if err := transition.RequireConductor(ctx, tx, node.ConductorGroup, model.NotFound); err != nil {
		return err
	}
	if err := requireReadable(node); err != nil {
		return err
	}
	policy, err := tx.ConductorPolicy(ctx, node.ConductorGroup)
	if err != nil {
		return err
	}
	if err := in.settings.Under(policy).Validate(kind, node, nil); err != nil {
		return invalid("%s", transition.Capitalised(err.Error()))
	}
	return nil
}
