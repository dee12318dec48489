package simrack

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReplayServesAFileUntilStopped(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "bmc.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"/redfish/v1": {"Vendor": "Recorded"}}`), 0o600))
	run := func(ctx context.Context, out io.Writer, args ...string) error {
		command := Command()
		command.SilenceUsage, command.SilenceErrors = true, true
		command.SetArgs(args)
		command.SetOut(out)
		return command.ExecuteContext(ctx)
	}
	for says, args := range map[string][]string{
		"cannot go with --quirks": {"--replay", file, "--quirks", "dell"},
		"serves one machine":      {"--replay", file, "--machines", "2"},
		"no such file":            {"--replay", file + ".missing"},
		"give the file":           {"--replay", ""},
	} {
		assert.ErrorContains(t, run(t.Context(), io.Discard, args...), says)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	go func() { out.CloseWithError(run(ctx, out, "--replay", file)) }()
	var listing Listing
	require.NoError(t, json.NewDecoder(printed).Decode(&listing))
	response, err := http.Get(listing.Nodes[0].DriverInfo["redfish_address"].(string) + "/redfish/v1")
	require.NoError(t, err)
	defer response.Body.Close()
	root, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.JSONEq(t, `{"Vendor": "Recorded"}`, string(root))
	stop()
	_, err = io.ReadAll(printed)
	assert.NoError(t, err)
}
