package steps

import (
	"context"
	"fmt"
	"strings"

	"unironic/db/model"
	"unironic/pxe/configdrive"
)

// maxEncodedConfigDrive is 64 MiB in base64, with room for line breaks.
const maxEncodedConfigDrive = 90 << 20

// BuildConfigDrive turns what a client gave into what the agent takes: a URL, or a gzipped image in
// base64. It returns "" for nothing and for an empty object.
func BuildConfigDrive(node *model.Node, given any) (string, error) {
	switch given := given.(type) {
	case nil:
		return "", nil
	case string:
		return strings.TrimSpace(given), nil
	case model.Object:
		if len(given) == 0 {
			return "", nil
		}
		name := ""
		if node.Name != nil {
			name = *node.Name
		}
		content, err := configdrive.Build(given, node.UUID, name)
		if err != nil {
			return "", model.Refuse(model.Invalid, "Invalid configdrive: %v", err)
		}
		return content, nil
	default:
		return "", model.Refuse(model.Invalid, "Invalid configdrive: it must be a URL, base64 text or an object.")
	}
}

// instanceConfigDrive returns the image to attach beside a ramdisk deploy's ISO, if there is one.
func (r *Run) instanceConfigDrive(ctx context.Context) ([]byte, error) {
	content, err := r.Ledger.ConfigDrive(ctx)
	if err != nil || content == "" {
		return nil, err
	}
	if !styleOf(r.Node).virtualMedia() {
		r.warn("config_drive_not_attached", "The machine boots without its config drive: a ramdisk deploy can attach one only by virtual media.")
		return nil, nil
	}
	if isHTTP(content) {
		fetched, err := r.Cache.Read(ctx, content, maxEncodedConfigDrive)
		if err != nil {
			return nil, fmt.Errorf("fetch the config drive: %w", err)
		}
		content = string(fetched)
	}
	image, err := configdrive.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("read the config drive: %w", err)
	}
	return image, nil
}
