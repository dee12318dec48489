package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/agent"
	"unironic/drivers/registry"
	"unironic/pxe"
)

func TestValidate(t *testing.T) {
	ramdisk, badWait := using("deploy", "ramdisk"), driverInfo(`'`+UnresponsiveWaitKey+`': 'x'`)
	for name, test := range map[string]struct {
		kind string
		node change
		says string
	}{
		"a BMC":                  {"power", nil, ""},
		"no address":             {"power", driverInfo(`'redfish_address': ''`), "redfish_address"},
		"an awaited password":    {"management", noPassword, "--driver-info redfish_password=PASSWORD"},
		"a password since given": {"power", all(noPassword, driverInfo(`'redfish_username': 'u', 'redfish_password': 'p'`)), ""},
		"another BMC's password": {"power", all(noPassword, simpleBMC), ""},
		"a fake":                 {"deploy", all(fakeHardware, instanceInfo(`'image_source': ''`)), ""},
		"a disabled interface":   {"bios", simpleBMC, "does not support bios"},
		"a bad wait":             {"firmware", badWait, UnresponsiveWaitKey},
		"a bad wait, unused":     {"power", badWait, ""},

		"an unknown boot mode":    {"boot", properties(`'capabilities': 'boot_mode:efi'`), `capability is "efi"`},
		"HTTP boot without UEFI":  {"boot", all(using("boot", "http"), instanceInfo(`'deploy_boot_mode': 'BIOS'`)), "needs the uefi boot mode"},
		"an unclosed quote":       {"rescue", driverInfo(`'kernel_append_params': 'a=\'b'`), "kernel parameters"},
		"an external URL":         {"boot", driverInfo(`'external_http_url': 'http://[2001:db8::1]:80'`), ""},
		"one with a query":        {"boot", driverInfo(`'external_http_url': 'http://h?x'`), "external_http_url must"},
		"a ramdisk deploy":        {"deploy", all(ramdisk, instanceInfo(`'kernel': 'k', 'ramdisk': 'r'`)), ""},
		"one with no ramdisk":     {"deploy", all(ramdisk, instanceInfo(`'kernel': 'k'`)), "needs boot_iso, or kernel and ramdisk"},
		"an ISO that cannot boot": {"deploy", all(liveISO, using("boot", "pxe")), "cannot boot an ISO"},

		"no image":                {"deploy", instanceInfo(`'image_source': ''`), "has no image_source"},
		"a custom agent has none": {"deploy", all(using("deploy", "custom-agent"), instanceInfo(`'image_source': ''`)), ""},
		"an image by FTP":         {"deploy", instanceInfo(`'image_source': 'ftp://i'`), "an http, https, file or oci URL"},
		"no checksum":             {"deploy", instanceInfo(`'image_checksum': ''`), "needs image_checksum"},
		"an unknown source":       {"deploy", driverInfo(`'image_download_source': 'nfs'`), `source is "nfs"`},
		"an unknown type":         {"deploy", instanceInfo(`'image_type': 'tar'`), `image_type is "tar"`},
		"a bad proxy":             {"deploy", driverInfo(`'image_http_proxy': 'socks5://p'`), "image_http_proxy"},
		"a partition of no size":  {"deploy", instanceInfo(`'kernel': 'k'`), "needs root_gb"},
		"a size that is no size":  {"deploy", instanceInfo(`'image_type': 'partition', 'root_gb': -1`), "root_gb in instance_info must"},
		"a bad hint":              {"deploy", properties(`'root_device': {'colour': 'red'}`), "colour"},
		"the instance's hints win": {
			"deploy", all(properties(`'root_device': {'colour': 'red'}`), instanceInfo(`'root_device': {'serial': 's'}`)), "",
		},
	} {
		assertError(t, service.Validate(test.kind, newNode(test.node), pxePort), test.says, name)
	}
}

func TestABootNeedsItsImagesAndANetworkBootAPort(t *testing.T) {
	assert.ErrorContains(t, Settings{}.Validate("boot", newNode(), nil), "the agent's images are missing")
	noLoader := service
	noLoader.Bootloader = nil
	assert.NoError(t, noLoader.Validate("boot", newNode(), nil), "the conductor builds one")
	assert.NoError(t, noLoader.Validate("boot", newNode(simpleBMC), pxePort))
	assert.ErrorContains(t, service.Validate("boot", newNode(simpleBMC), []*model.Port{{}}), "a port with pxe_enabled")
}

func TestTheAgentsBootFollowsTheNode(t *testing.T) {
	settings := service
	settings.KernelParams, settings.DeployKernel = "nofb", ByArch{"": "kernel", "aarch64": "arm-kernel"}
	node := newNode(properties(`'cpu_arch': 'arm64'`), driverInfo(`'kernel_append_params': '%default% quiet'`))
	node.NetworkData = object(`'links': []`)
	spec, err := settings.AgentSpec(node, "deploy")
	require.NoError(t, err)
	assert.Equal(t, pxe.Spec{
		Method: pxe.MethodISO, UEFI: true, Arch: "aarch64", Kernel: "arm-kernel", Ramdisk: "ramdisk", Bootloader: "esp",
		Params: []string{"nofb", "quiet"}, NetworkData: []byte(`{"links":[]}`),
	}, spec)
}

