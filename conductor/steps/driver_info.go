package steps

import (
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/drivers/driverinfo"
)

const (
	agentVerifyCAKey   = "agent_verify_ca"
	mediaProtocolKey   = "vmedia_transport_protocol"
	noProxyKey         = "image_no_proxy"
	unresponsiveBMCKey = "firmware_update_unresponsive_bmc_wait"
)

// setting returns a driver_info value as text, also if it is a number or a boolean.
func setting(node *model.Node, key string) string {
	return driverinfo.NewReader(node.DriverInfo).Text(key)
}

// unresponsiveBMCWait is how long the node's BMC is left alone after a firmware update. It is zero if
// that is not set, or is no whole number of seconds.
func unresponsiveBMCWait(node *model.Node) (time.Duration, error) {
	info := driverinfo.NewReader(node.DriverInfo)
	seconds := info.Int(unresponsiveBMCKey, 0, 0, math.MaxInt32)
	return time.Duration(seconds) * time.Second, info.Err()
}

// imageProxies are how the agent reaches a disk image.
type imageProxies struct {
	// byScheme has the proxy for each scheme of an image's URL.
	byScheme map[string]string
	except   string
	secrets  []string
}

func imageProxiesOf(node *model.Node) (imageProxies, error) {
	info := driverinfo.NewReader(node.DriverInfo)
	proxies := imageProxies{byScheme: map[string]string{}}
	for _, scheme := range []string{"http", "https"} {
		key := fmt.Sprintf("image_%s_proxy", scheme)
		proxy := info.Text(key)
		if proxy == "" {
			continue
		}
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		if parsed, err := url.Parse(proxy); err != nil || !isHTTP(proxy) || parsed.Hostname() == "" {
			info.Refuse(key, "must have the form http://host:port or https://host:port")
		}
		proxies.byScheme[scheme] = proxy
		proxies.secrets = append(proxies.secrets, secretsIn(proxy)...)
	}
	if len(proxies.byScheme) > 0 {
		proxies.except = info.Text(noProxyKey)
	}
	return proxies, info.Err()
}
