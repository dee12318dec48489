package serve

import (
	"context"
	"errors"
	"net"

	"github.com/google/uuid"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
	"unironic/pxe"
	"unironic/pxe/cache"
)

// bootRecords gives the boot service the boot records that conductors have stored.
type bootRecords struct {
	Store *db.Store
	// discovery, if set, boots unknown machines into the agent.
	discovery *steps.Tools
}

// BySecret implements pxe.Records.
func (b bootRecords) BySecret(ctx context.Context, secret string) (pxe.Record, error) {
	return recordOf(b.Store.BootBySecret(ctx, secret))
}

// ByMAC implements pxe.Records. A known machine with no boot in progress is told to boot from its disk.
func (b bootRecords) ByMAC(ctx context.Context, mac net.HardwareAddr) (pxe.Record, error) {
	record, err := recordOf(b.Store.BootByMAC(ctx, mac.String()))
	if !errors.Is(err, pxe.ErrNoBoot) {
		return record, err
	}
	nodes, err := b.Store.NodesByMAC(ctx, []string{mac.String()})
	if err != nil {
		return pxe.Record{}, err
	}
	if len(nodes) == 0 {
		return b.discoveryRecord(ctx)
	}
	return pxe.Record{Node: nodes[0].UUID, Method: pxe.MethodDisk}, nil
}

// ByNode implements pxe.Records.
func (b bootRecords) ByNode(ctx context.Context, nodeUUID string) (pxe.Record, error) {
	if nodeUUID == uuid.Nil.String() {
		return b.discoveryRecord(ctx)
	}
	node, err := b.Store.NodeByUUID(ctx, nodeUUID)
	if err != nil {
		return recordOf(nil, err)
	}
	return recordOf(b.Store.Boot(ctx, node.ID))
}

func (b bootRecords) discoveryRecord(ctx context.Context) (pxe.Record, error) {
	if b.discovery == nil {
		return pxe.Record{}, pxe.ErrNoBoot
	}
	return b.discovery.DiscoveryRecord(ctx)
}

// FirmwareImage implements pxe.FirmwareImages.
func (b bootRecords) FirmwareImage(ctx context.Context, nodeUUID, secret string) (cache.Pin, error) {
	node, err := b.Store.NodeByUUID(ctx, nodeUUID)
	var plan *model.Plan
	if err == nil {
		plan, err = b.Store.Plan(ctx, node.ID)
	}
	if err != nil && !model.Refused(err, model.NotFound) {
		return cache.Pin{}, err
	}
	return steps.ServedFirmware(plan, secret)
}

// Reached implements pxe.Records.
func (b bootRecords) Reached(ctx context.Context, record pxe.Record, milestone pxe.Milestone) error {
	return b.Store.ReachMilestone(ctx, record.Secret, string(milestone))
}

func recordOf(boot *model.Boot, err error) (pxe.Record, error) {
	if errors.Is(err, db.ErrNoBoot) || model.Refused(err, model.NotFound) {
		return pxe.Record{}, pxe.ErrNoBoot
	} else if err != nil {
		return pxe.Record{}, err
	}
	return pxe.DecodeRecord(boot.Record)
}
