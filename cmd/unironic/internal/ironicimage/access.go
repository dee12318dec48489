package ironicimage

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"unironic/drivers/redfish"
)

const (
	connectTimeoutOption = "OS_REDFISH__CONNECT_TIMEOUT"
	readTimeoutOption    = "OS_REDFISH__READ_TIMEOUT"
	verifyClockOption    = "OS_REDFISH__ENABLE_VERIFY_BMC_CLOCK"
	cipherSuitesOption   = "OS_IPMI__CIPHER_SUITE_VERSIONS"
	socatAddressOption   = "OS_CONSOLE__SOCAT_ADDRESS"
	socatPortsOption     = "OS_CONSOLE__PORT_RANGE"
)

// accessOptions maps options of Ironic's to the flags that take the same value.
var accessOptions = map[string]string{
	"OS_AGENT__VERIFY_CA":             "agent-verify-ca",
	"OS_REDFISH__AUTH_TYPE":           "redfish-auth-type",
	"OS_REDFISH__TLS_CIPHERS":         "redfish-tls-ciphers",
	"OS_REDFISH__TLS_MINIMUM_VERSION": "redfish-tls-minimum-version",
	"OS_REDFISH__VERIFY_CA":           "redfish-verify-ca",
}

// addAccess adds the flags for reaching BMCs and agents.
func (c *Container) addAccess(flags map[string]string) {
	for option, flag := range accessOptions {
		if value := c.text(option); value != "" {
			flags[flag] = value
		}
	}
	flags["verify-bmc-clock"] = strconv.FormatBool(c.enabled(false, verifyClockOption))

	if connect := c.seconds(0, connectTimeoutOption); connect > 0 {
		flags["bmc-connect-timeout"] = connect.String()
	}
	// Ironic has one timeout for both reads and writes.
	if read := c.seconds(0, readTimeoutOption); read > 0 {
		flags["bmc-read-timeout"] = read.String()
		flags["bmc-write-timeout"] = max(read, redfish.Timeouts{}.WithDefaults().Write).String()
	}

	if host, ports := c.text(socatAddressOption), c.text(socatPortsOption); host != "" && ports != "" {
		flags["socat-listen"] = net.JoinHostPort(strings.Trim(host, "[]"), ports)
	} else if host+ports != "" {
		c.log.Warn().Msgf("consoles get no TCP port unless both %s and %s are set", socatAddressOption, socatPortsOption)
	}

	suites := strings.Fields(strings.ReplaceAll(c.text(cipherSuitesOption), ",", " "))
	if len(suites) == 0 || slices.Contains(suites, "3") && slices.Contains(suites, "17") {
		return
	}
	// Ironic tries the last one first.
	flags["ipmi-cipher-suite"] = suites[len(suites)-1]
	if len(suites) > 1 {
		c.log.Warn().Str("variable", cipherSuitesOption).
			Msg("only the last suite is tried, unless both 3 and 17 are listed")
	}
}
