package serve

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheStaticFolderIsAllThatIsServed(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	dir := filepath.Join(top, "html")
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "images"), 0o755))
	for _, name := range []string{"private", "html/images/disk", "html/boot.ipxe", "html/.hidden"} {
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(name), 0o644))
	}
	for link, target := range map[string]string{
		"near": "images/disk", "far": dir + "/images/disk", "out": "../private", "up": top,
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	bootService := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/boot.ipxe" {
			_, _ = io.WriteString(w, "ours")
		} else {
			http.Error(w, "no such boot file", http.StatusNotFound)
		}
	})
	server := httptest.NewServer(staticFolder{dir, func(string) bool { return true }}.behind(bootService))
	defer server.Close()

	const disk, missing = "html/images/disk", "404 page not found\n"
	for path, want := range map[string]string{
		"/images/disk": disk, "/near": disk, "/far": disk, "/boot.ipxe": "ours", "/images": "",
		"/out": missing, "/up/private": missing, "/../private": missing, "/%2e%2e/private": missing,
		"/.hidden": missing, "/pipe": missing,
	} {
		response, err := http.Get(server.URL + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, want, string(body), path)
		assert.Equal(t, want == missing, response.StatusCode == http.StatusNotFound, path)
	}
}
