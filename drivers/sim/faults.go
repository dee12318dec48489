package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

// Faults are things that are wrong with a machine until Heal is called. The zero value is a healthy machine.
type Faults struct {
	BMCError              string // every BMC request is answered with 500 and these words
	BMCHangs              bool   // BMC requests get no answer
	BMCRefusesConnections bool   // the Redfish port is closed, and IPMI is silent
	OverrideDropped       bool   // a boot override is accepted, but neither shown nor followed
	OverrideIgnored       bool   // a boot override is shown, but the machine boots as if it had none
	MediaNeverRead        bool   // virtual media is shown as inserted, but never fetched
	AgentNeverStarts      bool   // the ramdisk is loaded, and then nothing happens
	NoHeartbeats          bool   // the agent answers commands, and sends no heartbeat
	FailingStep           string // the in-band step of this name fails
	HangingStep           string // the in-band step of this name does not end
	IgnoresSoftOff        bool   // the running system does not shut down when asked to
	InspectionError       string // the agent's inventory carries these words as its error
	TaskError             string // the BMC's tasks end in Exception with these words, and have no effect
	TaskHangs             bool   // the BMC's tasks stay Running

	KernelPanics bool   // any kernel that is loaded prints a panic on the serial port, and nothing runs
	ConsoleText  string // each kernel prints this line, before its panic if it has one
	ConsoleNoise int64  // each kernel prints this many bytes, before ConsoleText

	StuckAt   string // POST never ends, and BootProgress shows this LastState, or this OemLastState if it has a space
	POSTError string // each POST logs these words as a critical entry

	BMCLatency time.Duration // added to each Redfish call, beside Config.Latency
}

// SetFaults replaces the machine's faults. It fails only if the BMC cannot close its port, or get it back.
func (m *Machine) SetFaults(faults Faults) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if faults.BMCRefusesConnections != m.faults.BMCRefusesConnections {
		if m.rack.shared != nil {
			return errSharedPort
		}
		m.releasePort()
		listener, err := m.listenAgain()
		if err == nil && faults.BMCRefusesConnections {
			err = m.holdPort(listener)
		} else if err == nil {
			m.serveBMC(listener)
		}
		if err != nil {
			return fmt.Errorf("keep the port of %s's BMC: %w", m.name, err)
		}
	}
	m.faults = faults
	close(m.faultsSet)
	m.faultsSet = make(chan struct{})
	return nil
}

// listenAgain retries for a while, because a child process that is just starting shares our sockets until its exec.
func (m *Machine) listenAgain() (net.Listener, error) {
	for tries := 1; ; tries++ {
		listener, err := m.rack.listen(m.port)
		if !errors.Is(err, syscall.EADDRINUSE) || tries == 500 || !pause(m.rack.ctx, 10*time.Millisecond) {
			return listener, err
		}
	}
}

// Heal removes every fault. Calls and steps that hang go on from where they were.
func (m *Machine) Heal() error { return m.SetFaults(Faults{}) }

// RestartBMC makes the BMC forget its Redfish sessions. The host is not disturbed.
func (m *Machine) RestartBMC() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.sessions)
}

// SetPassword changes the BMC's password and ends its Redfish sessions.
func (m *Machine) SetPassword(password string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.password = password
	clear(m.sessions)
	if m.ipmi != nil {
		m.ipmi.setPassword(password)
	}
}

// PressPowerButton switches the machine off if it is on, and on if it is off.
func (m *Machine) PressPowerButton() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isOn() {
		m.powerOff()
	} else {
		m.powerOn()
	}
}

func (m *Machine) currentFaults() Faults {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.faults
}

// hangWhile blocks as long as a fault holds, and reports false if ctx ended meanwhile.
func (m *Machine) hangWhile(ctx context.Context, holds func(Faults) bool) bool {
	for {
		m.mu.Lock()
		faults, changed := m.faults, m.faultsSet
		m.mu.Unlock()
		if !holds(faults) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// holdPort closes the listener but keeps one connection to it open. The kernel then refuses new connections, and does
// not hand the port to anyone who asks for a free one.
func (m *Machine) holdPort(listener net.Listener) error {
	defer listener.Close()
	near, err := new(net.Dialer).DialContext(m.rack.ctx, "tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	for {
		far, err := listener.Accept()
		if err != nil {
			_ = near.Close()
			return err
		}
		if far.RemoteAddr().String() != near.LocalAddr().String() {
			_ = far.Close()
			continue
		}
		release := func() { _, _ = near.Close(), far.Close() }
		forget := context.AfterFunc(m.rack.ctx, release)
		m.releasePort = func() { forget(); release() }
		return nil
	}
}
