package ironicimage

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// ignoredVariables have an effect in ironic-image and none here. Each gets a warning, unless it has its harmless value.
var ignoredVariables = []struct {
	name              *regexp.Regexp
	harmless, instead string
}{
	{whole(`IRONIC_NETWORKING_\w+|IRONIC_FORCE_DHCP|IRONIC_DEFAULT_NETWORK_INTERFACE`), "false", "no switch is configured"},
	{whole(`IRONIC_INSECURE`), "false", "the certificates of image servers are checked; name their authority with WEBSERVER_CACERT_FILE"},
	{whole(`IRONIC_OCI_AUTH_CONFIG`), "", "a registry's credentials come from each node's image_pull_secret"},
	{whole(`IRONIC_IPA_BASE_URL|IRONIC_IPA_DEBUG`), "", "there is no inspector.ipxe; use IRONIC_KERNEL_PARAMS"},
	{whole(`IPXE_TLS_PORT`), "", "iPXE is served over HTTP"},
	{whole(`(IRONIC|IPXE)_\w*(SSL_PROTOCOL|CIPHERS|CURVES|CIPHER_ORDER)`), "", "TLS is 1.2 or 1.3, with Go's ciphers"},
	{whole(`OS_\w+__\w+`), "", "it is an option of Ironic's own"},
}

var honouredOptions = []string{
	"OS_AGENT__IMAGE_DOWNLOAD_SOURCE", "OS_CONDUCTOR__AUTOMATED_CLEAN", "OS_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT",
	"OS_DEFAULT__AUTH_STRATEGY", "OS_DEFAULT__HTTP_BASIC_AUTH_USER_FILE", "OS_DEPLOY__ERASE_DEVICES_PRIORITY",
	"OS_DEPLOY__FAST_TRACK", powerOffOption,
	"OS_CONDUCTOR__DISABLE_DEEP_IMAGE_INSPECTION", "OS_CONDUCTOR__PERMITTED_IMAGE_FORMATS",
	"OS_INSPECTOR__EXTRA_KERNEL_PARAMS",
	connectTimeoutOption, readTimeoutOption, verifyClockOption, cipherSuitesOption, bootRetryOption,
	sendSensorsOption, sensorIntervalOption, undeployedOption, nodeSensorsOption,
	socatAddressOption, socatPortsOption,
}

func honoured(name string) bool {
	return slices.Contains(honouredOptions, name) || slices.Contains(runbookOptions, name) || accessOptions[name] != "" ||
		name == bootModeOption || interfaceOption.MatchString(name)
}

var ignoredFiles = map[string]string{
	"/certs/ipxe/tls.crt": "iPXE is served over HTTP",
	"/auth/oci.json":      "a registry's credentials come from each node's image_pull_secret",
}

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// warnAboutIgnored logs no value, since one may be a password.
func (c *Container) warnAboutIgnored() {
	for _, name := range slices.Sorted(maps.Keys(c.variables)) {
		value := c.variables[name]
		for _, ignored := range ignoredVariables {
			if value != "" && ignored.name.MatchString(name) && !strings.EqualFold(value, ignored.harmless) &&
				!honoured(name) {
				c.log.Warn().Str("variable", name).Msg("ignored: " + ignored.instead)
			}
		}
	}
	for file, instead := range ignoredFiles {
		if exists(c.path(file)) {
			c.log.Warn().Str("file", file).Msg("ignored: " + instead)
		}
	}
}
