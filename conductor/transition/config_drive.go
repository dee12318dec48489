package transition

import (
	"context"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

// ConfigDriveKey is the config drive's key in instance_info.
const ConfigDriveKey = "configdrive"

// KeepConfigDrive stores a deploy's config drive apart from the node, and leaves in instance_info
// the mask that Ironic shows there. Without a new one, a rebuild keeps the last.
func KeepConfigDrive(ctx context.Context, tx *db.Tx, node *model.Node, given bool, content string) error {
	if inline := node.InstanceInfo[ConfigDriveKey]; !given {
		if inline == model.Masked {
			return nil
		}
		var err error
		if content, err = plan.StorableConfigDrive(node, inline); err != nil {
			return err
		}
	}
	delete(node.InstanceInfo, ConfigDriveKey)
	if content != "" {
		node.InstanceInfo[ConfigDriveKey] = model.Masked
	}
	return tx.SetConfigDrive(ctx, node.ID, content)
}
