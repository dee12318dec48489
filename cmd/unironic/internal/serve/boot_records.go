package serve

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/google/uuid"

	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/pxe"
)

// bootRecords gives the boot service the boot records that conductors have stored.
type bootRecords struct {
	Store *db.Store
	// defaultAgent, if set, boots a machine that waits for an agent of its own. With discovery, so do unknown ones.
	defaultAgent *steps.Tools
	discovery    bool
}

// BySecret implements pxe.Records.
func (b bootRecords) BySecret(ctx context.Context, secret string) (pxe.Record, error) {
	boot, err := b.Store.BootBySecret(ctx, secret)
	if errors.Is(err, db.ErrNoBoot) {
		return retainedRecord(b.Store.RetainedBootBySecret(ctx, secret))
	}
	return b.recordOf(ctx, boot, err)
}

// ByMAC implements pxe.Records. A known machine with no boot in progress is told to boot from its disk.
func (b bootRecords) ByMAC(ctx context.Context, mac net.HardwareAddr) (pxe.Record, error) {
	boot, err := b.Store.BootByMAC(ctx, mac.String())
	record, err := b.recordOf(ctx, boot, err)
	if err == nil && boot.RunsAgent && record.Method == pxe.MethodDisk { // An agent that we did not boot has no files.
		return b.agentAfterReboot(ctx, record)
	} else if !errors.Is(err, pxe.ErrNoBoot) {
		return record, err
	}
	nodes, err := b.Store.NodesByMAC(ctx, []string{mac.String()})
	if err != nil {
		return pxe.Record{}, err
	}
	if len(nodes) > 0 && b.defaultAgent != nil && plan.AwaitsAgent(nodes[0]) {
		return b.defaultAgentRecord(ctx, true)
	} else if len(nodes) > 0 {
		return pxe.Record{Node: nodes[0].UUID, Method: pxe.MethodDisk}, nil
	}
	record, err = retainedRecord(b.Store.RetainedBootByMAC(ctx, mac.String()))
	switch unknown := errors.Is(err, pxe.ErrNoBoot) || (err == nil && !record.Method.Network()); {
	case unknown && b.discovery:
		return b.defaultAgentRecord(ctx, false)
	case unknown:
		return pxe.Record{}, pxe.ErrNoBoot
	default:
		return record, err
	}
}

// ByNode implements pxe.Records.
func (b bootRecords) ByNode(ctx context.Context, nodeUUID string) (pxe.Record, error) {
	if nodeUUID == uuid.Nil.String() {
		return b.defaultAgentRecord(ctx, false)
	}
	var boot *model.Boot
	node, err := b.Store.BareNodeByUUID(ctx, nodeUUID)
	if err == nil {
		boot, err = b.Store.Boot(ctx, node.ID)
	}
	record, err := b.recordOf(ctx, boot, err)
	if errors.Is(err, pxe.ErrNoBoot) {
		return retainedRecord(b.Store.RetainedBootOfNode(ctx, nodeUUID))
	}
	return record, err
}

// retainedRecord is recordOf for the boot of a deleted node, where only the log can tell of a refusal.
func retainedRecord(boot model.RetainedBoot, err error) (pxe.Record, error) {
	if errors.Is(err, db.ErrNoBoot) {
		return pxe.Record{}, pxe.ErrNoBoot
	} else if err != nil {
		return pxe.Record{}, err
	}
	record, err := pxe.DecodeRecord(boot.Record)
	if err != nil {
		return record, fmt.Errorf("deleted node %s: %w: %w", boot.NodeUUID, pxe.ErrBadRecord, err)
	}
	record.Revision = boot.Revision
	return record, nil
}

// agentAfterReboot brings the agent back on a machine that has no other way to get one.
func (b bootRecords) agentAfterReboot(ctx context.Context, record pxe.Record) (pxe.Record, error) {
	node, err := b.Store.NodeByUUID(ctx, record.Node)
	if err != nil {
		return b.recordOf(ctx, nil, err)
	}
	if b.defaultAgent == nil || !plan.UsesAgentPower(node) {
		return record, nil
	}
	return b.defaultAgentRecord(ctx, true)
}

