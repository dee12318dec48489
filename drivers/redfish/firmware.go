package redfish

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"unironic/drivers"
)

type networkAdapter struct {
	ID                                string `json:"Id"`
	Manufacturer, Model, SerialNumber string
	Controllers                       []struct{ FirmwarePackageVersion string }
}

// FirmwareComponents reads the system, its manager and the adapters of its chassis.
func (m *Machine) FirmwareComponents(ctx context.Context) ([]drivers.FirmwareComponent, error) {
	return run(ctx, m, "list the firmware", func(c *call) ([]drivers.FirmwareComponent, error) {
		system, err := c.system(ctx)
		if err != nil {
			return nil, err
		}
		var components []drivers.FirmwareComponent
		add := func(name, version, vendor, model, serial string) {
			listed := slices.ContainsFunc(components, func(old drivers.FirmwareComponent) bool { return old.Component == name })
			if version = realName(version); version != "" && !listed {
				components = append(components, drivers.FirmwareComponent{
					Component: name, Version: version, Vendor: realName(vendor), Model: realName(model), Serial: realName(serial),
				})
			}
		}
		add(drivers.FirmwareBIOS, system.BiosVersion, "", "", "")

		managers, err := readParts[manager](ctx, c, system.managers(), skipGaps)
		if err != nil {
			return nil, err
		}
		for _, bmc := range managers {
			add(drivers.FirmwareBMC, bmc.fields.FirmwareVersion, bmc.fields.Manufacturer, bmc.fields.Model, bmc.fields.SerialNumber)
		}

		adapters, err := c.networkAdapters(ctx, system)
		for _, adapter := range adapters {
			nic := adapter.fields
			// Ironic's name: the id changes on HPE when cards are added, the serial number does not.
			name := drivers.FirmwareNIC + cmp.Or(realName(nic.SerialNumber), realName(nic.ID), adapter.link.id())
			for _, controller := range nic.Controllers {
				add(name, controller.FirmwarePackageVersion, nic.Manufacturer, nic.Model, nic.SerialNumber)
			}
		}
		return components, err
	})
}

func (c *call) networkAdapters(ctx context.Context, system *computerSystem) ([]part[networkAdapter], error) {
	chassis, err := readParts[struct{ NetworkAdapters link }](ctx, c, system.Links.Chassis, skipGaps)
	if err != nil {
		return nil, err
	}
	var adapters []part[networkAdapter]
	for _, one := range chassis {
		more, err := readMembers[networkAdapter](ctx, c, one.fields.NetworkAdapters, skipGaps)
		if err != nil {
			return nil, err
		}
		adapters = append(adapters, more...)
	}
	return adapters, nil
}

// UpdateFirmware runs SimpleUpdate.
func (m *Machine) UpdateFirmware(ctx context.Context, component, image string) (drivers.Receipt, error) {
	return run(ctx, m, fmt.Sprintf("update the firmware %.100q", component), func(c *call) (drivers.Receipt, error) {
		image = strings.TrimSpace(image)
		c.hide(image)
		parsed, err := url.Parse(image)
		if err != nil || parsed.Scheme == "" || parsed.Host == "" {
			return drivers.Receipt{}, fmt.Errorf("%w: the image's URL needs a scheme and a host", drivers.ErrInvalid)
		}
		if component != drivers.FirmwareBIOS && component != drivers.FirmwareBMC && !strings.HasPrefix(component, drivers.FirmwareNIC) {
			return drivers.Receipt{}, fmt.Errorf("%w: the component must be bios, bmc or nic:ID", drivers.ErrInvalid)
		}
		target, err := c.simpleUpdateTarget(ctx)
		if err != nil {
			return drivers.Receipt{}, err
		}
		body := map[string]any{"ImageURI": image, "TransferProtocol": strings.ToUpper(parsed.Scheme)}
		if err := c.aimUpdate(ctx, component, body); err != nil {
			return drivers.Receipt{}, err
		}
		got, err := c.post(ctx, target, body)
		if rejected(err) && refused(err).mentions("TransferProtocol") {
			delete(body, "TransferProtocol")
			got, err = c.post(ctx, target, body)
		}
		if err != nil {
			return drivers.Receipt{}, err
		}
		return receipt(got, false), nil
	})
}

func (c *call) simpleUpdateTarget(ctx context.Context) (string, error) {
	root, err := c.service.serviceRoot(ctx)
	if err != nil {
		return "", err
	}
	var service struct {
		Actions struct {
			Update action `json:"#UpdateService.SimpleUpdate"`
		}
	}
	if _, err := c.required(ctx, "update service", root.UpdateService, &service); err != nil {
		return "", err
	}
	if service.Actions.Update.Target == "" {
		return "", fmt.Errorf("%w: the BMC cannot fetch an image, as it has no SimpleUpdate action", drivers.ErrUnsupported)
	}
	return service.Actions.Update.Target, nil
}

// aimUpdate keeps a BMC with several systems from flashing them all.
func (c *call) aimUpdate(ctx context.Context, component string, body map[string]any) error {
	system, err := c.system(ctx)
	if err != nil {
		return err
	}
	systems, err := c.systems(ctx)
	if err != nil || len(systems) < 2 {
		return err
	}
	target := c.links.system
	if managers := system.managers(); component == drivers.FirmwareBMC && len(managers) > 0 {
		target = managers[0]
	}
	body["Targets"] = []link{target}
	return nil
}
