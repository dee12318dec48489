package steps

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/pxe/cache"
	"unironic/pxe/checksum"
	"unironic/pxe/oci"
)

const maxChecksumFile = 4 << 20

// imageRequest is what instance_info says of the disk image.
type imageRequest struct {
	url, algorithm string
	// checksum is a digest, the URL of a file that holds one, or empty for a local file.
	checksum string
	cached   bool
}

func (s Settings) imageRequest(node *model.Node) (imageRequest, error) {
	info := node.InstanceInfo
	image := imageRequest{
		url:       model.Text(info, "image_source"),
		algorithm: model.Text(info, "image_os_hash_algo"),
		checksum:  cmp.Or(model.Text(info, "image_os_hash_value"), model.Text(info, "image_checksum")),
	}
	localFile := strings.HasPrefix(strings.ToLower(image.url), "file://")
	source := downloadSource(node, "image_download_source")
	image.cached = localFile || source == "local" || (source == "" && s.CacheImages)
	imageType := model.Text(info, "image_type")
	if isOCI(image.url) {
		image.cached = false
	}
	switch {
	case image.url == "":
		return image, errors.New("instance_info has no image_source")
	case !isHTTP(image.url) && !localFile && !isOCI(image.url):
		return image, errors.New("instance_info's image_source must be an http, https, file or oci URL")
	case source != "" && source != "http" && source != "local":
		return image, fmt.Errorf("image_download_source is %q; the choices are http and local", source)
	case imageType != "" && imageType != "whole-disk" && imageType != "partition":
		return image, fmt.Errorf("image_type is %q; the choices are whole-disk and partition", imageType)
	case image.checksum == "" && !localFile && !isOCI(image.url):
		return image, model.ProblemChecksum.Wrap(
			errors.New("instance_info needs image_checksum, or image_os_hash_algo and image_os_hash_value"))
	}
	if _, err := imageProxiesOf(node); err != nil {
		return image, err
	}
	_, err := partitionLayout(node)
	return image, err
}

// checkImage finds what would fail the deploy after a reboot, while the machine is still untouched.
func (r *Run) checkImage(ctx context.Context) (Result, error) {
	request, err := r.imageRequest(r.Node)
	if err != nil {
		return done, err
	}
	sum, err := r.resolveChecksum(ctx, request)
	if err != nil {
		return done, err
	}
	format := strings.ToLower(model.Text(r.Node.InstanceInfo, "image_disk_format"))
	switch {
	case isOCI(request.url):
		var blob oci.Blob
		blob, err = r.resolveOCI(ctx, request.url)
		sum, format = checksum.Sum{Algorithm: blob.Algorithm, Hex: blob.Digest}, cmp.Or(format, blob.Format)
	case request.cached:
		sum, err = r.cacheImage(ctx, request.url, sum)
	default:
		err = r.Cache.Probe(ctx, request.url)
	}
	if err != nil {
		return done, fmt.Errorf("the disk image: %w", err)
	}
	r.Plan.Image = &model.Image{
		URL: request.url, Format: format, Algorithm: sum.Algorithm, Checksum: sum.Hex, Cached: request.cached,
	}
	return done, nil
}

func (r *Run) resolveChecksum(ctx context.Context, request imageRequest) (sum checksum.Sum, err error) {
	defer func() { err = model.ProblemChecksum.Wrap(err) }()
	switch {
	case request.checksum == "":
	case strings.Contains(request.checksum, "://"):
		var content []byte
		if content, err = r.Cache.Read(ctx, request.checksum, maxChecksumFile); err != nil {
			return sum, fmt.Errorf("the checksum file: %w", err)
		}
		if sum, err = checksum.FromFile(content, request.url, request.algorithm); err != nil {
			return sum, fmt.Errorf("the checksum file %s: %w", cache.Redact(request.checksum), err)
		}
	default:
		if sum, err = checksum.Parse(request.algorithm, request.checksum); err != nil {
			return sum, fmt.Errorf("the image's checksum: %w", err)
		}
	}
	return sum, nil
}

