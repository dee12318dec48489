package redfish

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"

	"unironic/drivers/driverinfo"
	"unironic/internal/redact"
)

const (
	keyAddress    = "redfish_address"
	keySystemID   = "redfish_system_id"
	keyUsername   = "redfish_username"
	keyPassword   = "redfish_password"
	keyVerifyCA   = "redfish_verify_ca"
	keyAuthType   = "redfish_auth_type"
	keyTLSMinimum = "redfish_tls_minimum_version"
	keyTLSCiphers = "redfish_tls_ciphers"

	authAuto    = "auto"
	authSession = "session"
	authBasic   = "basic"

	defaultRoot = "/redfish/v1"
)

var (
	serviceRootPath = regexp.MustCompile(`(?i)^(.*?)/redfish(/v1(/.*)?)?$`)
	// Metal3 names the driver in the scheme, and people copy such addresses.
	metal3Scheme = regexp.MustCompile(`^(?:(?:idrac-|ilo5-)?(?:redfish|virtualmedia)[a-z-]*)(?:\+(https?))?$`)
	defaultPorts = map[string]int{"http": 80, "https": 443}
	tlsVersions  = map[string]uint16{"1.1": tls.VersionTLS11, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}
)

// Properties describes the driver_info keys.
func Properties() map[string]string {
	return map[string]string{
		keyAddress:    "The BMC's host or URL, such as 192.0.2.7 or https://bmc.example:8443. Without a scheme, HTTPS is used. Required.",
		keySystemID:   "The system's path, such as /redfish/v1/Systems/1, or its last part. Needed only if the BMC has several bootable systems. Optional.",
		keyUsername:   "A BMC account that may control power, boot and virtual media. Optional.",
		keyPassword:   "That account's password. Optional.",
		keyVerifyCA:   "true (the default) to check the BMC's certificate against the system's roots, false to skip the check, or a PEM file or folder on the conductor. Optional.",
		keyAuthType:   "session, basic, or auto (the default), which uses Basic authentication when it gets no session. Optional.",
		keyTLSMinimum: "The oldest TLS version to accept: 1.1, 1.2 (the default) or 1.3. Optional.",
		keyTLSCiphers: "Cipher suites for TLS 1.2 and older, as an OpenSSL list. The default is HIGH, which is all of them. Optional.",

		keyConsole:            "The serial console: auto (the default), dell, hpe, lenovo, openbmc, ipmi for Serial-over-LAN, or none. Optional.",
		keyConsolePort:        "The console's port on the BMC's host, if it is not the one that the BMC names. Optional.",
		KeyConsoleFingerprint: "The SHA256 fingerprint of the BMC's SSH host key. By default the first key seen is pinned. Optional.",
	}
}

// Config is a node's checked driver_info.
type Config struct {
	access access
	// systemPath is escaped, and empty if the system has to be found.
	systemPath string
	// bareID means that systemPath is a guess made from its last part.
	bareID  bool
	console ConsoleConfig
}

// access is all that decides whether two nodes can share a session.
type access struct {
	scheme   string
	host     string
	port     int // 0 for the scheme's own
	root     string
	username string
	password string
	authType string
	oneLogin bool
	trust    trust
}

// Defaults apply where a node's driver_info has no value. Each takes the same values as its key, and may be empty.
type Defaults struct {
	AuthType string
	// VerifyCA, if it is a path, also applies to nodes whose redfish_verify_ca is true.
	VerifyCA   string
	TLSMinimum string
	TLSCiphers string
	// OneLogin keeps a refused password from being tried again with Basic authentication.
	OneLogin bool
}

// ParseConfig checks driver_info without calling the BMC.
func ParseConfig(driverInfo map[string]any) (Config, error) {
	return Defaults{}.ParseConfig(driverInfo)
}

// ParseConfig checks driver_info without calling the BMC, and applies the defaults.
func (d Defaults) ParseConfig(driverInfo map[string]any) (Config, error) {
	info := driverinfo.NewReader(driverInfo)
	var config Config
	if address := info.Text(keyAddress); address == "" {
		info.Refuse(keyAddress, "is missing: give the BMC's host or URL")
	} else if err := config.setAddress(address); err != nil {
		info.Refuse(keyAddress, "%s is not usable: %v", driverinfo.Show(redact.Address(address)), err)
	} else if err := config.setSystemID(info.Text(keySystemID)); err != nil {
		info.Refuse(keySystemID, "%s is not usable: %v", driverinfo.Show(redact.Address(info.Text(keySystemID))), err)
	}
	config.access.username = info.Text(keyUsername)
	config.access.password = info.Secret(keyPassword)
	config.access.authType = info.Choice(keyAuthType, authAuto, authSession, authBasic)
	if info.Text(keyAuthType) == "" {
		config.access.authType = cmp.Or(d.AuthType, authAuto)
	}
	config.console = parseConsole(info)
	config.access.trust, config.access.oneLogin = d.parseTrust(info), d.OneLogin
	if err := info.Err(); err != nil {
		return Config{}, err
	}
	return config, nil
}

