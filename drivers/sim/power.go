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
	resetOn, resetForceOn, resetForceOff, resetShutdown, resetGracefulRestart, resetForceRestart, resetPowerCycle,
	resetNMI,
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
	m.after(m.rack.config.Lag, func() {
		m.reset(m.pendingReset)
		m.pendingReset = ""
	})
}

func (m *Machine) reset(resetType string) {
	switch resetType {
	case resetOn, resetForceOn:
		m.powerOn()
	case resetForceOff:
		m.forceOff()
	case resetForceRestart, resetPowerCycle:
		m.forceOff()
		m.powerOn()
	case resetShutdown, resetGracefulRestart:
		m.shutDown(resetType == resetGracefulRestart)
	case resetNMI:
		m.counts.NMIs++
	}
}

func (m *Machine) forceOff() {
	if m.isOn() {
		m.counts.ForcedOffs++
	}
	if m.boot.Running == RunningDisk || m.boot.Running == RunningLiveISO {
		m.counts.ForcedOffsOfOS++
	}
	m.powerOff()
}

// shutDown asks the running system to stop. During POST no system runs, so nothing happens.
func (m *Machine) shutDown(restart bool) {
	boot := m.counts.Boots
	finish := func() {
		if m.powerOff(); restart {
			m.powerOn()
		}
	}
	if m.isOn() {
		m.counts.GracefulOffs++
	}
	switch {
	case m.faults.IgnoresSoftOff, m.shuttingDown, m.inPOST() && m.rack.config.BootTime > 0:
	case !m.isOn() || m.rack.config.ShutdownTime == 0:
		finish()
	default:
		m.shuttingDown = true
		m.after(m.rack.config.ShutdownTime, func() {
			if m.isOn() && m.counts.Boots == boot {
				finish()
			}
		})
	}
}

func (m *Machine) powerOn() {
	if m.isOn() {
		return
	}
	var override bootOverride
	if !m.has(LateOverride) {
		override = m.takeOverride()
	}
	m.counts.Boots++
	ctx, cancel := context.WithCancel(m.rack.ctx)
	m.endBoot = cancel
	m.poweredOnAt, m.progress.changed = time.Now(), time.Now()
	m.printPOST()
	m.rack.spawn(func() { m.runFirmware(ctx, override) })
}

func (m *Machine) powerOff() {
	if !m.isOn() {
		return
	}
	m.endBoot()
	m.endBoot, m.pastPOST, m.shuttingDown = nil, false, false
	m.poweredOffAt, m.progress.changed = time.Now(), time.Now()
	m.boot = BootState{Running: RunningNothing}
}
