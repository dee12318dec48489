package registry

import (
	"context"
	"fmt"
	"io"
	"maps"

	"unironic/drivers"
	"unironic/drivers/driverinfo"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
	"unironic/drivers/sshconsole"
)

// Console returns a node's serial console. It checks driver_info and does no I/O: each OpenConsole finds the way anew.
// Either fails with drivers.ErrUnsupported if there is none. protocol is nil for a node without a BMC.
func (c *Connections) Console(protocol *Protocol, driverInfo map[string]any, pins drivers.HostKeyPins,
) (drivers.ConsoleReclaimer, error) {
	find, err := c.consoleFinder(protocol, driverInfo, pins)
	if err != nil {
		return nil, err
	}
	return find, nil
}

// ConsoleRoute says which way Console would take. It may read from Redfish, and logs in to neither SSH nor IPMI. The
// error matches drivers.ErrUnsupported if there is no way, and says why.
func (c *Connections) ConsoleRoute(ctx context.Context, protocol *Protocol, driverInfo map[string]any,
) (drivers.ConsoleRoute, error) {
	find, err := c.consoleFinder(protocol, driverInfo, nil)
	if err != nil {
		return drivers.ConsoleRoute{}, err
	}
	route, _, err := find(ctx)
	return route, err
}

// consoleFinder finds the way to a console, and the driver that takes it.
type consoleFinder func(ctx context.Context) (drivers.ConsoleRoute, drivers.SerialConsole, error)

func (find consoleFinder) OpenConsole(ctx context.Context) (io.ReadWriteCloser, error) {
	return find.ReclaimConsole(ctx, "")
}

func (find consoleFinder) ReclaimConsole(ctx context.Context, abandoned string) (drivers.ConsoleSession, error) {
	route, console, err := find(ctx)
	if err != nil {
		return nil, err
	}
	if route.Doubt != "" {
		return nil, fmt.Errorf("%w: %s", drivers.ErrUnsupported, route.Doubt)
	}
	if reclaimer, ok := console.(drivers.ConsoleReclaimer); ok {
		return reclaimer.ReclaimConsole(ctx, abandoned)
	}
	stream, err := console.OpenConsole(ctx)
	if err != nil {
		return nil, err
	}
	return unnamedSession{stream}, nil
}

// unnamedSession ends with its client's connection, and so is never left behind.
type unnamedSession struct{ io.ReadWriteCloser }

func (unnamedSession) SessionID() string { return "" }

func (c *Connections) consoleFinder(protocol *Protocol, info map[string]any, pins drivers.HostKeyPins,
) (consoleFinder, error) {
	if protocol == nil {
		return nil, fmt.Errorf("%w: the node has no BMC", drivers.ErrUnsupported)
	}
	machine, err := c.Connect(protocol, info)
	if err != nil {
		return nil, err
	}
	switch machine := machine.(type) {
	case *ipmi.Machine:
		return c.solFinder(info)
	case *redfish.Machine:
		return c.redfishFinder(machine, info, pins)
	default:
		return nil, fmt.Errorf("%w: %s has no serial console", drivers.ErrUnsupported, protocol.Title)
	}
}

// solFinder goes by the ipmi_ keys.
func (c *Connections) solFinder(info map[string]any) (consoleFinder, error) {
	route, console, err := c.sol(info)
	if err != nil {
		return nil, err
	}
	return func(context.Context) (drivers.ConsoleRoute, drivers.SerialConsole, error) { return route, console, nil }, nil
}

func (c *Connections) sol(info map[string]any) (drivers.ConsoleRoute, drivers.SerialConsole, error) {
	machine, err := c.Connect(ProtocolOf("ipmitool"), info)
	if err != nil {
		return drivers.ConsoleRoute{}, nil, err
	}
	console := machine.(*ipmi.Machine)
	route, err := console.ConsoleRoute()
	return route, console, err
}

func (c *Connections) redfishFinder(machine *redfish.Machine, info map[string]any, pins drivers.HostKeyPins,
) (consoleFinder, error) {
	given := machine.ConsoleConfig()
	// Ironic's console for a Redfish node goes by the ipmi_ keys. Another host never gets the Redfish login.
	if hasKey(info, "ipmi_address") && !given.Off && (given.Kind == "" || given.Kind == drivers.ConsoleSOL) {
		route, _, err := c.sol(info)
		if err == nil && route.Host == given.Host {
			info, err = withRedfishLogin(info, given)
		}
		if err != nil {
			return nil, err
		}
		return c.solFinder(info)
	}
	return func(ctx context.Context) (drivers.ConsoleRoute, drivers.SerialConsole, error) {
		route, err := machine.ConsoleRoute(ctx)
		if err != nil {
			return route, nil, err
		}
		if route.Kind == drivers.ConsoleSOL {
			return c.solOfRedfish(route, info, given)
		}
		return route, sshconsole.New(sshconsole.Config{
			Route: route, Username: given.Username, Password: given.Password, Pins: pins,
			Fingerprint: given.Fingerprint, FingerprintKey: redfish.KeyConsoleFingerprint,
		}), nil
	}, nil
}

// solOfRedfish is SOL at the Redfish host. Any ipmi_ keys apply.
func (c *Connections) solOfRedfish(found drivers.ConsoleRoute, info map[string]any, given redfish.ConsoleConfig,
) (drivers.ConsoleRoute, drivers.SerialConsole, error) {
	info, err := withRedfishLogin(info, given)
	if err != nil {
		return found, nil, err
	}
	info["ipmi_address"] = driverinfo.JoinHost(found.Host, 0)
	if given.Port == 0 && hasKey(info, "ipmi_port") {
		return c.sol(info)
	}
	info["ipmi_port"] = found.Port
	_, console, err := c.sol(info)
	return found, console, err
}

// withRedfishLogin returns a copy of driver_info in which the Redfish login stands in for a missing IPMI login.
func withRedfishLogin(info map[string]any, given redfish.ConsoleConfig) (map[string]any, error) {
	const maxName, maxPassword = 16, 20
	info = maps.Clone(info)
	if hasKey(info, "ipmi_username") || hasKey(info, "ipmi_password") {
		return info, nil
	}
	// Trying one that is cut short would only cost the account a failed login.
	if len(given.Username) > maxName || len(given.Password) > maxPassword {
		return nil, fmt.Errorf("%w: Serial-over-LAN takes a user name of %d bytes and a password of %d at most, and the "+
			"Redfish login is longer; set driver_info ipmi_username and ipmi_password", drivers.ErrUnsupported,
			maxName, maxPassword)
	}
	info["ipmi_username"], info["ipmi_password"] = given.Username, given.Password
	return info, nil
}

func hasKey(info map[string]any, key string) bool {
	return driverinfo.NewReader(info).Text(key) != ""
}
