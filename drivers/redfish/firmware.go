package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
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
	return run(ctx, m, "list the firmware", func(op *operation) ([]drivers.FirmwareComponent, error) {
		system, err := op.system(ctx)
		if err != nil {
			return nil, err
		}
		var components []drivers.FirmwareComponent
		add := func(name, version, vendor, model, serial string) {
			listed := slices.ContainsFunc(components, func(old drivers.FirmwareComponent) bool {
				return old.Component == name
			})
			if version = cleanName(version); version != "" && !listed {
				components = append(components, drivers.FirmwareComponent{
					Component: name, Version: version, Vendor: cleanName(vendor), Model: cleanName(model),
					Serial: cleanName(serial),
				})
			}
		}
		add(drivers.FirmwareBIOS, system.BiosVersion, "", "", "")

		managers, err := readParts[manager](ctx, op, system.managers(), skipGaps)
		if err != nil {
			return nil, err
		}
		for _, bmc := range managers {
			add(drivers.FirmwareBMC, bmc.fields.FirmwareVersion, bmc.fields.Manufacturer, bmc.fields.Model,
				bmc.fields.SerialNumber)
		}

		adapters, err := op.networkAdapters(ctx, system)
		for _, adapter := range adapters {
			nic := adapter.fields
			// Name it as Ironic does, by serial number first: on HPE the id changes when cards are added.
			name := drivers.FirmwareNIC + cmp.Or(cleanName(nic.SerialNumber), cleanName(nic.ID), adapter.link.id())
			for _, controller := range nic.Controllers {
				add(name, controller.FirmwarePackageVersion, nic.Manufacturer, nic.Model, nic.SerialNumber)
			}
		}
		return components, err
	})
}

func (op *operation) networkAdapters(ctx context.Context, system *computerSystem) ([]part[networkAdapter], error) {
	chassis, err := readParts[struct{ NetworkAdapters link }](ctx, op, system.Links.Chassis, skipGaps)
	if err != nil {
		return nil, err
	}
	var adapters []part[networkAdapter]
	for _, one := range chassis {
		more, err := readMembers[networkAdapter](ctx, op, one.fields.NetworkAdapters, skipGaps)
		if err != nil {
			return nil, err
		}
		adapters = append(adapters, more...)
	}
	return adapters, nil
}

type updateService struct {
	ServiceEnabled flag
	MultipartPush  link `json:"MultipartHttpPushUri"`
	Actions        struct {
		SimpleUpdate struct {
			action
			// Protocols is JSON, since BlueField nests its list in another.
			Protocols json.RawMessage `json:"TransferProtocol@Redfish.AllowableValues"`
		} `json:"#UpdateService.SimpleUpdate"`
	}
}

// refusesHTTP reports whether SimpleUpdate lists only other protocols, as on BlueField and Lenovo's XCC 1.40.
func (s updateService) refusesHTTP() bool {
	listed := strings.ToUpper(string(s.Actions.SimpleUpdate.Protocols))
	return strings.Contains(listed, `"`) && !strings.Contains(listed, `"HTTP`)
}

func (op *operation) updateService(ctx context.Context) (updateService, error) {
	var service updateService
	root, err := op.service.serviceRoot(ctx)
	if err == nil {
		_, err = op.required(ctx, "update service", root.UpdateService, &service)
	}
	return service, err
}

// FirmwareTransport reads the update service.
func (m *Machine) FirmwareTransport(ctx context.Context) (drivers.FirmwareTransport, error) {
	return run(ctx, m, "find how firmware is updated", func(op *operation) (drivers.FirmwareTransport, error) {
		switch service, err := op.updateService(ctx); {
		case err != nil:
			return "", err
		case service.Actions.SimpleUpdate.Target != "" && (service.MultipartPush == "" || !service.refusesHTTP()):
			return drivers.FirmwareByURL, nil
		case service.MultipartPush != "":
			return drivers.FirmwareByPush, nil
		default:
			return "", fmt.Errorf("%w: the update service has neither a SimpleUpdate action nor a MultipartHttpPushUri",
				drivers.ErrUnsupported)
		}
	})
}

