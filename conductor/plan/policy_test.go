package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestAPlanIsTheSameWhoeverAcceptedIt(t *testing.T) {
	t.Parallel()
	node := &model.Node{
		State: model.Enroll, DriverInfo: model.Object{"redfish_address": "bmc"},
		Interfaces: map[string]string{
			"power": "redfish", "management": "redfish", "boot": "redfish-virtual-media", "deploy": "direct",
			"inspect": "agent",
		},
	}
	settings := func(on bool) Settings {
		image := ByArch{"": "http://images.example/file"}
		return Settings{
			SkipAutomatedClean: on, FastTrack: on, VerifyBMCClock: on,
			DeployKernel: image, DeployRamdisk: image, Bootloader: image,
		}
	}
	for _, verb := range []string{"manage", "inspect", "provide"} {
		for _, on := range []bool{false, true} {
			planBy := func(s Settings) *model.Plan {
				plan, err := s.PlanFor(verb, node, nil, Arguments{})
				require.NoError(t, err)
				return plan
			}
			conductor, want := settings(on), planBy(settings(on))
			assert.Equal(t, want, planBy(Settings{}.Under(new(conductor.Policy()))), verb)

			accepted, begun := planBy(settings(!on)), planBy(settings(!on))
			require.NotEqual(t, want, accepted, verb)
			conductor.Replan(node, accepted)
			assert.Equal(t, want, accepted, verb)
			begun.Next = 1
			conductor.Replan(node, begun)
			assert.Equal(t, planBy(settings(!on)).Steps, begun.Steps, verb)
		}
	}
}
