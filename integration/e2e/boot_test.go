//go:build e2e

package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBootReachesAKernelWithOurParameters(t *testing.T) {
	for _, how := range []setup{
		{bootInterface: virtualMedia},
		{bootInterface: virtualMedia, esp: "esp.img"},
		{bootInterface: virtualMedia, bios: true},
		{bootInterface: "ipxe", bios: true},
		{bootInterface: "http-ipxe"},
		{bootInterface: "pxe"},
		{bootInterface: "pxe", bios: true},
		{bootInterface: "pxe", secureBoot: true},
		{bootInterface: "http", secureBoot: true},
		{bootInterface: virtualMedia, aarch64: true, secureBoot: true},
		{bootInterface: "pxe", aarch64: true, secureBoot: true},
		{bootInterface: "ipxe", ipv6: true},
		{bootInterface: "pxe", ipv6: true},
	} {
		t.Run(how.String(), func(t *testing.T) {
			site := newSite(t, "probe.initrd", how)

			provision(t, object{"target": "active"}, "wait call-back")

			firmware, cmdline, _ := strings.Cut(site.machine.serial.awaitReport(t, "firmware="), " cmdline=")
			assert.Equal(t, how.mode(), firmware)
			assert.Equal(t, how.arch(), site.machine.serial.awaitReport(t, "arch="))
			assert.Equal(t, strconv.FormatBool(how.secureBoot), site.machine.serial.awaitReport(t, "secure_boot="))
			parameters := map[string]string{}
			for word := range strings.FieldsSeq(cmdline) {
				name, value, _ := strings.Cut(word, "=")
				parameters[name] = value
			}
			assert.Contains(t, strings.Fields(cmdline), siteParameter)
			assert.Equal(t, how.apiURL(), parameters["ipa-api-url"])
			token := parameters["ipa-agent-token"]
			if how.bootInterface == virtualMedia {
				assert.GreaterOrEqual(t, len(token), 32, "the agent ignores a shorter token")
				cmdline = strings.ReplaceAll(cmdline, "token="+token, "token=***")
			} else {
				assert.Empty(t, token, "anyone can fetch a network boot's script")
			}
			t.Logf("the %s %s kernel printed: %s", how.arch(), firmware, cmdline)
		})
	}
}

func TestRamdiskDeployBootsTheUsersKernel(t *testing.T) {
	site := newSite(t, "agent.initrd", setup{bootInterface: virtualMedia})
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
