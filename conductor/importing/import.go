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
	"unironic/internal/redact"
)

// Outcome is what an import did with one item.
type Outcome string

// The outcomes. Conflicting and LeftOut need an operator to act.
const (
	Imported    Outcome = "imported"
	Updated     Outcome = "updated"
	Unchanged   Outcome = "unchanged"
	Conflicting Outcome = "conflict"
	LeftOut     Outcome = "left out"
)

// Node is a node as another Ironic shows it, with what the operator asks of its import.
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
	// PortErrs holds, by UUID, what is wrong with a port's form. It counts only if the node is written.
	PortErrs map[string]error
}

// Result is what an import did with a node.
type Result struct {
	Outcome Outcome
	// Notes say what differs from the source, and why.
	Notes          []string
	AwaitsPassword bool
}

// Import is the import of one node. Prepare it, and then in one transaction Write and Finish it.
type Import struct {
	Result
	theirs      Node
	fingerprint string
	actor       model.Actor
}

// Prepare adapts a node to what is built here. It changes the node and its parts in place, and does no I/O.
func Prepare(theirs Node, actor model.Actor) (*Import, error) {
	im := &Import{theirs: theirs, actor: actor}
	err := im.adapt()
	if err == nil {
		im.fingerprint, err = fingerprint(theirs.Node, theirs.Parts)
	}
	return im, err
}

// Write creates or updates the node and its parts, and reports whether it did. Only then is Finish needed.
func (im *Import) Write(ctx context.Context, tx *db.Tx) (written bool, err error) {
	ours, err := db.Nodes.Find(ctx, tx, "uuid", im.theirs.Node.UUID)
	if model.Refused(err, model.NotFound) {
		err = im.create(ctx, tx)
	} else if err == nil {
		err = im.revisit(ctx, tx, ours.ID)
	}
	return im.Outcome == Imported || im.Outcome == Updated, err
}

// HoldRefused puts our locked copy of a refused node in maintenance, if it looks free and the source uses it.
func HoldRefused(ctx context.Context, tx *db.Tx, ours *model.Node, theirs Node, actor model.Actor) error {
	return (&Import{theirs: theirs, actor: actor}).holdStale(ctx, tx, ours, false)
}

// skip ends an import that writes no node. The notes made so far are about a written node, and are dropped.
func (im *Import) skip(outcome Outcome, notes ...string) { im.Outcome, im.Notes = outcome, notes }

// underWay says what the source is doing with the node, or is "".
func (im *Import) underWay() string {
	switch kind := lifecycle.KindOf(im.theirs.Node.State); {
	case kind != lifecycle.Stable && kind != lifecycle.Failed:
		return fmt.Sprintf("It is in mid-operation, in state %s. Let that end or abort it, and import again.",
			im.theirs.Node.State)
	case im.theirs.Node.TargetPower != model.PowerUnknown:
		return "Its power is being changed. Let that end, and import again."
	default:
		return ""
	}
}

func (im *Import) create(ctx context.Context, tx *db.Tx) error {
	switch deleted, err := tx.WasDeleted(ctx, im.theirs.Node.UUID); {
	case err != nil:
		return err
	case deleted && !im.theirs.IncludeDeleted:
		im.skip(LeftOut, "It was deleted here. --include-deleted brings it back.")
		return nil
	case im.underWay() != "":
		im.skip(LeftOut, im.underWay())
		return nil
	}
	im.Outcome = Imported
	createdAt := im.theirs.Node.CreatedAt
	if err := tx.CreateNode(ctx, im.theirs.Node, im.reason("The node was imported from")); err != nil {
		return err
	}
	if !createdAt.IsZero() {
		if err := tx.BackdateNode(ctx, im.theirs.Node.ID, createdAt); err != nil {
			return err
		}
	}
	return im.writeParts(ctx, tx)
}

func (im *Import) reason(opening string) model.Reason {
	text := fmt.Sprintf("%s the Ironic at %s, where it was %s.", opening, im.theirs.Source, im.theirs.Node.State)
	if im.theirs.Node.Maintenance {
		text += " It was in maintenance there. " + transition.QuoteReason(im.theirs.Node.MaintenanceReason)
	}
	return im.actor.Because(plan.ImportedCode, text)
}

func (im *Import) writeParts(ctx context.Context, tx *db.Tx) error {
	return tx.ReplaceParts(ctx, im.theirs.Node.ID, im.theirs.Parts)
}

// Finish stores the rest of a node that Write has written: its config drive, inventory, notes and fingerprint.
func (im *Import) Finish(ctx context.Context, tx *db.Tx) error {
	node := im.theirs.Node
	// Only an Ironic whose policy shows secrets gives out a config drive.
	if err := transition.KeepConfigDrive(ctx, tx, node, false, ""); err != nil {
		return err
	}
	transition.NoteUse(node, node.StateCause, tx.Now())
	if err := tx.SaveNode(ctx, node, im.reason("The node was imported from")); err != nil {
		return err
	}
	if im.theirs.Inventory != nil {
		if err := tx.SetFacts(ctx, node.ID, model.FactInventory, im.theirs.Inventory); err != nil {
			return err
		}
	}
	if err := im.noteObstacles(ctx, tx); err != nil {
		return err
	}
	for _, note := range im.Notes {
		reason := im.actor.Because("import_note", note).As(model.Warning)
		if err := tx.Record(ctx, node, db.EventProvisioning, reason); err != nil {
			return err
		}
	}
	if lack := plan.AwaitedPassword(node); lack != nil {
		im.AwaitsPassword = true
		reason := im.actor.Because(plan.PasswordAwaitedCode, "The BMC is not polled: "+lack.Error()).As(model.Warning)
		if err := tx.Record(ctx, node, db.EventPower, reason); err != nil {
			return err
		}
	}
	return tx.SetImportFingerprint(ctx, node.ID, im.fingerprint)
}

