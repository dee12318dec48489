package steps

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers/agent"
)

func runWithInfo(info model.Object) *Run {
	return &Run{
		Tools: &Tools{Settings: plan.Settings{BootURL: "http://boot.example"}}, Plan: &model.Plan{},
		Node: &model.Node{
			DriverInfo: info,
			Interfaces: map[string]string{"boot": "redfish-virtual-media", "firmware": "redfish"},
		},
	}
}

func TestIgnoredSettingsAreNamedWithoutTheirValue(t *testing.T) {
	t.Parallel()
	const value = "hunter2"
	for key, says := range map[string]string{
		"cleaning_network": "no port", "inspection_network": "no port", "provisioning_network": "no port",
		"rescuing_network": "no port", "servicing_network": "no port", "fail_on_binding_failure": "no port",
		"cleaning_runbook": "--cleaning-runbook-from-node", "ipmi_terminal_port": "no console", "pxe_template": "own boot scripts",
		"config_via_removable": "no configuration disk", "config_via_floppy": "no configuration disk",
		"vmedia_transport_protocol": "over HTTP;", "agent_verify_ca": "PEM certificate",
		"firmware_update_unresponsive_bmc_wait": "whole number", "image_no_proxy": "image_http_proxy",
		"has_dedicated_power_supply": "counts as true", "fast_track": "true or false", "deploy_forces_oob_reboot": "true or false",
		"force_persistent_boot_device": "Always", "rescue_ramdisk": "set both rescue_kernel",
		"redfish_pasword": "redfish_password may be", "Redfish-Username": "redfish_username may be",
		"impi_address": "ipmi_address may be", "redfish_deploy_kernel": "deploy_kernel may be",
		"ipmi_colour": "no such key;",
	} {
		run := runWithInfo(model.Object{key: value})
		run.warnOfIgnoredSettings()
		require.Len(t, run.Effects.Warnings, 1, key)
		warning := run.Effects.Warnings[0]
		assert.Equal(t, "setting_ignored", warning.Code)
		assert.Contains(t, warning.Text, "driver_info "+key+" is ignored: ")
		assert.Contains(t, warning.Text, says)
		assert.NotContains(t, warning.Text, value)
	}

	assert.Equal(t, []string{"redfish_password…"},
		slices.Collect(maps.Keys(runWithInfo(model.Object{"redfish_password:" + value: true}).ignoredSettings())))
}

func TestHonouredSettingsGetNoWarning(t *testing.T) {
	t.Parallel()
	info := model.Object{
		"vmedia_transport_protocol": "https", "external_http_url": "https://boot.example", "agent_verify_ca": false,
		"config_via_removable": "False", "firmware_update_unresponsive_bmc_wait": json.Number("300"),
		"fast_track":                   "yes",
		"force_persistent_boot_device": "Default", "deploy_forces_oob_reboot": true,
		"has_dedicated_power_supply": true,
		"pxe_template":               " ", "cleaning_network": nil, "rack": "of the operator's own",
	}
	for _, key := range []string{
		"redfish_address", "redfish_system_id", "redfish_username", "redfish_password", "redfish_verify_ca",
		"redfish_auth_type", "redfish_tls_minimum_version", "redfish_tls_ciphers", "redfish_deploy_iso",
		"redfish_rescue_iso", "ipmi_address", "ipmi_port", "ipmi_username", "ipmi_password", "ipmi_priv_level",
		"ipmi_protocol_version", "ipmi_cipher_suite", "ipmi_force_boot_device", "ipmi_disable_boot_timeout",
		"ipmi_hex_kg_key", "ipmi_bridging", "ipmi_local_address", "ipmi_transit_channel", "ipmi_transit_address",
		"ipmi_target_channel", "ipmi_target_address", "ipmi_verify_ca", "deploy_kernel", "deploy_ramdisk",
		"deploy_iso", "rescue_kernel", "rescue_ramdisk", "rescue_iso", "bootloader", "kernel_append_params",
		"image_download_source", "image_pull_secret", "image_http_proxy", "image_https_proxy", "image_no_proxy",
		"redfish_console", "redfish_console_port", "redfish_console_fingerprint", plan.AwaitedKey,
	} {
		info[key] = "x"
	}
	assert.Empty(t, runWithInfo(info).ignoredSettings())
}

func TestManyIgnoredKeysDoNotFloodTheHistory(t *testing.T) {
	t.Parallel()
	info := model.Object{}
	for i := range 500 {
		info[fmt.Sprint("ipmi_", i)] = i
	}
	run := runWithInfo(info)
	run.warnOfIgnoredSettings()
	require.Len(t, run.Effects.Warnings, maxIgnoredWarnings+1)
	assert.Contains(t, run.Effects.Warnings[maxIgnoredWarnings].Text, "480 more")
}

func TestAnySlipOfOneLetterIsNoticed(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		key := []string{"redfish_system_id", "redfish_password", "ipmi_priv_level"}[random.IntN(3)]
		at := random.IntN(len(key))
		slip := key[:at] + []string{"", "z", "z" + key[at:at+1]}[random.IntN(3)] + key[at+1:]
		require.Contains(t, misspelling(slip), key+" may be", slip)
	}
}

func TestImageProxiesReachTheAgent(t *testing.T) {
	t.Parallel()
	run := runWithInfo(model.Object{
		"image_http_proxy": "me:hunter2@proxy.example:3128", "image_https_proxy": " https://proxy.example ",
		"image_no_proxy": ".lab,192.0.2.1",
	})
	run.Plan.Image, run.Store = &model.Image{URL: "http://images.example/disk.raw"}, &memoryStore{}
	arguments, err := run.writeImageArguments(t.Context())
	require.NoError(t, err)
	info, _ := arguments["image_info"].(agent.ImageInfo)
	assert.Equal(t, map[string]string{
		"http": "http://me:hunter2@proxy.example:3128", "https": "https://proxy.example",
	}, info.Proxies)
	assert.Equal(t, ".lab,192.0.2.1", info.NoProxy)
}
