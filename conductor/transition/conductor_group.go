package transition

import (
	"context"
	"maps"
	"slices"

	"unironic/db"
	"unironic/db/model"
)

// RequireConductor refuses work that no live conductor would pick up.
func RequireConductor(ctx context.Context, tx *db.Tx, group string, kind model.RefusalKind) error {
	live, err := tx.LiveGroups(ctx, group)
	if _, served := live[group]; err != nil || served {
		return err
	}
	if len(live) == 0 {
		return model.Refuse(model.Unavailable, "No conductor is running. Start unironic serve with the conductor role.")
	}
	return model.Refuse(kind, "No conductor serves the conductor group %q. Those served are %q.", group,
		slices.Sorted(maps.Keys(live)))
}
