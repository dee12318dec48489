package probe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/drivers/driverinfo"
	"unironic/drivers/registry"
)

// The protocols, named as in the registry.
const (
	Redfish = "redfish"
	IPMI    = "ipmi"
)

const (
	ipmiPort    = 623
	verifyCAKey = "redfish_verify_ca"
	authTypeKey = "redfish_auth_type"
	systemKey   = "redfish_system_id"
)

var (
	schemeForm = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+-]*):(/*)(.*)$`)
	// metal3Redfish matches the Redfish schemes of baremetal-operator.
	metal3Redfish = regexp.MustCompile(
		`^(?:redfish(?:-virtualmedia|-uefihttp)?|(?:idrac|ilo5)-(?:redfish|virtualmedia))(?:\+(https?))?$`)
	// vendorScheme matches those of its earlier releases for a vendor's own protocol.
	vendorScheme = regexp.MustCompile(`^(?:idrac|ilo[45]|ilo4-virtualmedia|irmc|ibmc)(?:\+https?)?$`)
	redfishPath  = regexp.MustCompile(`(?i)^(.*?)/redfish(?:/+v1(?:/+Systems/+([^/]+))?)?(?:/|$)`)
)

// Target is a BMC and a login.
type Target struct {
	// Protocol is empty for an address that does not say, where Redfish is tried first and then IPMI.
	Protocol string
	// Scheme is https or http.
	Scheme, Host string
	// Port is 0 for the protocol's own.
	Port int
	// Prefix is what a proxy has before /redfish. System is the path of one of the BMC's systems, or empty.
	Prefix, System     string
	Username, Password string
	// Settings are further driver_info keys.
	Settings map[string]string
}

// ParseAddress takes a host, a URL as a browser shows it, or one of metal3's addresses. Its errors quote nothing of the
// text, which may hold a password.
func ParseAddress(text string) (Target, error) {
	text = strings.Trim(text, "\ufeff \t\r\n\"'<>")
	target := Target{Scheme: "https", Settings: map[string]string{}}
	scheme, rest, err := target.takeScheme(text)
	if err != nil {
		return Target{}, err
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if strings.ContainsAny(rest[:at], "/?#") {
			return Target{}, errors.New("the address has an @ after a /, ? or #, so its host is unclear: " +
				"give only the host, and the login with --username and --password")
		}
		username, password, _ := strings.Cut(rest[:at], ":")
		target.Username, target.Password, rest = unescaped(username), unescaped(password), rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, _ := strings.Cut(rest, "/")
	if target.Host, target.Port, err = driverinfo.SplitHost(authority); err != nil {
		return Target{}, fmt.Errorf("the address is not usable: %w", err)
	}
	switch match := redfishPath.FindStringSubmatch("/" + path); {
	case target.Protocol == IPMI:
		values, _ := url.ParseQuery(query) // metal3 passes over a bad query too.
		if level := values.Get("privilegelevel"); level != "" {
			target.Settings["ipmi_priv_level"] = strings.ToUpper(level)
		}
	case match != nil:
		target.Protocol, target.Prefix = Redfish, strings.TrimRight(match[1], "/")
		if match[2] != "" {
			target.System = target.Prefix + "/redfish/v1/Systems/" + match[2]
		}
	case metal3Redfish.MatchString(scheme):
		target.System = strings.TrimRight("/"+path, "/")
	case target.Protocol == "" && target.Port == ipmiPort:
		target.Protocol = IPMI
	}
	return target, nil
}

// takeScheme sets the protocol, and returns the scheme with what follows it.
func (t *Target) takeScheme(text string) (scheme, rest string, err error) {
	parts := schemeForm.FindStringSubmatch(text)
	if parts == nil {
		return "", strings.TrimPrefix(text, "//"), nil
	}
	scheme, slashes, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	// metal3 takes ipmi:HOST, but the word before the colon may also be a host or a user.
	port, _, _ := strings.Cut(rest, "/")
	if _, err := strconv.Atoi(port); slashes == "" && (err == nil || rest == "") ||
		len(slashes) < 2 && strings.Contains(rest, "@") {
		return "", text, nil
	}
	switch match := metal3Redfish.FindStringSubmatch(scheme); {
	case scheme == "http", scheme == "https":
		t.Protocol, t.Scheme = Redfish, scheme
	case match != nil:
		t.Protocol, t.Scheme = Redfish, cmp.Or(match[1], "https")
	case scheme == "ipmi", scheme == "libvirt":
		t.Protocol = IPMI
	case vendorScheme.MatchString(scheme):
	case slashes == "":
		return "", text, nil
	default:
		return "", "", errors.New("the address has an unknown scheme: use https, http, ipmi, " +
			"one of metal3's such as redfish-virtualmedia, or none")
	}
	return scheme, rest, nil
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// Set adds a driver_info key, which also settles the protocol if the address has not.
func (t *Target) Set(key, value string) error {
	key = strings.ToLower(strings.TrimSpace(key))
	name, role, _ := strings.Cut(key, "_")
	var known []string
	for _, protocol := range registry.Protocols() {
		if t.Protocol == "" || t.Protocol == protocol.Name {
			known = append(known, slices.Sorted(maps.Keys(protocol.Properties))...)
		}
	}
	ownRoles := []string{"address", "port", "username", "password"}
	switch {
	case slices.Contains(ownRoles, role):
		return fmt.Errorf("%s is given by the address, --username or --password", key)
	case !slices.Contains(known, key):
		known = slices.DeleteFunc(known, func(key string) bool {
			_, role, _ := strings.Cut(key, "_")
			return slices.Contains(ownRoles, role)
		})
		return fmt.Errorf("the keys for this address are %s", strings.Join(known, ", "))
	case key == systemKey:
		t.System = strings.TrimSpace(value)
	default:
		t.Settings[key] = strings.TrimSpace(value)
	}
	t.Protocol = name
	return nil
}

// Address is the BMC's, without a login or a system.
func (t Target) Address() string {
	if t.Protocol == IPMI {
		return "ipmi://" + driverinfo.JoinHost(t.Host, t.Port)
	}
	address := t.Scheme + "://" + driverinfo.JoinHost(t.Host, t.Port)
	if t.Prefix != "" {
		address += t.Prefix + "/redfish/v1"
	}
	return address
}

// String keeps the password out of anything that prints a Target.
func (t Target) String() string { return t.Address() }

// DriverInfo is that of a node for this target, whose protocol must be settled.
func (t Target) DriverInfo() map[string]any {
	info := map[string]any{}
	put := func(key, value string) {
		if value != "" && strings.HasPrefix(key, t.Protocol+"_") {
			info[key] = value
		}
	}
	put("redfish_address", t.Address())
	put(systemKey, t.System)
	put("ipmi_address", t.Host)
	if t.Port != 0 {
		put("ipmi_port", strconv.Itoa(t.Port))
	}
	put(t.Protocol+"_username", t.Username)
	put(t.Protocol+"_password", t.Password)
	for key, value := range t.Settings {
		put(key, value)
	}
	return info
}
