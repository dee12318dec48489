package plan

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestASlipInAStepsNameIsTracedBack(t *testing.T) {
	random, names := rand.New(rand.NewPCG(1, 1)), slices.Sorted(maps.Keys(bmcSteps))
	for range 500 {
		name := names[random.IntN(len(names))]
		at := random.IntN(len(name))
		for _, slip := range []string{name[:at] + name[at+1:], name[:at] + "x" + name[at:], name[:len(name)-2]} {
			require.Equal(t, name, closest(slip, names), slip)
		}
	}
	assert.Empty(t, closest("firmware.update_nic_firmware", names))
}

func TestOnlyStepsThatNoAgentCouldRunAreRefusedEarly(t *testing.T) {
	node := &model.Node{Interfaces: map[string]string{
		"deploy": "direct", "raid": "agent", "bios": "no-bios", "firmware": "no-firmware", "management": "ipmitool",
	}}
	cleaning := &model.Plan{Operation: model.OpClean}
	for requested, says := range map[[2]string]string{
		{"deploy", "burnin_gpu"}: "", {"raid", "create_configuration"}: "", {"firmware", "flash_the_gpu"}: "",
		{"bios", "factory_reset"}:  "needs the bios_interface redfish, and it has no-bios",
		{"bios", "factory-reset"}:  "it may mean bios.factory_reset",
		{"management", "anything"}: "has no clean step management.anything",
	} {
		if err := checkAgentStep(node, cleaning,
			model.RequestedStep{Interface: requested[0], Name: requested[1]}); says == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, says)
		}
	}
}

func TestFirmwareWaitComesFromTheStepOrTheNode(t *testing.T) {
	node := &model.Node{DriverInfo: model.Object{UnresponsiveWaitKey: "90"}}
	image := func(component string, wait any) model.Object {
		return model.Object{"component": component, "url": "http://images/fw", "wait": wait}
	}
	steps, err := firmwareSteps(node, model.RequestedStep{Interface: "firmware", Name: "update", Args: model.Object{
		"settings": []any{image("bmc", nil), image("bmc", json.Number("300")), image("bios", nil), image("bios", "7")},
	}})
	require.NoError(t, err)
	var waits []int
	for _, step := range steps[1:] {
		waits = append(waits, step.Seconds)
	}
	assert.Equal(t, []int{90, 300, 0, 7}, waits)
}

func TestTargetDatetimeInAnySpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		want := time.Unix(random.Int64N(4e9)/60*60, 0).UTC()
		local := want.In(time.FixedZone("", (random.IntN(25)-12)*3600))
		for _, given := range []string{
			local.Format(time.RFC3339), local.Format("2006-01-02 15:04:05.000000-07:00"),
			local.Format("2006-01-02T15:04:05-0700"),
			want.Format(time.DateTime), want.Format("2006-01-02t15:04z"),
		} {
			got, _, err := ClockRequest(model.RequestedStep{Args: model.Object{"target_datetime": given}})
			require.NoError(t, err, given)
			require.True(t, want.Equal(got), given)
		}
	}
}
