package redfish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"unironic/drivers"
)

// shellPort is where a BMC's SSH server offers the BMC's own shell.
const shellPort = 22

// consoleAccess is a system's word on one protocol for its serial console.
type consoleAccess struct {
	ServiceEnabled       flag
	Port                 number
	SharedWithManagerCLI flag
	ConsoleEntryCommand  string
}

// managerService is a manager's SerialConsole or CommandShell. Newer BMCs describe the console on the system.
type managerService struct {
	ServiceEnabled        flag
	ConnectTypesSupported []string
}

func (s managerService) offers(protocol string) bool {
	return !s.ServiceEnabled.off() &&
		slices.ContainsFunc(s.ConnectTypesSupported, func(t string) bool { return strings.EqualFold(t, protocol) })
}

type networkProtocol struct {
	ProtocolEnabled flag
	Port            number
}

func (f flag) off() bool { return f.known && !f.on }

// port is 0 for what is no port.
func (n number) port() int {
	if n.value < 1 || n.value > 65535 {
		return 0
	}
	return int(n.value)
}

// consoleFacts is all that a BMC says about the way to the serial console.
type consoleFacts struct {
	vendor string
	// shared means that the service has other bootable systems, as an enclosure's has.
	shared bool
	system struct {
		Manufacturer  string
		SerialConsole struct{ SSH, IPMI consoleAccess }
	}
	manager struct {
		Model           string
		SerialConsole   managerService
		NetworkProtocol link
		Oem             struct{ OpenBmc *struct{} }
	}
	network struct{ SSH, IPMI, HTTP, HTTPS networkProtocol }
}

// ConsoleRoute finds the way to the serial console. It only reads, and asks nothing if driver_info has the kind and
// the port. The error matches drivers.ErrUnsupported if there is no way, and says why.
func (m *Machine) ConsoleRoute(ctx context.Context) (drivers.ConsoleRoute, error) {
	given := m.ConsoleConfig()
	route := drivers.ConsoleRoute{Kind: given.Kind, Host: given.Host, Port: given.Port}
	if given.Off {
		return route, fmt.Errorf("%w: driver_info %s is %s", drivers.ErrUnsupported, keyConsole, consoleNone)
	}
	if route.Kind == "" || route.Port == 0 {
		facts, err := runAside(ctx, m, "find the serial console", func(op *operation) (*consoleFacts, error) {
			return op.consoleFacts(ctx)
		})
		if err == nil && route.Kind == "" {
			route.Kind, err = facts.kind()
		}
		if err != nil {
			return route, err
		}
		if route.Port == 0 {
			route.Port = facts.port(route.Kind)
			route.Doubt = facts.doubt(m.config.access, route)
		}
	}
	if route.Kind == drivers.ConsoleOpenBMC && route.Port == shellPort {
		return route, fmt.Errorf("%w: port %d of an OpenBMC is its own shell; the console is usually on port %d",
			drivers.ErrUnsupported, shellPort, route.Kind.UsualPort())
	}
	return route, nil
}

func (op *operation) consoleFacts(ctx context.Context) (*consoleFacts, error) {
	system, err := op.system(ctx)
	if err != nil {
		return nil, err
	}
	root, err := op.service.serviceRoot(ctx)
	if err != nil {
		return nil, err
	}
	facts := &consoleFacts{vendor: root.Vendor}
	_ = decode(system.source, &facts.system) // It decoded without error before.
	if op.config.systemPath != "" {
		_, err := op.onlySystem(ctx)
		if drivers.Retryable(err) || errors.Is(err, drivers.ErrCredentials) {
			return nil, err
		}
		facts.shared = err != nil
	}
	bmc, err := op.bmcOf(ctx, system)
	if absent(err) || (errors.Is(err, drivers.ErrUnsupported) && refused(err) == nil) {
		return facts, nil
	} else if err != nil {
		return nil, err
	}
	_ = decode(bmc.source, &facts.manager) // So did this.
	_, err = op.optional(ctx, facts.manager.NetworkProtocol, &facts.network)
	return facts, err
}

