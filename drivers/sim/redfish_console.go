package sim

const networkProtocolPath = managerPath + "/NetworkProtocol"

// The methods here need m.mu held. They tell of the consoles as each vendor's recorded BMC does.

func (m *Machine) hasSSH(console SSHConsole) bool {
	return m.ssh != nil && m.ssh.vendor == sshVendors[console]
}

func (m *Machine) addSystemConsole(system object) {
	if m.hasSSH(OpenBMCSSH) {
		system["SerialConsole"] = object{
			"MaxConcurrentSessions": m.ssh.vendor.maxConsoles,
			"IPMI":                  object{"ServiceEnabled": m.ipmi != nil},
			"SSH": object{
				"ServiceEnabled": true, "Port": m.ssh.port, "HotKeySequenceDisplay": "Press ~. to exit console",
			},
		}
	}
}

func (m *Machine) addManagerConsole(manager object) {
	types, sessions := []string{}, 0
	if m.ipmi != nil {
		types, sessions = append(types, "IPMI"), 1
	}
	if m.ssh != nil {
		types, sessions = append(types, "SSH"), m.ssh.vendor.maxSessions
	}
	if m.isDell() { // An iDRAC says so while its consoles work.
		types, sessions = []string{}, 0
	}
	manager["NetworkProtocol"] = link(networkProtocolPath)
	manager["SerialConsole"] = object{
		"ServiceEnabled": sessions > 0, "ConnectTypesSupported": types, "MaxConcurrentSessions": sessions,
	}
}

func (m *Machine) networkProtocol() object {
	off := object{"ProtocolEnabled": false}
	on := func(port int) object { return object{"ProtocolEnabled": true, "Port": port} }
	protocols := object{
		"@odata.type": "#ManagerNetworkProtocol.v1_5_0.ManagerNetworkProtocol", "Id": "NetworkProtocol",
		"Name": "Manager Network Protocol", "HTTP": on(m.port), "HTTPS": off, "SSH": off, "IPMI": off,
	}
	if m.rack.config.TLS {
		protocols["HTTP"], protocols["HTTPS"] = off, on(m.port)
	}
	if m.ssh != nil && !m.hasSSH(OpenBMCSSH) { // This entry is about OpenBMC's shell, which is not simulated.
		protocols["SSH"] = on(m.ssh.port)
	}
	if m.ipmi != nil {
		protocols["IPMI"] = on(m.ipmi.port)
	}
	return protocols
}
