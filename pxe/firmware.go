package pxe

import (
	"context"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"unironic/pxe/cache"
)

// A firmware image's path is /redfish/firmware/NODE/SECRET/NAME.
const (
	firmwareFolder  = "firmware"
	maxFirmwareName = 128
)

var unsafeInName = regexp.MustCompile(`[^-_.0-9A-Za-z]`)

// FirmwareImages finds the images of the updates under way. They belong to no boot, since the machine
// may run its instance, or reboot, while its BMC fetches one.
type FirmwareImages interface {
	// FirmwareImage returns a record with only Node, Image and Refused, or ErrNoBoot once the node's work has ended.
	FirmwareImage(ctx context.Context, nodeUUID, secret string) (Record, error)
}

// FirmwareFileName keeps the end of the origin's name, by which BMCs tell the kind of an image.
func FirmwareFileName(origin string) string {
	var name string
	if parsed, err := url.Parse(origin); err == nil {
		name = unsafeInName.ReplaceAllString(path.Base(parsed.Path), "_")
	}
	if strings.Trim(name, "._") == "" {
		return "firmware.bin"
	}
	return name[max(len(name)-maxFirmwareName, 0):]
}

// FirmwareURL is where a BMC finds our copy of the image at origin. base is from SecretBase.
func FirmwareURL(base, nodeUUID, secret, origin string) string {
	return strings.Join([]string{strings.TrimRight(base, "/"), firmwareFolder, nodeUUID, secret,
		FirmwareFileName(origin)}, "/")
}

type firmware struct {
	images FirmwareImages
	cache  *cache.Cache
}

// open takes the path below the folder.
func (f firmware) open(ctx context.Context, below string) (*download, error) {
	parts := strings.Split(below, "/")
	if f.images == nil || len(parts) != 3 || uuid.Validate(parts[0]) != nil || !secretForm.MatchString(parts[1]) {
		return nil, errNotFound
	}
	record, err := f.images.FirmwareImage(ctx, parts[0], parts[1])
	if err != nil {
		return nil, err
	}
	// A BMC may look for a signature or a catalogue beside the image.
	if parts[2] != FirmwareFileName(record.Image.URL) {
		return nil, errNotFound
	}
	return fromCache(ctx, f.cache, record, fileFirmware+parts[2], record.Image)
}
