// Package ipmi drives a machine's power and boot device over IPMI on the LAN.
//
// Each call opens a session of its own and closes it, even if the caller gives up, because a BMC has few session slots.
// A write is sent once; only reads and logins are resent.
//
// IPMI 1.5 is called lan, and IPMI 2.0 lanplus, as in ipmitool. RAKP is the key exchange of a 2.0 login, and Kg is an
// optional key of the BMC that the exchange uses. With bridging, the BMC passes requests on to another controller, such
// as a blade's; each controller on the way is a hop.
//
// The session code is this package's own, on go-ipmi's ciphers. That library's client has no Kg key and no bridging,
// and repeats a write whose answer is lost. Its Serial-over-LAN (SOL) stream needs that client and ends at the first lost
// packet, so the console uses only its packet formats. A console keeps its session until it is closed.
package ipmi

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strconv"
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
	keyKg          = "ipmi_hex_kg_key"

	defaultPort = 623
	maxName     = 16
	maxPassword = 20
	maxKg       = 20
)

var privileges = map[string]types.PrivilegeLevel{
	"ADMINISTRATOR": types.PrivilegeLevelAdministrator,
	"OPERATOR":      types.PrivilegeLevelOperator,
	"USER":          types.PrivilegeLevelUser,
	"CALLBACK":      types.PrivilegeLevelCallback,
}

// cipherSuites are those that ipmitool speaks: none with RC4 or plain MD5.
var cipherSuites = []types.CipherSuiteID{0, 1, 2, 3, 6, 7, 8, 15, 16, 17}

// Properties describes the driver_info keys.
func Properties() map[string]string {
	return map[string]string{
		keyAddress:     "The BMC's host name or IP address, with or without a port. Required.",
		keyPort:        "The BMC's UDP port; 623 by default. Optional.",
		keyUsername:    "The BMC account; by default the one without a name. Optional.",
		keyPassword:    "That account's password. Optional.",
		keyPrivilege:   "The level to ask for: ADMINISTRATOR (the default), OPERATOR, USER or CALLBACK. Optional.",
		keyVersion:     "2.0 (the default) or 1.5. Optional.",
		keySuite:       "The cipher suite's number; only 17 and 3 are safe. By default 17 is tried, then 3. Optional.",
		keyKg:          "The BMC's Kg key for IPMI 2.0, in hexadecimal. Optional.",
		keyForceBoot:   "true for a BMC that forgets a persistent boot device, which is then written as a one-time one. Optional.",
		keyBootTimeout: "false to leave on the BMC's timer that drops the boot device after 60 seconds. Optional.",

		"ipmi_terminal_port": "The TCP port of the console interface ipmitool-socat; by default a free one. Optional.",

		keyBridging:       "no (the default), single or dual: the hops from the BMC to the machine. Optional.",
		keyTargetChannel:  "The channel of the machine's controller. Required for bridging.",
		keyTargetAddress:  "The address of the machine's controller, such as 0x72. Required for bridging.",
		keyTransitChannel: "The channel of the controller in between. Required for dual bridging.",
		keyTransitAddress: "The address of the controller in between. Required for dual bridging.",
		keyLocalAddress:   "The BMC's own address in bridged requests; 0x20 by default. Optional.",
	}
}

// Config is a node's checked driver_info.
type Config struct {
	host        string
	port        int
	username    string
	password    string
	passwordCut bool
	// kg is nil for a BMC without a key of its own.
	kg        []byte
	route     route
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
		kg:            parseKg(info),
		privilege:     privileges[info.Choice(keyPrivilege, "ADMINISTRATOR", "OPERATOR", "USER", "CALLBACK")],
		suites:        parseSuites(info),
		neverPersist:  info.Bool(keyForceBoot, false),
		stopBootTimer: info.Bool(keyBootTimeout, true),
	}
	config.host, config.port = parseAddress(info)
	config.route = parseRoute(info, config.suites != nil)

	if len(config.username) > maxName {
		info.Refuse(keyUsername, "is longer than IPMI's %d bytes", maxName)
	}
	// Under Ironic, ipmitool reads only the first 20 bytes of the password. Do the same, so that a longer password
	// still works if the BMC also cut it short.
	password := strings.TrimRight(info.Secret(keyPassword), "\r\n\t")
	config.password, config.passwordCut = password[:min(len(password), maxPassword)], len(password) > maxPassword
	if config.suites == nil && len(password) > maxName {
		info.Refuse(keyPassword, "is longer than the %d bytes that IPMI 1.5 allows", maxName)
	}
	if err := info.Err(); err != nil {
		return Config{}, err
	}
	return config, nil
}

// MachineIdentity names the machine in one canonical spelling. The channel and address of each bridged hop follow the
// BMC.
func (c Config) MachineIdentity() string {
	return "ipmi://" + c.address() + c.route.path()
}

// String keeps the password out of anything that prints a Config.
func (c Config) String() string {
	return c.MachineIdentity()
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
		info.Refuse(keyAddress,
			"must be a host name or IP address, not a URL; an HTTP address is for the redfish driver")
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
	usual := []types.CipherSuiteID{types.CipherSuiteID17, types.CipherSuiteID3}
	number, err := strconv.Atoi(strings.TrimSuffix(suite, ".0"))
	id := types.CipherSuiteID(number)
	switch {
	case suite == "":
		return usual
	case err != nil || number != int(id) || !slices.Contains(cipherSuites, id):
		info.Refuse(keySuite, "must be one of %v, not %s", cipherSuites, driverinfo.Show(suite))
		return usual
	case id == types.CipherSuiteID0:
		// Suite 0 checks no password. Ironic reads the number 0 as "not set" and the string "0" as that suite, so try
		// both.
		return append(usual, id)
	default:
		return []types.CipherSuiteID{id}
	}
}

func parseKg(info *driverinfo.Reader) []byte {
	digits := strings.TrimPrefix(strings.ToLower(info.Text(keyKg)), "0x")
	digits = strings.NewReplacer(" ", "", ":", "").Replace(digits)
	if strings.Trim(digits, "0") == "" { // A BMC's key is all zeros until it is set.
		return nil
	}
	key, err := hex.DecodeString(digits)
	if err != nil || len(key) > maxKg {
		info.Refuse(keyKg, "must be pairs of hexadecimal digits, at most %d", maxKg)
	}
	return key
}
