package steps

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

func TestFirmwareImages(t *testing.T) {
	t.Parallel()
	update := func(fields string) planner {
		return outOfBand(`firmware.update {"settings": [{"component": "bios", ` + fields + `}]}`)
	}
	imageIs := func(want string) func(*testing.T, *rig) {
		return func(t *testing.T, r *rig) { assert.Equal(t, r.withOrigin(want), r.bmc.image) }
	}
	servedByUs := func(t *testing.T, r *rig) {
		work := r.store.load()
		require.Len(t, work.Firmware, 1)
		secret := work.Firmware[0].Secret
		assert.Equal(t, bootURL+"/redfish/firmware/"+r.node.UUID+"/"+secret+"/new.bin", r.bmc.image)
		pin, err := ServedFirmware(&model.Plan{Suspended: work}, secret)
		require.NoError(t, err)
		assert.Equal(t, r.digest("/new.bin"), pin.SHA256)
		_, err = ServedFirmware(work, "another secret")
		assert.ErrorIs(t, err, pxe.ErrNoBoot)
	}
	networkBoot := func(r *rig) { r.node.Interfaces["boot"] = "ipxe" }
	const once = "update bios"
	runCases(t, outOfBand(updateBIOS), map[string]stepCase{
		"a BMC that fetches our ISOs gets our copy": {writes: once, then: servedByUs},
		"another gets the origin": {
			given: networkBoot, writes: once, then: imageIs("ORIGIN/new.bin"),
		},
		"unless the client asks for our copy": {
			given: networkBoot, plan: update(`"url": "ORIGIN/new.bin", "source": "local"`), writes: once,
			then: servedByUs,
		},
		"the client may ask for the origin": {
			plan: update(`"url": "ORIGIN/new.bin", "source": "http"`), writes: once,
			then: func(t *testing.T, r *rig) {
				imageIs("ORIGIN/new.bin")(t, r)
				_, err := ServedFirmware(r.store.load(), "")
				assert.ErrorIs(t, err, pxe.ErrNoBoot)
			},
		},
		"a BMC that cannot fetch is sent the bytes": {
			given: with(habits{takesOnlyUploads: true}), writes: once, then: imageIs("new.bin: the bytes of new.bin"),
		},
		"an image that we cannot get is left to the BMC": {
			plan: update(`"url": "ORIGIN/private"`), writes: once, warns: "firmware_not_cached",
			then: imageIs("ORIGIN/private"),
		},
		"unless we need it": {
			plan: update(`"url": "ORIGIN/private", "source": "local"`), fails: "the firmware image",
		},
		"a wrong checksum is found before any write": {
			plan:  update(`"url": "ORIGIN/new.bin", "checksum": "` + strings.Repeat("0", 64) + `"`),
			fails: "check_requested_steps", problem: model.ProblemChecksum,
		},
		"so is a BMC that takes no update": {
			given: next("read transport", failsWith(drivers.ErrUnsupported)), fails: "check_requested_steps",
		},
		"a first-release plan, which has no check, fetches the image itself": {
			plan: func(r *rig) *model.Plan {
				work := outOfBand(updateBIOS)(r)
				work.Steps = plan.Named(plan.StepExpandRequested)
				return work
			},
			writes: once, then: servedByUs,
		},
		"the list keeps the first version, and components that no longer show": {
			given: func(r *rig) {
				r.bmc.versions["nic:1"] = "7"
				r.prepare(only(model.OpVerify, plan.StepReadFacts), "")
				delete(r.bmc.versions, "nic:1")
			},
			writes: once,
			then: func(t *testing.T, r *rig) {
				list := decoded[[]model.Firmware](t, string(r.store.facts[model.FactFirmware]))
				require.Len(t, list, 3)
				assert.Equal(t, model.Firmware{
					Component: "bios", InitialVersion: "1", CurrentVersion: "2", LastFlashed: "2",
					CreatedAt: startOfTest, UpdatedAt: &r.now,
				}, list[0])
				assert.Equal(t, "7", list[2].CurrentVersion)
			},
		},
	})
}
