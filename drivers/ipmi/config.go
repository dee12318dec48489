// Package ipmi drives a machine's power and boot device over IPMI on the LAN.
//
// Each call opens a session of its own and closes it, also when the caller gives up, because a BMC
// has few slots.
package ipmi

import (
	"cmp"
	"strings"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers/driverinfo"
)

const (
	keyAddress     = "ipmi_address"
	keyPort        = "ipmi_port"
	keyUsername    = "ipmi_username"
	keyPassword    = "ipmi_password"
	keyPrivilege   = "ipmi_priv_level"
	keyVersion     = "ipmi_protocol_version"
	keySuite       = "ipmi_cipher_suite"
	keyForceBoot   = "ipmi_force_boot_device"
	keyBootTimeout = "ipmi_disable_boot_timeout"
	keyBridging    = "ipmi_bridging"
	keyKg          = "ipmi_hex_kg_key"

	defaultPort = 623
	maxName     = 16
	maxPassword = 20
)

var privileges = map[string]types.PrivilegeLevel{
	"ADMINISTRATOR": types.PrivilegeLevelAdministrator,
	"OPERATOR":      types.PrivilegeLevelOperator,
	"USER":          types.PrivilegeLevelUser,
	"CALLBACK":      types.PrivilegeLevelCallback,
}

// Properties describes the driver_info keys.
func Properties() map[string]string {
	return map[string]string{
		keyAddress:     "The BMC's host name or IP address, with or without a port. Required.",
		keyPort:        "The BMC's UDP port; 623 by default. Optional.",
		keyUsername:    "The BMC account; by default the one without a name. Optional.",
		keyPassword:    "That account's password. Optional.",
		keyPrivilege:   "The level to ask for: ADMINISTRATOR (the default), OPERATOR, USER or CALLBACK. Optional.",
		keyVersion:     "2.0 (the default) or 1.5. Optional.",
		keySuite:       "3 or 17. By default 17 is tried, then 3. Optional.",
		keyForceBoot:   "true for a BMC that forgets a persistent boot device, which is then written as a one-time one. Optional.",
		keyBootTimeout: "false to leave on the BMC's timer that drops the boot device after 60 seconds. Optional.",
	}
}

// Config is a node's checked driver_info.
type Config struct {
	host      string
	port      int
	username  string
	password  string
	privilege types.PrivilegeLevel
	// suites are tried in order; there are none in IPMI 1.5.
	suites        []types.CipherSuiteID
	neverPersist  bool
	stopBootTimer bool
}

// ParseConfig checks driver_info without calling the BMC.
func ParseConfig(driverInfo map[string]any) (Config, error) {
	info := driverinfo.NewReader(driverInfo)
	config := Config{
		username:      info.Text(keyUsername),
		password:      info.Secret(keyPassword),
		privilege:     privileges[info.Choice(keyPrivilege, "ADMINISTRATOR", "OPERATOR", "USER", "CALLBACK")],
		suites:        parseSuites(info),
		neverPersist:  info.Bool(keyForceBoot, false),
		stopBootTimer: info.Bool(keyBootTimeout, true),
	}
	config.host, config.port = parseAddress(info)

	if len(config.username) > maxName {
		info.Refuse(keyUsername, "is longer than IPMI's %d bytes", maxName)
	}
	longest := maxPassword
	if config.suites == nil {
		longest = maxName
	}
	if len(config.password) > longest {
		info.Refuse(keyPassword, "is longer than the %d bytes that this version of IPMI allows", longest)
	}
	// Ignoring this would switch the chassis's controller, and so perhaps every blade behind it.
	if bridging := info.Text(keyBridging); bridging != "" {
		if on, isBool := driverinfo.ParseBool(bridging); on || !isBool {
			info.Refuse(keyBridging, "must be no: bridging is not supported, so the machine needs a BMC address of its own")
		}
	}
	if strings.Trim(info.Text(keyKg), "0x") != "" {
		info.Refuse(keyKg, "is not supported: clear the Kg key on the BMC, or use Redfish")
	}
	if err := info.Err(); err != nil {
		return Config{}, err
	}
	return config, nil
}

// System names the machine in one canonical spelling.
func (c Config) System() string {
	return "ipmi://" + c.address()
}

// String keeps the password out of anything that prints a Config.
func (c Config) String() string {
	return c.System()
}

func (c Config) address() string {
	return driverinfo.JoinHost(c.host, c.port)
}

func parseAddress(info *driverinfo.Reader) (string, int) {
	port := info.Int(keyPort, 0, 1, 65535)
	given := info.Text(keyAddress)
	address := strings.TrimRight(given, "/")
	if scheme, rest, found := strings.Cut(address, "://"); found && strings.EqualFold(scheme, "ipmi") {
		address = rest
	}
	host, inAddress, err := driverinfo.SplitHost(address)
	switch {
	case given == "":
		info.Refuse(keyAddress, "is missing: give the BMC's host name or IP address")
	case strings.Contains(given, "@"):
		info.Refuse(keyAddress, "must hold no login: put that in %s and %s", keyUsername, keyPassword)
	case strings.Contains(address, "/"):
		info.Refuse(keyAddress, "must be a host name or IP address, not a URL; an HTTP address is for the redfish driver")
	case err != nil:
		info.Refuse(keyAddress, "%s is not usable: %v", driverinfo.Show(given), err)
	case inAddress != 0 && port != 0 && inAddress != port:
		info.Refuse(keyPort, "is %d, but %s has the port %d; keep one of the two", port, keyAddress, inAddress)
	}
	return host, cmp.Or(inAddress, port, defaultPort)
}

func parseSuites(info *driverinfo.Reader) []types.CipherSuiteID {
	suite := info.Text(keySuite)
	// A client that sends 2.0 as a number may spell it 2.
	if info.Text(keyVersion) != "2" && info.Choice(keyVersion, "2.0", "1.5") == "1.5" {
		if suite != "" {
			info.Refuse(keySuite, "needs %s 2.0", keyVersion)
		}
		return nil
	}
	switch {
	case suite == "":
		return []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3}
	case info.Choice(keySuite, "3", "17") == "3":
		return []types.CipherSuiteID{types.CipherSuiteID3}
	default:
		return []types.CipherSuiteID{types.CipherSuiteID17}
	}
}
