package serve

import (
	"net"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"
)

const apiPort, bootPort = "6385", "6180"

// completeAddresses lets one IP address in --listen stand for both the API and the boot service.
func (o *Options) completeAddresses(flags *pflag.FlagSet) {
	o.listen, o.bootListen = withPort(o.listen, apiPort), withPort(o.bootListen, bootPort)
	// With --boot-url a proxy may stand before loopback, and --static-dir has files that were never public.
	if flags.Changed("boot-listen") || o.settings.BootURL != "" || o.staticDir != "" {
		return
	}
	if host, _, err := net.SplitHostPort(o.listen); err == nil {
		o.bootListen = net.JoinHostPort(host, bootPort)
	}
}

func withPort(address, port string) string {
	if ip, err := netip.ParseAddr(strings.Trim(address, "[] ")); err == nil {
		return net.JoinHostPort(ip.String(), port)
	}
	return address
}
