package steps

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

func (r *Run) updateFirmware(ctx context.Context) (Result, error) {
	step := r.step()
	component := step.Component
	if component == plan.SubjectFirmware {
		component = ""
	}
	image := r.firmwareImage(step.URL)
	url, err := r.firmwareURL(ctx, image)
	if err != nil {
		return done, err
	}
	ask := func(machine drivers.Firmware) (drivers.Receipt, error) {
		return machine.UpdateFirmware(ctx, component, url)
	}
	if image.Push {
		file, err := r.Cache.Open(ctx, FirmwarePin(image))
		if err != nil {
			return done, fmt.Errorf("the firmware image: %w", err)
		}
		defer file.Close()
		ask = func(machine drivers.Firmware) (drivers.Receipt, error) {
			content := io.NewSectionReader(file, 0, image.Size)
			return machine.PushFirmware(ctx, component, pxe.FirmwareFileName(image.URL), content)
		}
	}
	return startChange(ctx, r, step.Component, ask)
}

func (r *Run) firmwareWait() time.Duration {
	return time.Duration(r.Plan.Change.WaitSeconds) * time.Second
}

// afterFirmware returns the steps that hold the plan back until the BMC is reliable again, and end the change.
func (r *Run) afterFirmware() []model.Step {
	var steps []model.Step
	change := r.Plan.Change
	if change.WaitSeconds > 0 {
		steps = append(steps, model.Step{Name: plan.StepPause, Seconds: change.WaitSeconds})
	}
	if plan.MayRestartBMC(change.Subject) || change.BMCWasAway {
		steps = append(steps, plan.Named(plan.StepWaitForBMC)...)
	}
	return append(steps, plan.Named(plan.StepEndChange)...)
}

// firmwareVersion returns the version of the subject's component. The image decides what is updated, so an
// adapter that is not listed stands for all adapters, and an unnamed image for all components. Their versions are
// returned as a JSON object.
func firmwareVersion(components []drivers.FirmwareComponent, subject string) string {
	versions := map[string]string{}
	for _, component := range components {
		if component.Component == subject {
			return component.Version
		}
		if subject == plan.SubjectFirmware || (isAdapter(subject) && isAdapter(component.Component)) {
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

// changed compares two looks at a change's subject. A component that only one of them lists has not changed:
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
	r.auditFirmware(list, components, flashed)
	for _, component := range components {
		i := slices.IndexFunc(list, func(known model.Firmware) bool { return known.Component == component.Component })
		if i < 0 {
			i = len(list)
			list = append(list, model.Firmware{
				Component: component.Component, InitialVersion: component.Version, CurrentVersion: component.Version,
				CreatedAt: r.Store.Now(),
			})
		}
		entry := &list[i]
		isNew := entry.CurrentVersion != component.Version
		if isNew {
			entry.CurrentVersion, entry.UpdatedAt = component.Version, new(r.Store.Now())
		}
		if component.Component == flashed || (isNew && flashed == plan.SubjectFirmware) {
			entry.LastFlashed = component.Version
		}
		entry.Vendor, entry.Model, entry.Serial = component.Vendor, component.Model, component.Serial
	}
	return r.noteFacts(model.FactFirmware, list)
}
