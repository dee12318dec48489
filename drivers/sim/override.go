package sim

import "time"

// lateOverride holds the override writes that a lagging BMC has not yet applied or shown.
type lateOverride struct {
	waiting    []object // the Boot properties of writes that have not taken effect, oldest first
	shown      bootOverride
	shownUntil time.Time
}

// The methods in this file need m.mu held.

// acceptOverride carries out a valid write of the Boot property, at once or after the lag.
func (m *Machine) acceptOverride(boot object) {
	late := &m.lateOverride
	if m.has(OverrideShownLate) {
		late.shown, late.shownUntil = m.shownOverride(), time.Now().Add(m.rack.config.Lag)
	}
	if !m.has(LateOverride) {
		m.applyOverride(boot)
		return
	}
	late.waiting = append(late.waiting, boot)
	m.after(m.rack.config.Lag, func() { // timers may fire out of order
		m.applyOverride(late.waiting[0])
		late.waiting = late.waiting[1:]
	})
}

func (m *Machine) applyOverride(boot object) {
	if target := field[string](boot, targetField); target != "" {
		m.override.target = target
		if m.has(OverrideFallsToOnce) {
			m.override.enabled = overrideOnce
		}
	}
	if enabled := field[string](boot, enabledField); enabled != "" && !m.has(OverrideAlwaysContinuous) {
		m.override.enabled = enabled
	}
	if mode := field[string](boot, modeField); mode != "" {
		m.override.mode = BootMode(mode)
	}
	if _, given := boot[httpURIField]; given {
		m.override.httpURI = field[string](boot, httpURIField)
	}
	m.revision++
}

func (m *Machine) shownOverride() bootOverride {
	shown := m.override
	if time.Now().Before(m.lateOverride.shownUntil) {
		shown = m.lateOverride.shown
	}
	switch {
	case m.has(OverrideReadsHdd):
		shown.target = targetDisk
	case m.has(HTTPBootReadsCd) && shown.target == targetHTTP:
		shown.target = targetCD
	}
	return shown
}

// takeOverride returns what this boot follows, and uses up what was set for one boot.
func (m *Machine) takeOverride() bootOverride {
	override := m.override
	override.importedCD = m.dell.firstBoot.device == targetDellCD && !m.faults.OverrideIgnored
	if override.enabled == overrideDisabled || m.faults.OverrideIgnored {
		override.target = targetNone
	}
	if override.enabled == overrideOnce {
		m.override.target, m.override.enabled = targetNone, overrideDisabled
		m.revision++
	}
	if m.dell.firstBoot.once {
		m.dell.firstBoot.device = normalBoot
	}
	return override
}
