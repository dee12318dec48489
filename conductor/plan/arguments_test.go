package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
)

// randomJSON makes values out of the keys and words that the parsers look for, in any shape.
func randomJSON(random *rand.Rand, depth int) any {
	keys := []string{"name", "value", "component", "url", "checksum", "wait", "logical_disks", "size_gb", "raid_level"}
	leaves := []any{
		nil, true, "", "bmc", "http://f", "MAX", "0x06 0x01", "+01:00", json.Number("7"), json.Number("-1.5"),
	}
	switch shape := random.IntN(3); {
	case depth == 0 || shape == 0:
		return leaves[random.IntN(len(leaves))]
	case shape == 1:
		return []any{randomJSON(random, depth-1)}
	default:
		object := model.Object{}
		for range random.IntN(4) {
			object[keys[random.IntN(len(keys))]] = randomJSON(random, depth-1)
		}
		return object
	}
}

func TestArgumentsThatPassTheEarlyCheckDoNotFailAfterTheBoot(t *testing.T) {
	random, names := rand.New(rand.NewPCG(3, 3)), slices.Sorted(maps.Keys(bmcSteps))
	node := newNode(dell, using("vendor", "ipmitool"))
	outcomes := map[bool]int{}
	for range 5000 {
		requested := requestedStep(names[random.IntN(len(names))], 0, "")
		for _, key := range bmcSteps[requested.String()].arguments {
			requested.Args[key] = randomJSON(random, 4)
		}
		given := model.CloneObject(requested.Args)
		plan := manual(model.OpClean, requested)
		_, early := CheckRequestedSteps(node, plan)
		_, late := service.Expand(node, plan, nil)
		require.Equal(t, fmt.Sprint(early), fmt.Sprint(late), given)
		require.Equal(t, given, requested.Args, "the arguments are only read")
		outcomes[early == nil]++
	}
	assert.Len(t, outcomes, 2, "some pass and some are refused")
}

func TestSecondsAreANumberOrItsTextWithinADay(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	numbers := []int{-1, 0, MaxPauseSeconds, MaxPauseSeconds + 1}
	for range 200 {
		numbers = append(numbers, random.IntN(3*MaxPauseSeconds)-MaxPauseSeconds)
	}
	for _, number := range numbers {
		text := strconv.Itoa(number)
		for _, given := range []any{json.Number(text), " " + text + " "} {
			seconds, err := secondsIn(model.Object{"seconds": given}, "seconds", 5)
			if number < 0 || number > MaxPauseSeconds {
				require.Error(t, err, given)
			} else {
				require.NoError(t, err)
				require.Equal(t, number, seconds)
			}
		}
	}
}

func TestFirmwareImagesKeepTheirOrderAndValues(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		var want []FirmwareRequest
		var given []any
		for i := range 1 + random.IntN(4) {
			image := FirmwareRequest{
				subject: pick("bios", "bmc", "nic:1"), URL: pick("http://f/", "HTTPS://f/", "file:///") + strconv.Itoa(i),
				Checksum: pick("abc", "http://f/sums"), Source: pick("", "http", "local"), waitSeconds: random.IntN(600),
			}
			want = append(want, image)
			given = append(given, model.Object{
				"component": image.subject, "url": " " + image.URL, "checksum": image.Checksum, "source": image.Source,
				"wait": json.Number(strconv.Itoa(image.waitSeconds)),
			})
		}
		requested := model.RequestedStep{Interface: "firmware", Name: "update", Args: model.Object{"settings": given}}
		got, err := FirmwareRequests(requested)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestBIOSValuesOfAnyTypeBecomeText(t *testing.T) {
	want, err := WantedBIOS(requestedStep("bios.apply_configuration", 0, `'settings': [{'name': 'a', 'value': false},
		{'name': 'b', 'value': 18446744073709551615}, {'name': 'c', 'value': '007'}]`))
	require.NoError(t, err)
	assert.Equal(t, drivers.BIOSValues{"a": "false", "b": "18446744073709551615", "c": "007"}, want)
}

func TestAStepsOwnRAIDConfigWinsOverTheNodesTarget(t *testing.T) {
	node := newNode()
	node.TargetRAIDConfig = object(`'logical_disks': [{'size_gb': 10, 'raid_level': '5', 'vendor_key': 1}]`)
	for args, level := range map[string]string{"": "5", raidConfig: "1"} {
		target, err := RAIDTarget(node, requestedStep("raid.create_configuration", 0, args))
		require.NoError(t, err)
		assert.Equal(t, level, target.LogicalDisks[0].Level)
	}
}
