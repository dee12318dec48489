package steps

import (
	"context"
	"fmt"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/internal/budget"
	"unironic/pxe"
	"unironic/pxe/configdrive"
)

const (
	// maxEncodedConfigDrive is 64 MiB in base64, with room for line breaks.
	maxEncodedConfigDrive = 90 << 20
	// maxDriveInRecord has room for the usual config drive, an ISO of under 1 MiB.
	maxDriveInRecord = 1 << 20
)

// givenConfigDrive returns the config drive as the client gave it: nil, a string or an object.
func (r *Run) givenConfigDrive(ctx context.Context) (any, error) {
	stored, err := r.Store.ConfigDrive(ctx)
	if err != nil || stored == "" {
		return nil, err
	}
	if !strings.HasPrefix(stored, "{") {
		return stored, nil
	}
	extent := model.Extent{Objects: int64(strings.Count(stored, `{"`)), Values: int64(strings.Count(stored, ","))}
	if err := budget.Reserve(ctx, extent.Structure()); err != nil {
		return nil, err
	}
	// The strings share one copy of the text. The standard decoder would make three.
	var object model.Object
	_, err = fastjson.Parse([]byte(stored), &object, fastjson.UseNumber|fastjson.DontCopyString)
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

// attachConfigDrive gives a ramdisk deploy's boot its config drive, if there is one.
func (r *Run) attachConfigDrive(ctx context.Context, boot *model.Boot, record *pxe.Record) error {
	image, err := r.instanceConfigDrive(ctx)
	budget.From(ctx).ShrinkTo(int64(cap(image)))
	// With network_data the ISO is labelled config-2 too, and the instance might read it in place of the drive.
	if len(image) > 0 && len(record.NetworkData) > 0 {
		record.NetworkData = nil
		r.warn("network_data_not_attached", "The node's network_data is left off the ISO, where it could hide the "+
			"config drive. If the machine needs it, put it in the config drive.")
	}
	if len(image) > maxDriveInRecord {
		boot.LargeConfigDrive, record.LargeConfigDriveSize = image, int64(len(image))
	} else {
		record.ConfigDrive = image
	}
	return err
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
	if err := budget.Reserve(ctx, configdrive.MemoryToDecode(content)); err != nil {
		return nil, err
	}
	image, err := configdrive.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("read the config drive: %w", err)
	}
	return image, nil
}
