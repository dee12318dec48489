package sim

import "context"

// selfTest is the POST, in which everything staged takes effect. It reports false if the power was cut.
func (m *Machine) selfTest(boot context.Context, mode BootMode) bool {
	var started []*task
	m.during(boot, func() {
		m.modeAtPOST = mode
		m.secureBoot.active = m.secureBoot.enabled && mode == UEFI
		m.applyBIOSSettings()
		m.activateFirmware()
		started = m.resumeTasks()
	})
	for _, t := range started {
		select {
		case <-t.ended:
		case <-boot.Done():
		}
	}
	m.during(boot, func() { m.pastPOST = true })
	return boot.Err() == nil
}

// shownBootMode needs m.mu held.
func (m *Machine) shownBootMode() BootMode {
	if m.has(BootModeAtReboot) {
		return m.modeAtPOST
	}
	return m.override.mode
}
