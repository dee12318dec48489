package api_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
)

func TestRecordedAnswersOfIronic(t *testing.T) {
	t.Parallel()
	const folder = "../../shared/conformance"
	files, err := filepath.Glob(folder + "/*.jsonl")
	require.NoError(t, err)
	more, err := filepath.Glob(folder + "/more/*.jsonl")
	require.NoError(t, err)
	if files = append(files, more...); len(files) == 0 {
		require.Empty(t, os.Getenv("CI"), "the recordings are not in %s", folder)
		t.Skipf("the recordings are not in %s", folder)
	}
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the replay needs python3")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), "python3", folder+"/replay", apitest.New(t).URL,
				file).CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.Regexp(t, `^[1-9]\d* passed, 0 failed\n$`, string(output))
		})
	}
}