// kind prefers SSH, which is on by default where IPMI is not, and has a host key.
func (f *consoleFacts) kind() (drivers.ConsoleKind, error) {
	var reasons []string
	kind := f.sshKind()
	if f.shared && (kind != drivers.ConsoleOpenBMC || f.system.SerialConsole.SSH.Port.port() == 0) {
		return "", fmt.Errorf("%w: the BMC has several systems, so its console may be another's; if it is this one's, "+
			"set driver_info %s", drivers.ErrUnsupported, keyConsole)
	}
	switch {
	case kind == "":
		reasons = append(reasons, "the BMC has no SSH console of a known kind")
	// An iDRAC calls its SerialConsole disabled while the console works. That setting is for the rear connector.
	case kind != drivers.ConsoleDell && f.sshConsoleOff():
		reasons = append(reasons, "the BMC's SSH console is disabled")
	// OpenBMC's console has a server of its own.
	case kind != drivers.ConsoleOpenBMC && f.network.SSH.ProtocolEnabled.off():
		reasons = append(reasons, "SSH is disabled on the BMC")
	default:
		return kind, nil
	}

	sol := f.system.SerialConsole.IPMI.ServiceEnabled
	switch {
	case f.network.IPMI.ProtocolEnabled.off():
		reasons = append(reasons, "IPMI over LAN is disabled")
	case sol.off():
		reasons = append(reasons, "Serial-over-LAN is disabled")
	case sol.on, f.manager.SerialConsole.offers("IPMI"), kind == drivers.ConsoleDell && f.network.IPMI.ProtocolEnabled.on,
		// Older ones describe no console.
		f.madeBy("supermicro") && !f.manager.SerialConsole.ServiceEnabled.off():
		return drivers.ConsoleSOL, nil
	default:
		reasons = append(reasons, "it advertises no Serial-over-LAN")
	}
	return "", fmt.Errorf("%w: %s; if it has a console all the same, set driver_info %s",
		drivers.ErrUnsupported, strings.Join(reasons, ", and "), keyConsole)
}

// madeBy goes by the BMC's vendor where it names one: some of Lenovo's servers have AMI's BMC.
func (f *consoleFacts) madeBy(names ...string) bool {
	first, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(cmp.Or(f.vendor, f.system.Manufacturer))), " ")
	return slices.Contains(names, first)
}

func (f *consoleFacts) sshKind() drivers.ConsoleKind {
	model, ssh := strings.ToLower(f.manager.Model), f.system.SerialConsole.SSH
	switch {
	// A server of its own leads straight to the console. Supermicro's is behind the BMC's shell.
	case ssh.Port.port() != 0 && ssh.Port.port() != cmp.Or(f.network.SSH.Port.port(), shellPort) &&
		!ssh.SharedWithManagerCLI.on && ssh.ConsoleEntryCommand == "" && !f.madeBy("dell", "hpe", "hp", "lenovo"):
		return drivers.ConsoleOpenBMC
	case f.madeBy("dell"):
		return drivers.ConsoleDell
	case (model == "openbmc" || f.manager.Oem.OpenBmc != nil) && !f.madeBy("lenovo") &&
		(ssh.ServiceEnabled.known || f.manager.SerialConsole.offers("SSH")):
		return drivers.ConsoleOpenBMC
	case f.madeBy("hpe", "hp"):
		return drivers.ConsoleHPE
	case f.madeBy("lenovo"):
		return drivers.ConsoleLenovo
	}
	return ""
}

func (f *consoleFacts) sshConsoleOff() bool {
	if onSystem := f.system.SerialConsole.SSH.ServiceEnabled; onSystem.known {
		return onSystem.off()
	}
	onManager := f.manager.SerialConsole
	return onManager.ServiceEnabled.off() || (len(onManager.ConnectTypesSupported) > 0 && !onManager.offers("SSH"))
}

func (f *consoleFacts) port(kind drivers.ConsoleKind) int {
	onSystem := f.system.SerialConsole
	switch kind {
	case drivers.ConsoleSOL:
		return cmp.Or(onSystem.IPMI.Port.port(), f.network.IPMI.Port.port(), kind.UsualPort())
	case drivers.ConsoleOpenBMC:
		if onSystem.SSH.SharedWithManagerCLI.on {
			return kind.UsualPort()
		}
		return cmp.Or(onSystem.SSH.Port.port(), kind.UsualPort())
	default:
		return cmp.Or(onSystem.SSH.Port.port(), f.network.SSH.Port.port(), kind.UsualPort())
	}
}

// doubt notices a BMC behind a port forward or a proxy. The usual ports of that host are its own, and must not get the
// BMC's password.
func (f *consoleFacts) doubt(a access, route drivers.ConsoleRoute) string {
	ownPort := a.port == 0 || a.port == f.network.HTTPS.Port.port() || a.port == f.network.HTTP.Port.port()
	if (ownPort && a.root == defaultRoot) || route.Port != route.Kind.UsualPort() {
		return ""
	}
	return fmt.Sprintf("the BMC seems to be behind a port forward or a proxy, so port %d may be another program's; "+
		"set driver_info %s to the port that leads to the BMC", route.Port, keyConsolePort)
}