// UpdateFirmware runs SimpleUpdate.
func (m *Machine) UpdateFirmware(ctx context.Context, component, image string) (drivers.Receipt, error) {
	return run(ctx, m, updating(component), func(op *operation) (drivers.Receipt, error) {
		image = strings.TrimSpace(image)
		op.hide(image)
		parsed, err := url.Parse(image)
		if err != nil || parsed.Scheme == "" || parsed.Host == "" {
			return drivers.Receipt{}, fmt.Errorf("%w: the image's URL needs a scheme and a host", drivers.ErrInvalid)
		}
		if err := checkComponent(component); err != nil {
			return drivers.Receipt{}, err
		}
		service, err := op.updateService(ctx)
		if err != nil {
			return drivers.Receipt{}, err
		}
		target := service.Actions.SimpleUpdate.Target
		if target == "" {
			return drivers.Receipt{}, fmt.Errorf("%w: the BMC cannot fetch an image, as it has no SimpleUpdate action",
				drivers.ErrUnsupported)
		}
		body := map[string]any{"ImageURI": image, "TransferProtocol": strings.ToUpper(parsed.Scheme)}
		own, err := op.aimUpdate(ctx, component, body)
		if err != nil {
			return drivers.Receipt{}, err
		}
		got, err := op.post(ctx, target, body)
		if rejected(err) && refused(err).mentions("TransferProtocol") {
			delete(body, "TransferProtocol")
			got, err = op.post(ctx, target, body)
		}
		// sushy-tools wants the system named though it has only one.
		if rejected(err) && refused(err).mentions("Targets") && body["Targets"] == nil {
			if component != drivers.FirmwareBMC || own == "" {
				own = op.links.system
			}
			body["Targets"] = []link{own}
			got, err = op.post(ctx, target, body)
		}
		if err != nil {
			return drivers.Receipt{}, err
		}
		return receipt(got, false), nil
	})
}

// PushFirmware posts the image to the MultipartHttpPushUri.
func (m *Machine) PushFirmware(
	ctx context.Context, component, fileName string, image *io.SectionReader,
) (drivers.Receipt, error) {
	return run(ctx, m, updating(component), func(op *operation) (drivers.Receipt, error) {
		if err := checkComponent(component); err != nil {
			return drivers.Receipt{}, err
		}
		if image.Size() == 0 {
			return drivers.Receipt{}, fmt.Errorf("%w: the image is empty", drivers.ErrInvalid)
		}
		service, err := op.updateService(ctx)
		if err != nil {
			return drivers.Receipt{}, err
		}
		if service.MultipartPush == "" {
			return drivers.Receipt{}, fmt.Errorf("%w: the BMC takes no upload, as it has no MultipartHttpPushUri",
				drivers.ErrUnsupported)
		}
		// No target leaves the choice to the image, and no apply time means at once, as with SimpleUpdate.
		parameters := map[string]any{"Targets": []link{}}
		own, err := op.aimUpdate(ctx, component, parameters)
		if err != nil {
			return drivers.Receipt{}, err
		}
		for {
			r := request{
				method: http.MethodPost, link: string(service.MultipartPush), body: parameters,
				file: &upload{fileName, image},
			}
			got, err := op.service.send(ctx, r, op.secrets)
			if err == nil {
				return receipt(got, false), nil
			}
			if !rejected(err) || !supplyParameter(parameters, refused(err), own) {
				return drivers.Receipt{}, err
			}
		}
	})
}

// supplyParameter adds a parameter that a refusal demands, and reports whether it added one.
func supplyParameter(parameters map[string]any, problem *refusal, own link) bool {
	const applyTime = "@Redfish.OperationApplyTime"
	switch targets, _ := parameters["Targets"].([]link); {
	case problem.mentions("Targets") && len(targets) == 0 && own != "":
		parameters["Targets"] = []link{own}
	case problem.mentions("ApplyTime") && parameters[applyTime] == nil:
		parameters[applyTime] = "Immediate"
	default:
		return false
	}
	return true
}

func updating(component string) string {
	if component == "" {
		return "update the firmware"
	}
	return fmt.Sprintf("update the firmware %.100q", component)
}

func checkComponent(component string) error {
	known := slices.Contains([]string{"", drivers.FirmwareBIOS, drivers.FirmwareBMC}, component)
	if !known && !strings.HasPrefix(component, drivers.FirmwareNIC) {
		return fmt.Errorf("%w: the component must be bios, bmc or nic:ID", drivers.ErrInvalid)
	}
	return nil
}

// aimUpdate sets Targets in body if the BMC has several systems, so that it does not flash them all. It returns the
// component's own resource, if that is known.
func (op *operation) aimUpdate(ctx context.Context, component string, body map[string]any) (link, error) {
	system, err := op.system(ctx)
	if err != nil {
		return "", err
	}
	systems, err := op.systems(ctx)
	if err != nil {
		return "", err
	}
	var own link
	target := op.links.system
	if managers := system.managers(); component == drivers.FirmwareBMC && len(managers) > 0 {
		own, target = managers[0], managers[0]
	} else if component == drivers.FirmwareBIOS {
		own = system.Bios
	}
	if len(systems) > 1 {
		body["Targets"] = []link{target}
	}
	return own, nil
}
