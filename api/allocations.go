package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"unironic/db"
	"unironic/db/model"
)

type allocation = model.Allocation

var allocationForm = form[allocation]{fields: withRecord(db.Allocations.Record, "allocations", []field[allocation]{
	{name: "name", set: onWrite, is: optional(optionalName, func(a *allocation) **string { return &a.Name })},
	{name: "extra", set: onWrite, is: object(anyObject, func(a *allocation) *model.Object { return &a.Extra })},
	{name: "resource_class", set: onCreate, is: optional(resourceClass, func(a *allocation) **string { return &a.ResourceClass })},
	{name: "traits", set: onCreate, is: list(listOf(0, traitName), func(a *allocation) *[]string { return &a.Traits })},
	{name: "candidate_nodes", set: onCreate, is: list(listOf(0, uuidOrName), func(a *allocation) *[]string { return &a.CandidateNodes })},
	{name: "owner", since: 60, set: onCreate, is: optional(label, func(a *allocation) **string { return &a.Owner })},
	{name: "node_uuid", is: optional(nil, func(a *allocation) **string { return &a.NodeUUID })},
	{name: "state", is: plain(nil, func(a *allocation) *string { return &a.State })},
	{name: "last_error", is: blankable(nil, func(a *allocation) *string { return &a.LastError })},
})}

var allocations = resource[allocation]{
	collection: collection[allocation]{
		form: allocationForm, view: &db.Allocations.View, path: "allocations", named: true,
		filters: []filter{
			{name: "node", shape: uuidOrName},
			{name: "resource_class", shape: anyText, where: equals("resource_class")},
			{name: "state", shape: anyText, where: equals("state")},
			{name: "owner", since: 60, shape: anyText, where: equals("owner")},
		},
		narrow: func(c *call) ([]db.Condition, error) {
			conditions, err := c.ofNode("node")
			return conditions, namedInBody(err)
		},
	},
	table: db.Allocations,
}

func allocationRoutes() []route {
	create, remove := allocations.createRoute(), allocations.deleteRoute()
	create.handle, remove.handle = createAllocation, deleteAllocation
	const ofNode = "/v1/nodes/{node}/allocation"
	return slices.Concat(
		sinceOrNotAllowed(52, allocations.listRoute(""), allocations.showRoute(), create, remove),
		sinceOrNotAllowed(57, allocations.patchRoute()),
		since(52,
			route{method: http.MethodGet, pattern: ofNode, status: http.StatusOK, takes: fieldsArgument, handle: showNodeAllocation},
			route{method: http.MethodDelete, pattern: ofNode, status: http.StatusNoContent, handle: onNode(deleteNodeAllocation)}))
}

// createAllocation settles an allocation before it answers. Finding no node is the allocation's
// error, and not the request's.
func createAllocation(c *call) (any, error) {
	backfill, err := c.takeBackfillNode()
	if err != nil {
		return nil, err
	}
	a, err := allocationForm.read(c, c.body)
	if err != nil {
		return nil, err
	}
	if err := c.completeAllocation(a, backfill); err != nil {
		return nil, err
	}
	if backfill != nil {
		_, err = c.intake.EditNode(c.ctx, backfill.ID, c.actor(), func(tx *db.Tx, n *node) error {
			if err := checkBackfill(a, n); err != nil {
				return err
			}
			return c.allocate(tx, a, n)
		})
	} else {
		err = c.store.InTx(c.ctx, func(tx *db.Tx) error {
			n, err := tx.LockFreeNode(c.ctx, a)
			if model.Refused(err, model.NotFound) {
				a.State, a.LastError = model.AllocationFailed, describeShortage(a)
				return db.Allocations.Insert(c.ctx, tx, a)
			} else if err != nil {
				return err
			}
			return c.allocate(tx, a, n)
		})
	}
	if err != nil {
		return nil, err
	}
	if backfill == nil {
		// Clients expect to be shown the request as it was accepted, and to ask for the outcome.
		a.State, a.NodeUUID, a.LastError = "allocating", nil, ""
	}
	return allocations.created(c, a), nil
}

// takeBackfillNode removes "node" from the body, and returns the deployed node that it names.
func (c *call) takeBackfillNode() (*node, error) {
	body, _ := c.body.(model.Object)
	ident, given := body["node"]
	delete(body, "node")
	if given && c.version < 58 {
		return nil, tooEarly(http.StatusBadRequest, "The field node", 58)
	}
	if ident == nil || ident == "" {
		return nil, nil
	}
	if _, err := uuidOrName("node", ident); err != nil {
		return nil, err
	}
	n, err := c.findNode(c.store, ident.(string))
	return n, namedInBody(err)
}

