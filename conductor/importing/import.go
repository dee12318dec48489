package importing

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
)

// Outcome is what an import did with one item.
type Outcome string

// Conflicting and LeftOut need a person.
const (
	Imported    Outcome = "imported"
	Updated     Outcome = "updated"
	Unchanged   Outcome = "unchanged"
	Conflicting Outcome = "conflict"
	LeftOut     Outcome = "left out"
)

// Node is a node of another Ironic, on its way in.
type Node struct {
	Node  *model.Node
	Parts db.NodeParts
	// Inventory is a model.Report, or nil.
	Inventory json.RawMessage
	// Password takes the place of the BMC's masked one.
	Password string
	// Source names the other Ironic in the history.
	Source                 string
	DryRun, IncludeDeleted bool
	// Check runs once the node and its parts are stored.
	Check func(*db.Tx) error

	// The rest is ImportNode's answer. Notes say what differs from the source, and why.
	Outcome        Outcome
	Notes          []string
	AwaitsPassword bool
}

// Import stores a node in the state that it has, with its parts, in one transaction and without
// a plan. One that is already here follows its source only while nobody has changed it here.
func Import(ctx context.Context, store *db.Store, a *Node, actor model.Actor) error {
	if err := a.adapt(); err != nil {
		return err
	}
	theirs, err := fingerprint(a.Node, a.Parts)
	if err != nil {
		return err
	}
	return store.InTxOrDry(ctx, a.DryRun, func(tx *db.Tx) error {
		ours, err := db.Nodes.Find(ctx, tx, "uuid", a.Node.UUID)
		if model.Refused(err, model.NotFound) {
			return a.create(ctx, tx, theirs, actor)
		} else if err != nil {
			return err
		}
		return a.revisit(ctx, tx, ours.ID, theirs, actor)
	})
}

