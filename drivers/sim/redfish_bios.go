package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

const (
	biosPath         = systemPath + "/Bios"
	biosSettingsPath = biosPath + "/Settings"
	resetBIOSPath    = biosPath + "/Actions/Bios.ResetBios"
	registriesPath   = rootPath + "/Registries"
	biosRegistryID   = "BiosAttributeRegistry.v1_0_0"
	registryFilePath = registriesPath + "/" + biosRegistryID
	biosRegistryPath = biosPath + "/BiosRegistry"

	applyTimeField = "@Redfish.SettingsApplyTime"
	applyOnReset   = "OnReset"
	applyAtOnce    = "Immediate"
)

// biosAttribute is an entry of the registry.
type biosAttribute struct {
	name      string
	kind      string
	initial   any // a string, int64 or bool; nil for a password
	choices   []string
	low, high int64 // the bounds of a number, or of a string's length
	readOnly  bool
}

var biosAttributes = []biosAttribute{
	{name: "LogicalProc", kind: "Enumeration", initial: "Enabled", choices: []string{"Enabled", "Disabled"}},
	{name: "ProcVirtualization", kind: "Enumeration", initial: "Enabled", choices: []string{"Enabled", "Disabled"}},
	{name: "ProcTurboMode", kind: "Enumeration", initial: "Enabled", choices: []string{"Enabled", "Disabled"}},
	{name: "SriovGlobalEnable", kind: "Enumeration", initial: "Disabled", choices: []string{"Enabled", "Disabled"}},
	{name: "AssetTag", kind: "String", initial: "", high: 63},
	{name: "SystemModelName", kind: "String", initial: "Simulated server", high: 40, readOnly: true},
	{name: "PowerOnDelay", kind: "Integer", initial: int64(60), high: 600},
	{name: "MmioLimit", kind: "Integer", initial: int64(1 << 32), low: 1, high: 1 << 46},
	{name: "QuietBoot", kind: "Boolean", initial: true},
	{name: "NumLock", kind: "Boolean", initial: false},
	{name: "SetupPassword", kind: "Password", high: 32},
}

// biosState holds only what differs from the factory's settings.
type biosState struct {
	changed     object
	staged      object
	resetStaged bool
	discarded   string // the attribute that the latest change lost
}

func (b biosState) current() object {
	values := object{}
	for _, attribute := range biosAttributes {
		values[attribute.name] = attribute.initial
	}
	maps.Copy(values, b.changed)
	return values
}

// The methods below need m.mu held.

func (m *Machine) biosResource(path string) object {
	document, listed := biosRegistryID, biosRegistryID
	if m.has(RegistryNamedByDocument) {
		document, listed = "BiosAttributeRegistryP89.v1_0_0", "BiosAttributeRegistry1.0"
	}
	switch path {
	case biosPath:
		return object{
			"@odata.type": "#Bios.v1_2_0.Bios", "Id": "Bios", "Name": "BIOS Current Settings",
			"AttributeRegistry": document,
			"Attributes":        m.bios.current(),
			"@Redfish.Settings": m.biosSettingsAnnotation(),
			"Actions":           object{"#Bios.ResetBios": object{"target": resetBIOSPath}},
			"Links":             object{"ActiveSoftwareImage": link(inventoryPath + "/BIOS")},
		}
	case biosSettingsPath:
		staged := object{}
		maps.Copy(staged, m.bios.staged)
		return object{
			"@odata.type": "#Bios.v1_2_0.Bios", "Id": "Settings", "Name": "BIOS Pending Settings",
			"AttributeRegistry": document, "Attributes": staged,
		}
	case registriesPath:
		return collection("MessageRegistryFile", path, biosRegistryID)
	case registryFilePath:
		return object{
			"@odata.type": "#MessageRegistryFile.v1_1_3.MessageRegistryFile", "Id": biosRegistryID, "Name": "BIOS Attribute Registry File",
			"Registry": listed, "Languages": []string{"en"},
			"Location": []object{{"Language": "en", "Uri": biosRegistryPath}},
		}
	case biosRegistryPath:
		var entries []object
		for _, attribute := range biosAttributes {
			entries = append(entries, attribute.registryEntry())
		}
		return object{
			"@odata.type": "#AttributeRegistry.v1_3_6.AttributeRegistry", "Id": document, "Name": "BIOS Attribute Registry",
			"Language": "en", "OwningEntity": "Simulated", "RegistryVersion": "1.0.0",
			"RegistryEntries": object{"Attributes": entries},
		}
	}
	return nil
}

