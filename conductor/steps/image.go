package steps

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers/agent"
	"unironic/internal/redact"
	"unironic/pxe"
	"unironic/pxe/checksum"
	"unironic/pxe/oci"
)

const maxChecksumFile = 4 << 20

// checkImage finds what would fail the deploy after a reboot, while the machine is still untouched.
func (r *Run) checkImage(ctx context.Context) (Result, error) {
	if err := r.pinImage(ctx); err != nil {
		return done, err
	}
	r.auditImage()
	return done, nil
}

func (r *Run) pinImage(ctx context.Context) error {
	if plan.Implementation(r.Node, "deploy") == plan.BootcInterface {
		return r.checkContainerImage(ctx)
	}
	request, err := r.ImageRequest(r.Node)
	if err != nil {
		return err
	}
	format := strings.ToLower(model.Text(r.Node.InstanceInfo, "image_disk_format"))
	if plan.IsOCI(request.URL) {
		return r.pinOCIImage(ctx, request, format)
	}
	sum, err := r.resolveChecksum(ctx, request)
	if err != nil {
		return err
	}
	if request.Cached {
		sum, err = r.cacheImage(ctx, request.URL, sum)
	} else {
		err = r.Cache.Probe(ctx, request.URL)
	}
	if err != nil {
		return fmt.Errorf("the disk image: %w", err)
	}
	r.Plan.Image = &model.Image{
		URL: request.URL, Format: format, Algorithm: sum.Algorithm, Checksum: sum.Hex, Cached: request.Cached,
	}
	return nil
}

func (r *Run) resolveChecksum(ctx context.Context, request plan.ImageRequest) (sum checksum.Sum, err error) {
	defer func() { err = model.ProblemChecksum.Wrap(err) }()
	switch {
	case request.Checksum == "":
	case strings.Contains(request.Checksum, "://"):
		var content []byte
		if content, err = r.Cache.Read(ctx, request.Checksum, maxChecksumFile); err != nil {
			return sum, fmt.Errorf("the checksum file: %w", err)
		}
		if sum, err = checksum.FromFile(content, request.URL, request.Algorithm); err != nil {
			return sum, fmt.Errorf("the checksum file %s: %w", redact.URL(request.Checksum), err)
		}
	default:
		if sum, err = checksum.Parse(request.Algorithm, request.Checksum); err != nil {
			return sum, fmt.Errorf("the image's checksum: %w", err)
		}
	}
	return sum, nil
}

// pinOCIImage reads the URL's tag, once for the whole deploy.
func (r *Run) pinOCIImage(ctx context.Context, request plan.ImageRequest, format string) error {
	blob, err := oci.Resolve(ctx, r.ociRequest(request.URL))
	if errors.Is(err, oci.ErrContainer) && plan.DetectsContainers(r.Node) {
		r.useContainerImage(request.URL)
		return nil
	} else if err != nil {
		return fmt.Errorf("the disk image: %w", err)
	}
	sum, err := r.resolveChecksum(ctx, request)
	if err != nil && blob.Name != "" && !Retryable(err) { // A checksum file is likelier to list the layer's file name.
		byName := request
		byName.URL = "oci:///" + url.PathEscape(path.Base(blob.Name))
		sum, err = r.resolveChecksum(ctx, byName)
	}
	switch {
	case err != nil:
		return err
	case sum.Hex == "":
		sum = checksum.Sum{Algorithm: blob.Algorithm, Hex: blob.Digest}
	case sum.Algorithm == blob.Algorithm && sum.Hex != blob.Digest:
		return model.ProblemChecksum.Wrap(fmt.Errorf(
			"checksum mismatch: the disk image in %s has the %s %s, and instance_info says %s",
			redact.URL(request.URL), blob.Algorithm, blob.Digest, sum.Hex))
	}
	r.Plan.Image = &model.Image{
		URL: request.URL, Format: cmp.Or(format, blob.Format), Algorithm: sum.Algorithm, Checksum: sum.Hex,
		Layer: blob.Algorithm + ":" + blob.Digest,
	}
	return nil
}

func (r *Run) ociRequest(url string) oci.Request {
	const key = "image_pull_secret"
	return oci.Request{
		URL: url, PullSecret: cmp.Or(model.Text(r.Node.InstanceInfo, key), model.Text(r.Node.DriverInfo, key)),
		Arch: model.Text(r.Node.Properties, "cpu_arch"), CAFile: r.ImageCAFile, Sockets: r.Sockets,
	}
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
			"checksum mismatch: %s has SHA-256 %s, and instance_info says %s", redact.URL(url), pin.SHA256, want.Hex))
	default:
		return want, nil
	}
}

// serveImage adds the cached image to the agent's boot, whose secret URL then covers it too.
func (r *Run) serveImage(ctx context.Context) (Result, error) {
	boot, _, err := r.currentBoot(ctx)
	if err != nil {
		return done, err
	}
	pin, err := r.Cache.Pin(ctx, r.Plan.Image.URL)
	if err != nil {
		return done, fmt.Errorf("the disk image: %w", err)
	}
	r.Effects.BootRecord, err = pxe.WithImage(boot.Record, pin)
	return done, err
}

// writeImageArguments are the arguments of the agent's write_image step.
func (r *Run) writeImageArguments(ctx context.Context) (model.Object, error) {
	image := r.Plan.Image
	source, err := url.Parse(image.URL)
	if err != nil {
		return nil, errors.New("image_source is not a valid URL")
	}
	proxies, err := plan.ImageProxiesOf(r.Node)
	if err != nil {
		return nil, err
	}
	info := agent.ImageInfo{
		ID: path.Base(source.Path), URLs: []string{image.URL}, NodeUUID: r.Node.UUID, StreamRawImages: true,
		DiskFormat: image.Format, HashAlgorithm: image.Algorithm, HashValue: image.Checksum,
		Proxies: proxies.ByScheme, NoProxy: proxies.Except,
	}
	if image.Cached {
		_, record, err := r.currentBoot(ctx)
		if err != nil {
			return nil, err
		}
		info.URLs = []string{record.ImageURL(r.ForAgentOf(r.Node).BootURL)}
	}
	if plan.IsOCI(image.URL) {
		// The registry's token lasts only minutes. In the first release's plans, the checksum is the layer's digest.
		blob, err := oci.Authorize(ctx, r.ociRequest(image.URL), cmp.Or(image.Layer, image.Algorithm+":"+image.Checksum))
		if err != nil {
			return nil, err
		}
		info.ID, info.URLs = blob.Digest, []string{blob.URL}
		info.Authorization = base64.StdEncoding.EncodeToString([]byte(blob.Authorization))
	}
	if info.Layout, err = r.PartitionLayout(r.Node); err != nil {
		return nil, err
	}
	if info.Layout != nil {
		info.ImageType = "partition"
	}
	arguments := model.Object{"image_info": info, "configdrive": nil}
	configDrive, err := r.configDrive(ctx)
	if configDrive != "" {
		arguments["configdrive"] = configDrive
	}
	return arguments, err
}
