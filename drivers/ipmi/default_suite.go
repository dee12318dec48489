package ipmi

import (
	"maps"

	"unironic/drivers/driverinfo"
)

// WithCipherSuite fills in the service's suite. IPMI 1.5 has none.
func WithCipherSuite(info map[string]any, suite string) map[string]any {
	const key = "ipmi_cipher_suite"
	given := driverinfo.NewReader(info)
	if suite == "" || given.Text(key) != "" || given.Text("ipmi_protocol_version") == "1.5" {
		return info
	}
	filled := map[string]any{}
	maps.Copy(filled, info)
	filled[key] = suite
	return filled
}
