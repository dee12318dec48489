package intake

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"unironic/conductor/inspection"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/drivers/registry"
)

// ContinueInspection takes what a ramdisk posts, and returns the node that it is for. The UUID may
// be empty. A conductor does the rest.
func (in *Intake) ContinueInspection(
	ctx context.Context, nodeUUID string, body model.Object, actor model.Actor,
) (*model.Node, error) {
	report, err := inspection.Parse(body)
	if err != nil {
		return nil, in.RefuseInventory(ctx, nodeUUID, err)
	}
	if nodeUUID != "" {
		node, err := in.store.BareNodeByUUID(ctx, nodeUUID)
		if err != nil {
			return nil, err
		}
		return in.leaveReport(ctx, node.ID, report, body, actor)
	}
	match, err := in.matchPorts(ctx, report.MACs())
	if err != nil {
		return nil, err
	}
	nodes, err := in.nodesOfReport(ctx, report, match)
	switch {
	case err != nil:
		return nil, err
	case len(nodes) == 0 && in.discovery:
		return in.discover(ctx, report, actor)
	case len(nodes) != 1:
		return nil, in.refuseUnmatched(ctx, model.AgentInventory, report.MACs(), nodes)
	}
	node, err := in.leaveReport(ctx, nodes[0].ID, report, body, actor)
	if model.Refused(err, model.NotFound) {
		// A ready-made ISO that inspects does so at every boot, and its node may be waiting for a lookup.
		if _, noBoot := in.store.Boot(ctx, nodes[0].ID); match.best == nil || errors.Is(noBoot, db.ErrNoBoot) {
			return nil, in.refuseUnexpected(ctx, model.AgentInventory, report.MACs(), nodes[0])
		}
	}
	return node, err
}

func (in *Intake) leaveReport(
	ctx context.Context, nodeID int64, report inspection.Report, body model.Object, actor model.Actor,
) (*model.Node, error) {
	// Locking reads the whole node, which must have its room in the memory budget first.
	node, err := in.store.NodeByID(ctx, nodeID)
	if err != nil {
		return nil, err
	}
	return node, in.withNode(ctx, node.ID, actor.Unlimited(), func(tx *db.Tx, node *model.Node) error {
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
