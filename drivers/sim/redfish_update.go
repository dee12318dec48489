package sim

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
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
	return r.origin.publish(fmt.Sprintf("%s-%s.bin", component, version),
		fmt.Appendf(nil, "%s\n%s\n", version, component))
}

// Update is a firmware image that the BMC has received, whether or not it then flashed it.
type Update struct {
	URL       string    // the ImageURI; empty for a push
	FileName  string    // from the URL, or as pushed
	SHA256    string    // of the bytes received
	Component Component // empty if the image was no good
	Version   string    // likewise
}

// firmwareImage holds the parts of an image that the BMC looks at.
type firmwareImage struct {
	url, fileName, sha256 string
	version, component    string // its first two lines
}

func (i *firmwareImage) read(content io.Reader) error {
	hash := sha256.New()
	content = io.TeeReader(content, hash)
	header, err := io.ReadAll(io.LimitReader(content, maxImageHeader))
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	version, rest, _ := strings.Cut(string(header), "\n")
	component, _, _ := strings.Cut(rest, "\n")
	i.version, i.component = strings.TrimSpace(version), strings.TrimSpace(component)
	i.sha256 = hex.EncodeToString(hash.Sum(nil))
	return err
}

func (m *Machine) downloadFirmware(address string, image *firmwareImage) error {
	web := m.newDownloader(factoryTLS())
	defer web.close()
	if err := web.stream(m.rack.ctx, address, image.read); err != nil {
		return fmt.Errorf("cannot download the image: %w", err)
	}
	return nil
}

// componentOf tells what an image is for: by its second line, else by the target, else by its file name.
func componentOf(line string, target Component, fileName string) (Component, error) {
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
		if strings.Contains(strings.ToLower(fileName), string(component)) {
			return component, nil
		}
	}
	return "", errors.New("the image is for no component of this system")
}

// The methods below need m.mu held.

func (m *Machine) firmwareVersion(component Component) string {
	if is := m.identity(); component == BMCFirmware {
		return cmp.Or(m.flashed[component], is.firmware)
	}
	return cmp.Or(m.flashed[component], factoryVersion)
}

func (m *Machine) updateResource(path string) object {
	switch path {
	case updateServicePath:
		service := object{
			"@odata.type": "#UpdateService.v1_9_0.UpdateService", "Id": "UpdateService", "Name": "Update Service",
			"ServiceEnabled": true, "Status": healthy(), "FirmwareInventory": link(inventoryPath),
		}
		if m.has(MultipartUpdateOnly) {
			service["MultipartHttpPushUri"] = pushPath
		} else {
			service["Actions"] = object{"#UpdateService.SimpleUpdate": object{
				"target": simpleUpdatePath, "TransferProtocol@Redfish.AllowableValues": []string{"HTTP", "HTTPS"},
				operationTimeField + "Support": applyTimeSupport(applyAtOnce),
			}}
		}
		return service
	case inventoryPath:
		return collection("SoftwareInventory", path, BIOSFirmware.id(), BMCFirmware.id(), NICFirmware.id())
	}
	for component, related := range componentPaths {
		if path == inventoryPath+"/"+component.id() {
			return object{
				"@odata.type": "#SoftwareInventory.v1_4_0.SoftwareInventory", "Id": component.id(), "Name": component.id() + " Firmware",
				"Version": m.firmwareVersion(component), "Updateable": true, "Status": healthy(),
				"RelatedItem": []object{link(related)},
			}
		}
	}
	return nil
}