func (c *call) completeAllocation(a *allocation, backfill *node) error {
	if a.ResourceClass == nil || *a.ResourceClass == "" {
		if backfill == nil {
			return invalid("resource_class is required, unless node is given.")
		}
		a.ResourceClass = backfill.ResourceClass
	}
	if a.Owner != nil && *a.Owner == "" {
		a.Owner = nil
	}
	for i, ident := range a.CandidateNodes {
		n, err := c.findNode(c.store, ident)
		if err != nil {
			return namedInBody(err)
		}
		a.CandidateNodes[i] = n.UUID
	}
	switch {
	case a.UUID != "":
	case backfill != nil && backfill.InstanceUUID != nil:
		a.UUID = *backfill.InstanceUUID
	default:
		a.UUID = uuid.NewString()
	}
	return nil
}

func checkBackfill(a *allocation, n *node) error {
	lacksTrait := func(trait string) bool { return !slices.Contains(n.Traits, trait) }
	var problem string
	switch {
	case n.State != model.Active:
		problem = fmt.Sprintf("it is in state %q, and must be active", n.State)
	case a.ResourceClass != nil && (n.ResourceClass == nil || *n.ResourceClass != *a.ResourceClass):
		problem = "it has another resource class"
	case slices.ContainsFunc(a.Traits, lacksTrait):
		problem = "it lacks some of the traits"
	case len(a.CandidateNodes) > 0 && !slices.Contains(a.CandidateNodes, n.UUID):
		problem = "it is not among the candidate nodes"
	case n.InstanceUUID != nil && *n.InstanceUUID != a.UUID:
		return conflict("Node %s is associated with instance %s.", n.Label(), *n.InstanceUUID)
	default:
		return nil
	}
	return invalid("An allocation cannot be backfilled for node %s: %s.", n.Label(), problem)
}

// allocate gives a locked node to a new allocation.
func (c *call) allocate(tx *db.Tx, a *allocation, n *node) error {
	a.State, a.NodeID = model.AllocationActive, &n.ID
	if err := db.Allocations.Insert(c.ctx, tx, a); err != nil {
		return err
	}
	n.AllocationUUID, n.InstanceUUID = new(a.UUID), new(a.UUID)
	n.InstanceInfo["traits"] = anyList(a.Traits)
	return c.saveAndRecord(tx, n, "allocated", "Allocation "+a.UUID+" took the node.")
}

func (c *call) saveAndRecord(tx *db.Tx, n *node, code, text string) error {
	reason := c.actor().Because(code, text)
	if err := tx.SaveNode(c.ctx, n, reason); err != nil {
		return err
	}
	return tx.Record(c.ctx, n, "allocation", reason)
}

func describeShortage(a *allocation) string {
	wanted := []string{"the resource class " + *a.ResourceClass}
	if len(a.Traits) > 0 {
		wanted = append(wanted, "the traits "+strings.Join(a.Traits, ", "))
	}
	if a.Owner != nil {
		wanted = append(wanted, "the owner or lessee "+*a.Owner)
	}
	subject := "no available nodes match"
	if len(a.CandidateNodes) > 0 {
		subject = "none of the requested nodes are available and match"
	}
	return fmt.Sprintf("Failed to process allocation %s: %s %s. A node must also have a known power state, no instance and no maintenance.",
		a.UUID, subject, strings.Join(wanted, " and "))
}

func (c *call) allocationOf(n *node) (*allocation, error) {
	if n.AllocationUUID == nil {
		return nil, missing("Node %s has no allocation.", n.Label())
	}
	return db.Allocations.Find(c.ctx, c.store, "uuid", *n.AllocationUUID)
}

func showNodeAllocation(c *call) (any, error) {
	n, err := c.findNode(c.store, c.param("node"))
	if err != nil {
		return nil, namedInBody(err) // as Ironic does, though the path names it
	}
	a, err := c.allocationOf(n)
	if err != nil {
		return nil, err
	}
	return allocations.renderRequested(c, a)
}

func deleteNodeAllocation(c *call, n *node) (any, error) {
	a, err := c.allocationOf(n)
	if err != nil {
		return nil, err
	}
	return nil, c.deallocate(a)
}

func deleteAllocation(c *call) (any, error) {
	a, err := allocations.find(c, c.store, c.param("id"))
	if err != nil {
		return nil, err
	}
	return nil, c.deallocate(a)
}

func (c *call) deallocate(a *allocation) error {
	if a.NodeID == nil {
		return c.store.InTx(c.ctx, func(tx *db.Tx) error { return db.Allocations.Delete(c.ctx, tx, a) })
	}
	_, err := c.intake.EditNode(c.ctx, *a.NodeID, c.actor(), func(tx *db.Tx, n *node) error {
		if err := db.Allocations.Lock(c.ctx, tx, a); err != nil {
			return err
		}
		if !n.Maintenance && (n.State == model.Active || inTransition(n)) {
			return conflict("Allocation %s cannot be deleted while node %s is in state %q, unless that is in maintenance.", a.UUID, n.Label(), n.State)
		}
		n.AllocationUUID, n.InstanceUUID = nil, nil // the database deletes the allocation with them
		return c.saveAndRecord(tx, n, "deallocated", "Allocation "+a.UUID+" was deleted.")
	})
	return err
}
