package sim

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
)

const (
	updateServicePath = rootPath + "/UpdateService"
	inventoryPath     = updateServicePath + "/FirmwareInventory"
	simpleUpdatePath  = updateServicePath + "/Actions/UpdateService.SimpleUpdate"

	factoryVersion = "1.0.0"
	maxImageHeader = 256
)

// Component is a part with firmware of its own.
type Component string

// The components. Their ids in the firmware inventory are these in capitals.
const (
	BIOSFirmware Component = "bios"
	BMCFirmware  Component = "bmc"
	NICFirmware  Component = "nic"
)

var componentPaths = map[Component]string{BIOSFirmware: biosPath, BMCFirmware: managerPath, NICFirmware: adapterPath}

func (c Component) id() string { return strings.ToUpper(string(c)) }

// FirmwareImage publishes an image that updates a component to a version.
func (r *Rack) FirmwareImage(component Component, version string) File {
	return r.origin.publish(fmt.Sprintf("%s-%s.bin", component, version), fmt.Appendf(nil, "%s\n%s\n", version, component))
}

// readFirmware downloads an image, and returns its first two lines.
func (m *Machine) readFirmware(address string) (version, component string, err error) {
	web := m.newDownloader(factoryTLS())
	defer web.close()
	err = web.stream(m.rack.ctx, address, func(image io.Reader) error {
		lines := bufio.NewReader(io.LimitReader(image, maxImageHeader))
		version, _ = lines.ReadString('\n') // a broken connection shows below
		component, _ = lines.ReadString('\n')
		_, err := io.Copy(io.Discard, image)
		return err
	})
	return strings.TrimSpace(version), strings.TrimSpace(component), err
}

// componentOf tells what an image is for: by its second line, else by the target, else by its file name.
func componentOf(line string, target Component, address *url.URL) (Component, error) {
	if named := Component(strings.ToLower(line)); componentPaths[named] != "" {
		if target != "" && target != named {
			return "", fmt.Errorf("the image is for the %s, not for the %s", named.id(), target.id())
		}
		return named, nil
	}
	if target != "" {
		return target, nil
	}
	for _, component := range slices.Sorted(maps.Keys(componentPaths)) {
		if strings.Contains(strings.ToLower(path.Base(address.Path)), string(component)) {
			return component, nil
		}
	}
	return "", errors.New("the image is for no component of this system")
}

// The methods below need m.mu held.

func (m *Machine) firmwareVersion(component Component) string {
	if is, _ := identityOf(m.quirks...); component == BMCFirmware {
		return cmp.Or(m.flashed[component], is.firmware)
	}
	return cmp.Or(m.flashed[component], factoryVersion)
}

func (m *Machine) updateResource(path string) object {
	switch path {
	case updateServicePath:
		return object{
			"@odata.type": "#UpdateService.v1_9_0.UpdateService", "Id": "UpdateService", "Name": "Update Service",
			"ServiceEnabled": true, "Status": healthy(), "FirmwareInventory": link(inventoryPath),
			"Actions": object{"#UpdateService.SimpleUpdate": object{
				"target": simpleUpdatePath, "TransferProtocol@Redfish.AllowableValues": []string{"HTTP", "HTTPS"},
				operationTimeField + "Support": applyTimeSupport(applyAtOnce),
			}},
		}
	case inventoryPath:
		return collection("SoftwareInventory", path, BIOSFirmware.id(), BMCFirmware.id(), NICFirmware.id())
	}
	for component, related := range componentPaths {
		if path == inventoryPath+"/"+component.id() {
			return object{
				"@odata.type": "#SoftwareInventory.v1_4_0.SoftwareInventory", "Id": component.id(), "Name": component.id() + " Firmware",
				"Version": m.firmwareVersion(component), "Updateable": true, "Status": healthy(), "RelatedItem": []object{link(related)},
			}
		}
	}
	return nil
}

func (m *Machine) simpleUpdate(r redfishRequest) reply {
	image := field[string](r.body, "ImageURI")
	address, err := url.Parse(image)
	applyTime := cmp.Or(field[string](r.body, operationTimeField), applyAtOnce)
	switch unknown := unknownKey(r.body, "ImageURI", "TransferProtocol", "Targets", "Username", "Password", operationTimeField); {
	case unknown != "":
		return propertyUnknown(unknown)
	case image == "":
		return parameterMissing("UpdateService.SimpleUpdate", "ImageURI")
	case err != nil || !isHTTP(image):
		return badRequest("ActionParameterValueFormatError", "The parameter %s is not an HTTP or HTTPS URL.", "ImageURI")
	case applyTime != applyAtOnce:
		return valueNotInList(applyTime, operationTimeField)
	}
	if user := field[string](r.body, "Username"); user != "" {
		address.User = url.UserPassword(user, field[string](r.body, "Password"))
	}
	var target Component
	for _, given := range field[[]any](r.body, "Targets") {
		named := strings.TrimSuffix(fmt.Sprint(given), "/")
		if m.resource(named) == nil {
			return valueNotInList(named, "Targets")
		}
		for component, related := range componentPaths {
			if named == related || named == inventoryPath+"/"+component.id() {
				target = component
			}
		}
	}
	m.counts.UpdateRequests++
	return m.acceptTask("Firmware update", applyTime, func(t *task) error { return m.update(t, address, target) })
}

func (m *Machine) update(t *task, address *url.URL, target Component) (err error) {
	var version, line string
	m.unlocked(func() { version, line, err = m.readFirmware(address.String()) })
	if err != nil {
		return fmt.Errorf("cannot download the image: %w", err)
	}
	if version == "" || strings.ContainsFunc(version, func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.New("the image does not start with a version")
	}
	component, err := componentOf(line, target, address)
	if err != nil {
		return err
	}
	switch component {
	case BIOSFirmware:
		m.counts.BIOSUpdates++
		m.stagedFirmware[component], t.endsAtPOST = version, m.has(BIOSUpdateAwaitsReboot)
	case NICFirmware:
		m.counts.NICUpdates++
		m.stagedFirmware[component] = version
	case BMCFirmware:
		m.counts.BMCUpdates++
		m.bmcRestarts++
		m.unlocked(func() { pause(m.rack.ctx, m.rack.config.Lag) })
		m.bmcRestarts--
		m.flashed[component] = version
		clear(m.sessions)
	}
	return nil
}

func (m *Machine) activateFirmware() {
	maps.Copy(m.flashed, m.stagedFirmware)
	clear(m.stagedFirmware)
}
