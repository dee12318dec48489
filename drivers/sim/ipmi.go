package sim

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"

	"github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/google/uuid"
)

const (
	ipmiUserID       = 2
	ipmiLANChannel   = 1
	ipmiPasswordSize = 20

	bootFlagsParameter = 5
	bootFlagsValid     = 0x80
	bootFlagsPersist   = 0x40
	bootFlagsUEFI      = 0x20
	bootSelectorMask   = 0x3c
)

// chassisControls maps the byte of a Chassis Control request to a power command.
var chassisControls = []string{resetForceOff, resetOn, resetPowerCycle, resetForceRestart, resetNMI, resetShutdown}

// bootSelectors maps the second byte of the boot flags to a target. Disk has more than one spelling.
var bootSelectors = []struct {
	selector byte
	target   string
}{
	{0x00, targetNone}, {0x04, targetPXE}, {0x08, targetDisk}, {0x0c, targetDisk}, {0x24, targetDisk}, {0x14, targetCD},
	{0x18, targetSetup},
}

// ipmiBMC is the IPMI side of a BMC. The library handles sessions; the chassis commands act on the machine.
type ipmiBMC struct {
	net.PacketConn
	machine *Machine
	state   *bmc.BMC
	port    int
	lose    atomic.Bool // the next answer is dropped
}

// IPMIDriverInfo returns the driver_info that enrols the machine as an ipmi node, or nil if it has no IPMI.
func (m *Machine) IPMIDriverInfo() map[string]any {
	if m.ipmi == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return map[string]any{
		"ipmi_address":  m.rack.config.AdvertisedHost,
		"ipmi_port":     m.ipmi.port,
		"ipmi_username": m.rack.config.Username,
		"ipmi_password": m.password,
	}
}

func startIPMI(m *Machine, port int) (*ipmiBMC, error) {
	rack := m.rack
	if len(m.password) > ipmiPasswordSize {
		return nil, fmt.Errorf("an IPMI password has at most %d bytes", ipmiPasswordSize)
	}
	b := &ipmiBMC{machine: m}
	b.state = bmc.New(bmc.DeviceInfo{DeviceID: 0x20, FirmwareMajor: 1, IPMIVersion: 0x20}, uuid.MustParse(m.uuid),
		m.solHardware())
	b.tuneSOL()
	user, err := b.state.Users.Add(ipmiUserID, rack.config.Username)
	if err != nil {
		return nil, err
	}
	user.SetPassword([]byte(m.password))
	user.Enabled = true
	user.ChannelAccess[ipmiLANChannel] = bmc.UserChannelAccess{
		MaxPrivilege: bmc.PrivilegeLevelAdministrator, Enabled: true,
	}

	commands := handlers.NewRegistry()
	handlers.RegisterAllHandlers(commands)
	b.register(commands, types.CommandGetSystemGUID, false, m.systemGUID)
	b.register(commands, types.CommandReadFRUData, false, m.readFRU)
	b.registerSensors(commands)
	b.register(commands, types.CommandGetChassisStatus, false, m.chassisStatus)
	b.register(commands, types.CommandChassisControl, true, m.chassisControl)
	b.register(commands, types.CommandGetSystemBootOptions, false, m.getBootFlags)
	b.register(commands, types.CommandSetSystemBootOptions, true, m.setBootFlags)
	b.register(commands, types.CommandGetSELInfo, false, m.selInfo)
	b.register(commands, types.CommandGetSELEntry, false, m.selEntry)
	b.register(commands, types.CommandColdReset, true, m.resetOverIPMI)
	b.register(commands, types.CommandWarmReset, true, m.resetOverIPMI)

	address := net.JoinHostPort(rack.config.Host, strconv.Itoa(port))
	if b.PacketConn, err = new(net.ListenConfig).ListenPacket(rack.ctx, "udp", address); err != nil {
		return nil, err
	}
	b.port = b.LocalAddr().(*net.UDPAddr).Port
	lan := server.NewServer(b.state, b, server.WithHandlerRegistry(commands))
	started := rack.spawn(func() {
		defer lan.Close()
		defer context.AfterFunc(rack.ctx, func() { _ = b.Close() })()
		_ = lan.Serve(rack.ctx) // ends only when stopped
	})
	if !started {
		_ = b.Close()
	}
	return b, nil
}

// ReadFrom drops packets while the BMC is unavailable: over UDP, hanging and refusing look alike.
func (b *ipmiBMC) ReadFrom(packet []byte) (int, net.Addr, error) {
	for {
		n, from, err := b.PacketConn.ReadFrom(packet)
		if err != nil || b.listens() {
			return n, from, err
		}
	}
}

func (b *ipmiBMC) listens() bool {
	m := b.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.faults.BMCHangs && !m.faults.BMCRefusesConnections && m.restart.away == 0
}

