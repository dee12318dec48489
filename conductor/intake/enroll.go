package intake

import (
	"context"
	"slices"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// Enrollment is a node that should exist, with its traits and ports.
type Enrollment struct {
	Node   *model.Node
	Ports  []*model.Port
	DryRun bool
}

// Enrolled is what has become of an Enrollment.
type Enrolled struct {
	// Node is the stored node, which a dry run only pretends to store.
	Node    *model.Node
	Created bool

	// The rest is about a node that was here already.

	// SameBMC means that both lead to one BMC, however they spell its address.
	SameBMC bool
	// Added and Missing name the ports and traits that the node has gained, and that it still lacks.
	Added, Missing []string
}

// Enroll creates a node with its traits and ports, or nothing. If the node is here, its fields stay as they are. Unlike
// CreateNode, it refuses a second node for one BMC.
func (in *Intake) Enroll(ctx context.Context, wanted Enrollment, caller model.Caller) (Enrolled, error) {
	node := wanted.Node
	var err error
	if node.Traits, err = TraitSet(node.Traits); err != nil {
		return Enrolled{}, err
	}
	if err := in.prepareNode(ctx, node, caller); err != nil {
		return Enrolled{}, err
	}
	var result Enrolled
	err = in.store.InTxOrDry(ctx, wanted.DryRun, func(tx *db.Tx) error {
		e := &enrolling{Enrollment: wanted, tx: tx, scope: in.catalog.For(caller).In(tx), caller: caller}
		existing, err := e.findExisting(ctx)
		if err != nil {
			return err
		}
		if existing == nil {
			result = Enrolled{Node: node, Created: true}
			return e.create(ctx)
		}
		result, err = e.complete(ctx, existing.ID)
		return err
	})
	return result, caller.WithoutOtherNodes(err, node.UUID)
}

// enrolling is one Enrollment in its transaction.
type enrolling struct {
	Enrollment
	tx     *db.Tx
	scope  catalog.Scope
	caller model.Caller
	// sameMachine are the nodes that have the wanted BMC, and portOwners those that have a wanted MAC, by that address.
	sameMachine []*model.Node
	portOwners  map[string]*model.Node
}

// findExisting returns the node that the enrollment stands for, or nil. It refuses a name that is another machine's.
func (e *enrolling) findExisting(ctx context.Context) (_ *model.Node, err error) {
	// Its lock makes the second of two equal enrollments find the first.
	if e.sameMachine, err = e.tx.DuplicateNodes(ctx, e.Node); err != nil {
		return nil, err
	}
	if err := e.findPortOwners(ctx); err != nil {
		return nil, err
	}
	var keys []catalog.Key
	if e.Node.UUID != "" {
		keys = append(keys, catalog.ByUUID(e.Node.UUID))
	}
	if e.Node.Name != nil {
		keys = append(keys, catalog.ByName(*e.Node.Name))
	}
	for _, key := range keys {
		named, err := catalog.Nodes.Find(ctx, e.scope, key)
		switch {
		case model.Refused(err, model.NotFound):
		case err != nil:
			return nil, err
		case e.hasOtherBMC(named) && !e.ownsAPort(named):
			return nil, conflict("The name or UUID is taken by node %s (%s), which has another BMC.",
				named.Label(), named.UUID)
		default:
			return named, nil
		}
	}
	if keys != nil {
		return nil, nil
	}
	if len(e.sameMachine) > 0 {
		return e.sameMachine[0], nil
	}
	for _, port := range e.Ports {
		if owner := e.portOwners[port.Address]; owner != nil && !e.hasOtherBMC(owner) {
			return owner, nil
		}
	}
	return nil, nil
}

func (e *enrolling) findPortOwners(ctx context.Context) error {
	e.portOwners = map[string]*model.Node{}
	for _, wanted := range e.Ports {
		ports, err := catalog.Ports.All(ctx, e.scope, catalog.PortAddress.Is(wanted.Address))
		if err == nil && len(ports) > 0 {
			e.portOwners[wanted.Address], err = catalog.Nodes.Find(ctx, e.scope, catalog.ByUUID(ports[0].NodeUUID))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *enrolling) ownsAPort(node *model.Node) bool {
	return slices.ContainsFunc(e.Ports, func(port *model.Port) bool {
		owner := e.portOwners[port.Address]
		return owner != nil && owner.ID == node.ID
	})
}

// hasSameBMC lets an address without a system stand for any of the BMC's.
func (e *enrolling) hasSameBMC(node *model.Node) bool {
	configured := &model.Node{MachineIdentities: plan.ConfiguredIdentities(node)}
	return e.Node.SameAddress(configured) || configured.SameAddress(e.Node) ||
		slices.ContainsFunc(e.sameMachine, func(other *model.Node) bool { return other.ID == node.ID })
}

func (e *enrolling) hasOtherBMC(node *model.Node) bool {
	return len(e.Node.MachineIdentities) > 0 && len(node.MachineIdentities) > 0 && !e.hasSameBMC(node)
}

func (e *enrolling) create(ctx context.Context) error {
	if len(e.sameMachine) > 0 {
		other := e.sameMachine[0]
		return conflict("The machine at this BMC is enrolled already, as node %s (%s).", other.Label(), other.UUID)
	}
	if err := insertNode(ctx, e.tx, e.Node, e.caller); err != nil {
		return err
	}
	ports, err := e.portsLackedBy(e.Node)
	if err != nil {
		return err
	}
	return e.addPorts(ctx, e.Node, ports)
}

// complete adds ports and traits only to a node that is being prepared. A new trait could change who is given an
// available node, and a new port what a deployed one boots.
func (e *enrolling) complete(ctx context.Context, nodeID int64) (Enrolled, error) {
	node, err := e.tx.LockNode(ctx, nodeID)
	if err != nil {
		return Enrolled{}, err
	}
	if !e.caller.Rights.May(access.AddPorts, node.Holders()) {
		return Enrolled{}, conflict("A node that is not yours has this name, UUID or MAC address.")
	}
	ports, err := e.portsLackedBy(node)
	if err != nil {
		return Enrolled{}, err
	}
	var lacked []string
	for _, port := range ports {
		lacked = append(lacked, "port "+port.Address)
	}
	for _, trait := range e.Node.Traits {
		if !slices.Contains(node.Traits, trait) {
			lacked = append(lacked, "trait "+trait)
		}
	}
	result := Enrolled{Node: node, SameBMC: e.hasSameBMC(node)}
	if node.Busy || node.Maintenance || node.State != model.Enroll && node.State != model.Manageable {
		result.Missing = lacked
		return result, nil
	}
	result.Added = lacked
	if !hasTraits(node, e.Node.Traits) {
		if node.Traits, err = (TraitEdit{Add: e.Node.Traits}).appliedTo(node.Traits); err != nil {
			return Enrolled{}, err
		}
		if err := e.tx.SaveNode(ctx, node, e.caller.Because("edited", "The node was edited.")); err != nil {
			return Enrolled{}, err
		}
	}
	return result, e.addPorts(ctx, node, ports)
}

// portsLackedBy refuses a MAC address that another node has.
func (e *enrolling) portsLackedBy(node *model.Node) (lacked []*model.Port, _ error) {
	for _, port := range e.Ports {
		if owner := e.portOwners[port.Address]; owner == nil {
			lacked = append(lacked, port)
		} else if owner.ID != node.ID {
			return nil, conflict("The MAC address %s belongs to node %s (%s).", port.Address, owner.Label(), owner.UUID)
		}
	}
	return lacked, nil
}

func (e *enrolling) addPorts(ctx context.Context, node *model.Node, ports []*model.Port) error {
	for _, port := range ports {
		port.NodeID, port.NodeUUID = node.ID, node.UUID
		created := &change[model.Port]{tx: e.tx, caller: e.caller, scope: e.scope, item: port, node: node}
		if err := Ports.insert(ctx, created); err != nil {
			return err
		}
	}
	return nil
}
