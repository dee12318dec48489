package ironicimage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// address is the pod's address on the provisioning network.
type address struct {
	ip netip.Addr
	// device may be empty if the address was given outright.
	device string
}

func (a address) url(scheme, port string) string {
	return scheme + "://" + net.JoinHostPort(a.ip.String(), port)
}

// awaitAddress waits, since keepalived or the host may bring the address up after the pod starts.
func (c *Container) awaitAddress(ctx context.Context) (found address, err error) {
	given, device := c.text("IRONIC_IP", "PROVISIONING_IP"), c.text("PROVISIONING_INTERFACE")
	macs := strings.Fields(strings.ToLower(strings.ReplaceAll(c.text("PROVISIONING_MACS"), ",", " ")))
	var wanted string
	var matches func(net.Interface, netip.Addr) bool
	switch {
	case given != "":
		bare, _, _ := strings.Cut(given, "/")
		ip, err := netip.ParseAddr(strings.Trim(bare, "[]"))
		if err != nil {
			return found, fmt.Errorf("IRONIC_IP or PROVISIONING_IP must be an IP address, not %q", given)
		}
		wanted, matches = "the address "+ip.String(), func(_ net.Interface, own netip.Addr) bool { return own == ip }
		if c.text("IRONIC_IP") != "" {
			if found, _ = findAddress(matches); device != "" {
				found.device = device
			}
			return address{ip, found.device}, nil
		}
	case device == "" && len(macs) > 0:
		wanted = "an address and one of PROVISIONING_MACS"
		matches = func(link net.Interface, own netip.Addr) bool {
			return own.IsGlobalUnicast() && slices.Contains(macs, link.HardwareAddr.String())
		}
	default:
		if device == "" {
			device = "provisioning"
		}
		wanted = "an address and the name " + device + " (set PROVISIONING_IP or PROVISIONING_INTERFACE)"
		matches = func(link net.Interface, own netip.Addr) bool { return own.IsGlobalUnicast() && link.Name == device }
	}
	err = c.await(ctx, func() (err error) {
		if found, err = findAddress(matches); errors.Is(err, errNoAddress) {
			return fmt.Errorf("no network interface has %s", wanted)
		}
		return err
	})
	return found, err
}

var errNoAddress = errors.New("no such address")

func findAddress(matches func(net.Interface, netip.Addr) bool) (address, error) {
	links, err := net.Interfaces()
	if err != nil {
		return address{}, fmt.Errorf("list the network interfaces: %w", err)
	}
	for _, link := range links {
		addresses, _ := link.Addrs() // it may have just gone
		for _, own := range addresses {
			prefix, err := netip.ParsePrefix(own.String())
			if err == nil && link.Flags&net.FlagUp != 0 && matches(link, prefix.Addr()) {
				return address{prefix.Addr(), link.Name}, nil
			}
		}
	}
	return address{}, errNoAddress
}

func (c *Container) listensEverywhere() bool { return c.enabled(true, "LISTEN_ALL_INTERFACES") }
func (c *Container) apiPort() string         { return c.port(6385, "IRONIC_LISTEN_PORT", "IRONIC_ACCESS_PORT") }

func (c *Container) bootURL(own address) string {
	if given := c.text("IRONIC_HTTP_URL"); given != "" {
		return strings.TrimRight(given, "/")
	}
	return own.url("http", c.port(80, "HTTP_PORT"))
}