func TestWhichImagesGoThroughTheCache(t *testing.T) {
	for _, test := range []struct {
		members           string
		byDefault, cached bool
	}{
		{"", false, false},
		{"", true, true},
		{`'image_download_source': 'HTTP'`, true, false},
		{`'image_download_source': 'local'`, false, true},
		{`'image_source': 'file:///i', 'image_checksum': '', 'image_download_source': 'http'`, false, true},
		{`'image_source': 'oci://r/i', 'image_checksum': ''`, true, false},
	} {
		image, err := Settings{CacheImages: test.byDefault}.ImageRequest(newNode(instanceInfo(test.members)))
		require.NoError(t, err, test.members)
		assert.Equal(t, test.cached, image.Cached, test.members)
	}
}

func TestAPartitionImagesLayout(t *testing.T) {
	layout, err := Settings{}.PartitionLayout(newNode(instanceInfo(`'kernel': 'k', 'root_gb': '10', 'swap_mb': 512,
		'ephemeral_gb': 2, 'preserve_ephemeral': 'yes', 'capabilities': {'disk_label': 'GPT'}`)))
	require.NoError(t, err)
	assert.Equal(t, &agent.Layout{
		RootGB: 10, RootMB: 10240, SwapMB: 512, EphemeralMB: 2048, EphemeralFormat: "ext4", PreserveEphemeral: true,
		BootMode: "uefi", BootOption: "local", DiskLabel: "gpt",
	}, layout)
}

func TestAProxyNeedsNoScheme(t *testing.T) {
	proxies, err := ImageProxiesOf(newNode(driverInfo(`'image_https_proxy': 'u:p@proxy:3128', 'image_no_proxy': '.site'`)))
	require.NoError(t, err)
	assert.Equal(t, ImageProxies{
		ByScheme: map[string]string{"https": "http://u:p@proxy:3128"}, Except: ".site",
	}, proxies)
}

func TestForcePersistentBootDevice(t *testing.T) {
	for value, want := range map[string][2]bool{
		`'Always'`: {true, true}, `true`: {true, true}, `'Never'`: {false, false}, `'Default'`: {false, true}, `null`: {false, true},
	} {
		node := newNode(driverInfo(`'force_persistent_boot_device': ` + value))
		assert.Equal(t, want, [2]bool{OverridePersists(node, false), OverridePersists(node, true)}, value)
	}
}

func TestAConfigDriveIsStoredAsText(t *testing.T) {
	for _, test := range []struct {
		given      any
		want, says string
	}{
		{nil, "", ""},
		{model.Object{}, "", ""},
		{" http://drives/1\n", "http://drives/1", ""},
		{object(`'user_data': 'x'`), `{"user_data":"x"}`, ""},
		{object(`'userdata': 'x'`), "", "Invalid configdrive"},
		{[]any{}, "", "must be a URL, base64 text or an object"},
	} {
		stored, err := StorableConfigDrive(newNode(), test.given)
		assertError(t, err, test.says, test.want)
		assert.Equal(t, test.want, stored)
	}
}

func TestADriverListsOnlyTheKeysThatItsBMCCanUse(t *testing.T) {
	for driver, want := range map[string][]bool{
		"redfish": {true, true, true, true}, "ipmi": {true, true, false, false}, "manual-management": {true, false, false, false},
	} {
		hardware, _ := registry.HardwareTypeNamed(driver)
		var listed []bool
		for _, key := range []string{"deploy_kernel", driver + "_address", "deploy_iso", UnresponsiveWaitKey} {
			listed = append(listed, Properties(hardware)[key] != "")
		}
		assert.Equal(t, want, listed, driver)
	}
}

func TestAMissingCapabilityIsRefusedAsUnsupported(t *testing.T) {
	assert.NoError(t, Require[drivers.VirtualMedia](newNode(), "management", "virtual media"))
	err := Require[drivers.VirtualMedia](newNode(simpleBMC), "management", "virtual media")
	assert.True(t, model.Refused(err, model.Unsupported))
	assert.ErrorContains(t, err, "does not support virtual media with the management interface ipmitool")
}

func TestAnAgentLooksForItsBMCOnlyWhereItCanFindOne(t *testing.T) {
	config := service.AgentConfig(newNode(), "token")
	assert.Equal(t, []any{true, "token"}, []any{config["agent_skip_bmc_detect"], config["agent_token"]})
	config = service.AgentConfig(newNode(simpleBMC), "")
	assert.Equal(t, []any{false, nil}, []any{config["agent_skip_bmc_detect"], config["agent_token"]})
}
