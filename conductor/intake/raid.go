package intake

import (
	"context"

	"unironic/db"
	"unironic/db/model"
)

// NoRAID is the raid interface that builds nothing.
const NoRAID = "no-raid"

// RAIDRequest is a node's wanted RAID configuration.
type RAIDRequest struct {
	// Config may be empty, which clears the target.
	Config model.Object
	// ArgumentErr is what is wrong with Config, if anything. It is reported only if the node could take a sound one.
	ArgumentErr error
}

// SetTargetRAID stores the RAID configuration that later steps are to build.
func (in *Intake) SetTargetRAID(ctx context.Context, nodeID int64, request RAIDRequest, caller model.Caller) error {
	return in.editNode(ctx, nodeID, caller, func(_ *db.Tx, node *model.Node) error {
		node.TargetRAIDConfig = request.Config
		switch {
		case len(request.Config) == 0:
			return nil
		case node.Interface("raid") == NoRAID:
			return notFound("%v", refuseUnsupported(node, "raid", "RAID"))
		default:
			return request.ArgumentErr
		}
	})
}
