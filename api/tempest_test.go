//go:build tempest

package api_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
)

// TestTempest runs Ironic's own API tests. All that pass on Ironic must pass here.
func TestTempest(t *testing.T) {
	const folder = "../../shared/tempest"
	wanted, err := os.ReadFile(folder + "/passes-on-ironic.txt")
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), folder+"/run", apitest.New(t).URL).CombinedOutput()
	require.NoError(t, err, "%s", output)
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	assert.Empty(t, slices.DeleteFunc(strings.Fields(string(wanted)), func(id string) bool {
		return slices.Contains(lines, "PASS "+id)
	}))
	t.Log(lines[len(lines)-1])
}
