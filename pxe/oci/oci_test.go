package oci_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/pxe/cache"
	"unironic/pxe/oci"
	"unironic/pxe/oci/ocitest"
)

const secret = "robot:hunter2:x"

func image(arch, diskType string) ocitest.Image {
	return ocitest.Image{Data: []byte(arch + " " + diskType), Arch: arch, DiskType: diskType}
}

func TestBlobCanBeDownloadedWithItsHeader(t *testing.T) {
	t.Parallel()
	for registered, given := range map[string]string{secret: secret + "\n", ":alone": "alone", "": ""} {
		registry := ocitest.New(t, registered)
		registry.Push("os/disk:latest", image("amd64", "qcow2"))
		blob, err := oci.Resolve(t.Context(), oci.Request{
			URL: " oci://" + registry.Host + "/os/disk", PullSecret: given, CAFile: registry.CAFile,
		})
		require.NoError(t, err)
		assert.Zero(t, registry.Downloads())

		request, err := http.NewRequest(http.MethodGet, blob.URL, nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", blob.Authorization)
		response, err := registry.Client.Do(request)
		require.NoError(t, err)
		data, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, "amd64 qcow2", string(data))
		assert.Equal(t, fmt.Sprintf("sha256 %x qcow2 11", sha256.Sum256(data)),
			fmt.Sprintf("%s %s %s %d", blob.Algorithm, blob.Digest, blob.Format, blob.Size))
		assert.Equal(t, 1, registry.Downloads())
	}
}

func TestChoice(t *testing.T) {
	t.Parallel()
	registry := ocitest.New(t, secret)
	packed := ocitest.Image{Data: []byte("z"), DiskType: "raw", MediaType: "application/zstd"}
	many := registry.Push("os:many", image("amd64", "hyperv"), image("amd64", "qemu"), image("x86_64", "applehv"),
		image("arm64", "qemu"))
	layer := spec.Descriptor{Digest: digest.FromString("plain"), Size: 5}
	manifest := func(artifactType string, layers ...spec.Descriptor) string {
		return registry.PushManifest("os:one", spec.MediaTypeImageManifest,
			spec.Manifest{ArtifactType: artifactType, Layers: layers})
	}
	for name, test := range map[string]struct{ url, arch, data, format, problem string }{
		"raw comes first":        {url: many, arch: "x86_64", data: "x86_64 applehv", format: "raw"},
		"arm64 is aarch64":       {url: many, arch: "aarch64", data: "arm64 qemu", format: "qcow2"},
		"by digest":              {url: manifest("application/x-disk", layer), data: "plain"},
		"compressed is passed":   {url: registry.Push("os:mixed", packed, image("", "qcow2")), data: " qcow2", format: "qcow2"},
		"only compressed":        {url: registry.Push("os:packed", packed), problem: "compressed (zstd)"},
		"no guess at the arch":   {url: many, problem: "cpu_arch"},
		"another arch":           {url: many, arch: "ppc64le", problem: `architecture "ppc64le"`},
		"a container":            {url: manifest("", layer), problem: "container image"},
		"two layers":             {url: manifest("application/x-disk", layer, layer), problem: "2 layers"},
		"a bad digest":           {url: manifest("application/x-disk", spec.Descriptor{Digest: "../x", Size: 1}), problem: "invalid digest"},
		"not a manifest":         {url: registry.PushManifest("os:odd", spec.MediaTypeImageManifest, 7), problem: "not a manifest"},
		"an unknown tag":         {url: many + "x", problem: "no such repository, tag or digest"},
		"credentials in the URL": {url: "oci://robot:hunter2@" + registry.Host + "/os:many", problem: "must be oci://"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			blob, err := oci.Resolve(t.Context(), oci.Request{
				URL: test.url, Arch: test.arch, PullSecret: secret, CAFile: registry.CAFile,
			})
			if test.problem != "" {
				require.ErrorContains(t, err, test.problem)
				assert.NotErrorIs(t, err, cache.ErrUnavailable)
				assert.NotContains(t, err.Error(), "hunter2")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, digest.FromString(test.data).Encoded(), blob.Digest)
			assert.Equal(t, test.format, blob.Format)
		})
	}
}

func TestAPullSecretAsDockerStoresIt(t *testing.T) {
	t.Parallel()
	const encoded = "bWU6YTpi" // me:a:b
	for given, want := range map[string]string{
		"me:a:b": encoded, encoded: encoded, ":" + encoded: encoded, "me:" + encoded: encoded,
		"you:" + encoded: "eW91OmJXVTZZVHBp", "token": "token", "": "",
	} {
		assert.Equal(t, want, oci.EncodedLogin(given), given)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	registry := ocitest.New(t, secret)
	url := registry.Push("os:1", image("", "raw"))
	for want, request := range map[string]oci.Request{
		"refused image_pull_secret": {URL: url, PullSecret: "robot:wrong", CAFile: registry.CAFile},
		"wants credentials":         {URL: url, CAFile: registry.CAFile},
		"unknown authority":         {URL: url, PullSecret: secret},
		"CA file":                   {URL: url, CAFile: registry.CAFile + ".missing"},
	} {
		_, err := oci.Resolve(t.Context(), request)
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, cache.ErrUnavailable)
	}
}

// serve starts a server with the certificate that every test server shares.
func serve(t *testing.T, handler http.HandlerFunc) (*httptest.Server, oci.Request) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server, oci.Request{
		URL: "oci://" + server.Listener.Addr().String() + "/os:1", PullSecret: secret,
		CAFile: ocitest.New(t, "").CAFile,
	}
}

func TestRetryableFailures(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		server, request := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"errors": [{"code": "X", "message": "hunter2"}]}`, status)
		})
		_, err := oci.Resolve(t.Context(), request)
		require.ErrorIs(t, err, cache.ErrUnavailable)
		assert.NotContains(t, err.Error(), "hunter2")

		server.Close()
		_, err = oci.Resolve(t.Context(), request)
		assert.ErrorIs(t, err, cache.ErrUnavailable)
	}
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	other, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		assert.Empty(t, r.Header.Get("Authorization"))
		w.Header().Set("WWW-Authenticate", `Basic realm="other"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	_, request := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, _, ok := r.BasicAuth(); !ok {
			w.Header().Set("WWW-Authenticate", `Basic realm="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, other.URL+"/manifests/1?signature=signed", http.StatusTemporaryRedirect)
	})
	_, err := oci.Resolve(t.Context(), request)
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "signed")
	assert.Positive(t, visits.Load())
}

func TestManifestMustMatchItsDigest(t *testing.T) {
	t.Parallel()
	_, request := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", spec.MediaTypeImageManifest)
		fmt.Fprintf(w, `{"artifactType": "disk", "layers": [{"digest": %q, "size": 1}]}`, digest.FromString("x"))
	})
	_, err := oci.Resolve(t.Context(), request)
	require.NoError(t, err)
	request.URL = strings.TrimSuffix(request.URL, ":1") + "@" + digest.FromString("another").String()
	_, err = oci.Resolve(t.Context(), request)
	assert.ErrorContains(t, err, "mismatch")
}
