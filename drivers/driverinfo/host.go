package driverinfo

import (
	"errors"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// SplitHost parses a host name or IP address with an optional port, which is 0 if absent. The host
// comes back in one canonical spelling, without brackets. IPv6 needs brackets only before a port.
func SplitHost(text string) (host string, port int, err error) {
	host, portText := text, ""
	if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
		var rest string
		var closed bool
		host, rest, closed = strings.Cut(inner, "]")
		if !closed || (rest != "" && rest[0] != ':') {
			return "", 0, errors.New("the brackets must enclose just the IPv6 address")
		}
		portText = strings.TrimPrefix(rest, ":")
	} else if strings.Count(text, ":") == 1 {
		host, portText, _ = strings.Cut(text, ":")
	}
	if portText != "" {
		number, err := strconv.ParseUint(portText, 10, 16)
		if err != nil || number == 0 {
			return "", 0, errors.New("the port must be a number from 1 to 65535")
		}
		port = int(number)
	}
	// A URL spells the % before a zone as %25, so a zone that itself starts with 25 is ambiguous.
	if ip, err := netip.ParseAddr(strings.Replace(host, "%25", "%", 1)); err == nil {
		if zone := ip.Zone(); zone == "" ||
			(hostName.MatchString(strings.ToLower(zone)) && !strings.HasPrefix(zone, "25")) {
			return ip.Unmap().String(), port, nil
		}
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	// Refuse numeric names such as 010.0.0.1 and 10.1, which resolvers read as another address than was meant.
	if len(host) > 253 || !hostName.MatchString(host) || strings.Trim(host, "0123456789.") == "" {
		return "", 0, errors.New("it has no valid host name or IP address (IPv6 with a port is written " +
			"[2001:db8::1]:443)")
	}
	return host, port, nil
}

// JoinHost is the reverse of SplitHost.
func JoinHost(host string, port int) string {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port != 0 {
		host += ":" + strconv.Itoa(port)
	}
	return host
}
