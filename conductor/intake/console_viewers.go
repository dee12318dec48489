package intake

import (
	"context"

	"unironic/conductor/console"
	"unironic/db/model"
)

// AttachConsole makes the caller a viewer of a node's serial console. console.Viewers.Attach has the rules.
func (in *Intake) AttachConsole(ctx context.Context, nodeID int64, caller model.Caller) (*console.Viewer, error) {
	return in.viewers.Attach(ctx, nodeID, caller)
}
