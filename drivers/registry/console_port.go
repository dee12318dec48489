package registry

import (
	"unironic/drivers/driverinfo"
	"unironic/drivers/ipmi"
)

// TerminalPortKey names the TCP port of an ipmitool-socat console.
const TerminalPortKey = "ipmi_terminal_port"

// socatConsole lists Ironic's console interface after the default, so that no node gets it unasked.
var socatConsole = []string{"no-console", "ipmitool-socat"}

// TerminalPort is 0 if driver_info leaves the choice to the conductor.
func TerminalPort(driverInfo map[string]any) (int, error) {
	info := driverinfo.NewReader(driverInfo)
	return info.Int(TerminalPortKey, 0, 0, 65535), info.Err()
}

// CheckSOL says why the ipmi_ keys rule out Serial-over-LAN. It is nil if driver_info has no ipmi_address.
func CheckSOL(driverInfo map[string]any) error {
	if !hasKey(driverInfo, "ipmi_address") {
		return nil
	}
	config, err := ipmi.ParseConfig(driverInfo)
	if err != nil {
		return err
	}
	return config.CheckConsole()
}
