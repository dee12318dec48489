//go:build tempest

package api

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTempest runs Ironic's own API tests. All that pass on Ironic must pass here.
func TestTempest(t *testing.T) {
	const folder = "../../shared/tempest"
	wanted, err := os.ReadFile(folder + "/passes-on-ironic.txt")
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), folder+"/run", newSite(t).url).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for id := range strings.FieldsSeq(string(wanted)) {
		assert.True(t, strings.Contains(string(output), "PASS "+id+"\n"), "%s did not pass", id)
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	t.Log(lines[len(lines)-1])
}
