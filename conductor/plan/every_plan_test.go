package plan

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers/registry"
)

// Whatever interfaces a node has, its plans survive being stored, and check whose machine it is before they
// switch it.
func TestEveryPlanIsSound(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	pair := ByArch{"": "http://images/agent"}
	settings := Settings{DeployKernel: pair, DeployRamdisk: pair, Bootloader: pair}.WithDefaults()
	planned := map[string]bool{}
	for range 500 {
		hardware := registry.HardwareTypes()[random.IntN(len(registry.HardwareTypes()))]
		node := &model.Node{
			State: model.Enroll, Interfaces: map[string]string{},
			DriverInfo: model.Object{"redfish_address": "bmc", "ipmi_address": "bmc"},
			InstanceInfo: model.Object{
				"image_source": "http://images/disk", "image_checksum": "00", "boot_iso": "http://images/live",
			},
		}
		for _, kind := range registry.InterfaceKinds() {
			node.Interfaces[kind] = hardware.Interfaces[kind][random.IntN(len(hardware.Interfaces[kind]))]
		}
		plans := map[string]*model.Plan{"deleted": Undeploy(node)}
		for _, verb := range []string{
			"manage", "provide", "clean", "inspect", "adopt", "active", "service", "rescue", "unrescue",
		} {
			arguments := Arguments{
				RequestedSteps: []model.RequestedStep{{Interface: "deploy", Name: "polish", Priority: 50}},
			}
			if work, err := settings.PlanFor(verb, node, []*model.Port{{PXEEnabled: true}}, arguments); err == nil {
				plans[verb], planned[verb] = work, true
			} else {
				require.True(t, model.Refused(err, model.Invalid), "%s: %v", verb, err)
			}
		}
		for verb, work := range plans {
			switches := slices.ContainsFunc(work.Steps, func(step model.Step) bool {
				return step.Name == StepPowerOff || step.Name == StepBootAgent
			})
			require.True(t, !switches || Guarded(work) || node.Interfaces["power"] == "fake",
				"%s with %v", verb, node.Interfaces)

			stored, err := json.Marshal(work)
			require.NoError(t, err)
			var read model.Plan
			require.NoError(t, model.Decode(stored, &read))
			require.Equal(t, *work, read)
		}
	}
	assert.Len(t, planned, 9)
}
