package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestKernelLines(t *testing.T) {
	t.Parallel()
	const iso, fixed, ram = "redfish-virtual-media", "selinux=0 troubleshoot=0 text", "root=/dev/ram0 text"
	const key, own = "kernel_append_params", "ramdisk_kernel_arguments"
	settings := Settings{
		KernelParams: "site", DeployKernel: ByArch{"": "k"}, DeployRamdisk: ByArch{"": "r"}, Bootloader: ByArch{"": "e"},
	}
	for name, test := range map[string]struct {
		boot, mode         string
		driver, instance   model.Object
		agentGets, ownGets string
	}{
		"the network":       {"ipxe", "uefi", nil, nil, fixed + " site", ram + " site"},
		"a UEFI ISO":        {iso, "uefi", nil, nil, "site", ram},
		"a BIOS ISO":        {iso, "bios", nil, model.Object{own: "own"}, "text site", ram + " own"},
		"both, in order":    {"pxe", "bios", model.Object{key: "a %default%"}, model.Object{own: "own"}, fixed + " a site", ram + " a site own"},
		"the instance wins": {"ipxe", "uefi", model.Object{key: "a"}, model.Object{key: "b"}, fixed + " b", ram + " b"},
		"empty counts":      {"ipxe", "uefi", model.Object{key: "a"}, model.Object{key: ""}, fixed, ram},
		"null does not":     {iso, "uefi", model.Object{key: "a"}, model.Object{key: nil}, "a", ram + " a"},
		"an ISO has one":    {iso, "uefi", model.Object{key: "a"}, model.Object{own: "own"}, "a", ram + " own"},
	} {
		node := &model.Node{
			Interfaces: map[string]string{"boot": test.boot}, BootMode: test.mode, DriverInfo: test.driver,
			InstanceInfo: model.CloneObject(test.instance), NetworkData: model.Object{"links": []any{}},
		}
		node.InstanceInfo["kernel"], node.InstanceInfo["ramdisk"] = "k", "r"
		agent, err := settings.AgentSpec(node, "deploy")
		require.NoError(t, err, name)
		assert.Equal(t, test.agentGets, strings.Join(agent.Params, " "), name)
		instance, err := settings.InstanceSpec(node)
		require.NoError(t, err, name)
		assert.Equal(t, test.ownGets, strings.Join(instance.Params, " "), name)
		assert.Equal(t, test.boot == iso, len(instance.NetworkData) > 0, name)
	}
}

func TestAnInstanceMayBringItsBootLoader(t *testing.T) {
	t.Parallel()
	spec, err := service.InstanceSpec(newNode(instanceInfo(`'kernel': 'k', 'ramdisk': 'r', 'bootloader': 'own'`)))
	require.NoError(t, err)
	assert.Equal(t, "own", spec.Bootloader)
}
