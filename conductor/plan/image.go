package plan

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"unironic/db/model"
)

// ImageRequest is what instance_info says of the disk image.
type ImageRequest struct {
	URL, Algorithm string
	// Checksum is a digest, the URL of a file that holds one, or empty for a local file.
	Checksum string
	// Cached means that the agent fetches the image from the boot service.
	Cached bool
}

// ImageRequest reads and checks all that a deploy needs to know of its disk image.
func (s Settings) ImageRequest(node *model.Node) (ImageRequest, error) {
	info := node.InstanceInfo
	image := ImageRequest{
		URL:       model.Text(info, "image_source"),
		Algorithm: model.Text(info, "image_os_hash_algo"),
		Checksum:  cmp.Or(model.Text(info, "image_os_hash_value"), model.Text(info, "image_checksum")),
	}
	localFile := strings.HasPrefix(strings.ToLower(image.URL), "file://")
	source := downloadSource(node, "image_download_source")
	image.Cached = localFile || source == "local" || (source == "" && s.CacheImages)
	imageType := model.Text(info, "image_type")
	if IsOCI(image.URL) {
		image.Cached = false
	}
	switch {
	case image.URL == "":
		return image, errors.New("instance_info has no image_source")
	case !IsHTTP(image.URL) && !localFile && !IsOCI(image.URL):
		return image, errors.New("instance_info's image_source must be an http, https, file or oci URL")
	case source != "" && source != "http" && source != "local":
		return image, fmt.Errorf("image_download_source is %q; the choices are http, local and swift", source)
	case imageType != "" && imageType != "whole-disk" && imageType != "partition":
		return image, fmt.Errorf("image_type is %q; the choices are whole-disk and partition", imageType)
	case image.Checksum == "" && !localFile && !IsOCI(image.URL):
		return image, model.ProblemChecksum.Wrap(
			errors.New("instance_info needs image_checksum, or image_os_hash_algo and image_os_hash_value"))
	}
	_, proxyErr := ImageProxiesOf(node)
	_, layoutErr := s.PartitionLayout(node)
	return image, cmp.Or(proxyErr, layoutErr)
}
