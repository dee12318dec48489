package oci_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/oci"
	"unironic/pxe/oci/ocitest"
)

func TestAuthorizeKeepsToTheLayerThatWasResolved(t *testing.T) {
	t.Parallel()
	registry := ocitest.New(t, secret)
	request := oci.Request{URL: registry.Push("os:1", image("amd64", "raw")), PullSecret: secret, CAFile: registry.CAFile}
	resolved, err := oci.Resolve(t.Context(), request)
	require.NoError(t, err)
	registry.Push("os:1", image("amd64", "qcow2"))

	blob, err := oci.Authorize(t.Context(), request, "sha256:"+resolved.Digest)
	require.NoError(t, err)
	assert.Equal(t, resolved.URL, blob.URL)
	assert.Equal(t, resolved.Authorization, blob.Authorization)
	assert.Zero(t, registry.Downloads())

	_, err = oci.Authorize(t.Context(), request, digest.FromString("collected").String())
	require.ErrorContains(t, err, "no longer has the layer")
}

func TestAuthorizeLeavesARedirectToTheAgent(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, _, given := r.BasicAuth(); {
		case !strings.Contains(r.URL.Path, "/blobs/"):
			w.WriteHeader(http.StatusForbidden)
		case !given:
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			http.Redirect(w, r, "/signed-for-get", http.StatusTemporaryRedirect)
		}
	}))
	t.Cleanup(server.Close)
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(caFile,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	blob, err := oci.Authorize(t.Context(), oci.Request{
		URL: "oci://" + server.Listener.Addr().String() + "/os:1", PullSecret: secret, CAFile: caFile,
	}, digest.FromString("a disk").String())
	require.NoError(t, err)
	assert.Contains(t, blob.Authorization, "Basic ")
}
