package serve

import (
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
)

const apiPort, bootPort = "6385", "6180"

// completeAddresses lets an IP address alone in --listen stand for both the API and the boot service. HOST:PORT is
// only the API's: a proxy or another process may have that host's boot port, or count on ours being on loopback.
func (o *Options) completeAddresses(flags *pflag.FlagSet) {
	if ip, alone := ipAlone(o.bootListen); alone {
		o.bootListen = net.JoinHostPort(ip, bootPort)
	}
	if ip, alone := ipAlone(o.listen); alone {
		o.listen = net.JoinHostPort(ip, apiPort)
		if !flags.Changed("boot-listen") {
			o.bootListen = net.JoinHostPort(ip, bootPort)
		}
	}
}

func ipAlone(address string) (string, bool) {
	ip, err := netip.ParseAddr(strings.Trim(address, "[] "))
	return ip.String(), err == nil
}

// bootIsOutOfReach reports whether machines are sent to the network for the API, and to loopback for what they boot.
func (s *Service) bootIsOutOfReach() bool {
	return !leadsToLoopback(s.api.url) && leadsToLoopback(s.media.url)
}

func leadsToLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}
