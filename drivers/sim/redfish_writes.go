package sim

import "net/http"

// The methods in this file need m.mu held, and a resource that exists.

func (m *Machine) postAction(r redfishRequest) reply {
	switch r.path {
	case resetPath:
		return m.postReset(r)
	case resetBIOSPath:
		return m.resetBIOS()
	case resetKeysPath:
		return m.resetKeys(r)
	case simpleUpdatePath:
		return m.simpleUpdate(r)
	case managerResetPath:
		return m.resetManager(r)
	}
	if m.isDell() {
		return m.postDellAction(r)
	}
	return notFound(r.path)
}

// patcher returns what carries out a PATCH, or nil if the resource takes none.
func (m *Machine) patcher(r redfishRequest) func(redfishRequest) reply {
	switch r.path {
	case systemPath:
		if r.body[indicatorField] != nil || r.body[locatorField] != nil {
			return m.patchIndicator
		}
		return m.patchSystem
	case settingsPath:
		return m.patchSystem
	case managerPath:
		return m.patchClock
	case controllerSettingsPath:
		return m.patchControllerMode
	case chassisPath:
		return m.patchIndicator
	case biosSettingsPath:
		return m.patchBIOS
	case secureBootPath:
		return m.patchSecureBoot
	}
	if slot := m.slotAt(r.path); slot != nil && m.has(MediaByPatch) {
		return func(r redfishRequest) reply { return m.patchSlot(r, slot) }
	}
	return nil
}

func (m *Machine) changeCollection(r redfishRequest) reply {
	switch {
	case r.Method == http.MethodPost && r.path == volumesPath:
		return m.createVolume(r)
	case r.Method == http.MethodDelete && m.volumeAt(r.path) >= 0:
		return m.deleteVolume(r)
	case r.Method == http.MethodPost && r.path == subscriptionsPath:
		return m.subscribe(r)
	case r.Method == http.MethodDelete && m.subscriptionAt(r.path) >= 0:
		return m.unsubscribe(r.path)
	}
	return notAllowed()
}
