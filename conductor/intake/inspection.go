package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"unironic/conductor/inspection"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/drivers/registry"
)

var errUnknownMachine = notFound("No node matches this inventory.")

// ContinueInspection takes what a ramdisk posts, and returns the node that it is for. The UUID may
// be empty. A conductor does the rest.
func (in *Intake) ContinueInspection(
	ctx context.Context, nodeUUID string, body model.Object, actor model.Actor,
) (*model.Node, error) {
	report, err := inspection.Parse(body)
	if err != nil {
		return nil, err
	}
	node, err := in.nodeOfReport(ctx, nodeUUID, report)
	if errors.Is(err, errUnknownMachine) && in.discovery {
		return in.discover(ctx, report, actor)
	} else if err != nil {
		return nil, err
	}
	// Locking reads the whole node, which must have its room in the memory budget first.
	if node, err = in.store.NodeByID(ctx, node.ID); err != nil {
		return nil, err
	}
	return node, in.withNode(ctx, node.ID, func(tx *db.Tx, node *model.Node) error {
		unexpected := notFound("Node %s matches, but is in state %s and expects no inventory.", node.UUID, node.State)
		if node.State != model.Inspecting && node.State != model.InspectWait {
			return unexpected
		}
		if err := tx.LeaveReport(ctx, node.ID, model.Report(report)); errors.Is(err, db.ErrNoBoot) {
			return unexpected
		} else if err != nil {
			return err
		}
		if report.Failure() != "" {
			if err := keepReportedLogs(ctx, tx, node, model.Text(body, "logs"), actor); err != nil {
				return err
			}
		}
		return tx.Wake(ctx, node.ID)
	})
}

// nodeOfReport goes by the UUID, then by MAC addresses, then by the BMC. It never guesses.
func (in *Intake) nodeOfReport(ctx context.Context, nodeUUID string, report inspection.Report) (*model.Node, error) {
	if nodeUUID != "" {
		return in.store.BareNodeByUUID(ctx, nodeUUID)
	}
	candidates, err := in.store.NodesByMAC(ctx, report.MACs())
	if err != nil || len(candidates) == 1 {
		return cmp.Or(candidates...), err
	}
	known := candidates
	if len(candidates) == 0 {
		if candidates, err = in.store.NodesInspecting(ctx); err != nil {
			return nil, err
		}
	}
	matching := slices.DeleteFunc(slices.Clone(candidates), func(node *model.Node) bool {
		return !hasBMCAt(node, report.BMCAddresses())
	})
	if len(matching) > 1 {
		// One BMC may manage several machines.
		vendor, _ := report.Inventory["system_vendor"].(model.Object)
		serial := model.Text(vendor, "serial_number")
		known = slices.Clone(matching)
		matching = slices.DeleteFunc(matching, func(node *model.Node) bool {
			return serial == "" || node.Learned.Serial != serial
		})
	}
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case len(known) == 0:
		return nil, errUnknownMachine
	}
	return nil, notFound("The inventory matches more than one node: %s and %s.", known[0].UUID, known[1].UUID)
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

// discover enrols a machine that no node knows, with what it has reported.
func (in *Intake) discover(ctx context.Context, report inspection.Report, actor model.Actor) (*model.Node, error) {
	if len(report.MACs()) == 0 {
		return nil, invalid("The inventory has no MAC address to know the machine by.")
	}
	driver, addressKey := registry.Discovered() // A rule or a person may change it later.
	node := &model.Node{State: model.Enroll, Driver: driver, DriverInfo: model.Object{}}
	if addresses := report.BMCAddresses(); len(addresses) > 0 {
		node.DriverInfo[addressKey] = addresses[0]
	}
	if err := in.completeInterfaces(ctx, node); err != nil {
		return nil, err
	}
	text := fmt.Sprintf("A machine with the MAC addresses %s sent its inventory and matched no node, "+
		"so --discovery enrolled it. Give it its BMC's credentials, and then manage it.",
		strings.Join(report.MACs(), ", "))
	return node, in.store.InTx(ctx, func(tx *db.Tx) error {
		if err := tx.CreateNode(ctx, node, actor.Because("discovered", text)); err != nil {
			return err
		}
		node.InspectionFinishedAt = new(tx.Now())
		return transition.ApplyDiscovery(ctx, tx, node, report, actor)
	})
}

// keepReportedLogs stores the logs that come with a failed inspection, after which the agent exits.
// Logs that cannot be decoded become a warning, and do not fail the report.
func keepReportedLogs(ctx context.Context, tx *db.Tx, node *model.Node, encoded string, actor model.Actor) error {
	if encoded == "" {
		return nil
	}
	archive, err := agent.DecodeLogs(encoded)
	if err != nil {
		lost := steps.LogsLost(err)
		return tx.Record(ctx, node, db.EventProvisioning, actor.Because(lost.Code, lost.Text).As(model.Warning))
	}
	return tx.KeepAgentLog(ctx, node.ID, model.OpInspect, archive)
}