// WriteTo sends an answer, unless an interceptor has dropped it.
func (b *ipmiBMC) WriteTo(packet []byte, to net.Addr) (int, error) {
	if b.lose.Swap(false) {
		return len(packet), nil
	}
	return b.PacketConn.WriteTo(packet, to)
}

func (b *ipmiBMC) setPassword(password string) {
	_ = b.state.Users.Update(ipmiUserID, func(user *bmc.User) error { // the user exists from the start
		user.SetPassword([]byte(password))
		return nil
	})
}

// chassisCommand answers a request. It runs with m.mu held.
type chassisCommand func(request []byte) ([]byte, types.CompletionCode)

func (b *ipmiBMC) register(commands *handlers.Registry, command types.Command, writes bool, run chassisCommand) {
	m := b.machine
	commands.RegisterFunc(command,
		func(ctx context.Context, _ *handlers.HandlerContext, request []byte) ([]byte, types.CompletionCode, error) {
			m.countRequest(writes)
			call := Call{Method: "IPMI", Path: command.Name, Gone: ctx.Done()}
			if command == types.CommandChassisControl {
				call.Command = resetTypeOf(request)
			}
			var answer []byte
			code, done := types.CodeUnspecifiedError, make(chan struct{})
			// The library does not wait for its goroutines, so the work runs in one that the rack owns.
			started := m.rack.spawn(func() {
				defer close(done)
				if m.drops(call) || !pause(ctx, m.rack.config.Latency) {
					b.lose.Store(true)
					return
				}
				m.during(ctx, func() {
					if m.faults.BMCError == "" {
						answer, code = run(request)
					}
				})
				if call.After = true; m.drops(call) {
					b.lose.Store(true)
				}
			})
			if started {
				<-done
			}
			return answer, code, nil
		})
}

func resetTypeOf(request []byte) string {
	if len(request) != 1 || int(request[0]) >= len(chassisControls) {
		return ""
	}
	return chassisControls[request[0]]
}

func (m *Machine) chassisStatus([]byte) ([]byte, types.CompletionCode) {
	status := make([]byte, 3)
	if m.isOn() {
		status[0] = 1
	}
	m.markFaults(status)
	return status, types.CodeOK
}

func (m *Machine) chassisControl(request []byte) ([]byte, types.CompletionCode) {
	resetType := resetTypeOf(request)
	switch {
	case resetType == "":
		return nil, types.CodeRequestDataFieldInvalid
	case !m.isOn() && (resetType == resetPowerCycle || resetType == resetForceRestart):
		return nil, types.CodeNotSupported // in the present state, as the specification recommends
	}
	m.acceptReset(resetType)
	return nil, types.CodeOK
}

func (m *Machine) resetOverIPMI([]byte) ([]byte, types.CompletionCode) {
	m.beginRestart()
	return nil, types.CodeOK
}

func (m *Machine) getBootFlags(request []byte) ([]byte, types.CompletionCode) {
	if len(request) == 0 || request[0]&0x7f != bootFlagsParameter {
		return nil, types.CodeParameterNotSupported
	}
	var flags, selector byte
	if m.override.enabled != overrideDisabled {
		flags |= bootFlagsValid
	}
	if m.override.enabled == overrideContinuous {
		flags |= bootFlagsPersist
	}
	if m.override.mode == UEFI {
		flags |= bootFlagsUEFI
	}
	for _, known := range bootSelectors {
		if known.target == m.override.target {
			selector = known.selector
			break
		}
	}
	return []byte{1, bootFlagsParameter, flags, selector, 0, 0, 0}, types.CodeOK
}

func (m *Machine) setBootFlags(request []byte) ([]byte, types.CompletionCode) {
	switch {
	case len(request) == 0:
		return nil, types.CodeRequestDataTruncated
	case request[0]&0x7f < bootFlagsParameter: // the progress, expiry and acknowledgement parameters
		return nil, types.CodeOK
	case request[0]&0x7f > bootFlagsParameter:
		return nil, types.CodeParameterNotSupported
	case len(request) != 6:
		return nil, types.CodeRequestDataTruncated
	}
	flags, override := request[1], bootOverride{enabled: overrideOnce, mode: Legacy}
	for _, known := range bootSelectors {
		if known.selector == request[2]&bootSelectorMask {
			override.target = known.target
		}
	}
	if override.target == "" {
		return nil, types.CodeRequestDataFieldInvalid
	}
	if flags&bootFlagsUEFI != 0 {
		override.mode = UEFI
	}
	if flags&bootFlagsValid == 0 {
		override.enabled, override.mode = overrideDisabled, m.override.mode
	} else if flags&bootFlagsPersist != 0 {
		override.enabled = overrideContinuous
	}
	if !m.faults.OverrideDropped {
		m.override = override
		m.revision++
	}
	return nil, types.CodeOK
}