func (m *Machine) simpleUpdate(r redfishRequest) reply {
	if m.has(MultipartUpdateOnly) {
		return notFound(r.path)
	}
	image := field[string](r.body, "ImageURI")
	address, err := url.Parse(image)
	applyTime := cmp.Or(field[string](r.body, operationTimeField), applyAtOnce)
	switch unknown := unknownKey(r.body, "ImageURI", "TransferProtocol", "Targets", "Username", "Password",
		operationTimeField); {
	case unknown != "":
		return propertyUnknown(unknown)
	case image == "":
		return parameterMissing("UpdateService.SimpleUpdate", "ImageURI")
	case err != nil || !isHTTP(image):
		return badRequest("ActionParameterValueFormatError", "The parameter %s is not an HTTP or HTTPS URL.",
			"ImageURI")
	case applyTime != applyAtOnce:
		return valueNotInList(applyTime, operationTimeField)
	}
	if user := field[string](r.body, "Username"); user != "" {
		address.User = url.UserPassword(user, field[string](r.body, "Password"))
	}
	target, unknown := m.updateTarget(r.body)
	if unknown != "" {
		return valueNotInList(unknown, "Targets")
	}
	return m.acceptUpdate(target, func() (firmwareImage, error) {
		received := firmwareImage{url: image, fileName: path.Base(address.Path)}
		m.unlocked(func() { err = m.downloadFirmware(address.String(), &received) })
		return received, err
	})
}

// updateTarget returns the component among a request's Targets, if any, or else a target that does not exist.
func (m *Machine) updateTarget(parameters object) (target Component, unknown string) {
	for _, given := range field[[]any](parameters, "Targets") {
		named := strings.TrimSuffix(fmt.Sprint(given), "/")
		if m.resource(named) == nil {
			return "", cmp.Or(named, `""`)
		}
		for component, related := range componentPaths {
			if named == related || named == inventoryPath+"/"+component.id() {
				target = component
			}
		}
	}
	return target, ""
}

func (m *Machine) acceptUpdate(target Component, receive func() (firmwareImage, error)) reply {
	m.counts.UpdateRequests++
	t := m.newTask("Firmware update", func(t *task) error {
		image, err := receive()
		if err != nil {
			return err
		}
		update, err := image.identify(target)
		if m.updates = append(m.updates, update); err != nil || t.isOver() {
			return err
		}
		if t.State == taskStarting {
			m.scheduleUpdate(t, update)
		} else {
			m.flash(t, update)
		}
		return nil
	})
	if m.has(NICUpdateStartsAtReboot, BIOSUpdateStartsAtReboot) {
		t.State, t.duration = taskStarting, 0 // until the image tells whether it must wait
	}
	return m.startTask(t, applyAtOnce)
}

func (i *firmwareImage) identify(target Component) (update Update, err error) {
	update = Update{URL: i.url, FileName: i.fileName, SHA256: i.sha256}
	if i.version == "" || strings.ContainsFunc(i.version, func(r rune) bool { return r < ' ' || r > '~' }) {
		return update, errors.New("the image does not start with a version")
	}
	if update.Component, err = componentOf(i.component, target, i.fileName); err == nil {
		update.Version = i.version
	}
	return update, err
}

// scheduleUpdate leaves a Starting task for the next POST, or runs it if its component need not wait.
func (m *Machine) scheduleUpdate(t *task, update Update) {
	if update.Component == NICFirmware && m.has(NICUpdateStartsAtReboot) ||
		update.Component == BIOSFirmware && m.has(BIOSUpdateStartsAtReboot) {
		t.wait, t.duration = startsInPOST, m.rack.config.TaskTime
		t.work = func(t *task) error {
			m.flash(t, update)
			m.activateFirmware()
			return nil
		}
		return
	}
	t.State = taskRunning
	if m.unlocked(func() { pause(m.rack.ctx, m.rack.config.TaskTime) }); !t.isOver() {
		m.flash(t, update)
	}
}

func (m *Machine) flash(t *task, update Update) {
	switch update.Component {
	case BIOSFirmware:
		m.counts.BIOSUpdates++
		m.stagedFirmware[BIOSFirmware] = update.Version
		if m.has(BIOSUpdateAwaitsReboot) {
			t.wait = endsInPOST
		}
	case NICFirmware:
		m.counts.NICUpdates++
		m.stagedFirmware[NICFirmware] = update.Version
	case BMCFirmware:
		m.counts.BMCUpdates++
		m.restart.away++
		m.unlocked(func() { pause(m.rack.ctx, m.rack.config.Lag) })
		m.flashed[BMCFirmware] = update.Version
		m.endRestart()
	}
}

func (m *Machine) activateFirmware() {
	maps.Copy(m.flashed, m.stagedFirmware)
	clear(m.stagedFirmware)
}
