package dbtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPairLosesOnlyWhatTheReplicaMissed(t *testing.T) {
	t.Parallel()
	pair := NewPair(t)
	write := func(statement string) {
		require.NoError(t, execute(pair.URL()+"&target_session_attrs=read-write", statement))
	}
	write("CREATE TABLE said AS SELECT 'before the switchover' AS what")
	pair.Switchover()
	write("INSERT INTO said VALUES ('before the lag')")
	pair.FallBehind()
	write("INSERT INTO said VALUES ('during the lag')")
	pair.Failover()
	assert.Equal(t, "before the lag,before the switchover",
		pair.Primary().ask("SELECT string_agg(what, ',' ORDER BY what) FROM said"))
}
