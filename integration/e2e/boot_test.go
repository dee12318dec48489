//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBootReachesAKernelWithOurParameters(t *testing.T) {
	for _, test := range []struct{ bootInterface, mode string }{
		{"redfish-virtual-media", "uefi"},
		{"redfish-virtual-media", "bios"},
		{"ipxe", "bios"},
		{"http-ipxe", "uefi"},
		{"pxe", "uefi"},
		{"pxe", "bios"},
	} {
		t.Run(test.bootInterface+" on "+test.mode, func(t *testing.T) {
			site := newSite(t, "probe.initrd", test.bootInterface, test.mode)

			provision(t, object{"target": "active"}, "wait call-back")

			firmware, cmdline, _ := strings.Cut(site.machine.serial.awaitReport(t, "firmware="), " cmdline=")
			assert.Equal(t, test.mode, firmware)
			parameters := map[string]string{}
			for word := range strings.FieldsSeq(cmdline) {
				name, value, _ := strings.Cut(word, "=")
				parameters[name] = value
			}
			assert.Contains(t, strings.Fields(cmdline), siteParameter)
			assert.Equal(t, apiURL, parameters["ipa-api-url"])
			token := parameters["ipa-agent-token"]
			if test.bootInterface == "redfish-virtual-media" {
				assert.GreaterOrEqual(t, len(token), 32, "the agent ignores a shorter token")
				cmdline = strings.ReplaceAll(cmdline, "token="+token, "token=***")
			} else {
				assert.Empty(t, token, "anyone can fetch a network boot's script")
			}
			t.Logf("the %s kernel printed: %s", firmware, cmdline)
		})
	}
}

func TestRamdiskDeployBootsTheUsersKernel(t *testing.T) {
	site := newSite(t, "agent.initrd", "redfish-virtual-media", "uefi")
	setField(t, "/deploy_interface", "ramdisk")
	setField(t, "/instance_info", object{
		"kernel":                   imagesURL + "/vmlinuz",
		"ramdisk":                  imagesURL + "/probe.initrd",
		"ramdisk_kernel_arguments": "console=ttyS0 quiet ds=nocloud;s=http://seed/$id&x",
	})

	provision(t, object{"target": "active"}, "active")

	cmdline := site.machine.serial.awaitReport(t, "firmware=uefi cmdline=")
	assert.Contains(t, strings.Fields(cmdline), "ds=nocloud;s=http://seed/$id&x", "GRUB must not take it for script")
	assert.NotContains(t, cmdline, "ipa-agent-token")
	t.Logf("the kernel printed: %s", cmdline)
}