// HoldRefused is for an arrival that was refused, of which only the UUID and the state are known.
// The copy here, if there is one, must not look free all the same.
func HoldRefused(ctx context.Context, store *db.Store, a *Node, actor model.Actor) error {
	ours, err := store.NodeByUUID(ctx, a.Node.UUID)
	if model.Refused(err, model.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return store.InTx(ctx, func(tx *db.Tx) error {
		node, err := tx.LockNode(ctx, ours.ID)
		if err != nil {
			return err
		}
		return a.holdStale(ctx, tx, node, false, actor)
	})
}

// only ends an import that stores nothing, for which the notes made so far do not hold.
func (a *Node) only(outcome Outcome, notes ...string) { a.Outcome, a.Notes = outcome, notes }

// underWay says what the source is doing with the node, or is "".
func (a *Node) underWay() string {
	switch kind := lifecycle.KindOf(a.Node.State); {
	case kind != lifecycle.Stable && kind != lifecycle.Failed:
		return fmt.Sprintf("It is in mid-operation, in state %s. Let that end or abort it, and import again.", a.Node.State)
	case a.Node.TargetPower != model.PowerUnknown:
		return "Its power is being changed. Let that end, and import again."
	default:
		return ""
	}
}

func (a *Node) create(ctx context.Context, tx *db.Tx, theirs string, actor model.Actor) error {
	switch deleted, err := tx.WasDeleted(ctx, a.Node.UUID); {
	case err != nil:
		return err
	case deleted && !a.IncludeDeleted:
		a.only(LeftOut, "It was deleted here. --include-deleted brings it back.")
		return nil
	case a.underWay() != "":
		a.only(LeftOut, a.underWay())
		return nil
	}
	a.Outcome = Imported
	createdAt := a.Node.CreatedAt
	if err := tx.CreateNode(ctx, a.Node, a.reason(actor, "The node was imported from")); err != nil {
		return err
	}
	if !createdAt.IsZero() {
		if err := tx.BackdateNode(ctx, a.Node.ID, createdAt); err != nil {
			return err
		}
	}
	return a.complete(ctx, tx, theirs, actor)
}

func (a *Node) reason(actor model.Actor, opening string) model.Reason {
	text := fmt.Sprintf("%s the Ironic at %s, where it was %s.", opening, a.Source, a.Node.State)
	if a.Node.Maintenance {
		text += " It was in maintenance there. " + transition.QuoteReason(a.Node.MaintenanceReason)
	}
	return actor.Because(plan.ImportedCode, text)
}

// complete stores the rest of a node that has just been written.
func (a *Node) complete(ctx context.Context, tx *db.Tx, theirs string, actor model.Actor) error {
	node := a.Node
	if err := tx.ReplaceParts(ctx, node.ID, a.Parts); err != nil {
		return err
	}
	if err := a.Check(tx); err != nil {
		return err
	}
	// Only an Ironic whose policy shows secrets gives out a config drive.
	if err := transition.KeepConfigDrive(ctx, tx, node, false, ""); err != nil {
		return err
	}
	if err := tx.SaveNode(ctx, node, a.reason(actor, "The node was imported from")); err != nil {
		return err
	}
	if a.Inventory != nil {
		if err := tx.SetFacts(ctx, node.ID, model.FactInventory, a.Inventory); err != nil {
			return err
		}
	}
	if err := a.noteObstacles(ctx, tx); err != nil {
		return err
	}
	for _, note := range a.Notes {
		if err := tx.Record(ctx, node, db.EventProvisioning, actor.Because("import_note", note).As(model.Warning)); err != nil {
			return err
		}
	}
	if lack := plan.AwaitedPassword(node); lack != nil {
		a.AwaitsPassword = true
		reason := actor.Because(plan.PasswordAwaitedCode, "The BMC is not polled: "+lack.Error()).As(model.Warning)
		if err := tx.Record(ctx, node, db.EventPower, reason); err != nil {
			return err
		}
	}
	return tx.SetImportFingerprint(ctx, node.ID, theirs)
}

// noteObstacles tells now what would otherwise show only when the node is next used.
func (a *Node) noteObstacles(ctx context.Context, tx *db.Tx) error {
	node := a.Node
	if err := plan.CheckDriverInfo(node); err != nil {
		a.note("Its BMC cannot be used until driver_info is corrected: %v", err)
	}
	if err := transition.CheckNoDuplicateInUse(ctx, tx, node); model.Refused(err, model.Conflict) {
		a.note("%s.", transition.Capitalised(err.Error()))
	} else if err != nil {
		return err
	}
	live, err := tx.LiveGroups(ctx, node.ConductorGroup)
	if _, served := live[node.ConductorGroup]; !served {
		a.note("No conductor serves its conductor group %q yet.", node.ConductorGroup)
	}
	return err
}

// revisit compares both sides with what the last import wrote.
func (a *Node) revisit(ctx context.Context, tx *db.Tx, nodeID int64, theirs string, actor model.Actor) error {
	node, err := tx.LockNode(ctx, nodeID)
	if err != nil {
		return err
	}
	parts, err := tx.PartsOf(ctx, nodeID)
	if err != nil {
		return err
	}
	ours, err := fingerprint(node, parts)
	if err != nil {
		return err
	}
	last, err := tx.ImportFingerprint(ctx, nodeID)
	if err != nil {
		return err
	}
	unmoved := node.StateCause.Code == plan.ImportedCode && !node.Busy
	switch {
	case a.underWay() != "":
		a.only(LeftOut, a.underWay())
		return a.holdStale(ctx, tx, node, unmoved && ours == last, actor)
	case theirs == ours && unmoved:
		a.only(Unchanged)
		if err := tx.SetImportFingerprint(ctx, nodeID, theirs); err != nil {
			return err
		}
		return a.addInventory(ctx, tx, nodeID)
	case theirs == last || theirs == ours:
		a.only(Unchanged)
		return a.addInventory(ctx, tx, nodeID)
	case ours == last && unmoved:
		return a.update(ctx, tx, node, theirs, actor)
	}
	a.only(Conflicting, fmt.Sprintf("It has changed both in Ironic, where it is %s, and here, where it is %s. To take Ironic's, "+
		"put it in maintenance here, delete it, and import again with --include-deleted.", a.Node.State, node.State))
	return a.holdStale(ctx, tx, node, false, actor)
}

// holdStale keeps a node that looks free here from being deployed over what Ironic has since put on
// its machine. If the node is otherwise as imported, the next import lifts that with its update.
func (a *Node) holdStale(ctx context.Context, tx *db.Tx, node *model.Node, asImported bool, actor model.Actor) error {
	if lifecycle.InUse(node.State) || !lifecycle.InUse(a.Node.State) || node.Maintenance && node.Fault != model.PowerFailure {
		return nil
	}
	text := fmt.Sprintf("The machine is in use: since it was imported, it has become %s in the Ironic at %s.", a.Node.State, a.Source)
	a.note("The copy here looks free, so it was put in maintenance.")
	transition.DropPowerFault(node)
	node.Maintenance, node.MaintenanceReason = true, &text
	if err := tx.SaveNode(ctx, node, actor.Because(plan.ImportStaleCode, text).As(model.Warning)); err != nil || !asImported {
		return err
	}
	parts, err := tx.PartsOf(ctx, node.ID)
	if err != nil {
		return err
	}
	held, err := fingerprint(node, parts)
	if err != nil {
		return err
	}
	return tx.SetImportFingerprint(ctx, node.ID, held)
}

// addInventory makes up for an inventory that an earlier import could not read.
func (a *Node) addInventory(ctx context.Context, tx *db.Tx, nodeID int64) error {
	if has, err := tx.HasFacts(ctx, nodeID, model.FactInventory); err != nil || has || a.Inventory == nil {
		return err
	}
	return tx.SetFacts(ctx, nodeID, model.FactInventory, a.Inventory)
}

func (a *Node) update(ctx context.Context, tx *db.Tx, ours *model.Node, theirs string, actor model.Actor) error {
	a.Outcome = Updated
	node := a.Node
	node.ID, node.StateCause, node.MaintenanceCause = ours.ID, ours.StateCause, ours.MaintenanceCause
	// The secrets here are those that were given since, and the fingerprint does not see them.
	for key, shown := range model.Mask(ours.DriverInfo) {
		if model.HoldsMask(shown) {
			node.DriverInfo[key] = ours.DriverInfo[key]
		}
	}
	if plan.AwaitedPassword(node) == nil {
		delete(node.DriverInfo, plan.AwaitedKey)
	}
	if node.MachineIdentities = plan.ConfiguredIdentities(node); slices.Equal(node.MachineIdentities, plan.ConfiguredIdentities(ours)) {
		node.MachineIdentities, node.Learned.Vendor, node.Learned.Serial = ours.MachineIdentities, ours.Learned.Vendor, ours.Learned.Serial
	}
	reason := a.reason(actor, "The node was brought up to date from")
	if err := tx.SaveNode(ctx, node, reason); err != nil {
		return err
	}
	if node.State == ours.State {
		if err := tx.Record(ctx, node, db.EventProvisioning, reason); err != nil {
			return err
		}
	}
	return a.complete(ctx, tx, theirs, actor)
}
