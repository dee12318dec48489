package steps

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

func TestBootModeComesFromCapabilitiesInAnySpelling(t *testing.T) {
	for _, capabilities := range []any{
		"boot_mode:bios", " cpu_vt:true , boot_mode : BIOS,", `{"boot_mode": "bios"}`, model.Object{"boot_mode": "bios"},
	} {
		assert.Equal(t, drivers.BootModeBIOS, bootMode(&model.Node{Properties: model.Object{"capabilities": capabilities}, BootMode: "uefi"}), capabilities)
	}
	able := model.Object{"capabilities": "boot_mode:bios,secure_boot:true"}
	assert.Equal(t, drivers.BootModeBIOS, bootMode(&model.Node{Properties: able}), "being able to boot securely is not asking to")
	assert.Equal(t, drivers.BootModeUEFI, bootMode(&model.Node{Properties: able, InstanceInfo: model.Object{"capabilities": model.Object{"secure_boot": true}}}))
	assert.Equal(t, drivers.BootModeBIOS, bootMode(&model.Node{BootMode: "bios"}))
	assert.Equal(t, drivers.BootModeUEFI, bootMode(&model.Node{}))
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

// Whatever interfaces a node has, its plans name only steps that exist, survive being stored, and
// check whose machine it is before they switch it.
func TestEveryPlanIsSound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pair := ByArch{"": "http://images/agent"}
	settings := Settings{DeployKernel: pair, DeployRamdisk: pair, Bootloader: pair}.WithDefaults()
	planned := map[string]bool{}
	for range 500 {
		hardware := registry.HardwareTypes()[random.IntN(len(registry.HardwareTypes()))]
		node := &model.Node{
			State: model.Enroll, Interfaces: map[string]string{},
			DriverInfo:   model.Object{"redfish_address": "bmc", "ipmi_address": "bmc"},
			InstanceInfo: model.Object{"image_source": "http://images/disk", "image_checksum": "00", "boot_iso": "http://images/live"},
		}
		for _, kind := range registry.InterfaceKinds() {
			node.Interfaces[kind] = hardware.Interfaces[kind][random.IntN(len(hardware.Interfaces[kind]))]
		}
		plans := map[string]*model.Plan{"deleted": UndeployPlan(node)}
		for _, verb := range []string{"manage", "provide", "clean", "inspect", "adopt", "active", "service", "rescue", "unrescue"} {
			arguments := Arguments{RequestedSteps: []model.RequestedStep{{Interface: "deploy", Name: "polish", Priority: 50}}}
			if plan, err := settings.PlanFor(verb, node, []*model.Port{{PXEEnabled: true}}, arguments); err == nil {
				plans[verb], planned[verb] = plan, true
			} else {
				require.True(t, model.Refused(err, model.Invalid), "%s: %v", verb, err)
			}
		}
		for verb, plan := range plans {
			for _, step := range plan.Steps {
				_, known := settings.Definition(step.Name)
				require.True(t, known, step.Name)
			}
			switches := slices.ContainsFunc(plan.Steps, func(step model.Step) bool { return step.Name == stepPowerOff || step.Name == stepBootAgent })
			require.True(t, !switches || Guarded(plan) || node.Interfaces["power"] == "fake", "%s with %v", verb, node.Interfaces)

			stored, err := json.Marshal(plan)
			require.NoError(t, err)
			var read model.Plan
			require.NoError(t, model.Decode(stored, &read))
			require.Equal(t, *plan, read)
		}
	}
	assert.Len(t, planned, 9)
}
