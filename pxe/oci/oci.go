// Package oci finds a disk image in an OCI registry, so that an agent can download it by plain HTTPS.
//
// Only manifests are read: the JSON documents that list an image's blobs. An index is a manifest that lists others,
// such as one per architecture.
//
// The pull secret is the login for the registry. It goes to the registry and to the token service that the registry
// names, never along a redirect to another host, and never into an error.
package oci

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"unironic/internal/authorities"
	"unironic/internal/openfiles"
)

const (
	scheme         = "oci://"
	resolveTimeout = time.Minute
	maxRedirects   = 10
)

// Request names an image.
type Request struct {
	// URL is oci://host/repository, then :tag or @digest. The tag defaults to latest.
	URL string
	// PullSecret is user:password, that in base64, or a password alone.
	PullSecret string
	// Arch is the node's cpu_arch. It may be empty if the image is not built for several.
	Arch string
	// CAFile holds authorities to trust beside the system's.
	CAFile string
	// Sockets, which may be nil, has the lookup wait for its sockets.
	Sockets *openfiles.Gate
}

// Blob is a disk image.
type Blob struct {
	URL string
	// Authorization is the header to send with URL, if any. It is a secret, and a token may expire in
	// minutes: call Authorize just before the download.
	Authorization string
	// Algorithm, such as sha256, and Digest, in hex, are the checksum of the bytes at URL.
	Algorithm, Digest string
	// Name is that of the file that was pushed, if the registry says.
	Name string
	// Format is raw or qcow2, or "" if the registry does not say.
	Format string
	Size   int64
}

// Resolve chooses the disk image. Retryable failures match cache.ErrUnavailable.
func Resolve(ctx context.Context, request Request) (Blob, error) {
	return locate(ctx, request, func(ctx context.Context, repository *remote.Repository) (spec.Descriptor, string, error) {
		return chooseLayer(ctx, repository, strings.TrimSpace(request.Arch))
	})
}

// Authorize returns a blob that Resolve has chosen, by its digest and with a new Authorization. The URL's tag may have
// moved since, and is not read.
func Authorize(ctx context.Context, request Request, layerDigest string) (Blob, error) {
	layer := spec.Descriptor{Digest: digest.Digest(layerDigest)}
	if err := layer.Digest.Validate(); err != nil {
		return Blob{}, fmt.Errorf("the image's digest: %w", err)
	}
	return locate(ctx, request, func(ctx context.Context, repository *remote.Repository) (spec.Descriptor, string, error) {
		reference := repository.Reference
		ctx = auth.AppendRepositoryScope(ctx, reference, auth.ActionPull)
		probe, err := http.NewRequestWithContext(ctx, http.MethodHead, blobURL(reference, layer), nil)
		if err != nil {
			return layer, "", err
		}
		answer, err := repository.Client.Do(probe)
		if err != nil {
			return layer, "", err
		}
		defer answer.Body.Close()
		switch status := answer.StatusCode; {
		case status == http.StatusNotFound:
			err = fmt.Errorf("the registry no longer has the layer %s that the deploy began with", layer.Digest)
		case status >= http.StatusBadRequest:
			err = &errcode.ErrorResponse{Method: probe.Method, URL: probe.URL, StatusCode: status}
		}
		return layer, "", err
	})
}

type layerFinder func(context.Context, *remote.Repository) (layer spec.Descriptor, format string, err error)

func locate(ctx context.Context, request Request, find layerFinder) (blob Blob, _ error) {
	reference, err := parseReference(request.URL)
	if err != nil {
		return Blob{}, err
	}
	// The second socket is for the server that hands out tokens.
	err = request.Sockets.DoWithFiles(ctx, reference.Host(), 1, func(ctx context.Context, _ *openfiles.Turn) (err error) {
		blob, err = askRegistry(ctx, request, reference, find)
		return err
	})
	return blob, err
}

func askRegistry(ctx context.Context, request Request, reference registry.Reference, find layerFinder) (Blob, error) {
	transport, err := newTransport(request.CAFile)
	if err != nil {
		return Blob{}, err
	}
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()

	credential := parseSecret(request.PullSecret)
	recorder := &authorizationRecorder{next: transport, host: reference.Host()}
	repository := &remote.Repository{Reference: reference, Client: &auth.Client{
		Client:     &http.Client{Transport: recorder, CheckRedirect: checkRedirect},
		Header:     http.Header{"User-Agent": {"unironic"}},
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(reference.Host(), credential),
	}}
	layer, format, err := find(ctx, repository)
	if err != nil {
		return Blob{}, fmt.Errorf("find image %s%s: %w", scheme, reference, explain(err, credential.Password))
	}
	return Blob{
		URL:           blobURL(reference, layer),
		Authorization: recorder.accepted,
		Algorithm:     layer.Digest.Algorithm().String(),
		Digest:        layer.Digest.Encoded(),
		Name:          layer.Annotations[spec.AnnotationTitle],
		Format:        format,
		Size:          layer.Size,
	}, nil
}

func blobURL(reference registry.Reference, layer spec.Descriptor) string {
	return fmt.Sprintf("https://%s/v2/%s/blobs/%s", reference.Host(), reference.Repository, layer.Digest)
}

// checkRedirect leaves a blob's redirect to the agent: the storage behind it may have signed the URL for GET alone.
func checkRedirect(_ *http.Request, via []*http.Request) error {
	switch {
	case isBlobProbe(via[0]):
		return http.ErrUseLastResponse
	case len(via) >= maxRedirects:
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	default:
		return nil
	}
}

func isBlobProbe(request *http.Request) bool {
	return request.Method == http.MethodHead && path.Base(path.Dir(request.URL.Path)) == "blobs"
}

// parseReference does not repeat a bad URL, which may hold a password.
func parseReference(url string) (registry.Reference, error) {
	url = strings.TrimSpace(url)
	if len(url) > len(scheme) && strings.EqualFold(url[:len(scheme)], scheme) {
		if reference, err := registry.ParseReference(url[len(scheme):]); err == nil {
			reference.Reference = reference.ReferenceOrDefault()
			return reference, nil
		}
	}
	return registry.Reference{}, ErrMalformedURL
}

func newTransport(caFile string) (*http.Transport, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	if caFile == "" {
		return transport, nil
	}
	roots, err := authorities.WithSystem(caFile)
	if err != nil {
		return nil, fmt.Errorf("use the registry's CA file: %w", err)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

// authorizationRecorder records the Authorization header that the registry last accepted, which the library does not
// expose.
type authorizationRecorder struct {
	next     http.RoundTripper
	host     string
	accepted string
}

func (a *authorizationRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, errPlainRedirect
	}
	response, err := a.next.RoundTrip(request)
	if err == nil && response.StatusCode < http.StatusBadRequest &&
		request.URL.Host == a.host && (strings.Contains(request.URL.Path, "/manifests/") || isBlobProbe(request)) {
		a.accepted = request.Header.Get("Authorization")
	}
	return response, err
}
