package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

// unresponsiveWaitKey, in driver_info, is the wait of an update of the BMC that names none.
const unresponsiveWaitKey = "firmware_update_unresponsive_bmc_wait"

// firmwareRequest is one image of a firmware step.
type firmwareRequest struct {
	subject, url string
	// checksum is a digest, the URL of a file that holds one, or empty.
	checksum string
	// source is "http" for the image's origin, "local" for our cache, or empty.
	source      string
	waitSeconds int
}

// firmwareRequests reads the images of firmware.update and of management.update_firmware, and none of any other task.
func firmwareRequests(task model.RequestedStep) ([]firmwareRequest, error) {
	argument, needed := "settings", []string{"component", "url"}
	switch task.String() {
	case taskUpdateFirmware:
	case taskUpdateFirmwareImages:
		argument, needed = "firmware_images", []string{"url", "checksum"}
	default:
		return nil, nil
	}
	entries, err := objectsOf(task, argument, needed...)
	var requests []firmwareRequest
	for i, entry := range entries {
		request, err := parseFirmwareRequest(entry, needed)
		if err != nil {
			return nil, fmt.Errorf("image %d of %s: %w", i+1, argument, err)
		}
		requests = append(requests, request)
	}
	return requests, err
}

func parseFirmwareRequest(entry model.Object, needed []string) (request firmwareRequest, err error) {
	known := slices.Concat(needed, []string{"checksum", "source", "wait"})
	if err := refuseUnknownKeys(entry, slices.Compact(known)); err != nil {
		return request, err
	}
	request = firmwareRequest{
		subject: subjectFirmware, url: model.Text(entry, "url"), checksum: model.Text(entry, "checksum"),
		source: strings.ToLower(model.Text(entry, "source")),
	}
	if slices.Contains(needed, "component") {
		request.subject = model.Text(entry, "component")
		if request.subject != drivers.FirmwareBIOS && request.subject != drivers.FirmwareBMC && !strings.HasPrefix(request.subject, drivers.FirmwareNIC) {
			return request, fmt.Errorf("the component is %q; the choices are bios, bmc and nic:ID", request.subject)
		}
	}
	switch {
	case !isHTTP(request.url) && !strings.HasPrefix(strings.ToLower(request.url), "file://"):
		return request, errors.New("the url must be an http, https or file URL")
	case request.source != "" && request.source != "http" && request.source != "local":
		return request, fmt.Errorf("the source is %q; the choices are http and local", request.source)
	case entry["checksum"] != nil && request.checksum == "":
		return request, model.ProblemChecksum.Wrap(errors.New("the checksum is empty"))
	}
	request.waitSeconds, err = secondsIn(entry, "wait", 0)
	return request, err
}

func firmwareSteps(node *model.Node, task model.RequestedStep) ([]model.Step, error) {
	requests, err := firmwareRequests(task)
	if err != nil {
		return nil, err
	}
	steps := named(stepFetchFirmware)
	for _, request := range requests {
		if request.waitSeconds == 0 && mayRestartBMC(request.subject) {
			if request.waitSeconds, err = secondsIn(node.DriverInfo, unresponsiveWaitKey, 0); err != nil {
				return nil, fmt.Errorf("in driver_info, %w", err)
			}
		}
		steps = append(steps, model.Step{Name: stepUpdateFirmware, Component: request.subject, URL: request.url, Seconds: request.waitSeconds})
	}
	return steps, nil
}

func (r *Run) updateFirmware(ctx context.Context) (Result, error) {
	step := r.step()
	component := step.Component
	if component == subjectFirmware {
		component = ""
	}
	image := r.firmwareImage(step.URL)
	ask := func(machine drivers.Firmware) (drivers.Receipt, error) {
		return machine.UpdateFirmware(ctx, component, r.firmwareURL(image))
	}
	if image.Push {
		file, err := r.Cache.Open(ctx, FirmwarePin(image))
		if err != nil {
			return done, fmt.Errorf("the firmware image: %w", err)
		}
		defer file.Close()
		ask = func(machine drivers.Firmware) (drivers.Receipt, error) {
			return machine.PushFirmware(ctx, component, pxe.FirmwareFileName(image.URL), io.NewSectionReader(file, 0, image.Size))
		}
	}
	return startJob(ctx, r, step.Component, ask)
}

func (r *Run) firmwareWait() time.Duration {
	return time.Duration(r.Plan.Change.WaitSeconds) * time.Second
}

// afterFirmware keeps the job open, and so the next step back, until the BMC can be relied on again.
func (r *Run) afterFirmware() []model.Step {
	var steps []model.Step
	job := r.Plan.Change
	if job.WaitSeconds > 0 {
		steps = append(steps, model.Step{Name: stepPause, Seconds: job.WaitSeconds})
	}
	if mayRestartBMC(job.Subject) || job.BMCWasAway {
		steps = append(steps, named(stepWaitForBMC)...)
	}
	return append(steps, named(stepEndJob)...)
}

// firmwareVersion is that of a component. The image decides what is updated, so for an adapter that is
// not listed any adapter counts, and for an unnamed image any component. Those are given as a JSON object.
func firmwareVersion(components []drivers.FirmwareComponent, subject string) string {
	versions := map[string]string{}
	for _, component := range components {
		if component.Component == subject {
			return component.Version
		}
		if subject == subjectFirmware || (isAdapter(subject) && isAdapter(component.Component)) {
			versions[component.Component] = component.Version
		}
	}
	if len(versions) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(versions) // Strings always encode.
	return string(encoded)
}

func isAdapter(component string) bool { return strings.HasPrefix(component, drivers.FirmwareNIC) }

// changed compares two looks at a job's subject. A component that only one of them lists has not changed:
// HPE lists adapters only while the machine is on.
func changed(before, now string) bool {
	var earlier, later map[string]string
	if json.Unmarshal([]byte(now), &later) != nil || before == "" {
		return now != "" && now != before
	}
	_ = json.Unmarshal([]byte(before), &earlier) // One version cannot be compared with a list.
	for component, version := range earlier {
		if laterVersion, listed := later[component]; listed && laterVersion != version {
			return true
		}
	}
	return false
}

// noteFirmware brings the node's firmware list up to date. Flashed names the component that we
// have just updated, if any. A component that the BMC does not show now stays on the list.
func (r *Run) noteFirmware(ctx context.Context, flashed string) error {
	components, err := read(ctx, r, drivers.Firmware.FirmwareComponents)
	if err != nil {
		return err
	}
	stored, err := r.Store.Facts(ctx, model.FactFirmware)
	list := []model.Firmware{}
	if err == nil && stored.Content != nil {
		err = model.Decode(stored.Content, &list)
	}
	if err != nil {
		return err
	}
	for _, component := range components {
		i := slices.IndexFunc(list, func(known model.Firmware) bool { return known.Component == component.Component })
		if i < 0 {
			i = len(list)
			list = append(list, model.Firmware{
				Component: component.Component, InitialVersion: component.Version, CurrentVersion: component.Version, CreatedAt: r.Store.Now(),
			})
		}
		entry := &list[i]
		changed := entry.CurrentVersion != component.Version
		if changed {
			entry.CurrentVersion, entry.UpdatedAt = component.Version, new(r.Store.Now())
		}
		if component.Component == flashed || (changed && flashed == subjectFirmware) {
			entry.LastFlashed = component.Version
		}
		entry.Vendor, entry.Model, entry.Serial = component.Vendor, component.Model, component.Serial
	}
	return noteFacts(r, model.FactFirmware, list)
}
