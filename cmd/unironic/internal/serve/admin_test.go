package serve

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAdminKeepsItsPasswordAndTheOtherUsers(t *testing.T) {
	clouds, users := filepath.Join(t.TempDir(), "clouds.yaml"), filepath.Join(t.TempDir(), "htpasswd")
	first, err := writeAdminClouds(clouds, "http://old")
	require.NoError(t, err)
	second, err := writeAdminClouds(clouds, "http://new")
	require.NoError(t, err)
	assert.Equal(t, first, second)
	text, err := os.ReadFile(clouds)
	require.NoError(t, err)
	assert.Contains(t, string(text), "endpoint: http://new")

	require.NoError(t, os.WriteFile(users, []byte("reader:hash\nadmin:old\n"), 0o600))
	require.NoError(t, setAdminPassword(users, first))
	text, err = os.ReadFile(users)
	require.NoError(t, err)
	assert.Regexp(t, `^admin:\$2a\$\S+\nreader:hash\n$`, string(text))

	require.NoError(t, os.WriteFile(clouds, []byte("clouds: {another: {}}"), 0o600))
	_, err = writeAdminClouds(clouds, "http://new")
	require.ErrorContains(t, err, "remove the file", "somebody's own file is not overwritten")
}
