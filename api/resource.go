package api

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"unironic/db"
	"unironic/db/model"
)

// resource is a collection, stored in one table, that clients can also create, patch and delete.
type resource[T any] struct {
	collection[T]
	table *db.Table[T]
	// node, if set, makes each item belong to a node, whose lock covers all changes to it.
	node func(*T) (id *int64, uuid *string)
	// identity, if set, words what must be unique about an item, where the database's columns do not.
	identity func(*T) string

	// checkPatch, if set, looks at a request's patch before the item is read.
	checkPatch func(*call, patch) error
	// admit, if set, checks and completes an item that is about to be stored.
	admit func(*change[T]) error
	// release, if set, checks that an item may be deleted.
	release func(*change[T]) error
}

// change is an item on its way into or out of the database.
type change[T any] struct {
	*call
	tx *db.Tx
	// node is locked. It is nil for a resource that belongs to none.
	node *model.Node
	item *T
	// before, patch and changed are nil unless the item is being patched.
	before  *T
	patch   patch
	changed changes
}

func (r *resource[T]) createRoute() route {
	return route{
		method: http.MethodPost, pattern: "/v1/" + r.path, status: http.StatusCreated, document: true,
		handle: func(c *call) (any, error) { return r.create(c, c.body) },
	}
}

func (r *resource[T]) patchRoute() route {
	return route{method: http.MethodPatch, pattern: "/v1/" + r.path + "/{id}", status: http.StatusOK, document: true, handle: r.update}
}

func (r *resource[T]) deleteRoute() route {
	return route{method: http.MethodDelete, pattern: "/v1/" + r.path + "/{id}", status: http.StatusNoContent, handle: r.remove}
}

// itemRoutes are all but the lists.
func (r *resource[T]) itemRoutes() []route {
	return []route{r.createRoute(), r.showRoute(), r.patchRoute(), r.deleteRoute()}
}

func (r *resource[T]) create(c *call, body any) (any, error) {
	item, err := r.read(c, body)
	if err != nil {
		return nil, err
	}
	err = c.store.InTx(c.ctx, func(tx *db.Tx) error {
		creation := &change[T]{call: c, tx: tx, item: item}
		if r.node != nil {
			// As in Ironic, a busy node may gain a port.
			id, uuid := r.node(item)
			node, err := db.Nodes.Find(c.ctx, tx, "uuid", *uuid)
			if err == nil {
				*id = node.ID
				creation.node, err = tx.LockNode(c.ctx, node.ID)
			}
			if err != nil {
				return namedInBody(err)
			}
		}
		if err := creation.pass(r.admit); err != nil {
			return err
		}
		return r.explainDuplicate(item, r.table.Insert(c.ctx, tx, item))
	})
	if err != nil {
		return nil, err
	}
	return r.created(c, item), nil
}

func (r *resource[T]) explainDuplicate(item *T, err error) error {
	if r.identity == nil || !model.Refused(err, model.Conflict) {
		return err
	}
	return conflict("A %s with this UUID or with %s already exists.", strings.ToLower(r.view.Kind()), r.identity(item))
}

func (r *resource[T]) created(c *call, item *T) rawJSON {
	c.locate(r.path + "/" + r.table.Record(item).UUID)
	return r.render(c, item)
}

func (ch *change[T]) pass(rule func(*change[T]) error) error {
	if rule == nil {
		return nil
	}
	return rule(ch)
}

func (r *resource[T]) update(c *call) (any, error) {
	operations, err := r.readPatch(c)
	if err == nil && r.checkPatch != nil {
		err = r.checkPatch(c, operations)
	}
	if err != nil {
		return nil, err
	}
	item, err := r.find(c, c.store, c.param("id"))
	if err != nil {
		return nil, err
	}
	// Ironic ignores the removal of an item's node.
	operations = slices.DeleteFunc(operations, func(o patchOperation) bool { return o.op == "remove" && o.path[0] == "node_uuid" })
	newNode, err := r.nodeMovedTo(c, item, operations)
	if err != nil {
		return nil, err
	}
	err = r.locked(c, item, newNode, func(edit *change[T]) (err error) {
		before := *item
		edit.before, edit.patch = &before, operations
		if edit.changed, err = r.apply(c, item, operations); err != nil {
			return err
		}
		if newNode != nil {
			id, _ := r.node(item)
			*id = newNode.ID
		}
		if err := edit.pass(r.admit); err != nil || len(edit.changed) == 0 {
			return err
		}
		return r.explainDuplicate(item, r.table.Update(c.ctx, edit.tx, item))
	})
	if err != nil {
		return nil, err
	}
	return r.render(c, item), nil
}

// nodeMovedTo returns the node that a patch gives the item to, if any, and spells it as its UUID.
func (r *resource[T]) nodeMovedTo(c *call, item *T, operations patch) (node *model.Node, err error) {
	for _, operation := range operations.setting("node_uuid") {
		if _, err := uuidOrName("node_uuid", operation.value); err != nil {
			return nil, err
		}
		if node, err = c.findNode(c.store, operation.value.(string)); err != nil {
			return nil, namedInBody(err)
		}
		operation.value = node.UUID
	}
	if node == nil {
		return nil, nil
	}
	id, _ := r.node(item)
	current, err := c.store.NodeByID(c.ctx, *id)
	if err == nil && !reflect.DeepEqual(current.Owner, node.Owner) {
		return nil, invalid("Nothing can move from node %s to node %s, which has another owner.", current.Label(), node.Label())
	}
	return node, err
}

func (r *resource[T]) remove(c *call) (any, error) {
	item, err := r.find(c, c.store, c.param("id"))
	if err != nil {
		return nil, err
	}
	return nil, r.locked(c, item, nil, func(removal *change[T]) error {
		if err := removal.pass(r.release); err != nil {
			return err
		}
		return r.table.Delete(c.ctx, removal.tx, item)
	})
}

// locked reads an item afresh and runs do under its lock, and that of its node or of newNode.
func (r *resource[T]) locked(c *call, item *T, newNode *model.Node, do func(*change[T]) error) error {
	if r.node == nil {
		return c.store.InTx(c.ctx, func(tx *db.Tx) error {
			if err := r.table.Lock(c.ctx, tx, item); err != nil {
				return err
			}
			return do(&change[T]{call: c, tx: tx, item: item})
		})
	}
	id, _ := r.node(item)
	owner, toLock := *id, *id
	if newNode != nil {
		toLock = newNode.ID
	}
	_, err := c.intake.EditNode(c.ctx, toLock, c.actor(), func(tx *db.Tx, node *model.Node) error {
		if err := r.table.Lock(c.ctx, tx, item); err != nil {
			return err
		}
		if *id != owner {
			return conflict("%s %s has just moved to another node. Try again.", r.view.Kind(), r.table.Record(item).UUID)
		}
		return do(&change[T]{call: c, tx: tx, node: node, item: item})
	})
	return err
}

// ofNode is the condition for the items of the node that the path or else one of the arguments
// names. It is empty if none does.
func (c *call) ofNode(arguments ...string) ([]db.Condition, error) {
	ident := c.param("node")
	for _, name := range arguments {
		if ident == "" {
			ident = c.args.text(name)
		}
	}
	if ident == "" {
		return nil, nil
	}
	node, err := c.findNode(c.store, ident)
	if err != nil {
		return nil, err
	}
	return []db.Condition{db.Equal("node_id", node.ID)}, nil
}
