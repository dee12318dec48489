package transition

import (
	"context"

	"unironic/conductor/lifecycle"
	"unironic/db"
	"unironic/db/model"
)

// CheckNoDuplicateInUse returns a Conflict refusal if another node has the same machine in use.
func CheckNoDuplicateInUse(ctx context.Context, tx *db.Tx, node *model.Node) error {
	duplicates, err := tx.DuplicateNodes(ctx, node)
	if err != nil {
		return err
	}
	for _, other := range duplicates {
		if lifecycle.InUse(other.State) {
			refusal := model.Refuse(model.Conflict,
				"node %s (%s) is the same machine, and is %s. Correct driver_info, "+
					"or put the node that is wrong in maintenance and delete it",
				other.Label(), other.UUID, other.State)
			return model.ProblemSameMachine.Wrap(refusal)
		}
	}
	return nil
}
