package inspection

import (
	"net/netip"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/redact"
)

// Report is what is known of a machine's hardware.
type Report struct {
	Inventory  model.Object
	PluginData model.Object
}

// Parse splits what a ramdisk posts. The ramdisk's logs are dropped. An error is a model.Refusal.
func Parse(body model.Object) (Report, error) {
	data := object(storable(body))
	report := Report{Inventory: object(data["inventory"]), PluginData: data}
	delete(data, "inventory")
	delete(data, "logs")

	switch {
	// A ramdisk that failed may have found nothing. Its own error tells more than ours would.
	case report.Failure() != "":
		return report.clone(), nil
	case report.Inventory == nil:
		return Report{}, model.Refuse(model.Invalid, "Invalid inspection data: inventory must be an object.")
	case len(list(report.Inventory["interfaces"])) == 0:
		return Report{}, model.Refuse(model.Invalid,
			"Invalid inspection data: inventory.interfaces must list one or more interfaces.")
	}
	return report, nil
}

// MACs returns the addresses that can identify the machine, in lower case with colons.
func (r Report) MACs() []string {
	var macs []string
	seen := map[string]bool{}
	for _, nic := range r.nics() {
		if nic.ownedByHost() && !seen[nic.mac] {
			seen[nic.mac] = true
			macs = append(macs, nic.mac)
		}
	}
	return macs
}

// BMCAddresses returns the IP addresses of the machine's BMC, in canonical form.
func (r Report) BMCAddresses() []string {
	var addresses []string
	for _, key := range []string{"bmc_address", "bmc_v6address"} {
		// A BMC without an address reports 0.0.0.0 or ::/0, as every other such BMC does.
		address, ok := parseIP(model.Text(r.Inventory, key))
		if ok && !address.IsUnspecified() && !slices.Contains(addresses, address.String()) {
			addresses = append(addresses, address.String())
		}
	}
	return addresses
}

// Failure returns the ramdisk's own error, or "".
func (r Report) Failure() string {
	failure := r.PluginData["error"]
	if isEmpty(failure) || failure == false {
		return ""
	}
	return shorten(strings.TrimSpace(redact.Text(pythonText(failure))))
}

// shorten bounds a message that quotes a report.
func shorten(text string) string {
	const maxBytes = 2000
	if len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "") + "..."
	}
	return text
}

func (r Report) clone() Report {
	return Report{Inventory: model.CloneObject(r.Inventory), PluginData: model.CloneObject(r.PluginData)}
}

// storable copies a value without NUL characters, which firmware pads with and PostgreSQL refuses.
func storable(value any) any {
	switch value := value.(type) {
	case string:
		return withoutNUL(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = storable(item)
		}
		return items
	case model.Object:
		members := make(model.Object, len(value))
		for key, member := range value {
			members[withoutNUL(key)] = storable(member)
		}
		return members
	default:
		return value
	}
}

func withoutNUL(text string) string { return strings.ReplaceAll(text, "\x00", "") }

// parseIP ignores a prefix length and a zone.
func parseIP(text string) (netip.Addr, bool) {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "/")
	address, err := netip.ParseAddr(text)
	return address.WithZone("").Unmap(), err == nil
}
