package sim

import "slices"

const (
	secureBootPath = systemPath + "/SecureBoot"
	resetKeysPath  = secureBootPath + "/Actions/SecureBoot.ResetKeys"
	restoreKeys    = "ResetAllKeysToDefault"
)

var resetKeysTypes = []string{restoreKeys, "DeleteAllKeys", "DeletePK"}

type secureBootState struct {
	enabled     bool // as asked for
	settled     bool // what was asked for by the latest POST
	active      bool // as of the latest POST
	keysDeleted bool
}

// The methods in this file need m.mu held.

func (m *Machine) stagesSecureBoot() bool { return m.has(SecureBootAtReboot, SecureBootFailsInPOST) }

func (m *Machine) secureBootResource() object {
	current, mode := "Disabled", "UserMode"
	if m.secureBoot.active {
		current = "Enabled"
	}
	if m.secureBoot.keysDeleted {
		mode = "SetupMode"
	}
	shown := m.secureBoot.enabled
	if m.stagesSecureBoot() {
		shown = m.secureBoot.settled
	}
	return object{
		"@odata.type": "#SecureBoot.v1_1_0.SecureBoot", "Id": "SecureBoot", "Name": "UEFI Secure Boot",
		"SecureBootEnable": shown, "SecureBootCurrentBoot": current, "SecureBootMode": mode,
		"Actions": object{
			"#SecureBoot.ResetKeys": object{
				"target": resetKeysPath, "ResetKeysType@Redfish.AllowableValues": resetKeysTypes,
			},
		},
	}
}

func (m *Machine) patchSecureBoot(r redfishRequest) reply {
	const property = "SecureBootEnable"
	enable, given := r.body[property].(bool)
	switch unknown := unknownKey(r.body, property); {
	case unknown != "":
		return propertyUnknown(unknown)
	case !given:
		return propertyMissing(property)
	case enable && (m.override.mode != UEFI || m.stagesSecureBoot() && m.shownBootMode() != UEFI):
		return badRequest("PropertyValueConflict", "The property %s needs the boot mode UEFI.", property)
	}
	m.secureBoot.enabled = enable
	m.counts.SecureBootWrites++
	m.revision++
	return noContent
}

func (m *Machine) resetKeys(r redfishRequest) reply {
	kind := field[string](r.body, "ResetKeysType")
	if !slices.Contains(resetKeysTypes, kind) {
		return valueNotInList(kind, "ResetKeysType")
	}
	m.secureBoot.keysDeleted = kind != restoreKeys
	m.revision++
	return noContent
}
