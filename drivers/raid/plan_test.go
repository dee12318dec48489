package raid

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// testControllers has four small SSDs and four large disks, and a controller that does no RAID.
func testControllers() []drivers.Controller {
	raid := drivers.Controller{ID: "raid", RAID: true}
	for i := range 4 {
		raid.Drives = append(raid.Drives,
			drivers.Drive{ID: fmt.Sprint("h", i), Bytes: 4000 * drivers.GiB, Type: "hdd", Interface: "sata"},
			drivers.Drive{ID: fmt.Sprint("s", i), Bytes: 400 * drivers.GiB, Type: "ssd", Interface: "sas"})
	}
	return []drivers.Controller{{ID: "plain", Drives: []drivers.Drive{{ID: "n0", Bytes: 100 * drivers.GiB}}}, raid}
}

func planJSON(disks string, controllers []drivers.Controller) ([]drivers.NewVolume, error) {
	var target Target
	if err := json.Unmarshal([]byte(`{"logical_disks": [`+disks+`]}`), &target); err != nil {
		return nil, err
	}
	return Plan(target, controllers)
}

// create does what a controller would that ignores names.
func create(t *testing.T, controller *drivers.Controller, v drivers.NewVolume) {
	t.Helper()
	room, use := int64(1<<50), (&planner{controllers: []drivers.Controller{*controller}}).existingUse()
	for _, drive := range drivesOf(*controller, v.Drives) {
		room = min(room, drive.Bytes-use[driveKey{controller.ID, drive.ID}].bytes)
	}
	room *= int64(raidLevels[v.Level].data(len(v.Drives)))
	require.Positive(t, room)
	require.LessOrEqual(t, v.Bytes, room)
	if v.Bytes == 0 {
		v.Bytes = room
	}
	controller.Volumes = append(controller.Volumes, drivers.Volume{Level: v.Level, Bytes: v.Bytes, Drives: v.Drives})
}

func TestPlanRAID(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ disks, want, problem string }{
		"takes the smallest drives": {disks: `{"size_gb": 100, "raid_level": "1"}`, want: "1:100:s0,s1"},
		"takes more drives to fit":  {disks: `{"size_gb": 1000, "raid_level": "5"}`, want: "5:1000:s0,s1,s2,s3"},
		"makes the root first": {
			disks: `{"size_gb": 9, "raid_level": "0"}, {"size_gb": "MAX", "raid_level": "1", "disk_type": "hdd", "is_root_volume": true}`,
			want:  "1:0:h0,h1 0:9:s0",
		},
		"goes back on a choice": {
			disks: `{"size_gb": 9, "raid_level": "1"}, {"size_gb": 9, "raid_level": "1+0", "interface_type": "sas"}`,
			want:  "1:9:h0,h1 1+0:9:s0,s1,s2,s3",
		},
		"keeps named drives": {
			disks: `{"size_gb": 9, "raid_level": "1"}, {"size_gb": "MAX", "raid_level": "1", "physical_disks": ["s0", "s1"]}`,
			want:  "1:9:s2,s3 1:0:s0,s1",
		},
		"makes a shared MAX last": {
			disks: `{"size_gb": "MAX", "raid_level": "1", "physical_disks": ["s0", "s1"], "share_physical_disks": true, "is_root_volume": true},
				{"size_gb": 9, "raid_level": "1", "share_physical_disks": true}`,
			want: "1:9:s0,s1 1:0:s0,s1",
		},
		"no disks":      {problem: "no logical_disks"},
		"bad size":      {disks: `{"size_gb": 1.5}`, problem: "size_gb is 1.5"},
		"no size":       {disks: `{"raid_level": "1"}`, problem: "size_gb must be"},
		"bad level":     {disks: `{"size_gb": 9, "raid_level": "JBOD"}`, problem: `raid_level "JBOD"`},
		"bad count":     {disks: `{"size_gb": 9, "raid_level": "1", "number_of_physical_disks": 3}`, problem: "cannot be made of 3"},
		"too large":     {disks: `{"size_gb": 5000, "raid_level": "1"}`, problem: "too few free drives for 5000 GiB"},
		"no controller": {disks: `{"size_gb": 9, "raid_level": "0", "controller": "plain"}`, problem: `controller "plain"; raid has h0 (4000 GiB sata hdd)`},
		"unknown drive": {disks: `{"size_gb": 9, "raid_level": "0", "physical_disks": ["x"]}`, problem: `physical_disks "x"`},
		"drive not shared": {
			disks:   `{"size_gb": 9, "raid_level": "0", "physical_disks": ["s0"]}, {"size_gb": 9, "raid_level": "0", "physical_disks": ["s0"]}`,
			problem: "logical disk 2: too few",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			volumes, err := planJSON(test.disks, testControllers())
			if test.problem != "" {
				require.ErrorContains(t, err, test.problem)
				return
			}
			require.NoError(t, err)
			var got []string
			for _, v := range volumes {
				got = append(got, fmt.Sprintf("%s:%d:%s", v.Level, v.Bytes/drivers.GiB, strings.Join(v.Drives, ",")))
			}
			require.Equal(t, test.want, strings.Join(got, " "))
		})
	}
}

