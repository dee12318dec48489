package transition

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// NoteUse keeps InUseSince in step with the node's state. A node that failed because the machine is another's has
// nothing on it, and lets go.
func NoteUse(node *model.Node, cause model.Reason, now time.Time) {
	refused := cause.Problem == model.ProblemSameMachine && !lifecycle.InUse(node.State)
	switch {
	case refused || !lifecycle.MayHoldMachine(node.State):
		node.InUseSince, node.Learned.Newcomer = nil, false
	case node.InUseSince == nil:
		node.InUseSince, node.Learned.Newcomer = &now, slices.Contains(newcomerStates, node.State)
	case node.State == model.Active:
		node.Learned.Newcomer = false
	}
}

// newcomerStates are those in which a node can begin to use a machine without vouching for an instance on it.
var newcomerStates = []model.State{
	model.Inspecting, model.Cleaning, model.Deploying, model.Deleting, model.DeployFailed, model.Error,
}

func holdsMachine(node *model.Node) bool {
	return lifecycle.InUse(node.State) || (lifecycle.MayHoldMachine(node.State) && node.InUseSince != nil)
}

// keepsMachine adds to holdsMachine a node whose record may have lost an instance.
func keepsMachine(node *model.Node) bool {
	return holdsMachine(node) || node.Fault == model.StaleRecord
}

func heldSince(node *model.Node) time.Time {
	return *cmp.Or(node.InUseSince, node.ProvisionUpdatedAt, &node.CreatedAt)
}

// outranks reports whether other keeps node from their machine. The earlier of the two keeps it, but an instance comes
// before a newcomer's work that has not begun or is over. work is node's plan, or nil.
func outranks(other, node *model.Node, work *model.Plan) bool {
	kind := lifecycle.KindOf(other.State)
	switch {
	// A stale record may hide an instance. It yields only to a node that vouches for one, or is at work already.
	case other.Fault == model.StaleRecord && node.Fault != model.StaleRecord && !holdsMachine(other):
		return !holdsMachine(node) || (node.Learned.Newcomer && !isUnderWay(work))
	case !holdsMachine(other) || !holdsMachine(node):
		return holdsMachine(other)
	case node.Learned.Newcomer && !other.Learned.Newcomer && !isUnderWay(work):
		return true
	case other.Learned.Newcomer && !node.Learned.Newcomer && (kind == lifecycle.Stable || kind == lifecycle.Failed):
		return false
	default:
		return cmp.Or(heldSince(other).Compare(heldSince(node)), cmp.Compare(other.ID, node.ID)) < 0
	}
}

// isUnderWay reports whether a plan has begun a boot or a change, which it would leave half done.
func isUnderWay(work *model.Plan) bool {
	return work != nil && (len(work.Cleanup) > 0 || work.Change != nil || isUnderWay(work.Suspended))
}

// CheckNoDuplicateInUse returns a Conflict refusal if another node has the same machine in use, and had it first. work
// is the node's plan, or nil.
func CheckNoDuplicateInUse(ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan) error {
	duplicates, err := tx.DuplicateNodes(ctx, node)
	if err != nil {
		return err
	}
	return refuseIfOutranked(node, work, duplicates)
}

// CheckKnownDuplicates is CheckNoDuplicateInUse without its locks, for a caller that starts no work.
func CheckKnownDuplicates(ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan) error {
	if len(node.MachineIdentities) == 0 {
		return nil
	}
	duplicates, err := tx.KnownDuplicates(ctx, node)
	if err != nil {
		return err
	}
	return refuseIfOutranked(node, work, duplicates)
}

func refuseIfOutranked(node *model.Node, work *model.Plan, duplicates []*model.Node) error {
	for _, other := range duplicates {
		if outranks(other, node, work) {
			return sameMachine(node, other)
		}
	}
	return nil
}

