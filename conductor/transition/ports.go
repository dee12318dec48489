package transition

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"unironic/conductor/inspection"
	"unironic/db"
	"unironic/db/model"
)

// AddPorts gives a locked node a port for each address that its BMC lists, and that no node has yet. They may boot from
// the network, unless somebody has already chosen a port for that.
func AddPorts(ctx context.Context, tx *db.Tx, node *model.Node, addresses []string, actor model.Actor) error {
	ports, err := db.Ports.List(ctx, tx, db.Page{}, db.Equal("node_id", node.ID))
	if err != nil {
		return err
	}
	isChosen := slices.ContainsFunc(ports, func(port *model.Port) bool { return port.PXEEnabled })
	var made []string
	for _, address := range inspection.HostAddresses(addresses) {
		port := &model.Port{NodeID: node.ID, Address: address, PXEEnabled: !isChosen, ForDynamicPortgroup: true}
		owner, err := tx.CreatePortIfFree(ctx, port)
		if err != nil {
			return err
		}
		if owner == "" {
			made = append(made, address)
		}
	}
	if len(made) == 0 {
		return nil
	}
	return tx.Record(ctx, node, db.EventProvisioning, actor.Because("ports_created",
		fmt.Sprintf("Ports were made for the addresses that the BMC lists: %s.", strings.Join(made, ", "))))
}
