// Package ocitest is an OCI registry for tests. It listens on loopback with TLS, and serves nothing
// without a token from its own token service.
package ocitest

import (
	"bytes"
	"crypto/rand"
	_ "crypto/sha256" // the algorithm of digest.FromBytes
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
)

// Registry stops when its test ends.
type Registry struct {
	// Host is the address and port.
	Host string
	// CAFile holds the registry's certificate, which Client trusts.
	CAFile string
	Client *http.Client

	t                 testing.TB
	pullSecret, token string
	mu                sync.Mutex
	files             map[string]file
	downloads         int
}

type file struct {
	mediaType string
	data      []byte
}

// Image is a disk image. All but Data may be empty.
type Image struct {
	Data                      []byte
	Arch, DiskType, MediaType string
	// Container makes it a container's image.
	Container bool
}

// New starts a registry that gives tokens for pullSecret, user:password, or to anyone if that is "".
func New(t testing.TB, pullSecret string) *Registry {
	t.Helper()
	r := &Registry{t: t, pullSecret: pullSecret, token: rand.Text(), files: map[string]file{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /token", r.serveToken)
	mux.HandleFunc("GET /v2/", r.serveFile)
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	r.Host, r.Client = server.Listener.Addr().String(), server.Client()
	r.CAFile = filepath.Join(t.TempDir(), "registry.pem")
	require.NoError(t, os.WriteFile(r.CAFile,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return r
}

// Push stores an index of the images under name, repository:tag, and returns its oci:// URL.
func (r *Registry) Push(name string, images ...Image) string {
	repository, _, _ := strings.Cut(name, ":")
	index := spec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: spec.MediaTypeImageIndex}
	for _, image := range images {
		layer := r.store(repository+"/blobs/", file{"application/octet-stream", image.Data})
		if image.MediaType != "" {
			layer.MediaType = image.MediaType
		}
		config := spec.DescriptorEmptyJSON
		if image.Container {
			config = r.store(repository+"/blobs/", file{spec.MediaTypeImageConfig, []byte("{}")})
		}
		entry := r.store(repository+"/manifests/", r.encode(spec.MediaTypeImageManifest, spec.Manifest{
			Versioned: index.Versioned, MediaType: spec.MediaTypeImageManifest,
			Config: config, Layers: []spec.Descriptor{layer},
		}))
		if image.Arch != "" {
			entry.Platform = &spec.Platform{OS: "linux", Architecture: image.Arch}
		}
		if image.DiskType != "" {
			entry.Annotations = map[string]string{"disktype": image.DiskType}
		}
		index.Manifests = append(index.Manifests, entry)
	}
	r.PushManifest(name, index.MediaType, index)
	return "oci://" + r.Host + "/" + name
}

// PushManifest stores any document as JSON under name, and returns its oci:// URL by digest.
func (r *Registry) PushManifest(name, mediaType string, document any) string {
	repository, tag, _ := strings.Cut(name, ":")
	stored := r.store(repository+"/manifests/", r.encode(mediaType, document), tag)
	return fmt.Sprintf("oci://%s/%s@%s", r.Host, repository, stored.Digest)
}

// Downloads counts the blobs that were served.
func (r *Registry) Downloads() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.downloads
}

func (r *Registry) encode(mediaType string, document any) file {
	data, err := json.Marshal(document)
	require.NoError(r.t, err)
	return file{mediaType, data}
}

func (r *Registry) store(folder string, f file, tags ...string) spec.Descriptor {
	r.mu.Lock()
	defer r.mu.Unlock()
	sum := digest.FromBytes(f.data)
	for _, name := range append(tags, sum.String()) {
		r.files["/v2/"+folder+name] = f
	}
	return spec.Descriptor{MediaType: f.mediaType, Digest: sum, Size: int64(len(f.data))}
}

func (r *Registry) serveToken(w http.ResponseWriter, request *http.Request) {
	if user, password, _ := request.BasicAuth(); r.pullSecret != "" && user+":"+password != r.pullSecret {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	fmt.Fprintf(w, `{"token": %q}`, r.token)
}

func (r *Registry) serveFile(w http.ResponseWriter, request *http.Request) {
	if request.Header.Get("Authorization") != "Bearer "+r.token {
		w.Header().Set("WWW-Authenticate",
			fmt.Sprintf(`Bearer realm="https://%s/token",service="ocitest"`, request.Host))
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	r.mu.Lock()
	f, found := r.files[request.URL.Path]
	if found && request.Method == http.MethodGet && strings.Contains(request.URL.Path, "/blobs/") {
		r.downloads++
	}
	r.mu.Unlock()
	if !found {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", f.mediaType)
	w.Header().Set("Docker-Content-Digest", digest.FromBytes(f.data).String())
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(f.data))
}
