package sim

import (
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

const (
	importName      = "OemManager.ImportSystemConfiguration"
	olderImportPath = managerPath + "/Actions/Oem/EID_674_Manager.ImportSystemConfiguration"
	newerImportPath = managerPath + "/Actions/Oem/" + importName

	bootOnceAttribute   = "ServerBoot.1#BootOnce"
	bootDeviceAttribute = "ServerBoot.1#FirstBootDevice"
	normalBoot          = "Normal"
)

var (
	importTargets = []string{"ALL", "IDRAC", "BIOS", "NIC", "RAID"}
	importOptions = map[string][]string{
		"ShutdownType": {"Graceful", "Forced", "NoReboot"}, "HostPowerState": {"On", "Off"},
	}
)

// firstBoot is the iDRAC's own boot override.
type firstBoot struct {
	device string
	once   bool
}

// importAction returns the key and the target of the action, which each generation spells in its own way.
func (m *Machine) importAction() (key, target string) {
	switch {
	case m.has(IDRAC8, IDRAC9Before6):
		return "OemManager.v1_0_0#" + importName, olderImportPath
	case m.has(IDRAC10):
		return "#" + importName, newerImportPath
	case m.isDell() && !m.has(OnlySlotOne):
		return "#OemManager.v1_4_0.OemManager#" + importName, olderImportPath
	}
	return "", ""
}

func describeImport(target string) object {
	action := object{"target": target, "ShareParameters": object{"Target@Redfish.AllowableValues": importTargets}}
	for name, values := range importOptions {
		action[name+"@Redfish.AllowableValues"] = values
	}
	return action
}

// importConfiguration needs m.mu held. As on an iDRAC, only the job looks into the buffer.
func (m *Machine) importConfiguration(r redfishRequest) reply {
	m.counts.ImportRequests++
	if refusal, refused := checkImport(r.body); refused {
		return refusal
	}
	switch {
	case m.dell.importing:
		return dellError(http.StatusBadRequest, "RAC0679", "Another job is running. Try again when it has ended.")
	case m.hasStagedSettings():
		return dellError(http.StatusBadRequest, "LC068", "Nothing can be imported while changes are pending.")
	}
	t := m.newTask("Import Configuration", func(*task) error {
		imported, err := m.dell.firstBoot.with(field[string](r.body, "ImportBuffer"))
		if err == nil {
			m.dell.firstBoot = imported
			m.counts.Imports++
		}
		return err
	})
	t.jobType, t.cleanUp = "ImportConfiguration", func() { m.dell.importing = false }
	m.dell.importing = true
	return m.startTask(t, applyAtOnce)
}

func checkImport(body object) (refusal reply, refused bool) {
	targets := field[[]any](body, "ShareParameters", "Target")
	if one := field[string](body, "ShareParameters", "Target"); one != "" {
		targets = []any{one}
	}
	unknown := unknownKey(body, "ImportBuffer", "ShareParameters", "ShutdownType", "HostPowerState", "TimeToWait")
	switch {
	case unknown != "":
		return propertyUnknown(unknown), true
	case field[string](body, "ImportBuffer") == "":
		return parameterMissing(importName, "ImportBuffer"), true
	case len(targets) == 0:
		return parameterMissing(importName, "Target"), true
	}
	for _, target := range targets {
		if !slices.Contains(importTargets, fmt.Sprint(target)) {
			return parameterNotInList(importName, "Target", fmt.Sprint(target)), true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(importOptions)) {
		if value, given := body[name]; given && !slices.Contains(importOptions[name], fmt.Sprint(value)) {
			return parameterNotInList(importName, name, fmt.Sprint(value)), true
		}
	}
	return reply{}, false
}

// with returns the settings after a configuration profile. Like an iDRAC, it allows no white space in the profile.
func (b firstBoot) with(buffer string) (firstBoot, error) {
	var profile struct {
		XMLName    xml.Name `xml:"SystemConfiguration"`
		Text       string   `xml:",chardata"`
		Components []struct {
			FQDD       string `xml:"FQDD,attr"`
			Text       string `xml:",chardata"`
			Attributes []struct {
				Name  string `xml:"Name,attr"`
				Value string `xml:",chardata"`
			} `xml:"Attribute"`
		} `xml:"Component"`
	}
	if err := xml.Unmarshal([]byte(buffer), &profile); err != nil {
		return firstBoot{}, fmt.Errorf("the profile is malformed: %w", err)
	}
	if len(profile.Components) == 0 {
		return firstBoot{}, errors.New("the profile has no component")
	}
	for _, component := range profile.Components {
		if profile.Text+component.Text != "" {
			return firstBoot{}, errors.New("the profile has text or white space between its elements")
		}
		if component.FQDD != managerID {
			return firstBoot{}, fmt.Errorf("there is no component %q", component.FQDD)
		}
		for _, a := range component.Attributes {
			switch {
			case a.Name == bootOnceAttribute && (a.Value == "Enabled" || a.Value == "Disabled"):
				b.once = a.Value == "Enabled"
			case a.Name == bootDeviceAttribute && (a.Value == targetDellCD || a.Value == normalBoot):
				b.device = a.Value
			default:
				return firstBoot{}, fmt.Errorf("the attribute %q cannot be set to %q", a.Name, a.Value)
			}
		}
	}
	return b, nil
}
