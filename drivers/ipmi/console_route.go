package ipmi

import "unironic/drivers"

// ConsoleRoute says where Serial over LAN is, or why driver_info rules it out. It does no I/O.
func (m *Machine) ConsoleRoute() (drivers.ConsoleRoute, error) {
	route := drivers.ConsoleRoute{Kind: drivers.ConsoleSOL, Host: m.config.host, Port: m.config.port}
	return route, m.config.CheckConsole()
}
