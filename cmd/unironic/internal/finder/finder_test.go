package finder

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/conductor/find"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func TestNodes(t *testing.T) {
	s := apitest.New(t)
	s.IdleConductor()
	s.StoreNodes(4, func(i int, n *model.Node) {
		n.Name, n.Extra = new(fmt.Sprint("web-", 8+i)), model.Object{"rack": []string{"007", "=1+1", "a\x1b[2J", ""}[i]}
		n.Properties = model.Object{"memory_mb": json.Number(fmt.Sprint(i << 16))}
	})
	run := func(args ...string) (stdout, stderr string) {
		var out, errors strings.Builder
		command := newCommand(&options{pageSize: 2})
		command.SetArgs(append(args, "--url", s.URL))
		command.SetOut(&out)
		command.SetErr(&errors)
		require.NoError(t, command.ExecuteContext(t.Context()))
		return out.String(), errors.String()
	}

	stdout, stderr := run("memory_gb", ">", "0", "--sort", "-memory", "--columns", "name, ram,extra.rack")
	assert.Equal(t, "NAME    MEMORY_GB  EXTRA.RACK\nweb-11  192        -\nweb-10  128        a\\x1b[2J\nweb-9   64         =1+1\n", stdout)
	assert.Equal(t, "1 node is left out, since a value is unknown: memory_gb for 1. --unknown lists it.\n", stderr)

	stdout, stderr = run("memory_gb>0 extra.rack=*", "--unknown")
	assert.Regexp(t, `^NAME +STATE +POWER +MAINTENANCE +MEMORY_GB +EXTRA.RACK +BMC .*\nweb-8 +enroll +- +false +- +007 .*\n$`, stdout)
	assert.Empty(t, stderr)

	stdout, _ = run("--csv", "--columns", "name,memory_gb,extra.rack", "web-8,web-9")
	assert.Equal(t, "name,memory_gb,extra.rack\nweb-8,,'007\nweb-9,64,'=1+1\n", stdout)

	var result find.Result
	stdout, _ = run("--json")
	require.NoError(t, json.Unmarshal([]byte(stdout), &result))
	assert.Equal(t, []any{4, 4, 192.0}, []any{result.Total, len(result.Nodes), result.Nodes[3].Values["memory_gb"]})

	stdout, stderr = run("db")
	assert.Equal(t, "No node matches.\n", stdout+stderr)
	_, stderr = run("model=PowerEdge R740")
	assert.Contains(t, stderr, "A value with a space needs quotes")
}
