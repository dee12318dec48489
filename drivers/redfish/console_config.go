package redfish

import (
	"unironic/drivers"
	"unironic/drivers/driverinfo"
)

const (
	keyConsole     = "redfish_console"
	keyConsolePort = "redfish_console_port"
	// KeyConsoleFingerprint is named in the error about a changed host key.
	KeyConsoleFingerprint = "redfish_console_fingerprint"

	consoleAuto = "auto"
	consoleNone = "none"
)

// ConsoleConfig is what driver_info says of the serial console, and the login for it.
type ConsoleConfig struct {
	// Kind and Port are zero where they are left to discovery.
	Kind drivers.ConsoleKind
	Port int
	// Off means that the console is never to be opened.
	Off bool
	// Fingerprint, if not empty, is that of the only SSH host key to accept.
	Fingerprint              string
	Host, Username, Password string
}

// String keeps the password out of anything that prints a ConsoleConfig.
func (c ConsoleConfig) String() string { return c.Host }

// ConsoleConfig does no I/O.
func (m *Machine) ConsoleConfig() ConsoleConfig {
	console, access := m.config.console, m.config.access
	console.Host, console.Username, console.Password = access.host, access.username, access.password
	return console
}

func parseConsole(info *driverinfo.Reader) ConsoleConfig {
	console := ConsoleConfig{
		Port: info.Int(keyConsolePort, 0, 1, 65535), Fingerprint: info.Fingerprint(KeyConsoleFingerprint),
	}
	switch kind := info.Choice(keyConsole, consoleAuto, string(drivers.ConsoleDell), string(drivers.ConsoleHPE),
		string(drivers.ConsoleLenovo), string(drivers.ConsoleOpenBMC), string(drivers.ConsoleSOL), consoleNone); kind {
	case consoleAuto:
	case consoleNone:
		console.Off = true
	default:
		console.Kind = drivers.ConsoleKind(kind)
	}
	return console
}
