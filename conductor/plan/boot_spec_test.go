package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

func TestWhereTheBMCFetchesAReadyMadeISO(t *testing.T) {
	t.Parallel()
	const origin = "https://images.example/live.iso"
	tests := map[string]struct{ service, node, iso, want string }{
		"from the cache by default":            {"", "", origin, ""},
		"from the origin if the service says":  {"http", "", origin, origin},
		"from the origin if the node says":     {"local", "HTTP", origin, origin},
		"from the cache if the node says":      {"http", "local", origin, ""},
		"from the cache if only we can see it": {"http", "", "file:///srv/live.iso", ""},
	}
	for name, test := range tests {
		node := &model.Node{DriverInfo: map[string]any{"ramdisk_image_download_source": test.node}}
		got := Settings{ISODownloadSource: test.service}.OriginISO(node,
			pxe.Spec{Method: pxe.MethodFile, ISO: test.iso})
		assert.Equal(t, test.want, got, name)
	}
}

func TestWhichImagesBootTheAgent(t *testing.T) {
	t.Parallel()
	settings := Settings{
		DeployKernel: ByArch{"": "default"}, DeployRamdisk: ByArch{"": "default"}, Bootloader: ByArch{"": "esp"},
	}
	for name, test := range map[string]struct {
		boot, purpose string
		keys          []string
		want          string
	}{
		"the deprecated name of the rescue ISO": {"redfish-virtual-media", "rescue", []string{"redfish_rescue_iso", "deploy_iso"}, "redfish_rescue_iso"},
		"the deprecated name of the deploy ISO": {"redfish-virtual-media", "rescue", []string{"redfish_deploy_iso"}, "redfish_deploy_iso"},
		"the rescue pair before the deploy ISO": {"redfish-virtual-media", "rescue", []string{"rescue_kernel", "rescue_ramdisk", "deploy_iso"}, "rescue_kernel"},
		"no ISO over the network":               {"ipxe", "rescue", []string{"rescue_iso", "deploy_kernel", "deploy_ramdisk"}, "deploy_kernel"},
		"half a pair":                           {"ipxe", "deploy", []string{"deploy_kernel"}, "default"},
	} {
		node := &model.Node{DriverInfo: model.Object{}, Interfaces: map[string]string{"boot": test.boot}}
		for _, key := range test.keys {
			node.DriverInfo[key] = key
		}
		spec, err := settings.AgentSpec(node, test.purpose)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, spec.ISO+spec.Kernel, name)
	}
}

func TestBootModeComesFromCapabilitiesInAnySpelling(t *testing.T) {
	for _, capabilities := range []any{
		"boot_mode:bios", " cpu_vt:true , boot_mode : BIOS,", `{"boot_mode": "bios"}`, model.Object{"boot_mode": "bios"},
	} {
		assert.Equal(t, drivers.BootModeBIOS,
			Settings{}.BootModeOf(&model.Node{Properties: model.Object{"capabilities": capabilities}, BootMode: "uefi"}),
			capabilities)
	}
	able := model.Object{"capabilities": "boot_mode:bios,secure_boot:true"}
	assert.Equal(t, drivers.BootModeBIOS, Settings{}.BootModeOf(&model.Node{Properties: able}),
		"being able to boot securely is not asking to")
	assert.Equal(t, drivers.BootModeUEFI, Settings{}.BootModeOf(&model.Node{Properties: able,
		InstanceInfo: model.Object{"capabilities": model.Object{"secure_boot": true}}}))
	assert.Equal(t, drivers.BootModeBIOS, Settings{}.BootModeOf(&model.Node{BootMode: "bios"}))
	assert.Equal(t, drivers.BootModeUEFI, Settings{}.BootModeOf(&model.Node{}))

	bios := Settings{}.Under(new(Settings{DefaultBootMode: "bios"}.Policy()))
	assert.Equal(t, drivers.BootModeBIOS, bios.BootModeOf(&model.Node{}))
	assert.Equal(t, drivers.BootModeUEFI, bios.BootModeOf(&model.Node{BootMode: "uefi"}))
	assert.Equal(t, drivers.BootModeUEFI, bios.BootModeOf(&model.Node{Properties: model.Object{"cpu_arch": "arm64"}}))
	tried := &model.Node{State: model.Deploying, Learned: model.Learned{DeployedBootMode: "uefi"}}
	assert.Equal(t, drivers.BootModeBIOS, bios.BootModeOf(tried), "a new deploy follows the corrected flag")
}

func FuzzCapability(f *testing.F) {
	for _, seed := range []string{"a:b,boot_mode:uefi", `{"boot_mode": 1}`, "null", "[", ":,:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value := capability(&model.Node{Properties: model.Object{"capabilities": text}}, "boot_mode")
		assert.Equal(t, strings.TrimSpace(value), value)
	})
}
