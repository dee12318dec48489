package steps

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/authorities"
	"unironic/internal/boolean"
)

const (
	settingIgnoredCode = "setting_ignored"
	// maxIgnoredWarnings keeps one node's driver_info from pushing all else out of its history.
	maxIgnoredWarnings = 20

	noNetworks = "unironic moves no port between networks, so the machine stays on the one that it is cabled to"
	ownScripts = "unironic writes its own boot scripts; kernel_append_params changes the kernel's command line"
)

// neverHonoured are Ironic's keys that no value makes work here.
var neverHonoured = map[string]string{
	"cleaning_network":        noNetworks,
	"inspection_network":      noNetworks,
	"provisioning_network":    noNetworks,
	"rescuing_network":        noNetworks,
	"servicing_network":       noNetworks,
	"fail_on_binding_failure": noNetworks,
	"cleaning_runbook":        "automated cleaning always runs the usual steps",
	"pxe_template":            ownScripts,
}

// keyStart is the part of an unknown key that is safe to show: a slip such as key:value puts the
// password into the key.
var keyStart = regexp.MustCompile(`^\s*[\w-]{0,64}`)

// warnOfIgnoredSettings warns of the ignored keys of driver_info, unless the last warning had the same keys.
func (r *Run) warnOfIgnoredSettings() { r.tellIgnoredSettings(r.Node.Learned.IgnoredSettings) }

// tellIgnoredSettings warns, unless told is the digest of the keys that are ignored now.
func (r *Run) tellIgnoredSettings(told string) {
	ignored := r.ignoredSettings()
	keys := slices.Sorted(maps.Keys(ignored))
	var digest string
	if len(keys) > 0 {
		digest = fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(keys, " "))))
	}
	if digest != r.Node.Learned.IgnoredSettings {
		r.edit(func(node *model.Node) { node.Learned.IgnoredSettings = digest })
	}
	if digest == told {
		return
	}
	for i, key := range keys {
		if i == maxIgnoredWarnings {
			r.warn(settingIgnoredCode, fmt.Sprintf("%d more keys of driver_info are ignored.", len(keys)-i))
			break
		}
		r.warn(settingIgnoredCode, fmt.Sprintf("driver_info %s is ignored: %s.", key, ignored[key]))
	}
}

// ignoredSettings gives the reason for each key that will not do what its author expects. No reason
// repeats a value.
func (r *Run) ignoredSettings() map[string]string {
	ignored := map[string]string{}
	for key, value := range r.Node.DriverInfo {
		if text, isText := value.(string); value == nil || (isText && strings.TrimSpace(text) == "") {
			continue
		}
		if why := r.whyIgnored(key); why != "" {
			ignored[key] = why
		} else if why := misspelling(key); why != "" {
			shown := strings.TrimSpace(keyStart.FindString(key))
			if shown != key {
				shown += "…"
			}
			ignored[shown] = why
		}
	}
	return ignored
}

// whyIgnored judges one of Ironic's keys that is set. It returns "" for any other key.
func (r *Run) whyIgnored(key string) string {
	node := r.Node
	value := plan.DriverInfoText(node, key)
	on, isBool := boolean.Parse(value)
	when := func(ignored bool, why string) string {
		if ignored {
			return why
		}
		return ""
	}
	switch key {
	case "config_via_removable", "config_via_floppy":
		return when(on || !isBool, "no configuration disk is attached; the agent gets its parameters "+
			"only in an ISO that unironic builds, so a deploy_iso must name the API itself")
	case model.DedicatedPowerKey:
		return when(!isBool, "it must be true or false, and counts as true")
	case "fast_track", model.IgnoreUUIDKey, "deploy_forces_oob_reboot":
		return when(!isBool, "it must be true or false")
	case "force_persistent_boot_device":
		return when(!isBool && !slices.Contains([]string{"always", "never", "default"}, strings.ToLower(value)),
			"it must be Always, Never or Default")
	case "deploy_kernel", "deploy_ramdisk", "rescue_kernel", "rescue_ramdisk":
		purpose, _, _ := strings.Cut(key, "_")
		kernel, ramdisk := plan.DriverInfoText(node, purpose+"_kernel"), plan.DriverInfoText(node, purpose+"_ramdisk")
		return when(kernel == "" || ramdisk == "",
			fmt.Sprintf("a kernel goes with its own ramdisk, so set both %[1]s_kernel and %[1]s_ramdisk", purpose))
	case plan.NoProxyKey:
		proxies, _ := plan.ImageProxiesOf(node)
		return when(len(proxies.ByScheme) == 0, "neither image_http_proxy nor image_https_proxy is set")
	case plan.UnresponsiveWaitKey:
		return when(plan.CheckUnresponsiveWait(node) != nil,
			fmt.Sprintf("it must be a whole number of seconds up to %d, and an update that needs it will be refused",
				plan.MaxPauseSeconds))
	case plan.AgentVerifyCAKey:
		if isBool {
			return ""
		}
		_, err := authorities.Read(value)
		return when(err != nil, "it is neither true, false nor a path at which this conductor can read "+
			"a PEM certificate, so an agent with TLS can be reached only if it sends its own certificate")
	case plan.MediaProtocolKey:
		scheme, _, _ := strings.Cut(r.mediaURL(), "://")
		return when(plan.BootStyleOf(node).IsVirtualMedia() && !strings.EqualFold(value, scheme), fmt.Sprintf(
			"virtual media is served to this BMC over %s; --media-url or driver_info %s chooses between "+
				"HTTP and HTTPS, and there is nothing else", strings.ToUpper(scheme), plan.ExternalURLKey))
	default:
		why := neverHonoured[key]
		for _, protocol := range registry.Protocols() {
			why = cmp.Or(why, protocol.IgnoredKeys[key])
		}
		return why
	}
}

// misspelling says what is wrong with a key that looks like a BMC's and is none, or returns "".
func misspelling(key string) string {
	var known, unlisted, prefixes []string
	for _, protocol := range registry.Protocols() {
		known = append(known, slices.Sorted(maps.Keys(protocol.Properties))...)
		unlisted, prefixes = append(unlisted, protocol.UnlistedKeys...), append(prefixes, protocol.Name)
	}
	if slices.Contains(known, key) || slices.Contains(unlisted, key) {
		return ""
	}
	word := strings.ToLower(strings.ReplaceAll(strings.TrimSpace(keyStart.FindString(key)), "-", "_"))
	prefix, rest, _ := strings.Cut(word, "_")
	prefixed := slices.Contains(prefixes, prefix)
	meant, fewest := "", 3
	if prefixed && plan.GeneralProperties[rest]+plan.MediaProperties[rest] != "" {
		meant, fewest = rest, 0
	}
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(word, candidate); edits < fewest {
			meant, fewest = candidate, edits
		}
	}
	switch {
	case meant != "":
		return "there is no such key, and " + meant + " may be the one that was meant"
	case prefixed:
		return "there is no such key; baremetal driver property list names those that there are"
	default:
		return ""
	}
}
