package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/redfish"
)

func firmwareSteps(_ *model.Node, task model.Task) ([]model.Step, error) {
	settings, err := settingsOf(task, "component", "url")
	var steps []model.Step
	for _, setting := range settings {
		component, url := model.Text(setting, "component"), model.Text(setting, "url")
		if component != drivers.FirmwareBIOS && component != drivers.FirmwareBMC && !strings.HasPrefix(component, drivers.FirmwareNIC) {
			return nil, fmt.Errorf("the component is %q; the choices are bios, bmc and nic:ID", component)
		}
		if !isHTTP(url) {
			return nil, errors.New("the url must be an http or https URL that the BMC can reach")
		}
		steps = append(steps, model.Step{Name: stepUpdateFirmware, Choice: component, URL: url})
	}
	return steps, err
}

func (r *Run) updateFirmware(ctx context.Context) (Result, error) {
	step := r.step()
	return r.startJob(ctx, step.Choice, func(machine *redfish.Machine) (drivers.Receipt, error) {
		return machine.UpdateFirmware(ctx, step.Choice, step.URL)
	})
}

// noteFirmware brings the node's firmware list up to date. Flashed names the component that we
// have just updated, if any. A component that the BMC does not show now stays on the list.
func (r *Run) noteFirmware(ctx context.Context, machine drivers.Firmware, flashed string) error {
	components, err := machine.FirmwareComponents(ctx)
	if err != nil {
		return err
	}
	stored, err := r.Ledger.Facts(ctx, model.FactFirmware)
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
				Component: component.Component, InitialVersion: component.Version, CurrentVersion: component.Version, CreatedAt: r.Ledger.Now(),
			})
		}
		entry := &list[i]
		if entry.CurrentVersion != component.Version {
			entry.CurrentVersion, entry.UpdatedAt = component.Version, new(r.Ledger.Now())
		}
		if component.Component == flashed {
			entry.LastFlashed = component.Version
		}
		entry.Vendor, entry.Model, entry.Serial = component.Vendor, component.Model, component.Serial
	}
	return noteFacts(r, model.FactFirmware, list)
}