func TestPlanRAIDAvoidsOtherVolumesAndSpares(t *testing.T) {
	t.Parallel()
	controllers := testControllers()
	controllers[1].Volumes = []drivers.Volume{{Level: "0", Bytes: drivers.GiB, Drives: []string{"s0"}}}
	controllers[1].Drives[3].Unusable = true
	volumes, err := planJSON(`{"size_gb": 9, "raid_level": "1"}`, controllers)
	require.NoError(t, err)
	require.Equal(t, []string{"s2", "s3"}, volumes[0].Drives)

	controllers[1].Volumes[0].Drives = nil
	_, err = planJSON(`{"size_gb": 9, "raid_level": "1"}`, controllers)
	require.ErrorIs(t, err, drivers.ErrInvalid, "the volume could be on any drive")
}

func TestPlanningAgainGivesTheRest(t *testing.T) {
	t.Parallel()
	random, planned := rand.New(rand.NewPCG(7, 9)), 0
	for range 3000 {
		var target Target
		for range 1 + random.IntN(4) {
			disk := TargetDisk{
				Size: []TargetSize{10, 300, 1000, SizeMax}[random.IntN(4)], Level: []string{"0", "1", "1", "5", "1+0"}[random.IntN(5)],
				DiskType: []string{"", "", "ssd", "hdd"}[random.IntN(4)], Share: random.IntN(3) == 0,
			}
			if disk.Level == "1" && random.IntN(3) == 0 {
				disk.Drives = [][]string{{"s0", "s1"}, {"h1", "h2"}}[random.IntN(2)]
			}
			target.LogicalDisks = append(target.LogicalDisks, disk)
		}
		target.LogicalDisks[random.IntN(len(target.LogicalDisks))].Root = true
		controllers := testControllers()
		volumes, err := Plan(target, controllers)
		if err != nil {
			continue
		}
		planned++
		for left := len(target.LogicalDisks); left > 0; left-- {
			require.Len(t, volumes, left, "%+v with %+v", target, controllers[1].Volumes)
			create(t, &controllers[1], volumes[0])
			volumes, err = Plan(target, controllers)
			require.NoError(t, err, "%+v with %+v", target, controllers[1].Volumes)
		}
		require.Empty(t, volumes, "%+v with %+v", target, controllers[1].Volumes)
	}
	require.Greater(t, planned, 1000)
}

func FuzzPlanRAID(f *testing.F) {
	f.Add(`{"size_gb": "MAX", "raid_level": "5", "number_of_physical_disks": 4}, {"size_gb": 7, "raid_level": "0", "physical_disks": ["h0"]}`)
	f.Fuzz(func(t *testing.T, disks string) {
		controllers := testControllers()
		volumes, _ := planJSON(disks, controllers)
		for _, v := range volumes {
			require.False(t, slices.Contains(v.Drives, "n0"))
			create(t, &controllers[1], v)
		}
	})
}
