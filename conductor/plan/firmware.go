package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
)

// FirmwareRequest is one image of a firmware step.
type FirmwareRequest struct {
	subject, URL string
	// Checksum is a digest, the URL of a file that holds one, or empty.
	Checksum string
	// Source is "http" for the image's origin, "local" for our cache, or empty.
	Source      string
	waitSeconds int
}

// FirmwareRequests reads the images of firmware.update or management.update_firmware. Any other step has none.
func FirmwareRequests(requested model.RequestedStep) ([]FirmwareRequest, error) {
	argument, needed := "settings", []string{"component", "url"}
	switch requested.String() {
	case nameUpdateFirmware:
	case NameUpdateFirmwareImages:
		argument, needed = "firmware_images", []string{"url", "checksum"}
	default:
		return nil, nil
	}
	entries, err := objectsOf(requested, argument, needed...)
	var requests []FirmwareRequest
	for i, entry := range entries {
		request, err := parseFirmwareRequest(entry, needed)
		if err != nil {
			return nil, fmt.Errorf("image %d of %s: %w", i+1, argument, err)
		}
		requests = append(requests, request)
	}
	return requests, err
}

func parseFirmwareRequest(entry model.Object, needed []string) (request FirmwareRequest, err error) {
	known := slices.Concat(needed, []string{"checksum", "source", "wait"})
	if err := refuseUnknownKeys(entry, slices.Compact(known)); err != nil {
		return request, err
	}
	request = FirmwareRequest{
		subject: SubjectFirmware, URL: model.Text(entry, "url"), Checksum: model.Text(entry, "checksum"),
		Source: strings.ToLower(model.Text(entry, "source")),
	}
	if slices.Contains(needed, "component") {
		request.subject = model.Text(entry, "component")
		if request.subject != drivers.FirmwareBIOS && request.subject != drivers.FirmwareBMC &&
			!strings.HasPrefix(request.subject, drivers.FirmwareNIC) {
			return request, fmt.Errorf("the component is %q; the choices are bios, bmc and nic:ID", request.subject)
		}
	}
	switch {
	case !IsHTTP(request.URL) && !strings.HasPrefix(strings.ToLower(request.URL), "file://"):
		return request, errors.New("the url must be an http, https or file URL")
	case request.Source != "" && request.Source != "http" && request.Source != "local":
		return request, fmt.Errorf("the source is %q; the choices are http and local", request.Source)
	case entry["checksum"] != nil && request.Checksum == "":
		return request, model.ProblemChecksum.Wrap(errors.New("the checksum is empty"))
	}
	request.waitSeconds, err = secondsIn(entry, "wait", 0)
	return request, err
}

func firmwareSteps(node *model.Node, requested model.RequestedStep) ([]model.Step, error) {
	requests, err := FirmwareRequests(requested)
	if err != nil {
		return nil, err
	}
	steps := Named(StepFetchFirmware)
	for _, request := range requests {
		if request.waitSeconds == 0 && MayRestartBMC(request.subject) {
			if request.waitSeconds, err = secondsIn(node.DriverInfo, UnresponsiveWaitKey, 0); err != nil {
				return nil, fmt.Errorf("in driver_info, %w", err)
			}
		}
		steps = append(steps, model.Step{
			Name: StepUpdateFirmware, Component: request.subject, URL: request.URL, Seconds: request.waitSeconds,
		})
	}
	return steps, nil
}