func (m *Machine) biosSettingsAnnotation() object {
	messages := []object{}
	if name := m.bios.discarded; name != "" {
		messages = append(messages, object{
			"MessageId": "Base.1.12.PropertyValueConflict", "Severity": "Warning", "MessageArgs": []string{name},
			"Message":           "The property " + name + " could not be written because its value would conflict with another setting.",
			"RelatedProperties": []string{"#/Attributes/" + name},
		})
	}
	settings := object{
		"@odata.type": "#Settings.v1_3_5.Settings", "SettingsObject": link(biosSettingsPath), "Messages": messages,
	}
	if !m.has(BIOSRefusesApplyTime) {
		settings["SupportedApplyTimes"] = []string{applyOnReset}
	}
	return settings
}

func (a biosAttribute) registryEntry() object {
	entry := object{
		"AttributeName": a.name, "DisplayName": a.name, "Type": a.kind, "DefaultValue": a.initial,
		"ReadOnly": a.readOnly, "ResetRequired": true, "IsSystemUniqueProperty": a.name == "AssetTag",
	}
	switch a.kind {
	case "Enumeration":
		var values []object
		for _, choice := range a.choices {
			values = append(values, object{"ValueName": choice, "ValueDisplayName": choice})
		}
		entry["Value"] = values
	case "Integer":
		entry["LowerBound"], entry["UpperBound"] = a.low, a.high
	case "String", "Password":
		entry["MinLength"], entry["MaxLength"] = a.low, a.high
	}
	return entry
}

// parse returns the value to store, or the name of the Base registry's error message. It converts no types.
func (a biosAttribute) parse(given any) (value any, objection string) {
	var typed, allowed bool
	text, isText := given.(string)
	switch a.kind {
	case "Boolean":
		value, typed = given.(bool)
		allowed = true
	case "Integer":
		digits, _ := given.(json.Number)
		number, err := digits.Int64()
		value, typed, allowed = number, err == nil, a.low <= number && number <= a.high
	case "Enumeration":
		value, typed, allowed = text, isText, slices.Contains(a.choices, text)
	case "Password": // reads as null, whatever it is
		typed, allowed = isText, int64(len(text)) <= a.high
	default:
		value, typed, allowed = text, isText, int64(len(text)) <= a.high
	}
	switch {
	case a.readOnly:
		return nil, "PropertyNotWritable"
	case !typed:
		return nil, "PropertyValueTypeError"
	case !allowed && a.choices != nil:
		return nil, "PropertyValueNotInList"
	case !allowed:
		return nil, "PropertyValueOutOfRange"
	}
	return value, ""
}

// patchBIOS stages attributes, all or none.
func (m *Machine) patchBIOS(r redfishRequest) reply {
	given := field[object](r.body, "Attributes")
	_, hasApplyTime := r.body[applyTimeField]
	applyTime := field[string](r.body, applyTimeField, "ApplyTime")
	switch unknown := unknownKey(r.body, "Attributes", applyTimeField); {
	case unknown != "":
		return propertyUnknown(unknown)
	case hasApplyTime && m.has(BIOSRefusesApplyTime):
		return propertyUnknown(applyTimeField)
	case !hasApplyTime && m.has(BIOSNeedsApplyTime):
		return propertyMissing(applyTimeField)
	case hasApplyTime && applyTime != applyOnReset:
		return valueNotInList(applyTime, "ApplyTime")
	case len(given) == 0:
		return propertyMissing("Attributes")
	}
	staged := object{}
	maps.Copy(staged, m.bios.staged)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(biosAttributes, func(a biosAttribute) bool { return a.name == name })
		if i < 0 {
			return propertyUnknown(name)
		}
		value, objection := biosAttributes[i].parse(given[name])
		if objection != "" {
			return badRequest(objection, "The value %s cannot be assigned to the property %s.", fmt.Sprint(given[name]),
				name)
		}
		staged[name] = value
	}
	m.bios.staged = staged
	m.counts.BIOSChanges++
	m.revision++
	if m.has(BIOSAnswersLate) {
		return reply{status: http.StatusNoContent, delay: m.rack.config.Lag}
	}
	return noContent
}

func (m *Machine) resetBIOS() reply {
	m.bios.staged, m.bios.resetStaged = nil, true
	m.counts.BIOSResets++
	m.revision++
	return noContent
}

func (m *Machine) applyBIOSSettings() {
	was := m.bios
	if !was.resetStaged && len(was.staged) == 0 {
		return
	}
	m.bios = biosState{changed: object{}}
	if !was.resetStaged {
		maps.Copy(m.bios.changed, was.changed)
	}
	if m.has(BIOSDiscardsValue) && len(was.staged) > 0 {
		m.bios.discarded = unknownKey(was.staged)
		delete(was.staged, m.bios.discarded)
	}
	maps.Copy(m.bios.changed, was.staged)
	m.revision++
}