func isOCI(url string) bool { return strings.HasPrefix(strings.ToLower(url), "oci://") }

func (r *Run) resolveOCI(ctx context.Context, url string) (oci.Blob, error) {
	const key = "image_pull_secret"
	return oci.Resolve(ctx, oci.Request{
		URL: url, PullSecret: cmp.Or(model.Text(r.Node.InstanceInfo, key), model.Text(r.Node.DriverInfo, key)),
		Arch: model.Text(r.Node.Properties, "cpu_arch"), CAFile: r.ImageCAFile,
	})
}

// cacheImage downloads the image, and returns the checksum that the agent is to check.
func (r *Run) cacheImage(ctx context.Context, url string, want checksum.Sum) (checksum.Sum, error) {
	pin, err := r.Cache.Pin(ctx, url)
	switch {
	case err != nil:
		return want, err
	case want.Hex == "":
		return checksum.Sum{Algorithm: "sha256", Hex: pin.SHA256}, nil
	case want.Algorithm == "sha256" && want.Hex != pin.SHA256:
		return want, model.ProblemChecksum.Wrap(fmt.Errorf(
			"checksum mismatch: %s has SHA-256 %s, and instance_info says %s", cache.Redact(url), pin.SHA256, want.Hex))
	default:
		return want, nil
	}
}

// serveImage adds the cached image to the agent's boot, whose secret URL then covers it too.
func (r *Run) serveImage(ctx context.Context) (Result, error) {
	_, record, err := r.currentBoot(ctx)
	if err != nil {
		return done, err
	}
	pin, err := r.Cache.Pin(ctx, r.Plan.Image.URL)
	if err != nil {
		return done, fmt.Errorf("the disk image: %w", err)
	}
	record.Image = &pin
	r.Effects.BootRecord, err = json.Marshal(record)
	return done, err
}

// secretsIn returns the parts of a URL that may grant access. The agent quotes URLs in its errors.
func secretsIn(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := parsed.User.Password()
	return slices.DeleteFunc([]string{parsed.User.String(), password, parsed.RawQuery}, func(part string) bool { return part == "" })
}

// writeImageArguments are the arguments of the agent's write_image step.
func (r *Run) writeImageArguments(ctx context.Context) (model.Object, error) {
	image := r.Plan.Image
	source, err := url.Parse(image.URL)
	if err != nil {
		return nil, errors.New("image_source is not a valid URL")
	}
	proxies, err := imageProxiesOf(r.Node)
	if err != nil {
		return nil, err
	}
	info := agent.ImageInfo{
		ID: path.Base(source.Path), URLs: []string{image.URL}, NodeUUID: r.Node.UUID, StreamRawImages: true,
		DiskFormat: image.Format, HashAlgorithm: image.Algorithm, HashValue: image.Checksum,
		Proxies: proxies.byScheme, NoProxy: proxies.except,
	}
	if image.Cached {
		_, record, err := r.currentBoot(ctx)
		if err != nil {
			return nil, err
		}
		info.URLs = []string{record.ImageURL(r.BootURL)}
	}
	if isOCI(image.URL) {
		// Again, since the registry's token lasts only minutes.
		blob, err := r.resolveOCI(ctx, image.URL)
		if err != nil {
			return nil, err
		}
		info.ID, info.URLs, info.HashValue = blob.Digest, []string{blob.URL}, blob.Digest
		info.Authorization = base64.StdEncoding.EncodeToString([]byte(blob.Authorization))
	}
	if info.Layout, err = partitionLayout(r.Node); err != nil {
		return nil, err
	} else if info.Layout != nil {
		info.ImageType = "partition"
	}
	arguments := model.Object{"image_info": info, "configdrive": nil}
	configDrive, err := r.configDrive(ctx)
	if configDrive != "" {
		arguments["configdrive"] = configDrive
	}
	return arguments, err
}
