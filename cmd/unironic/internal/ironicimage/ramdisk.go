package ironicimage

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// byArch maps an architecture to a URL. The key "" serves all others.
type byArch map[string]string

func (urls byArch) flag() string {
	var entries []string
	for _, arch := range slices.Sorted(maps.Keys(urls)) {
		entries = append(entries, strings.TrimPrefix(arch+"="+urls[arch], "="))
	}
	return strings.Join(entries, ",")
}

func (c *Container) addRamdisk(flags map[string]string) {
	flags["file-root"] = c.path("/shared/html/images") + "," + c.path("/templates")
	if more := c.text("UNIRONIC_FILE_ROOT"); more != "" {
		flags["file-root"] += "," + more
	}
	flags["deploy-kernel"] = c.agentFiles("DEPLOY_KERNEL", ".kernel").flag()
	flags["deploy-ramdisk"] = c.agentFiles("DEPLOY_RAMDISK", ".initramfs").flag()
	flags["kernel-params"] = c.kernelLine()
	flags["inspection-kernel-params"] = cmp.Or(c.text("OS_INSPECTOR__EXTRA_KERNEL_PARAMS"), c.inspectionLine())
	flags["disable-deep-image-inspection"] = strconv.FormatBool(
		c.enabled(false, "OS_CONDUCTOR__DISABLE_DEEP_IMAGE_INSPECTION", "DISABLE_DEEP_IMAGE_INSPECTION"))
	flags["permitted-image-formats"] = c.text("OS_CONDUCTOR__PERMITTED_IMAGE_FORMATS")
	if custom := c.loaderFolder(); exists(custom) {
		flags["loader-dir"] = custom
	}

	bootloaders := c.filesByArch("/templates/uefi_esp_", ".img")
	ownArch := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	if given := c.text("BOOTLOADER"); given != "" {
		delete(bootloaders, ownArch)
		bootloaders[""] = given
	} else if own := bootloaders[ownArch]; own != "" {
		bootloaders[""] = own
	}
	flags["bootloader"] = bootloaders.flag()
}

// agentFiles prefers variables to the files that the downloader left.
func (c *Container) agentFiles(variable, extension string) byArch {
	const downloaded = "/shared/html/images/ironic-python-agent"
	urls := c.filesByArch(downloaded+"_", extension)
	if file := c.path(downloaded + extension); exists(file) {
		urls[""] = "file://" + file
	}
	for name, url := range c.variables {
		arch, found := strings.CutPrefix(name, variable+"_URL")
		if found && url != "" && (arch == "" || arch[0] == '_') {
			urls[strings.ToLower(strings.TrimPrefix(arch, "_"))] = url
		}
	}
	for entry := range strings.SplitSeq(c.text(variable+"_BY_ARCH"), ",") {
		if arch, url, _ := strings.Cut(entry, ":"); strings.Contains(url, "://") {
			urls[strings.TrimSpace(arch)] = strings.TrimSpace(url)
		} else if strings.TrimSpace(entry) != "" {
			c.refuse("%s_BY_ARCH must have the form ARCH:URL,ARCH:URL", variable)
		}
	}
	return urls
}

func (c *Container) filesByArch(prefix, extension string) byArch {
	urls := byArch{}
	prefix = c.path(prefix)
	files, _ := filepath.Glob(prefix + "*" + extension) // fails only on a malformed pattern
	for _, file := range files {
		urls[strings.TrimSuffix(strings.TrimPrefix(file, prefix), extension)] = "file://" + file
	}
	return urls
}

func (c *Container) kernelLine() string {
	line := []string{"nofb nomodeset vga=normal", "ipa-insecure=" + cmp.Or(c.text("IRONIC_IPA_INSECURE"), "1")}
	if !c.enabled(true, "IRONIC_IPA_INSECURE") {
		c.log.Warn().Str("variable", "IRONIC_IPA_INSECURE").
			Msg("no certificate is added to the ramdisk, which must already trust the API's")
	}
	hostFIPS, _ := os.ReadFile(c.path("/proc/sys/crypto/fips_enabled")) // most kernels have none
	for _, parameter := range [][2]string{
		{"fips", cmp.Or(strings.TrimSpace(string(hostFIPS)), c.text("ENABLE_FIPS_IPA"))},
		{"systemd.journald.forward_to_console", cmp.Or(c.text("IPA_FORWARD_CONSOLE"), "yes")},
	} {
		if parameter[1] != "" {
			line = append(line, parameter[0]+"="+parameter[1])
		}
	}
	if key := c.text("IRONIC_RAMDISK_SSH_KEY"); key != "" {
		line = append(line, `sshkey="`+key+`"`)
	}
	return strings.TrimSpace(strings.Join(append(line, c.text("IRONIC_KERNEL_PARAMS", "UNIRONIC_KERNEL_PARAMS")), " "))
}

// inspectionLine is for the boots that inspect. An agent that is given collectors inspects, whatever it was booted for.
func (c *Container) inspectionLine() string {
	return strings.Join([]string{
		"ipa-inspection-collectors=" + cmp.Or(c.text("IRONIC_IPA_COLLECTORS"), "default,logs"),
		"ipa-enable-vlan-interfaces=" +
			cmp.Or(c.text("IRONIC_ENABLE_VLAN_INTERFACES", "IRONIC_INSPECTOR_VLAN_INTERFACES"), "all"),
		"ipa-inspection-dhcp-all-interfaces=" + cmp.Or(c.text("IRONIC_IPA_INSPECTION_DHCP_ALL_INTERFACES"), "1"),
		"ipa-collect-lldp=" + cmp.Or(c.text("IRONIC_IPA_COLLECT_LLDP"), "1"),
	}, " ")
}