func (b bootRecords) defaultAgentRecord(ctx context.Context, awaited bool) (pxe.Record, error) {
	if b.defaultAgent == nil {
		return pxe.Record{}, pxe.ErrNoBoot
	}
	return b.defaultAgent.DiscoveryRecord(ctx, awaited || b.defaultAgent.FastTrack)
}

// FirmwareImage implements pxe.FirmwareImages.
func (b bootRecords) FirmwareImage(ctx context.Context, nodeUUID, secret string) (pxe.Record, error) {
	node, err := b.Store.BareNodeByUUID(ctx, nodeUUID)
	var work *model.Plan
	if err == nil {
		work, err = b.Store.Plan(ctx, node.ID)
	}
	if errors.Is(err, model.ErrUnreadable) {
		return pxe.Record{}, fmt.Errorf("node %s: %w: %w", nodeUUID, pxe.ErrBadRecord, err)
	} else if err != nil && !model.Refused(err, model.NotFound) {
		return pxe.Record{}, err
	}
	pin, err := steps.ServedFirmware(work, secret)
	if err != nil {
		return pxe.Record{}, err
	}
	refused, err := b.Store.RefusedFiles(ctx, node.ID)
	return pxe.Record{Node: node.UUID, Image: &pin, Refused: causesOf(refused)}, err
}

// Unchanged implements pxe.Revisions.
func (b bootRecords) Unchanged(ctx context.Context, revisions map[string]int64) ([]string, error) {
	return b.Store.UnchangedBoots(ctx, revisions)
}

// Reached implements pxe.Records.
func (b bootRecords) Reached(ctx context.Context, record pxe.Record, milestone pxe.Milestone) error {
	return b.Store.ReachMilestone(ctx, record.Secret, string(milestone))
}

// Refused implements pxe.Records.
func (b bootRecords) Refused(ctx context.Context, record pxe.Record, file, cause string) error {
	return b.Store.RefuseFile(ctx, db.FileOwner{NodeUUID: record.Node, BootSecret: record.Secret}, file, cause)
}

// Served implements pxe.Records.
func (b bootRecords) Served(ctx context.Context, record pxe.Record, file string) error {
	return b.Store.ServeFile(ctx, db.FileOwner{NodeUUID: record.Node, BootSecret: record.Secret}, file)
}

// allFiles is the name under which a record that cannot be used is refused.
const allFiles = "files of this boot"

func (b bootRecords) recordOf(ctx context.Context, boot *model.Boot, err error) (pxe.Record, error) {
	if errors.Is(err, db.ErrNoBoot) || model.Refused(err, model.NotFound) {
		return pxe.Record{}, pxe.ErrNoBoot
	} else if err != nil {
		return pxe.Record{}, err
	}
	record, err := pxe.DecodeRecord(boot.Record)
	if err == nil && !record.Method.Known() {
		err = fmt.Errorf("this release does not know the boot method %q", model.Brief(string(record.Method)))
	}
	record.Refused, record.Revision = causesOf(boot.RefusedFiles), boot.Revision
	for _, milestone := range boot.Milestones {
		record.Reached = append(record.Reached, pxe.Milestone(milestone.Name))
	}
	_, wasRefused := record.Refused[allFiles]
	if err == nil {
		if wasRefused {
			_ = b.Served(ctx, record, allFiles) // The next request tries again.
		}
		return record, nil
	}
	node, lookupErr := b.Store.NodeByID(ctx, boot.NodeID)
	if lookupErr != nil {
		return b.recordOf(ctx, nil, lookupErr)
	}
	refusal := fmt.Errorf("node %s: %w: %w", node.UUID, pxe.ErrBadRecord, err)
	if wasRefused {
		return pxe.Record{}, refusal
	}
	owner := db.FileOwner{NodeUUID: node.UUID, AnyBoot: true}
	return pxe.Record{}, errors.Join(refusal, b.Store.RefuseFile(ctx, owner, allFiles, err.Error()))
}

func causesOf(refused []model.RefusedFile) map[string]string {
	causes := make(map[string]string, len(refused))
	for _, file := range refused {
		causes[file.Name] = file.Cause
	}
	return causes
}
