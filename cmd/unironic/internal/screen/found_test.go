package screen

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/find"
	"unironic/db/model"
)

func TestATableFitsTheTerminalAndKeepsNamesWhole(t *testing.T) {
	keys, err := find.Columns([]string{"name", "model", "serial", "owner", "cpus"})
	require.NoError(t, err)
	rows := []find.Row{{Values: model.Object{
		"name": "openshift-machine-api~worker-0", "model": "浪潮 NF5280M6 rack server", "owner": "a-long-project", "cpus": 8.0,
	}}}
	for width, want := range map[int]string{
		50: "NAME                            MODEL\nopenshift-machine-api~worker-0  浪潮 NF5280M6 rac…\n",
		65: "NAME                            MODEL                      CPUS\n" +
			"openshift-machine-api~worker-0  浪潮 NF5280M6 rack server  8\n",
	} {
		var out strings.Builder
		require.NoError(t, (&Screen{out: &out, terminal: true, fullWidth: width}).Found(rows, keys, 2))
		assert.Equal(t, want, out.String())
	}
}
