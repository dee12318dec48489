package intake

import (
	"context"
	"net"
	"slices"
	"strings"

	"unironic/conductor/inspection"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/registry"
)

// portMatch is what the MAC addresses that a machine reports say of which node it is.
type portMatch struct {
	// owners have a port with one of the addresses.
	owners []*model.Node
	// best is the only owner whose ports fit the machine, or nil.
	best *model.Node
	// bestPorts is how many ports it has.
	bestPorts int
}

// matchPorts copes with an address that many machines report, such as that of a USB interface, and that is some node's
// port. That node is told apart by its other ports, which this machine does not have. Whether a node waits for an agent
// plays no part: a machine that is taken for another node's gets that node's disks erased.
func (in *Intake) matchPorts(ctx context.Context, addresses []string) (match portMatch, err error) {
	if match.owners, err = in.store.NodesByMAC(ctx, addresses); err != nil {
		return match, err
	}
	var fitting []*model.Node
	portCounts := map[int64]int{}
	for _, node := range match.owners {
		ports, err := in.store.PortAddresses(ctx, node.ID)
		if err != nil {
			return match, err
		}
		portCounts[node.ID] = len(ports)
		isMissing := func(port db.PortAddress) bool { return !slices.Contains(addresses, port.Address) }
		hasAll := !slices.ContainsFunc(ports, isMissing)
		// A node keeps the ports of a card that was taken out, or that the ramdisk has no driver for.
		boot := slices.DeleteFunc(ports, func(port db.PortAddress) bool { return !port.PXEEnabled })
		if hasAll || len(boot) > 0 && !slices.ContainsFunc(boot, isMissing) {
			fitting = append(fitting, node)
		}
	}
	// Neither way to fit outranks the other: a node whose one port has the shared address fits every machine in full.
	if len(fitting) == 1 {
		match.best, match.bestPorts = fitting[0], portCounts[fitting[0].ID]
	}
	return match, nil
}

// nodesOfAgent returns the nodes that a lookup may be for. It must be exactly one.
func (in *Intake) nodesOfAgent(ctx context.Context, addresses []string) ([]*model.Node, error) {
	match, err := in.matchPorts(ctx, addresses)
	if match.best != nil {
		return []*model.Node{match.best}, err
	}
	return match.owners, err
}

// nodesOfReport returns the nodes that an inventory may be for. Where the ports do not decide, the serial number and
// the BMC's address do.
func (in *Intake) nodesOfReport(ctx context.Context, report inspection.Report, match portMatch) ([]*model.Node, error) {
	vendor, _ := report.Inventory["system_vendor"].(model.Object)
	serial, bmcAddresses := model.Text(vendor, "serial_number"), report.BMCAddresses()
	hasSerial := func(node *model.Node) bool { return node.HasSerial(serial) }
	// One port proves little, since its address may be a shared one that the BMC listed.
	if best := match.best; best != nil && (match.bestPorts > 1 || best.Learned.Serial == "" || hasSerial(best)) {
		return []*model.Node{best}, nil
	}
	inspecting, err := in.store.NodesInspecting(ctx)
	if err != nil {
		return nil, err
	}
	// A BMC may tell another serial number than the agent does, so the port yields only to a node that has this one.
	if match.best != nil && !slices.ContainsFunc(inspecting, hasSerial) {
		return []*model.Node{match.best}, nil
	}
	hasBMC := func(node *model.Node) bool { return hasBMCAt(node, bmcAddresses) }
	hasPort := func(node *model.Node) bool {
		return slices.ContainsFunc(match.owners, func(owner *model.Node) bool { return owner.ID == node.ID })
	}
	// With discovery, unknown machines report too, and many boards have the same placeholder for a serial number.
	serialSuffices := !in.discovery || len(match.owners) > 0
	nodes := slices.Concat(match.owners, slices.DeleteFunc(inspecting, func(node *model.Node) bool {
		return hasPort(node) || !hasBMC(node) && (!serialSuffices || !hasSerial(node))
	}))
	for _, fits := range []func(*model.Node) bool{hasSerial, hasBMC, hasPort} {
		if slices.ContainsFunc(nodes, fits) {
			nodes = slices.DeleteFunc(nodes, func(node *model.Node) bool { return !fits(node) })
		}
	}
	return nodes, nil
}

func hasBMCAt(node *model.Node, addresses []string) bool {
	// The address of a bridge is that of all the machines behind it.
	if registry.IsBridged(node.DriverInfo) {
		return false
	}
	return slices.ContainsFunc(node.MachineIdentities, func(identity string) bool {
		host, _, _ := net.SplitHostPort(identity[:strings.IndexAny(identity+"/", "/#")])
		return slices.Contains(addresses, host)
	})
}
