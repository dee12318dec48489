package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// Allocations holds the rules for patching and importing an allocation. Allocate and Deallocate do the rest.
var Allocations = &Resource[model.Allocation]{
	table: db.Allocations,
	owner: func(allocation *model.Allocation) *string { return allocation.Owner },
	checkImport: func(allocation *model.Allocation) error {
		if allocation.State != model.AllocationFailed {
			return invalid("It is %s. An allocation comes with its node, unless it has failed.",
				model.Brief(allocation.State))
		}
		return nil
	},
}

// Allocate stores an allocation with a free node that suits it. Finding none is not an error: the allocation is
// then stored as failed.
func (in *Intake) Allocate(ctx context.Context, allocation *model.Allocation, caller model.Caller) error {
	if allocation.ResourceClass == nil || *allocation.ResourceClass == "" {
		return invalid("resource_class is required, unless node is given.")
	}
	if err := completeAllocation(ctx, in.catalog.For(caller), allocation); err != nil {
		return err
	}
	if err := in.store.ReserveFreeNode(ctx, allocation); err != nil {
		return err
	}
	return in.store.InTx(ctx, func(tx *db.Tx) error {
		node, err := tx.LockFreeNode(ctx, allocation)
		if model.Refused(err, model.NotFound) {
			allocation.State, allocation.LastError = model.AllocationFailed, describeShortage(allocation)
			return db.Allocations.Insert(ctx, tx, allocation)
		} else if err != nil {
			return err
		}
		return assignNode(ctx, tx, allocation, node, caller)
	})
}

// Backfill stores an allocation for a node that is already deployed.
func (in *Intake) Backfill(
	ctx context.Context, allocation *model.Allocation, node *model.Node, caller model.Caller,
) error {
	if allocation.ResourceClass == nil || *allocation.ResourceClass == "" {
		allocation.ResourceClass = node.ResourceClass
	}
	if allocation.UUID == "" && node.InstanceUUID != nil {
		allocation.UUID = *node.InstanceUUID
	}
	if err := completeAllocation(ctx, in.catalog.For(caller), allocation); err != nil {
		return err
	}
	return in.editNode(ctx, node.ID, caller, func(tx *db.Tx, node *model.Node) error {
		if holders := node.Holders(); !caller.Rights.MayEverywhere(access.CreateAllocation) &&
			!slices.Contains(holders.Projects(), *allocation.Owner) {
			return invalid("Project %s neither owns nor leases node %s.", *allocation.Owner, node.Label())
		}
		if err := checkBackfill(allocation, node); err != nil {
			return err
		}
		return assignNode(ctx, tx, allocation, node, caller)
	})
}

// completeAllocation gives an allocation its UUID, and replaces the names of its candidates with UUIDs.
func completeAllocation(ctx context.Context, scope catalog.Scope, allocation *model.Allocation) error {
	if allocation.Owner != nil && *allocation.Owner == "" {
		allocation.Owner = nil
	}
	for i, candidate := range allocation.CandidateNodes {
		node, err := catalog.Nodes.Find(ctx, scope, catalog.ByUUIDOrName(candidate))
		if err != nil {
			return badReference(err)
		}
		allocation.CandidateNodes[i] = node.UUID
	}
	if allocation.UUID == "" {
		allocation.UUID = uuid.NewString()
	}
	return nil
}

func checkBackfill(a *model.Allocation, node *model.Node) error {
	var problem string
	switch {
	case node.State != model.Active:
		problem = fmt.Sprintf("it is in state %q, and must be active", node.State)
	case a.ResourceClass != nil && (node.ResourceClass == nil || *node.ResourceClass != *a.ResourceClass):
		problem = "it has another resource class"
	case !hasTraits(node, a.Traits):
		problem = "it lacks some of the traits"
	case len(a.CandidateNodes) > 0 && !slices.Contains(a.CandidateNodes, node.UUID):
		problem = "it is not among the candidate nodes"
	case node.InstanceUUID != nil && *node.InstanceUUID != a.UUID:
		return conflict("Node %s is associated with instance %s.", node.Label(), *node.InstanceUUID)
	default:
		return nil
	}
	return invalid("An allocation cannot be backfilled for node %s: %s.", node.Label(), problem)
}

func describeShortage(a *model.Allocation) string {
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
	return fmt.Sprintf("Failed to process allocation %s: %s %s. "+
		"A node must also have a known power state, no instance and no maintenance.",
		a.UUID, subject, strings.Join(wanted, " and "))
}

// assignNode gives a locked node to a new allocation.
func assignNode(
	ctx context.Context, tx *db.Tx, allocation *model.Allocation, node *model.Node, caller model.Caller,
) error {
	allocation.State, allocation.NodeID = model.AllocationActive, &node.ID
	if err := db.Allocations.Insert(ctx, tx, allocation); err != nil {
		return err
	}
	node.AllocationUUID, node.InstanceUUID = new(allocation.UUID), new(allocation.UUID)
	traits := make([]any, len(allocation.Traits))
	for i, trait := range allocation.Traits {
		traits[i] = trait
	}
	node.InstanceInfo["traits"] = traits
	return saveAllocated(ctx, tx, node, caller.Because("allocated", "Allocation "+allocation.UUID+" took the node."))
}

// Deallocate deletes an allocation, and frees its node.
func (in *Intake) Deallocate(ctx context.Context, allocation *model.Allocation, caller model.Caller) error {
	if allocation.NodeID == nil {
		return in.store.InTx(ctx, func(tx *db.Tx) error { return db.Allocations.Delete(ctx, tx, allocation) })
	}
	// The rule is the allocation's, whose project may have lost the node since.
	err := in.editNode(ctx, *allocation.NodeID, caller.Unlimited(), func(tx *db.Tx, node *model.Node) error {
		if err := db.Allocations.Lock(ctx, tx, allocation); err != nil {
			return err
		}
		if !node.Maintenance && (node.State == model.Active || inTransition(node)) {
			return conflict(
				"Allocation %s cannot be deleted while node %s is in state %q, unless that is in maintenance.",
				allocation.UUID, node.Label(), node.State)
		}
		node.AllocationUUID, node.InstanceUUID = nil, nil // The database then deletes the allocation.
		return saveAllocated(ctx, tx, node, caller.Because("deallocated", "Allocation "+allocation.UUID+" was deleted."))
	})
	if model.Refused(err, model.Busy) && !caller.Rights.MayEverywhere(access.ReadInternals) {
		return model.Refuse(model.Busy, "The node of allocation %s is locked. Retry after the current operation is completed.",
			allocation.UUID)
	}
	return err
}

// saveAllocated stores a node that has gained or lost an allocation, and notes that in its history.
func saveAllocated(ctx context.Context, tx *db.Tx, node *model.Node, reason model.Reason) error {
	if err := tx.SaveNode(ctx, node, reason); err != nil {
		return err
	}
	return tx.Record(ctx, node, "allocation", reason)
}
