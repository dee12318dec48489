package db_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestAKilledConductorIsDownLongBeforeItsLeasesExpire(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store, ctx := dbtest.Store(t, url), t.Context()
	// start registers a process that began a minute ago. heard moves its last heartbeat.
	start := func(pid int) (holder, process string) {
		holder, err := store.RegisterConductor(ctx, "host", "", time.Hour)
		require.NoError(t, err)
		process = uuid.NewString()
		require.NoError(t, store.SetConductorProcess(ctx, holder, process, pid))
		require.NoError(t, dbtest.Exec(t, url, `UPDATE conductors SET created_at = now() - interval '1 min',
			updated_at = now() - interval '1 min' WHERE id = '`+holder+`'`))
		return holder, process
	}
	heard := func(process string, from, until int) {
		require.NoError(t, dbtest.Exec(t, url, fmt.Sprintf(`INSERT INTO uptime (process, role, started_at, seen_at)
			VALUES ('%s', 'conductor', now() + interval '%d s', now() + interval '%d s')`, process, from, until)))
	}
	node := dbtest.Node(t, store, model.Deploying)
	shown := func() string {
		conductors, err := store.ConductorLoads(ctx, 1)
		require.NoError(t, err)
		groups, err := store.GroupLoads(ctx)
		require.NoError(t, err)
		census, err := store.Census(ctx)
		require.NoError(t, err)
		status, err := db.Statuses.Find(ctx, store, "uuid", node.UUID)
		require.NoError(t, err)
		assert.Equal(t, groups[0].Stalled, census.Stalled)
		assert.Equal(t, census.LiveConductors > 0, status.Served)
		assert.Equal(t, census.Stalled > 0, census.WorkOverdue > 0)
		var text string
		for _, c := range conductors {
			text += fmt.Sprintf("%d alive=%t plans=%d; ", c.PID, c.Alive, c.Plans)
		}
		return text + fmt.Sprintf("running=%d stalled=%d served=%t", groups[0].Running, groups[0].Stalled, status.Served)
	}
	holder, first := start(1)
	_, second := start(2)
	require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, _ *model.Node) error {
		return tx.TakeOver(node.ID, &model.Plan{Operation: model.OpDeploy})
	}))
	_, err := store.ClaimWork(ctx, holder, 1)
	require.NoError(t, err)

	heard(first, -50, -40)
	heard(second, -50, -40)
	heard(uuid.NewString(), -1, 0)
	assert.Equal(t, "1 alive=true plans=1; 2 alive=true plans=0; running=1 stalled=0 served=true", shown(),
		"all were silent while the database was down")
	heard(second, -30, -20)
	heard(second, 0, 3600)
	assert.Equal(t, "1 alive=false plans=1; 2 alive=true plans=0; running=0 stalled=1 served=true", shown())
	require.NoError(t, dbtest.Exec(t, url, `UPDATE uptime SET process = gen_random_uuid() WHERE seen_at > now()`))
	assert.Equal(t, "1 alive=false plans=1; 2 alive=false plans=0; running=0 stalled=1 served=false", shown())

	_, err = store.RegisterConductor(ctx, "host", "", time.Hour)
	require.NoError(t, err)
	assert.Equal(t, "1 alive=false plans=1; 0 alive=true plans=0; running=0 stalled=1 served=true", shown(),
		"a process that was replaced is listed only while it holds something")
}