// MachineIdentity names the machine as far as driver_info does. It leaves out the scheme and letter case,
// neither of which makes another machine.
func (c Config) MachineIdentity() string {
	if c.systemPath == "" {
		return c.access.systemName(c.access.root)
	}
	return c.access.systemName(c.systemPath)
}

// String keeps the password out of anything that prints a Config.
func (c Config) String() string {
	return c.MachineIdentity()
}

func (a access) systemName(systemPath string) string {
	return driverinfo.JoinHost(a.host, a.port) + normalPath(systemPath)
}

func (a access) origin() *url.URL {
	return &url.URL{Scheme: a.scheme, Host: driverinfo.JoinHost(a.host, a.port), Path: "/"}
}

func (a access) address() string {
	return a.scheme + "://" + driverinfo.JoinHost(a.host, a.port)
}

// normalPath is for comparing links: HPE's differ in case and trailing slash.
func normalPath(link string) string {
	return strings.ToLower(cleanPath(link))
}

// cleanPath escapes a path that may or may not be escaped, and drops stray slashes.
func cleanPath(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return strings.TrimSuffix((&url.URL{Path: path.Clean("/" + text)}).EscapedPath(), "/")
}

func (c *Config) setAddress(address string) error {
	if strings.Contains(address, "@") {
		return errors.New("put the login in " + keyUsername + " and " + keyPassword)
	}
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		scheme, rest = "https", strings.TrimPrefix(address, "//")
	}
	scheme = strings.ToLower(scheme)
	if match := metal3Scheme.FindStringSubmatch(scheme); match != nil {
		if scheme = match[1]; scheme == "" {
			scheme = "https"
		}
	}
	if defaultPorts[scheme] == 0 {
		return errors.New("the scheme must be https or http")
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	authority, rest, _ := strings.Cut(rest, "/")
	host, port, err := driverinfo.SplitHost(authority)
	if err != nil {
		return err
	}
	if defaultPorts[host] != 0 && port == 0 {
		return errors.New("the scheme must be followed by ://")
	}
	if port == defaultPorts[scheme] {
		port = 0
	}
	c.access = access{scheme: scheme, host: host, port: port, root: cleanPath(rest)}
	if match := serviceRootPath.FindStringSubmatch(c.access.root); match != nil {
		c.access.root = match[1] + defaultRoot
		if below := match[3]; below != "" && !strings.EqualFold(below, "/Systems") {
			c.systemPath = c.access.root + below
		}
	} else if c.access.root == "" {
		c.access.root = defaultRoot
	}
	return nil
}

func (c *Config) setSystemID(id string) error {
	if strings.Contains(id, "://") {
		var other Config
		if err := other.setAddress(id); err != nil {
			return err
		}
		if other.access.host != c.access.host || other.access.port != c.access.port {
			return errors.New("it is on another host than " + keyAddress)
		}
		id = other.systemPath
	}
	given := cleanPath(id)
	if given == "" {
		return nil
	}
	bare := strings.Count(given, "/") == 1
	switch {
	case bare:
		if c.systemPath != "" && strings.HasSuffix(normalPath(c.systemPath), normalPath(given)) {
			return nil
		}
		given = c.access.root + "/Systems" + given
	case strings.HasPrefix(normalPath(given), "/systems/"):
		given = c.access.root + given
	}
	if c.systemPath != "" && normalPath(c.systemPath) != normalPath(given) {
		return errors.New(keyAddress + " names another system, " + driverinfo.Show(c.systemPath) +
			"; keep one of the two")
	}
	c.systemPath, c.bareID = given, bare
	return nil
}

func (d Defaults) parseTrust(info *driverinfo.Reader) trust {
	parsed := trust{
		minVersion: tlsVersions[info.Choice(keyTLSMinimum, "1.2", "1.1", "1.3")],
		ciphers:    info.Text(keyTLSCiphers),
	}
	if info.Text(keyTLSMinimum) == "" {
		parsed.minVersion = cmp.Or(tlsVersions[d.TLSMinimum], parsed.minVersion)
	}
	if err := CheckCiphers(parsed.ciphers); err != nil {
		info.Refuse(keyTLSCiphers, "%v", err)
	}
	parsed.ciphers = cmp.Or(parsed.ciphers, d.TLSCiphers)

	verify := info.Text(keyVerifyCA)
	parsed.insecure, parsed.caPath = driverinfo.ParseVerifyCA(verify)
	switch {
	case parsed.caPath != "":
		if file, err := os.Stat(verify); err != nil || (!file.IsDir() && !file.Mode().IsRegular()) {
			info.Refuse(keyVerifyCA, "must be true, false, or a certificate file or folder that exists, not %s",
				driverinfo.Show(verify))
		}
	case verify == "":
		parsed.insecure, parsed.caPath = driverinfo.ParseVerifyCA(d.VerifyCA)
	case !parsed.insecure:
		_, parsed.caPath = driverinfo.ParseVerifyCA(d.VerifyCA)
	}
	return parsed
}
