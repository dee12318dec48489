package oci

import (
	"cmp"
	"context"
	_ "crypto/sha256" // digests are checked only with algorithms that are linked in
	_ "crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	spec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
)

const (
	maxManifestBytes = 4 << 20
	maxCandidates    = 16
)

// diskTypes are the values of the disktype annotation, best first: a raw image streams to the disk.
var diskTypes = []string{"raw", "applehv", "qcow2", "qemu", ""}

var diskFormats = map[string]string{"raw": "raw", "applehv": "raw", "qcow2": "qcow2", "qemu": "qcow2"}

// document is an image manifest, or an index of them.
type document struct {
	spec.Manifest
	Manifests []spec.Descriptor `json:"manifests"`
}

func chooseLayer(
	ctx context.Context, repository *remote.Repository, arch string,
) (layer spec.Descriptor, format string, err error) {
	top, err := fetch(ctx, repository, repository.Reference.Reference)
	if err != nil {
		return layer, "", err
	}
	if len(top.Manifests) == 0 {
		return diskLayer(top, "")
	}
	entries, ambiguous, err := candidates(top.Manifests, arch)
	if err != nil {
		return layer, "", err
	}
	var firstProblem error
	for _, entry := range entries {
		if entry.Digest.Validate() != nil {
			return layer, "", errors.New("the index holds an invalid digest")
		}
		manifest, err := fetch(ctx, repository, entry.Digest.String())
		if err != nil {
			return layer, "", err
		}
		layer, format, err = diskLayer(manifest, entry.Annotations["disktype"])
		switch {
		case ambiguous && errors.Is(err, ErrContainer): // The agent pulls the one for its machine.
			return layer, "", err
		case ambiguous:
			return layer, "", errors.New("it is built for several architectures: set the node's cpu_arch property")
		case err == nil:
			return layer, format, nil
		}
		firstProblem = cmp.Or(firstProblem, err)
	}
	return layer, "", firstProblem
}

// candidates returns one or more entries of an index that suit the machine, best first. They are ambiguous if
// they are for several architectures.
func candidates(entries []spec.Descriptor, arch string) (_ []spec.Descriptor, ambiguous bool, _ error) {
	rank := func(entry spec.Descriptor) int { return slices.Index(diskTypes, entry.Annotations["disktype"]) }
	var suitable []spec.Descriptor
	offered := map[string]bool{}
	for _, entry := range entries {
		built := ""
		if entry.Platform != nil {
			built = kernelName(entry.Platform.Architecture)
		}
		// Build attestations have the architecture "unknown".
		if rank(entry) < 0 || built == "unknown" {
			continue
		}
		if built != "" {
			offered[built] = true
		}
		if built == "" || arch == "" || built == kernelName(arch) {
			suitable = append(suitable, entry)
		}
	}
	switch {
	case len(suitable) == 0 && len(offered) > 0:
		return nil, false, fmt.Errorf("it has no image for the architecture %q", arch)
	case len(suitable) == 0:
		return nil, false, errors.New("it has no raw or qcow2 disk image")
	}
	slices.SortStableFunc(suitable, func(a, b spec.Descriptor) int { return rank(a) - rank(b) })
	return suitable[:min(len(suitable), maxCandidates)], arch == "" && len(offered) > 1, nil
}

func kernelName(arch string) string {
	return cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch], arch)
}

func diskLayer(manifest document, diskType string) (layer spec.Descriptor, format string, err error) {
	diskType = cmp.Or(diskType, manifest.Annotations["disktype"])
	switch {
	case !slices.Contains(diskTypes, diskType):
		return layer, "", errors.New("it has no raw or qcow2 disk image")
	case len(manifest.Layers) == 0:
		return layer, "", errors.New("its manifest lists no layer")
	case diskType == "" && manifest.ArtifactType == "" && manifest.Config.MediaType != spec.MediaTypeEmptyJSON:
		return layer, "", ErrContainer
	case len(manifest.Layers) > 1:
		return layer, "", fmt.Errorf("it has %d layers, and a disk image has one", len(manifest.Layers))
	}
	layer = manifest.Layers[0]
	if layer.Digest.Validate() != nil || layer.Size <= 0 {
		return layer, "", errors.New("its layer has an invalid digest or size")
	}
	// The agent would write the compressed bytes to the disk as they are.
	for _, suffix := range []string{"zstd", "gzip", ".zst", ".gz", ".xz"} {
		if strings.HasSuffix(layer.MediaType, suffix) ||
			strings.HasSuffix(layer.Annotations[spec.AnnotationTitle], suffix) {
			return layer, "", fmt.Errorf("its disk image is compressed (%s), which the agent cannot unpack: "+
				"push it as plain raw or qcow2",
				strings.TrimPrefix(suffix, "."))
		}
	}
	return layer, diskFormats[diskType], nil
}

// fetch reads a manifest, and checks it against its digest.
func fetch(ctx context.Context, repository *remote.Repository, reference string) (document, error) {
	var manifest document
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return manifest, err
	}
	defer body.Close()
	if descriptor.Size > maxManifestBytes {
		return manifest, fmt.Errorf("its manifest is larger than %d MiB", maxManifestBytes>>20)
	}
	data, err := content.ReadAll(body, descriptor)
	if err != nil {
		return manifest, fmt.Errorf("read its manifest: %w", err)
	}
	if json.Unmarshal(data, &manifest) != nil {
		return manifest, errors.New("the registry's answer is not a manifest")
	}
	return manifest, nil
}
