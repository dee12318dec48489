package agent

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAGzipFileOfBoundedSizeIsTakenForLogs(t *testing.T) {
	t.Parallel()
	gzipOf := func(size int) string {
		return base64.StdEncoding.EncodeToString([]byte("\x1f\x8b" + strings.Repeat("x", size-2)))
	}
	archive, err := DecodeLogs(gzipOf(MaxLogs) + "\n")
	require.NoError(t, err)
	assert.Len(t, archive, MaxLogs)

	_, err = DecodeLogs(gzipOf(MaxLogs + 1))
	assert.ErrorContains(t, err, "larger than 8 MiB")
	for _, unsound := range []string{"", "H4sI!", base64.StdEncoding.EncodeToString([]byte("<html>"))} {
		_, err = DecodeLogs(unsound)
		assert.ErrorContains(t, err, "not a gzip file", unsound)
	}
}
