package conductor

import (
	"context"

	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/model"
)

const configDriveKey = "configdrive"

func (in *Intake) checkConfigDrive(ctx context.Context, nodeID int64, given any) (string, error) {
	if given == nil {
		return "", nil
	}
	node, err := in.store.NodeByID(ctx, nodeID)
	if err != nil {
		return "", err
	}
	return steps.StorableConfigDrive(node, given)
}

// keepConfigDrive stores a deploy's config drive apart from the node, and leaves in instance_info
// the mask that Ironic shows there. Without a new one, a rebuild keeps the last.
func keepConfigDrive(ctx context.Context, tx *db.Tx, node *model.Node, given bool, content string) error {
	if inline := node.InstanceInfo[configDriveKey]; !given {
		if inline == model.Masked {
			return nil
		}
		var err error
		if content, err = steps.StorableConfigDrive(node, inline); err != nil {
			return err
		}
	}
	delete(node.InstanceInfo, configDriveKey)
	if content != "" {
		node.InstanceInfo[configDriveKey] = model.Masked
	}
	return tx.SetConfigDrive(ctx, node.ID, content)
}
