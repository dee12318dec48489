package steps

import (
	"context"
	"fmt"
	"strings"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/pxe/configdrive"
)

// maxEncodedConfigDrive is 64 MiB in base64, with room for line breaks.
const maxEncodedConfigDrive = 90 << 20

// givenConfigDrive returns the config drive as the client gave it: nil, a string or an object.
func (r *Run) givenConfigDrive(ctx context.Context) (any, error) {
	stored, err := r.Store.ConfigDrive(ctx)
	if err != nil || stored == "" {
		return nil, err
	}
	if !strings.HasPrefix(stored, "{") {
		return stored, nil
	}
	var object model.Object
	err = model.Decode([]byte(stored), &object)
	return object, err
}

// configDrive returns the config drive as a URL or a gzipped image in base64, or "".
func (r *Run) configDrive(ctx context.Context) (string, error) {
	given, err := r.givenConfigDrive(ctx)
	if object, ok := given.(model.Object); ok && err == nil {
		return plan.BuildConfigDrive(r.Node, object)
	}
	text, _ := given.(string)
	return text, err
}

// instanceConfigDrive returns the image to attach beside a ramdisk deploy's ISO, if there is one.
func (r *Run) instanceConfigDrive(ctx context.Context) ([]byte, error) {
	content, err := r.configDrive(ctx)
	if err != nil || content == "" {
		return nil, err
	}
	if !plan.BootStyleOf(r.Node).IsVirtualMedia() {
		r.warn("config_drive_not_attached",
			"The machine boots without its config drive: a ramdisk deploy can attach one only by virtual media.")
		return nil, nil
	}
	if plan.IsHTTP(content) {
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
