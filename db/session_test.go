package db_test

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/connection"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestOnlySilenceEndsAStatement(t *testing.T) {
	t.Parallel()
	// Each row is too large for the server to hold back.
	const rowsEvery = `SELECT repeat('x', 100000), pg_sleep(0.1) FROM generate_series(1, 45)`
	const silence = 4 * time.Second
	for name, test := range map[string]struct {
		query         string
		long, timeout bool
		firstRowTakes time.Duration
	}{
		"silence":                     {query: `SELECT pg_sleep(600)`, timeout: true},
		"silence after some rows":     {query: `(` + rowsEvery + ` LIMIT 2) UNION ALL SELECT '', pg_sleep(600)`, timeout: true},
		"rows that keep coming":       {query: rowsEvery},
		"long work":                   {query: `SELECT pg_sleep(4.5)`, long: true},
		"a caller that takes a while": {query: rowsEvery + ` LIMIT 3`, firstRowTakes: silence + time.Second/2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shared, _ := dbtest.New(t)
			store, err := shared.ForConductor(silence * 3 / 2)
			require.NoError(t, err)
			defer store.Close()
			ctx := t.Context()
			if test.long {
				ctx = connection.AsLongWork(ctx)
			}
			err = readAll(ctx, store, test.query, test.firstRowTakes)
			if test.timeout {
				assert.True(t, model.Refused(err, model.Unavailable), "%v", err)
				err = readAll(ctx, store, `SELECT 1`, 0)
			}
			assert.NoError(t, err)
		})
	}
}

func readAll(ctx context.Context, store *db.Store, query string, firstRowTakes time.Duration) error {
	rows, err := store.Query(ctx, query)
	if err != nil {
		return err
	}
	for pause := firstRowTakes; rows.Next(); pause = 0 {
		<-time.After(pause)
	}
	return rows.Err()
}

func TestAConnectionThatHasDoneMuchWorkIsReplacedOnceThereIsLittle(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	backend := func() int {
		rows, err := store.Query(t.Context(), `SELECT pg_backend_pid()`)
		require.NoError(t, err)
		pid, err := pgx.CollectOneRow(rows, pgx.RowTo[int])
		require.NoError(t, err)
		return pid
	}
	first := backend()
	for range 1500 {
		backend()
	}
	for uses := 0; backend() == first; uses++ {
		require.Less(t, uses, 200)
		<-time.After(250 * time.Millisecond)
	}
}
