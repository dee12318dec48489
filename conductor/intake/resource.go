package intake

import (
	"context"
	"reflect"
	"strings"

	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// Resource holds the rules for creating, patching and deleting the items of one table.
type Resource[T any] struct {
	table *db.Table[T]
	// nodeID is set for a node's parts. Every change of a part happens under its node's lock.
	nodeID func(*T) *int64
	// owner is set for the items that belong to a project.
	owner func(*T) *string
	// uniqueBy, if set, says in words what must be unique about an item, for the refusal of a duplicate.
	uniqueBy func(*T) string
	// checkCreate, checkPatch and checkDelete may be nil. The first two may also complete the item.
	checkCreate, checkPatch, checkDelete rule[T]
	// checkImport, if set, refuses an item of another Ironic that would not work here.
	checkImport func(*T) error
}

// Creation is what a request says about a new item, beside its values.
type Creation struct {
	// Node is the node of a new part.
	Node *model.Node
	// Given are the fields that the client gave. The others have their defaults.
	Given Fields
}

// Patch is a client's changes to an item.
type Patch[T any] struct {
	Apply Apply[T]
	// Named are the fields that the patch names, whether or not their values change.
	Named Fields
	// NewNode, if set, is the node that a part moves to.
	NewNode *model.Node
	// AllowInspecting takes the patch while the node is in state inspecting, as old API versions do.
	AllowInspecting bool
	// AllowOwnNetwork lets a patch name the physical network of a port in a port group, as old API versions do.
	AllowOwnNetwork bool
}

// change is a locked item that is about to be stored or deleted.
type change[T any] struct {
	tx     *db.Tx
	caller model.Caller
	scope  catalog.Scope
	item   *T
	// node is the locked node of a part.
	node *model.Node
	// given is set for a creation. Patch and changed are set for a patch.
	given   Fields
	patch   Patch[T]
	changed Fields
}

// rule refuses a change, or lets it pass.
type rule[T any] func(context.Context, *change[T]) error

func (r rule[T]) check(ctx context.Context, c *change[T]) error {
	if r == nil {
		return nil
	}
	return r(ctx, c)
}

// Create stores a new item, and updates it to what was stored. As in Ironic, a busy node may gain a part.
func (r *Resource[T]) Create(ctx context.Context, in *Intake, item *T, creation Creation, caller model.Caller) error {
	return in.store.InTx(ctx, func(tx *db.Tx) (err error) {
		c := &change[T]{tx: tx, caller: caller, scope: in.catalog.For(caller).In(tx), item: item, given: creation.Given}
		if r.nodeID != nil {
			if c.node, err = tx.LockNode(ctx, creation.Node.ID); err != nil {
				return badReference(err)
			}
			if err := caller.Admit(c.node); err != nil {
				return badReference(err)
			}
			*r.nodeID(item) = c.node.ID
		}
		return r.insert(ctx, c)
	})
}

// Import stores an item of another Ironic that belongs to no node. A dry run only checks it.
func (r *Resource[T]) Import(ctx context.Context, in *Intake, item *T, dryRun bool, caller model.Caller) error {
	if r.checkImport != nil {
		if err := r.checkImport(item); err != nil {
			return err
		}
	}
	return in.store.InTxOrDry(ctx, dryRun, func(tx *db.Tx) error {
		return r.insert(ctx, &change[T]{tx: tx, caller: caller, scope: in.catalog.For(caller).In(tx), item: item})
	})
}

func (r *Resource[T]) insert(ctx context.Context, c *change[T]) error {
	if err := r.checkCreate.check(ctx, c); err != nil {
		return err
	}
	return r.explainDuplicate(c.item, r.table.Insert(ctx, c.tx, c.item))
}

// Patch changes an item, and updates it to what was stored.
func (r *Resource[T]) Patch(ctx context.Context, in *Intake, item *T, patch Patch[T], caller model.Caller) error {
	if patch.NewNode != nil {
		current, err := in.store.NodeByID(ctx, *r.nodeID(item))
		if err != nil {
			return err
		}
		if !reflect.DeepEqual(current.Owner, patch.NewNode.Owner) {
			return invalid("Nothing can move from node %s to node %s, which has another owner.",
				current.Label(), patch.NewNode.Label())
		}
	}
	return r.withLocked(ctx, in, item, patch.NewNode, caller, func(c *change[T]) (err error) {
		c.patch = patch
		if c.changed, err = patch.Apply(item); err != nil {
			return err
		}
		if patch.NewNode != nil {
			*r.nodeID(item) = patch.NewNode.ID
		}
		if err := r.checkPatch.check(ctx, c); err != nil || len(c.changed) == 0 {
			return err
		}
		return r.explainDuplicate(item, r.table.Update(ctx, c.tx, item))
	})
}

// Delete removes an item.
func (r *Resource[T]) Delete(ctx context.Context, in *Intake, item *T, caller model.Caller) error {
	return r.withLocked(ctx, in, item, nil, caller, func(c *change[T]) error {
		if err := r.checkDelete.check(ctx, c); err != nil {
			return err
		}
		return r.table.Delete(ctx, c.tx, item)
	})
}

// withLocked reads an item afresh and runs do under its lock. For a part it first locks newNode, or if that is nil
// the part's own node, and refuses a busy one.
func (r *Resource[T]) withLocked(
	ctx context.Context, in *Intake, item *T, newNode *model.Node, caller model.Caller, do func(*change[T]) error,
) error {
	scope := in.catalog.For(caller)
	if r.nodeID == nil {
		return in.store.InTx(ctx, func(tx *db.Tx) error {
			if err := r.table.Lock(ctx, tx, item); err != nil {
				return err
			}
			if r.owner != nil {
				if err := caller.Meets(access.OnItem, access.HoldersOf(r.owner(item), nil)); err != nil {
					return err
				}
			}
			return do(&change[T]{tx: tx, caller: caller, scope: scope.In(tx), item: item})
		})
	}
	foundOn := *r.nodeID(item)
	toLock := foundOn
	if newNode != nil {
		toLock = newNode.ID
	}
	return in.editNode(ctx, toLock, caller, func(tx *db.Tx, node *model.Node) error {
		if err := r.table.Lock(ctx, tx, item); err != nil {
			return err
		}
		if *r.nodeID(item) != foundOn {
			return conflict("%s %s has just moved to another node. Try again.",
				r.table.Kind(), r.table.Record(item).UUID)
		}
		return do(&change[T]{tx: tx, caller: caller, scope: scope.In(tx), item: item, node: node})
	})
}

func (r *Resource[T]) explainDuplicate(item *T, err error) error {
	if r.uniqueBy == nil || !model.Refused(err, model.Conflict) {
		return err
	}
	kind := strings.ToLower(r.table.Kind())
	return conflict("A %s with this UUID or with %s already exists.", kind, r.uniqueBy(item))
}
