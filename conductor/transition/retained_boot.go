package transition

import (
	"context"
	"errors"
	"fmt"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
	"unironic/pxe"
)

// RetainBoot keeps serving what the machine of a node that is about to be deleted may still read: a mounted ISO
// with its config drive, or the files of an instance that boots from the network.
func RetainBoot(ctx context.Context, tx *db.Tx, node *model.Node) (retained bool, err error) {
	boot, err := tx.LockBoot(ctx, node.ID)
	if errors.Is(err, db.ErrNoBoot) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A record that cannot be decoded serves nothing, and must not prevent the deletion.
	record, undecodable := pxe.DecodeRecord(boot.Record)
	// An ISO that the BMC reads from its origin leaves only the config drive to us.
	hasFiles := undecodable == nil && (record.Method != pxe.MethodDisk || record.HasConfigDrive())
	// An agent that came over the network is in memory, and would find no node at its next boot.
	if !hasFiles || (boot.RunsAgent && record.Method.Network()) {
		return false, nil
	}
	stored, err := pxe.WithoutImage(boot.Record)
	if err != nil {
		return false, err
	}
	return true, tx.RetainBoot(ctx, node, stored)
}

// EndRetainedBoots is for a locked node whose own boot begins or ends: its machine no longer runs a deleted node's.
func EndRetainedBoots(ctx context.Context, tx *db.Tx, node *model.Node, actor model.Actor) error {
	boots, err := tx.RetainedBootsOn(ctx, node)
	if err != nil {
		return err
	}
	for _, boot := range boots {
		if err := endRetainedBoot(ctx, tx, node, boot, actor); err != nil {
			return err
		}
	}
	return nil
}

func endRetainedBoot(
	ctx context.Context, tx *db.Tx, node *model.Node, boot model.RetainedBoot, actor model.Actor,
) error {
	if err := tx.EndRetainedBoot(ctx, boot); err != nil {
		return err
	}
	return tx.Record(ctx, node, db.EventProvisioning, actor.Because("retained_boot_ended", fmt.Sprintf(
		"The machine is done with the boot files of the deleted node %s, so they are no longer served.",
		boot.NodeUUID)))
}

// AdoptRetainedBoot gives a locked node the ramdisk deploy that a deleted node left on its machine, if the node names
// the same files. The boot then lasts as long as the instance does.
func AdoptRetainedBoot(ctx context.Context, tx *db.Tx, node *model.Node, actor model.Actor) error {
	boots, err := tx.RetainedBootsOn(ctx, node)
	if err != nil {
		return err
	}
	if plan.Implementation(node, "deploy") != plan.RamdiskInterface {
		return endNetworkKernels(ctx, tx, node, boots, actor)
	}
	for _, boot := range boots {
		record, undecodable := pxe.DecodeRecord(boot.Record)
		if undecodable != nil || boot.RunsAgent || !isInstanceOf(record, node) {
			continue
		}
		stored, err := pxe.WithNode(boot.Record, node.UUID)
		if err == nil {
			err = tx.AdoptBoot(ctx, node.ID, boot, stored)
		}
		if err != nil {
			return err
		}
		return tx.Record(ctx, node, db.EventProvisioning, actor.Because("retained_boot_adopted", fmt.Sprintf(
			"The machine runs the boot files of the deleted node %s, which now belong to this one.", boot.NodeUUID)))
	}
	return nil
}

// endNetworkKernels is for a machine whose instance is on its disk. Once this node is deleted too, it must not be given
// an earlier kernel, which may be an installer's. An ISO stays, since it may be mounted.
func endNetworkKernels(
	ctx context.Context, tx *db.Tx, node *model.Node, boots []model.RetainedBoot, actor model.Actor,
) error {
	for _, boot := range boots {
		record, _ := pxe.DecodeRecord(boot.Record) // One that cannot be decoded boots nothing.
		if !record.Method.Network() || record.ISO != nil {
			continue
		}
		if err := endRetainedBoot(ctx, tx, node, boot, actor); err != nil {
			return err
		}
	}
	return nil
}

func isInstanceOf(record pxe.Record, node *model.Node) bool {
	named := func(key string) string { return model.Text(node.InstanceInfo, key) }
	switch {
	case record.Method.Network() != plan.BootStyleOf(node).Method.Network():
		return false
	case record.OriginISO != "":
		return record.OriginISO == named("boot_iso")
	case record.ISO != nil:
		return record.ISO.URL == named("boot_iso")
	default:
		return record.Kernel != nil && record.Kernel.URL == named("kernel") &&
			record.Ramdisk != nil && record.Ramdisk.URL == named("ramdisk")
	}
}
