package sim

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	targetField  = "BootSourceOverrideTarget"
	enabledField = "BootSourceOverrideEnabled"
	modeField    = "BootSourceOverrideMode"
	httpURIField = "HttpBootUri"
)

var overrideFields = []string{targetField, enabledField, modeField}

func (m *Machine) postReset(r redfishRequest) reply {
	const action = "ComputerSystem.Reset"
	resetType := field[string](r.body, "ResetType")
	wantsOn := resetType == resetOn || resetType == resetForceOn
	wantsOff := resetType == resetForceOff || resetType == resetShutdown
	noOp := wantsOn && m.isOn() || wantsOff && !m.isOn()
	already := "The server is already in the requested power state."
	switch {
	case resetType == "":
		return parameterMissing(action, "ResetType")
	case !slices.Contains(resetTypes, resetType):
		return parameterNotInList(action, "ResetType", resetType)
	case noOp && m.has(RefusesNoOpReset):
		return redfishError(http.StatusConflict, "Base.1.12.NoOperation", already)
	case noOp && m.has(RefusesNoOpReset400):
		return badRequest("NoOperation", already)
	case wantsOn && !m.isOn() && m.has(PowerOnConflict) && time.Since(m.poweredOffAt) < m.rack.config.Lag:
		return redfishError(http.StatusConflict, "Base.1.18.ActionParameterValueConflict",
			"The parameter 'ResetType' with the requested value of 'On' does not meet the constraints of the "+
				"implementation.", "ResetType", resetOn)
	}
	m.acceptReset(resetType)
	return noContent
}

func (m *Machine) allowedValues(name string) []string {
	switch name {
	case targetField:
		if m.has(OverrideAlwaysContinuous) {
			return []string{targetPXE, targetCD, targetDisk, targetHTTP}
		}
		targets := []string{targetNone, targetPXE, targetCD, targetUSB, targetDisk, targetSetup, targetHTTP}
		if m.has(OnlyUsbCdBoots, OnlyCdBoots) {
			targets = append(targets, targetUsbCD)
		}
		return targets
	case enabledField:
		if m.has(RefusesContinuous) {
			return []string{overrideOnce, overrideDisabled}
		}
		return []string{overrideOnce, overrideContinuous, overrideDisabled}
	default:
		return []string{string(UEFI), string(Legacy)}
	}
}

func (m *Machine) bootProperty() object {
	shown := m.shownOverride()
	boot := object{
		targetField: shown.target, enabledField: shown.enabled, modeField: m.shownBootMode(), httpURIField: nil,
	}
	if shown.httpURI != "" {
		boot[httpURIField] = shown.httpURI
	}
	for _, name := range overrideFields {
		if name == targetField || !m.has(OverrideAlwaysContinuous) {
			boot[name+"@Redfish.AllowableValues"] = m.allowedValues(name)
		}
	}
	return boot
}

func (m *Machine) systemSettings() object {
	settings := object{
		"@odata.type": "#ComputerSystem.v1_17_0.ComputerSystem", "Id": "Settings", "Name": "Pending Settings",
	}
	switch {
	case m.has(BootOnSettings):
		settings["Boot"] = m.bootProperty()
	case m.has(SettingsWithoutBoot):
		settings["Boot"] = object{"BootOrder": []string{"Boot0001", "Boot0002"}}
	default:
		return nil
	}
	return settings
}

// patchSystem changes the boot override, wholly or not at all.
func (m *Machine) patchSystem(r redfishRequest) reply {
	boot := field[object](r.body, "Boot")
	if refusal, refused := m.checkBootPatch(r, boot); refused {
		return refusal
	}
	if unknownKey(boot, modeField) != "" {
		m.counts.OverrideWrites++
	}
	if boot[modeField] != nil {
		m.counts.BootModeWrites++
	}
	if !m.faults.OverrideDropped {
		m.acceptOverride(boot)
	}
	return noContent
}

func (m *Machine) checkBootPatch(r redfishRequest, boot object) (refusal reply, refused bool) {
	if name := unknownKey(r.body, "Boot", applyTimeField); name != "" {
		return propertyUnknown(name), true
	}
	if name := unknownKey(boot, targetField, enabledField, modeField, httpURIField); name != "" {
		return propertyUnknown(name), true
	}
	if len(boot) == 0 {
		return badRequest("EmptyJSON", "The request body contains no property to change."), true
	}
	if (r.path == settingsPath) != m.has(BootOnSettings) {
		return notWritable(unknownKey(boot)), true
	}
	if _, given := boot[modeField]; given && m.has(RefusesBootMode) {
		return notWritable(modeField), true
	}
	if m.has(OverrideAlwaysContinuous) {
		if refusal, refused := m.checkAsSushyTools(boot); refused {
			return refusal, true
		}
	}
	_, hasTarget := boot[targetField]
	for _, name := range overrideFields {
		value, given := boot[name]
		switch {
		case !given && hasTarget && m.has(OverrideNeedsAllFields):
			return propertyMissing(name), true
		case given && !slices.Contains(m.allowedValues(name), field[string](boot, name)):
			return valueNotInList(fmt.Sprint(value), name), true
		}
	}
	if m.has(RefusesUnchangedEnabled) && field[string](boot, enabledField) == m.override.enabled {
		return badRequest("PropertyValueIncorrect", "The property %s already has the value %s.", enabledField,
			m.override.enabled), true
	}
	return reply{}, false
}

// checkAsSushyTools refuses both ways of clearing an override, with the statuses that sushy-tools gives.
func (m *Machine) checkAsSushyTools(boot object) (refusal reply, refused bool) {
	target := field[string](boot, targetField)
	switch {
	case target == "" && field[string](boot, modeField) == "" && field[string](boot, httpURIField) == "":
		return badRequest("GeneralError", "The request names no boot target, boot mode or HTTP boot URI."), true
	case target != "" && !slices.Contains(m.allowedValues(targetField), target):
		return redfishError(http.StatusInternalServerError, "Base.1.0.GeneralError",
			"The guest has no device "+target+"."), true
	}
	return reply{}, false
}