func sameMachine(node, other *model.Node) error {
	text := fmt.Sprintf("node %s (%s) is the same machine, and is %s. Correct driver_info, "+
		"or put the node that is wrong in maintenance and delete it", other.Label(), other.UUID, other.State)
	if other.Fault == model.StaleRecord {
		text += ". That node's record may be out of date, so the machine counts as in use until its maintenance is unset"
	}
	if !node.SameAddress(other) {
		text += fmt.Sprintf(". Both BMCs report the system UUID %s; "+
			"if they are different machines all the same, set %s=true in driver_info",
			node.SystemUUID(), model.IgnoreUUIDKey)
	}
	return model.ProblemSameMachine.Wrap(model.Refuse(model.Conflict, "%s", text))
}

// Identify stores a sighting of a locked node's machine, and then is CheckNoDuplicateInUse. The transaction is to be
// committed after a refusal too.
func Identify(
	ctx context.Context, tx *db.Tx, node *model.Node, work *model.Plan, seen model.Sighting, actor model.Actor,
) error {
	before := node.Clone()
	swapped := learn(node, seen)
	duplicates, err := tx.DuplicateNodes(ctx, node)
	if err != nil {
		return err
	}
	if seen.Answered && !before.Learned.Identified {
		if err := recallFormerMachine(ctx, tx, node, duplicates); err != nil {
			return err
		}
	}
	// Having been in use for longer gives no right to a machine that the node has only now arrived at.
	beginning := lifecycle.KindOf(node.State) == lifecycle.Working && node.ProvisionUpdatedAt != nil &&
		heldSince(node).Equal(*node.ProvisionUpdatedAt)
	if holdsMachine(node) && (swapped || beginning) {
		rival, err := newRival(ctx, tx, before, duplicates)
		switch {
		case err != nil:
			return err
		case rival != nil && beginning:
			node.InUseSince = new(heldSince(rival).Add(time.Microsecond))
		case rival != nil: // Nothing is stored, so the node goes on protecting the machine that its instance is on.
			return sameMachine(node, rival)
		}
	}
	if seen.Answered && node.State == model.Active && !slices.ContainsFunc(duplicates, keepsMachine) {
		node.Learned.Newcomer = false // Its new address is nobody else's.
	}
	if err := tx.SaveNode(ctx, node, actor.Because("identified", "The BMC said which machine this is.")); err != nil {
		return err
	}
	return refuseIfOutranked(node, work, duplicates)
}

// learn puts a sighting on the node, and reports whether another machine may now be at its address, as after a change
// in DNS or DHCP.
func learn(node *model.Node, seen model.Sighting) (swapped bool) {
	before := node.Clone()
	node.MachineIdentities = slices.Clone(seen.Identities)
	if !seen.Answered {
		return false
	}
	swapped = slices.ContainsFunc(before.Addresses(), func(address string) bool {
		return !slices.Contains(seen.Identities, address) && !strings.HasSuffix(address, model.Unreached)
	})
	node.Learned.Serial, node.Learned.Identified = seen.Serial, true
	// A BMC may fail to tell these for a while.
	if known := before.SystemUUID(); !swapped && known != "" && node.SystemUUID() == "" {
		node.MachineIdentities = append(node.MachineIdentities, model.UUIDIdentity+known)
	}
	if !swapped && node.SystemUUID() == before.SystemUUID() {
		node.Learned.Serial = cmp.Or(seen.Serial, before.Learned.Serial)
	}
	changed := func(was, is string) bool { return was != "" && was != is }
	return swapped || changed(before.SystemUUID(), node.SystemUUID()) ||
		changed(before.Learned.Serial, node.Learned.Serial)
}

// newRival returns a duplicate that keeps the machine and was no duplicate of the node as it was before, or nil.
func newRival(ctx context.Context, tx *db.Tx, before *model.Node, duplicates []*model.Node) (*model.Node, error) {
	if !slices.ContainsFunc(duplicates, keepsMachine) {
		return nil, nil
	}
	known, err := tx.KnownDuplicates(ctx, before)
	for _, other := range duplicates {
		if keepsMachine(other) && !slices.ContainsFunc(known, func(n *model.Node) bool { return n.ID == other.ID }) {
			return other, err
		}
	}
	return nil, err
}
