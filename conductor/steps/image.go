package steps

import (
	"cmp"
	"context"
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
	switch {
	case image.url == "":
		return image, errors.New("instance_info has no image_source")
	case !isHTTP(image.url) && !localFile:
		return image, errors.New("instance_info's image_source must be an http, https or file URL")
	case source != "" && source != "http" && source != "local":
		return image, fmt.Errorf("image_download_source is %q; the choices are http and local", source)
	case imageType != "whole-disk" && (imageType != "" || model.Text(info, "kernel") != "" || model.Text(info, "ramdisk") != ""):
		return image, errors.New("only whole-disk images are supported: set image_type in instance_info to whole-disk, or remove kernel and ramdisk there")
	case image.checksum == "" && !localFile:
		return image, errors.New("instance_info needs image_checksum, or image_os_hash_algo and image_os_hash_value")
	}
	return image, nil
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
	if !request.cached {
		err = r.Cache.Probe(ctx, request.url)
	} else {
		sum, err = r.cacheImage(ctx, request.url, sum)
	}
	if err != nil {
		return done, fmt.Errorf("the disk image: %w", err)
	}
	r.Plan.Image = &model.Image{
		URL: request.url, Format: strings.ToLower(model.Text(r.Node.InstanceInfo, "image_disk_format")),
		Algorithm: sum.Algorithm, Checksum: sum.Hex, Cached: request.cached,
	}
	return done, nil
}

func (r *Run) resolveChecksum(ctx context.Context, request imageRequest) (sum checksum.Sum, err error) {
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

// cacheImage downloads the image, and returns the checksum that the agent is to check.
func (r *Run) cacheImage(ctx context.Context, url string, want checksum.Sum) (checksum.Sum, error) {
	pin, err := r.Cache.Pin(ctx, url)
	switch {
	case err != nil:
		return want, err
	case want.Hex == "":
		return checksum.Sum{Algorithm: "sha256", Hex: pin.SHA256}, nil
	case want.Algorithm == "sha256" && want.Hex != pin.SHA256:
		return want, fmt.Errorf("checksum mismatch: %s has SHA-256 %s, and instance_info says %s", cache.Redact(url), pin.SHA256, want.Hex)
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
	info := agent.ImageInfo{
		ID: path.Base(source.Path), URLs: []string{image.URL}, NodeUUID: r.Node.UUID, StreamRawImages: true,
		DiskFormat: image.Format, HashAlgorithm: image.Algorithm, HashValue: image.Checksum,
	}
	if image.Cached {
		_, record, err := r.currentBoot(ctx)
		if err != nil {
			return nil, err
		}
		info.URLs = []string{record.ImageURL(r.BootURL)}
	}
	arguments := model.Object{"image_info": info, "configdrive": nil}
	configDrive, err := r.Ledger.ConfigDrive(ctx)
	if configDrive != "" {
		arguments["configdrive"] = configDrive
	}
	return arguments, err
}
