package ipmi

import "unironic/drivers"

// ConsoleRoute says where Serial over LAN is. It does no I/O.
func (m *Machine) ConsoleRoute() drivers.ConsoleRoute {
	return drivers.ConsoleRoute{Kind: drivers.ConsoleSOL, Host: m.config.host, Port: m.config.port}
}
