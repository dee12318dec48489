package sim

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// progressTimes says when BootProgress took its values.
type progressTimes struct{ changed, osStarted time.Time }

// selfTest is the end of POST, in which everything staged takes effect. It reports false if the power was cut.
func (m *Machine) selfTest(boot context.Context, mode BootMode) bool {
	m.during(boot, func() {
		if m.faults.POSTError != "" {
			m.logEvent(LogEntry{Severity: HealthCritical, Message: m.faults.POSTError})
		}
	})
	if !m.hangWhile(boot, func(f Faults) bool { return f.StuckAt != "" }) {
		return false
	}
	var started []*task
	m.during(boot, func() {
		m.modeAtPOST = mode
		m.secureBoot.settled = m.secureBoot.enabled
		m.secureBoot.active = m.secureBoot.enabled && mode == UEFI
		m.applyBIOSSettings()
		m.activateFirmware()
		m.endTasksAtPOST()
		started = m.resumeTasks(startsInPOST)
	})
	for _, t := range started {
		select {
		case <-t.ended:
		case <-boot.Done():
		}
	}
	m.during(boot, func() {
		m.pastPOST, m.progress.changed = true, time.Now()
		m.printEndOfPOST()
		m.resumeTasks(startsAfterPOST)
	})
	return boot.Err() == nil
}

// The methods below need m.mu held.

func (m *Machine) inPOST() bool { return m.isOn() && !m.pastPOST }

func (m *Machine) bootProgress() object {
	state, since := "None", m.progress.changed
	switch {
	case m.has(StaleBootProgress) && (!m.isOn() || time.Since(m.poweredOnAt) < m.rack.config.Lag):
		state, since = "OSRunning", m.progress.osStarted
	case m.boot.Running != RunningNothing:
		state = "OSRunning"
	case m.pastPOST:
		state = "SystemHardwareInitializationComplete"
	case m.isOn():
		state = cmp.Or(m.faults.StuckAt, "MemoryInitializationStarted")
	}
	// Milliseconds tell apart the boots of a test, which may all fall in one second.
	shown := object{"LastState": state, "LastStateTime": m.clock.at(since).Format("2006-01-02T15:04:05.000-07:00")}
	if strings.Contains(state, " ") {
		shown["LastState"], shown["OemLastState"] = "OEM", state
	}
	return shown
}

func (m *Machine) shownBootMode() BootMode {
	if m.has(BootModeAtReboot) {
		return m.modeAtPOST
	}
	return m.override.mode
}
