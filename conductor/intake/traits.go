package intake

import (
	"context"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

const maxTraits = 50

// ErrNoSuchTrait refuses the removal of a trait that a node does not have.
var ErrNoSuchTrait = notFound("The node does not have the trait.")

// TraitEdit changes the traits of a node or a runbook.
type TraitEdit struct {
	// Clear drops all traits before Add is applied.
	Clear       bool
	Add, Remove []string
}

func (e TraitEdit) appliedTo(traits []string) ([]string, error) {
	kept := slices.DeleteFunc(slices.Clone(traits), func(trait string) bool {
		return e.Clear || slices.Contains(e.Remove, trait)
	})
	if len(e.Add) == 0 {
		return kept, nil
	}
	return TraitSet(append(kept, e.Add...))
}

// TraitSet sorts traits in place and drops the repeated ones. It refuses more than a node may have.
func TraitSet(traits []string) ([]string, error) {
	slices.Sort(traits)
	if traits = slices.Compact(traits); len(traits) > maxTraits {
		return nil, invalid("That would make %d traits; the most is %d.", len(traits), maxTraits)
	}
	return traits, nil
}

// EditNodeTraits changes the traits of a node that is not busy.
func (in *Intake) EditNodeTraits(ctx context.Context, nodeID int64, edit TraitEdit, caller model.Caller) error {
	return in.editNode(ctx, nodeID, caller, func(_ *db.Tx, node *model.Node) (err error) {
		if !hasTraits(node, edit.Remove) {
			return ErrNoSuchTrait
		}
		node.Traits, err = edit.appliedTo(node.Traits)
		return err
	})
}

// EditRunbookTraits changes a runbook's traits. As in Ironic, removing one that it does not have succeeds.
func (in *Intake) EditRunbookTraits(
	ctx context.Context, runbook *model.Runbook, edit TraitEdit, caller model.Caller,
) error {
	return Runbooks.withLocked(ctx, in, runbook, nil, caller, func(c *change[model.Runbook]) (err error) {
		if runbook.Traits, err = edit.appliedTo(runbook.Traits); err != nil {
			return err
		}
		return db.Runbooks.Update(ctx, c.tx, runbook)
	})
}

func hasTraits(node *model.Node, traits []string) bool {
	return !slices.ContainsFunc(traits, func(trait string) bool { return !slices.Contains(node.Traits, trait) })
}
