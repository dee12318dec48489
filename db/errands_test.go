package db_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestAPowerActionKeepsTheErrandOfThePlanThatItSuspends(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), dbtest.Store(t, dbtest.URL(t))
	parent := dbtest.Node(t, store, model.ServiceWait)
	servicing := &model.Plan{}
	replaced, awaited := uuid.NewString(), uuid.NewString()

	require.NoError(t, store.InTx(ctx, func(tx *db.Tx) error {
		require.NoError(t, tx.StartErrand(ctx, parent.ID, servicing, replaced))
		require.NoError(t, tx.StartErrand(ctx, parent.ID, servicing, awaited))
		require.NoError(t, tx.StartErrand(ctx, parent.ID, &model.Plan{Suspended: servicing}, uuid.NewString()))
		for errand, kept := range map[string]bool{replaced: false, awaited: true} {
			require.NoError(t, tx.EndErrand(ctx, errand, ""))
			status, err := tx.ErrandResult(ctx, errand)
			require.NoError(t, err)
			assert.Equal(t, kept, status.Ended)
		}
		return nil
	}))
}
