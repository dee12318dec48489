package steps

import (
	"context"
	"crypto/subtle"
	"fmt"
	"slices"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/redact"
	"unironic/pxe"
	"unironic/pxe/cache"
)

// FirmwarePin names the bytes of an image that was downloaded.
func FirmwarePin(image model.FirmwareImage) cache.Pin {
	return cache.Pin{URL: image.URL, SHA256: image.SHA256, Size: image.Size}
}

// ServedFirmware finds the image that a plan, which may be nil, offers under a secret.
func ServedFirmware(work *model.Plan, secret string) (cache.Pin, error) {
	for ; work != nil; work = work.Suspended {
		for _, image := range work.Firmware {
			if image.Secret != "" && subtle.ConstantTimeCompare([]byte(image.Secret), []byte(secret)) == 1 {
				return FirmwarePin(image), nil
			}
		}
	}
	return cache.Pin{}, pxe.ErrNoBoot
}

// RefusedFirmware keeps the firmware images among refused files.
func RefusedFirmware(files []model.RefusedFile) []model.RefusedFile {
	return slices.DeleteFunc(files, func(file model.RefusedFile) bool { return !pxe.IsFirmware(file.Name) })
}

// firmwareImage has only the URL if the plan has not pinned the image.
func (r *Run) firmwareImage(url string) model.FirmwareImage {
	for _, image := range r.Plan.Firmware {
		if image.URL == url {
			return image
		}
	}
	return model.FirmwareImage{URL: url}
}

// firmwareURL is what the BMC is to fetch.
func (r *Run) firmwareURL(ctx context.Context, image model.FirmwareImage) (string, error) {
	if image.Secret == "" {
		return image.URL, nil
	}
	old, err := r.Store.OldBootServiceMayRun(ctx)
	return pxe.FirmwareURL(pxe.SecretBase(r.externalURL(), !old), r.Node.UUID, image.Secret, image.URL), err
}

// fetchUncheckedFirmware is for a plan that an earlier release made, which has checked nothing yet.
func (r *Run) fetchUncheckedFirmware(ctx context.Context) (Result, error) {
	if slices.ContainsFunc(r.Plan.Steps, func(step model.Step) bool { return step.Name == plan.StepCheckRequested }) {
		return done, nil
	}
	return done, r.fetchFirmware(ctx, *r.step().Requested)
}

// fetchFirmware downloads and verifies a requested step's images, and pins them in the plan.
func (r *Run) fetchFirmware(ctx context.Context, requested model.RequestedStep) error {
	requests, err := plan.FirmwareRequests(requested)
	if err != nil || len(requests) == 0 {
		return err
	}
	machine, err := bmc[drivers.Firmware](r)
	if err != nil {
		return err
	}
	transport, err := machine.FirmwareTransport(ctx)
	if err != nil {
		return err
	}
	for _, request := range requests {
		image, err := r.fetchImage(ctx, request, transport == drivers.FirmwareByPush)
		if err != nil {
			return fmt.Errorf("the firmware image %s: %w", redact.URL(request.URL), err)
		}
		sameURL := func(old model.FirmwareImage) bool { return old.URL == image.URL }
		r.Plan.Firmware = append(slices.DeleteFunc(r.Plan.Firmware, sameURL), image)
	}
	return nil
}

func (r *Run) fetchImage(ctx context.Context, request plan.FirmwareRequest, push bool) (model.FirmwareImage, error) {
	image := r.firmwareImage(request.URL)
	needed := push || request.Checksum != "" || request.Source == "local" || !plan.IsHTTP(request.URL)
	// A copy that is not needed is made only for a BMC that is known to reach us, since it fetches our ISOs.
	if !needed && (request.Source == "http" || !plan.BootStyleOf(r.Node).IsVirtualMedia()) {
		return image, nil
	}
	sum, err := r.resolveChecksum(ctx, plan.ImageRequest{URL: request.URL, Checksum: request.Checksum})
	if err != nil {
		return image, err
	}
	if image.SHA256 == "" {
		pin, err := r.Cache.Pin(ctx, request.URL)
		if err != nil && !needed && ctx.Err() == nil {
			r.warn("firmware_not_cached", fmt.Sprintf(
				"The BMC is to fetch a firmware image from its origin, since the conductor could not: %v.", err))
			return image, nil
		}
		if err != nil {
			return image, err
		}
		image.SHA256, image.Size, image.Push = pin.SHA256, pin.Size, push
	}
	if !push && image.Secret == "" && (request.Source != "http" || !plan.IsHTTP(request.URL)) {
		image.Secret = pxe.NewSecret()
	}
	if sum.Hex == "" {
		return image, nil
	}
	file, err := r.Cache.Open(ctx, FirmwarePin(image))
	if err != nil {
		return image, err
	}
	defer file.Close()
	return image, model.ProblemChecksum.Wrap(sum.Verify(file))
}
