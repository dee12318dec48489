package sim

import (
	"context"
	"time"
)

// The methods in this file need m.mu held.

// Power commands, named as in Redfish.
const (
	resetOn              = "On"
	resetForceOn         = "ForceOn"
	resetForceOff        = "ForceOff"
	resetShutdown        = "GracefulShutdown"
	resetGracefulRestart = "GracefulRestart"
	resetForceRestart    = "ForceRestart"
	resetPowerCycle      = "PowerCycle"
	resetNMI             = "Nmi"
)

var resetTypes = []string{
	resetOn, resetForceOn, resetForceOff, resetShutdown, resetGracefulRestart, resetForceRestart, resetPowerCycle, resetNMI,
}

func (m *Machine) isOn() bool { return m.endBoot != nil }

// acceptReset carries out a power command, at once or after the BMC's lag.
func (m *Machine) acceptReset(resetType string) {
	m.counts.Resets++
	if !m.has(SlowPower) {
		m.reset(resetType)
		return
	}
	waiting := m.pendingReset != ""
	m.pendingReset = resetType // the latest wins, so off and on without waiting is no reboot
	if waiting {
		return
	}
	m.rack.spawn(func() {
		pause(m.rack.ctx, m.rack.config.Lag)
		m.during(m.rack.ctx, func() {
			m.reset(m.pendingReset)
			m.pendingReset = ""
		})
	})
}

func (m *Machine) reset(resetType string) {
	if m.faults.IgnoresSoftOff && (resetType == resetShutdown || resetType == resetGracefulRestart) {
		return
	}
	switch resetType {
	case resetOn, resetForceOn:
		m.powerOn()
	case resetForceOff, resetShutdown:
		m.powerOff()
	case resetForceRestart, resetGracefulRestart, resetPowerCycle:
		m.powerOff()
		m.powerOn()
	case resetNMI:
		m.counts.NMIs++
	}
}

func (m *Machine) powerOn() {
	if m.isOn() {
		return
	}
	override := m.override
	if override.enabled == overrideDisabled || m.faults.OverrideIgnored {
		override.target = targetNone
	}
	if override.enabled == overrideOnce {
		m.override.target, m.override.enabled = targetNone, overrideDisabled
		m.revision++
	}
	m.counts.Boots++
	ctx, cancel := context.WithCancel(m.rack.ctx)
	m.endBoot = cancel
	m.rack.spawn(func() { m.runFirmware(ctx, override) })
}

func (m *Machine) powerOff() {
	if !m.isOn() {
		return
	}
	m.endBoot()
	m.endBoot, m.pastPOST = nil, false
	m.poweredOffAt = time.Now()
	m.boot = BootState{Running: RunningNothing}
}
