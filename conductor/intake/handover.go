package intake

import (
	"context"
	"strings"
	"unicode/utf8"

	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/catalog"
	"unironic/db/model"
	"unironic/internal/access"
)

// leaseToInstance fills an empty lessee at a deploy, as Ironic does for Nova.
func (in *Intake) leaseToInstance(node *model.Node) {
	project, _ := node.InstanceInfo["project_id"].(string)
	if in.hasProjects && node.Lessee == nil && project != "" && utf8.RuneCountInString(project) <= access.MaxProjectLength &&
		!strings.ContainsRune(project, 0) {
		node.Lessee, node.Tenancy.AutomaticLessee = &project, true
	}
}

// checkOwnerChange is a conflict, as in Ironic, since the caller could do it in another state.
func checkOwnerChange(caller model.Caller, node *model.Node, changed Fields) error {
	if changed["owner"] && node.Owner != nil && node.State == model.Active && !caller.Rights.MayEverywhere(access.Administer) {
		return conflict("Node %s cannot change its owner in state active. That takes %s.", node.Label(),
			access.Administer.Needs())
	}
	return nil
}

// requireOwnInstance keeps a project from deploying the image and config drive that a former holder has left.
func requireOwnInstance(caller model.Caller, node *model.Node) error {
	if node.SeenBy(caller.Rights).Instance() {
		return nil
	}
	return invalid("The instance_info of node %s is that of a project that had it before. Set your own first.", node.Label())
}

// replaceFormerInstance is for a patch of instance_info by a caller who was shown it as empty. The patch has replaced
// all of it, so what else belongs to that instance goes too.
func replaceFormerInstance(node *model.Node, changed Fields) {
	if !changed["instance_info"] {
		node.InstanceInfo = model.Object{}
	}
	if !changed["instance_name"] {
		node.InstanceName = nil
	}
	node.Tenancy.Instance, node.Learned.Image = nil, model.ImageNotes{}
}

// dropUnnamedConfigDrive removes a stored config drive once instance_info no longer stands for it. A later holder could
// otherwise deploy it, by writing the mask.
func dropUnnamedConfigDrive(ctx context.Context, tx *db.Tx, before, node *model.Node) error {
	const key = transition.ConfigDriveKey
	if before.InstanceInfo[key] == model.Masked && node.InstanceInfo[key] == model.Masked {
		return nil
	}
	return tx.SetConfigDrive(ctx, node.ID, "")
}

// requireOwnParent is for a child that kept its owner when its parent changed hands. Switching it on switches the parent.
func (in *Intake) requireOwnParent(ctx context.Context, tx *db.Tx, caller model.Caller, node *model.Node) error {
	if !node.SharesParentsPower() || caller.Rights.MayEverywhere(access.Operate) {
		return nil
	}
	parent, err := catalog.Nodes.Find(ctx, in.catalog.For(caller.Unlimited()).In(tx), catalog.ByUUID(*node.ParentNode))
	if err != nil || parent.Holders().Owner == node.Holders().Owner || caller.Rights.May(access.Operate, parent.Holders()) {
		return err
	}
	return model.Refuse(model.Forbidden, "Node %s draws its power from its parent node, which has another owner. "+
		"A system member can give both one owner, or unset parent_node.", node.Label())
}

// closeFormerHoldersPort disables a console whose TCP port a project knows that has just lost the node.
func (in *Intake) closeFormerHoldersPort(ctx context.Context, tx *db.Tx, before, node *model.Node, actor model.Actor) error {
	if !in.hasProjects || !node.UsesSocat() || !before.Holders().LosesAnyTo(node.Holders()) {
		return nil
	}
	if !node.ConsoleEnabled { // It may be about to open.
		return tx.CloseConsolePort(ctx, node.ID)
	}
	node.ConsoleEnabled, node.Learned.TerminalPort = false, 0
	return tx.Record(ctx, node, db.EventManagement,
		actor.Because("console_disabled", "The console was disabled, because the node has changed hands."))
}