// noteObstacles notes the problems that would otherwise show only when the node is next used.
func (im *Import) noteObstacles(ctx context.Context, tx *db.Tx) error {
	node := im.theirs.Node
	if err := plan.CheckDriverInfo(node); err != nil {
		im.note("Its BMC cannot be used until driver_info is corrected: %v", err)
	}
	if err := transition.CheckNoDuplicateInUse(ctx, tx, node, nil); model.Refused(err, model.Conflict) {
		im.note("%s.", transition.Capitalised(err.Error()))
	} else if err != nil {
		return err
	}
	live, err := tx.LiveGroups(ctx, node.ConductorGroup)
	if _, served := live[node.ConductorGroup]; !served {
		im.note("No conductor serves its conductor group %q yet.", node.ConductorGroup)
	}
	return err
}

// revisit handles a node that is already here, by comparing both sides with what the last import wrote.
func (im *Import) revisit(ctx context.Context, tx *db.Tx, nodeID int64) error {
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
	case im.underWay() != "":
		im.skip(LeftOut, im.underWay())
		return im.holdStale(ctx, tx, node, unmoved && ours == last)
	case im.fingerprint == ours && unmoved:
		im.skip(Unchanged)
		if err := tx.SetImportFingerprint(ctx, nodeID, im.fingerprint); err != nil {
			return err
		}
		return im.addInventory(ctx, tx, nodeID)
	case im.fingerprint == last || im.fingerprint == ours:
		im.skip(Unchanged)
		return im.addInventory(ctx, tx, nodeID)
	case ours == last && unmoved:
		return im.update(ctx, tx, node)
	}
	im.skip(Conflicting, fmt.Sprintf("It has changed both in Ironic, where it is %s, and here, where it is %s. "+
		"To take Ironic's, put it in maintenance here, delete it, and import again with --include-deleted.",
		im.theirs.Node.State, node.State))
	return im.holdStale(ctx, tx, node, false)
}

// holdStale puts a node in maintenance if it looks free here while the source has deployed its machine. If it is
// otherwise as imported, the maintenance joins the stored fingerprint, so that the next import can update it.
func (im *Import) holdStale(ctx context.Context, tx *db.Tx, node *model.Node, asImported bool) error {
	if lifecycle.InUse(node.State) || !lifecycle.InUse(im.theirs.Node.State) ||
		node.Maintenance && node.Fault != model.PowerFailure {
		return nil
	}
	text := fmt.Sprintf("The machine is in use: since it was imported, it has become %s in the Ironic at %s.",
		im.theirs.Node.State, im.theirs.Source)
	im.note("The copy here looks free, so it was put in maintenance.")
	transition.DropPowerFault(node)
	node.Maintenance, node.MaintenanceReason = true, &text
	reason := im.actor.Because(plan.ImportStaleCode, text).As(model.Warning)
	if err := tx.SaveNode(ctx, node, reason); err != nil || !asImported {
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
func (im *Import) addInventory(ctx context.Context, tx *db.Tx, nodeID int64) error {
	if has, err := tx.HasFacts(ctx, nodeID, model.FactInventory); err != nil || has || im.theirs.Inventory == nil {
		return err
	}
	return tx.SetFacts(ctx, nodeID, model.FactInventory, im.theirs.Inventory)
}

func (im *Import) update(ctx context.Context, tx *db.Tx, ours *model.Node) error {
	im.Outcome = Updated
	node := im.theirs.Node
	node.ID, node.StateCause, node.MaintenanceCause = ours.ID, ours.StateCause, ours.MaintenanceCause
	automatic := node.Tenancy.AutomaticLessee
	node.Tenancy = ours.Tenancy
	node.Tenancy.AutomaticLessee = automatic
	// Keep the secrets that were given here. The source shows them masked, and the fingerprint leaves them out.
	for key, shown := range withoutSecrets(ours.DriverInfo) {
		if redact.HoldsMask(shown) {
			node.DriverInfo[key] = ours.DriverInfo[key]
		}
	}
	if plan.AwaitedPassword(node) == nil {
		delete(node.DriverInfo, plan.AwaitedKey)
	}
	node.MachineIdentities = plan.ConfiguredIdentities(node)
	if slices.Equal(node.MachineIdentities, plan.ConfiguredIdentities(ours)) {
		node.MachineIdentities, node.InUseSince = ours.MachineIdentities, ours.InUseSince
		node.Learned.Vendor, node.Learned.Serial = ours.Learned.Vendor, ours.Learned.Serial
		node.Learned.Manufacturer, node.Learned.Model = ours.Learned.Manufacturer, ours.Learned.Model
		node.Learned.MemoryMB, node.Learned.Threads = ours.Learned.MemoryMB, ours.Learned.Threads
		node.Learned.Identified, node.Learned.Newcomer = ours.Learned.Identified, ours.Learned.Newcomer
	} else if _, err := tx.TakeFacts(ctx, node.ID, model.MachineFacts...); err != nil {
		return err
	}
	reason := im.reason("The node was brought up to date from")
	if err := tx.SaveNode(ctx, node, reason); err != nil {
		return err
	}
	if node.State == ours.State {
		if err := tx.Record(ctx, node, db.EventProvisioning, reason); err != nil {
			return err
		}
	}
	return im.writeParts(ctx, tx)
}
