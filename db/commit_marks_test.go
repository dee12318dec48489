package db_test

import (
	"bytes"
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestAWriteOnAnOpenConnectionCannotHideThatADumpWasLoaded(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	causes := make(chan model.Rollback, 8)
	require.NoError(t, store.GuardAgainstRollback(t.Context(), db.RollbackConfig{
		Folder: t.TempDir(),
		Settle: func(_ context.Context, _ *db.Tx, _ *model.Node, cause model.Rollback, _ bool) (bool, error) {
			causes <- cause
			return false, nil
		},
	}))
	kept := dbtest.Node(t, store, model.Enroll)
	dump, err := exec.Command("pg_dump", "--clean", "--dbname", url).Output()
	require.NoError(t, err)
	dbtest.Node(t, store, model.Enroll)

	require.Eventually(t, func() bool { // The load may lose a deadlock with the guard.
		load := exec.Command("psql", "--single-transaction", "--set=ON_ERROR_STOP=1", "--dbname", url, "--file=-")
		load.Stdin = bytes.NewReader(dump)
		return load.Run() == nil
	}, 2*time.Minute, time.Millisecond)
	require.Eventually(t, func() bool {
		return dbtest.Change(t, store, kept.ID, func(*db.Tx, *model.Node) error { return nil }) == nil
	}, 2*time.Minute, time.Millisecond)

	require.NotEmpty(t, causes, "a write was committed before the loss was dealt with")
	require.Equal(t, model.Restored, <-causes)
}
