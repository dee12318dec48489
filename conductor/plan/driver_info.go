package plan

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"unironic/db/model"
	"unironic/drivers/driverinfo"
	"unironic/internal/boolean"
)

// Keys of driver_info that belong to no protocol.
const (
	AgentVerifyCAKey = "agent_verify_ca"
	MediaProtocolKey = "vmedia_transport_protocol"
	NoProxyKey       = "image_no_proxy"
	// UnresponsiveWaitKey is how long to wait after an update of the BMC's firmware, if the step does not say.
	UnresponsiveWaitKey = "firmware_update_unresponsive_bmc_wait"
	// ExternalURLKey is the boot service's address for one BMC. baremetal-operator sets it for a BMC with only IPv6.
	ExternalURLKey = "external_http_url"
)

// DriverInfoText returns a driver_info value as text, also if it is a number or a boolean.
func DriverInfoText(node *model.Node, key string) string {
	return driverinfo.NewReader(node.DriverInfo).Text(key)
}

// CheckUnresponsiveWait refuses a value of UnresponsiveWaitKey that is not a whole number of seconds.
func CheckUnresponsiveWait(node *model.Node) error {
	if _, err := secondsIn(node.DriverInfo, UnresponsiveWaitKey, 0); err != nil {
		return fmt.Errorf("in driver_info, %w", err)
	}
	return nil
}

// ImageProxies are how the agent reaches a disk image.
type ImageProxies struct {
	// ByScheme has the proxy for each scheme of an image's URL.
	ByScheme map[string]string
	// Except lists the hosts that need no proxy.
	Except string
}

// ImageProxiesOf reads driver_info's image_http_proxy, image_https_proxy and image_no_proxy.
func ImageProxiesOf(node *model.Node) (ImageProxies, error) {
	info := driverinfo.NewReader(node.DriverInfo)
	proxies := ImageProxies{ByScheme: map[string]string{}}
	for _, scheme := range []string{"http", "https"} {
		key := fmt.Sprintf("image_%s_proxy", scheme)
		proxy := info.Text(key)
		if proxy == "" {
			continue
		}
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		if parsed, err := url.Parse(proxy); err != nil || !IsHTTP(proxy) || parsed.Hostname() == "" {
			info.Refuse(key, "must have the form http://host:port or https://host:port")
		}
		proxies.ByScheme[scheme] = proxy
	}
	if len(proxies.ByScheme) > 0 {
		proxies.Except = info.Text(NoProxyKey)
	}
	return proxies, info.Err()
}

var hostName = regexp.MustCompile(`^\.?` + hostLabel + `(?:\.` + hostLabel + `)*$`)

const hostLabel = `[0-9A-Za-z](?:[-0-9A-Za-z]{0,61}[0-9A-Za-z])?`

// checkNoProxy takes what Ironic does: hosts, addresses and .domains, each perhaps with a port.
func checkNoProxy(node *model.Node) error {
	const maxHostName = 253
	list, valid := node.DriverInfo[NoProxyKey].(string)
	for entry := range strings.SplitSeq(list, ",") {
		host, _, _ := strings.Cut(strings.TrimSpace(entry), ":")
		valid = valid && (host == "" || (len(host) <= maxHostName && hostName.MatchString(host)))
	}
	if valid || node.DriverInfo[NoProxyKey] == nil {
		return nil
	}
	return fmt.Errorf("driver_info %s must be host names, addresses and domains, separated by commas; "+
		"write a domain as .example.com, without *, and name no subnet", NoProxyKey)
}

// OverridePersists applies driver_info's force_persistent_boot_device to the usual choice.
func OverridePersists(node *model.Node, usually bool) bool {
	const key = "force_persistent_boot_device"
	always, _ := boolean.Parse(node.DriverInfo[key])
	choice := strings.ToLower(model.Text(node.DriverInfo, key))
	return always || choice == "always" || (usually && choice != "never")
}

func validateExternalURL(node *model.Node) error {
	own := model.Text(node.DriverInfo, ExternalURLKey)
	if parsed, err := url.Parse(own); own != "" &&
		(err != nil || !IsHTTP(own) || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(own, "?#")) {
		return fmt.Errorf("driver_info %s must have the form http://host:port, and lead to the boot service",
			ExternalURLKey)
	}
	return nil
}
