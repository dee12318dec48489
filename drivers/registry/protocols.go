package registry

import (
	"slices"
	"strings"

	"unironic/drivers"
	"unironic/drivers/ipmi"
	"unironic/drivers/redfish"
)

// protocols has one row for each protocol. An import that must replace a driver prefers the earlier.
var protocols = []*Protocol{
	{
		Name: "redfish", Title: "Redfish", Interface: "redfish",
		Machine:    (*redfish.Machine)(nil),
		Properties: redfish.Properties(),
		MachineIdentity: func(info map[string]any) (string, error) {
			config, err := redfish.ParseConfig(info)
			return config.MachineIdentity(), err
		},
		Connect: func(c *Connections, info map[string]any) (drivers.Power, error) {
			config, err := c.options.RedfishDefaults.ParseConfig(info)
			return c.redfish.Machine(config), err
		},
		ISOBoot: map[string]drivers.BootDevice{
			"redfish-virtual-media": drivers.BootCD, "redfish-https": drivers.BootUEFIHTTP,
		},
		UnlistedKeys: []string{"redfish_deploy_iso", "redfish_rescue_iso"},
		HardwareTypes: []HardwareType{
			hardware("redfish", map[string][]string{
				"boot":       slices.Concat(networkBoot, []string{"redfish-virtual-media", "redfish-https"}),
				"bios":       {"redfish", "no-bios"},
				"console":    socatConsole,
				"firmware":   {"redfish", "no-firmware"},
				"inspect":    slices.Concat([]string{"redfish"}, agentInspection),
				"management": {"redfish", "noop"},
				"power":      {"redfish"},
				"raid":       {"redfish", "no-raid", "agent"},
				"vendor":     {"redfish", "no-vendor"},
			}),
			hardware("idrac", map[string][]string{
				"bios":       {"idrac-redfish", "redfish", "no-bios"},
				"boot":       slices.Concat(networkBoot, []string{"idrac-redfish-virtual-media", "redfish-https"}),
				"console":    socatConsole,
				"firmware":   {"redfish", "no-firmware"},
				"inspect":    slices.Concat([]string{"idrac-redfish"}, agentInspection),
				"management": {"idrac-redfish"},
				"power":      {"idrac-redfish", "redfish"},
				"raid":       {"idrac-redfish", "no-raid", "agent"},
				"vendor":     {"idrac-redfish", "redfish", "no-vendor"},
			}),
		},
	},
	{
		Name: "ipmi", Title: "IPMI", Interface: "ipmitool",
		Machine:    (*ipmi.Machine)(nil),
		Properties: ipmi.Properties(),
		MachineIdentity: func(info map[string]any) (string, error) {
			config, err := ipmi.ParseConfig(info)
			return config.MachineIdentity(), err
		},
		Connect: func(c *Connections, info map[string]any) (drivers.Power, error) {
			config, err := ipmi.ParseConfig(ipmi.WithCipherSuite(info, c.options.IPMICipherSuite))
			machine := ipmi.New(config)
			machine.Observer, machine.Timeout = c.observerOf("ipmi"), c.options.IPMITimeout
			machine.Sockets = c.options.Sockets
			return machine, err
		},
		// baremetal-operator sets it, and it means nothing to Ironic either.
		UnlistedKeys: []string{"ipmi_verify_ca"},
		DescribeRaw:  ipmi.DescribeRaw,
		FoundByAgent: true, ShowsSpentOverride: true, SetsModeWithDevice: true,
		ForceBootDeviceKey: "ipmi_force_boot_device", BridgingKey: "ipmi_bridging",
		HardwareTypes: []HardwareType{
			hardware("ipmi", map[string][]string{
				"console":    socatConsole,
				"management": {"ipmitool", "noop"},
				"power":      {"ipmitool"},
				"vendor":     {"ipmitool", "no-vendor"},
			}),
		},
	},
}

// SaysHowBMCIsReached reports whether a key of driver_info is a protocol's, other than its user name and password.
func SaysHowBMCIsReached(key string) bool {
	prefix, rest, _ := strings.Cut(key, "_")
	return rest != "username" && rest != "password" &&
		slices.ContainsFunc(protocols, func(protocol *Protocol) bool { return protocol.Name == prefix })
}

// LocatesMachine reports whether a key of driver_info is part of the address of a BMC, or of a system in it.
func LocatesMachine(key string) bool {
	_, rest, _ := strings.Cut(key, "_")
	return SaysHowBMCIsReached(key) && (rest == "address" || rest == "port" || rest == "system_id")
}
