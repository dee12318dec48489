package steps

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"unironic/db/model"
	"unironic/drivers"
)

const (
	rootDisk = `{"volume_name": "root", "raid_level": "1", "size_gb": 50, "is_root_volume": true}`
	dataDisk = `{"volume_name": "data", "raid_level": "1", "size_gb": 60}`
	hugeDisk = `{"volume_name": "huge", "raid_level": "1", "size_gb": 5000}`

	deleteRAID = "raid.delete_configuration"
)

func applyRAID(disks, moreArguments string) planner {
	return outOfBand(
		`raid.apply_configuration {"raid_config": {"logical_disks": [` + disks + `]}` + moreArguments + `}`)
}

func withOldVolume(r *rig) {
	old := drivers.Volume{ID: "old", Name: "old", Level: "0", Bytes: 10 * drivers.GiB, Drives: []string{"d0"}}
	r.bmc.controller.Volumes = append(r.bmc.controller.Volumes, old)
}

func madeByDell(r *rig) { r.bmc.vendor, r.node.Learned.Vendor = "Dell Inc.", "Dell Inc." }

// volumesAre checks the node's raid_config, and that no change is left open.
func volumesAre(want ...string) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		var names []string
		for _, disk := range r.node.RAIDConfig["logical_disks"].([]any) {
			names = append(names, model.Text(disk.(model.Object), "name"))
		}
		assert.Equal(t, want, names)
		assert.Nil(t, r.store.load().Change)
	}
}

func TestCreateVolumes(t *testing.T) {
	t.Parallel()
	both := rootDisk + "," + dataDisk
	const reboot = "power off, power on"
	stagedUnseen := all(switchedOn, with(habits{stagesChanges: true, noTasks: true}))
	runCases(t, applyRAID(rootDisk, ""), map[string]stepCase{
		"a machine that is off gets its POST first": {
			writes: "power on, create root", then: secondWriteAfter(2 * time.Minute),
		},
		"controllers that never get ready are asked all the same": {
			given:  all(switchedOn, every("read raid readiness", failsWith(drivers.ErrBusy))),
			writes: "create root", takes: 6 * time.Minute,
		},
		"each volume is finished before the next": {
			given: all(switchedOn, with(habits{stagesChanges: true})), plan: applyRAID(both, ""),
			writes: "create root, " + reboot + ", create data, " + reboot, then: volumesAre("root", "data"),
		},
		"only the root volume": {
			given: switchedOn, plan: applyRAID(both, `, "create_nonroot_volumes": false`), writes: "create root",
		},
		"only the others": {
			given: switchedOn, plan: applyRAID(both, `, "create_root_volume": false`), writes: "create data",
		},
		"a volume that exists is kept": {
			given: func(r *rig) { r.prepare(applyRAID(rootDisk, ""), "") }, then: volumesAre("root"),
		},
		"a volume that cannot fit is refused": {
			given: switchedOn, plan: applyRAID(hugeDisk, ""), fails: "create_volumes",
		},
		"drives that are passed through are converted first": {
			given: all(switchedOn, func(r *rig) { r.bmc.controller.Drives[1].PassThrough = true }),
			plan: applyRAID(
				`{"volume_name": "root", "raid_level": "1", "size_gb": 9, "physical_disks": ["d0", "d1"]}`, ""),
			writes: "convert d1, create root", then: volumesAre("root"),
		},
		"a BMC that makes another volume is not asked again": {
			given:  all(switchedOn, with(habits{makesOtherRAIDLevel: true})),
			writes: "create root", fails: "not the one asked for",
		},
		"a task that never starts gets a reboot after the time of a POST": {
			given:  all(switchedOn, with(habits{stagesChanges: true, taskShows: drivers.TaskStarting})),
			writes: "create root, " + reboot, then: secondWriteAfter(5 * time.Minute),
		},
		"a lost answer on a BMC with no tasks gets a reboot, and no second request": {
			given:  all(stagedUnseen, next("create", answerLost)),
			writes: "create root, " + reboot, then: volumesAre("root"),
		},
		"a lost request there is repeated only after that reboot": {
			given:  all(stagedUnseen, next("create", unreachable)),
			writes: "create root, " + reboot + ", create root, " + reboot, then: volumesAre("root"),
		},
		"a crash before the receipt is made up for by the task": {
			given:  all(switchedOn, with(habits{stagesChanges: true}), next("create", crashAfter)),
			writes: "create root, " + reboot, then: volumesAre("root"),
		},
	})
}

func TestDeleteVolumes(t *testing.T) {
	t.Parallel()
	old := all(switchedOn, withOldVolume)
	runCases(t, outOfBand(deleteRAID), map[string]stepCase{
		"volumes are deleted":   {given: old, writes: "delete old", then: volumesAre()},
		"none needs no request": {given: switchedOn, then: volumesAre()},
		"new ones replace the old": {
			given: old, plan: applyRAID(rootDisk, `, "delete_existing": true`),
			writes: "delete old, create root", then: volumesAre("root"),
		},
		"the old are kept if the new would not fit": {
			given: old, plan: applyRAID(hugeDisk, `, "delete_existing": true`),
			fails: "the old volumes are kept", then: volumesAre("old"),
		},
		"a Dell's drives are freed": {
			given:  all(old, madeByDell, func(r *rig) { r.bmc.controller.HBAMode = true }),
			writes: "delete old, clear foreign c1, raid mode c1", then: volumesAre(),
		},
		"a Dell may have nothing foreign": {
			given:  all(switchedOn, madeByDell, next("clear foreign", failsWith(drivers.ErrNotFound))),
			writes: "clear foreign c1", then: volumesAre(),
		},
	})
}

func TestTheAgentsRAIDStepsShowOnTheNode(t *testing.T) {
	t.Parallel()
	byAgent := func(r *rig) {
		r.node.Interfaces["raid"] = "agent"
		r.node.Properties["root_device"] = model.Object{"name": "/dev/md0"}
		r.node.RAIDConfig = model.Object{"old": true}
		r.agent.results["create_configuration"] = model.Object{"logical_disks": []any{model.Object{"name": "md0"}}}
	}
	runCases(t, nil, map[string]stepCase{
		"create": {
			given: byAgent, plan: verb("clean", "raid.create_configuration"),
			writes: bootAgent + ", agent create_configuration, " + releaseAgent, then: volumesAre("md0"),
		},
		"delete": {
			given: byAgent, plan: verb("clean", deleteRAID),
			writes: bootAgent + ", agent delete_configuration, " + releaseAgent,
			then: func(t *testing.T, r *rig) {
				assert.Empty(t, r.node.RAIDConfig)
				assert.NotContains(t, r.node.Properties, "root_device")
			},
		},
	})
}
