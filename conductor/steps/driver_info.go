package steps

import (
	"fmt"
	"net/url"
	"strings"

	"unironic/db/model"
	"unironic/drivers/driverinfo"
)

const (
	agentVerifyCAKey = "agent_verify_ca"
	mediaProtocolKey = "vmedia_transport_protocol"
	noProxyKey       = "image_no_proxy"
)

// setting returns a driver_info value as text, also if it is a number or a boolean.
func setting(node *model.Node, key string) string {
	return driverinfo.NewReader(node.DriverInfo).Text(key)
}

func checkUnresponsiveWait(node *model.Node) error {
	if _, err := secondsIn(node.DriverInfo, unresponsiveWaitKey, 0); err != nil {
		return fmt.Errorf("in driver_info, %w", err)
	}
	return nil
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
