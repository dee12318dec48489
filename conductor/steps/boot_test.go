package steps

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/pxe"
)

const eraseMetadata = "agent erase_devices_metadata"

func withLiveISO(r *rig) { r.node.InstanceInfo = model.Object{"boot_iso": r.origin + "/live.iso"} }

func withConfigDrive(content string) func(*rig) {
	return func(r *rig) { r.store.configDrive = r.withOrigin(content) }
}

func kernelLine(r *rig) string { return strings.Join(r.bootRecord().Params, " ") }

func TestBootAgent(t *testing.T) {
	t.Parallel()
	boot := only(model.OpClean, plan.StepBootAgent, plan.StepWaitForAgent)
	runCases(t, boot, map[string]stepCase{
		"by virtual media, with the token in the ISO": {writes: bootAgent, then: func(t *testing.T, r *rig) {
			assert.Equal(t, r.bootRecord().ISOURL(bootURL), r.bmc.media[drivers.MediaCD])
			assert.Contains(t, kernelLine(r),
				"ipa-api-url="+apiURL+" ipa-agent-token="+r.store.boot.Token+" boot_method=vmedia")
			assert.Equal(t, r.digest("/kernel"), r.bootRecord().Kernel.SHA256)
			assert.Equal(t, plan.PowerOffSequence(r.node), r.store.load().Cleanup)
		}},
		"from the network, with no token in the script": {
			given: withBasicBMC, writes: "boot pxe, power on",
			then: func(t *testing.T, r *rig) { assert.NotContains(t, kernelLine(r), "token") },
		},
		"by UEFI HTTP, from the BMC's own URL of the boot service": {
			given: all(with(habits{keepsOverride: true}), driverInfo(plan.ExternalURLKey, "http://other.example/"),
				func(r *rig) { r.bootBy(drivers.BootUEFIHTTP) }),
			writes: "boot uefihttp, power on",
			then: func(t *testing.T, r *rig) {
				assert.Equal(t, r.bootRecord().ISOURL("http://other.example"), r.bmc.override.URL)
			},
		},
		"the fake interface prepares no files": {
			given: func(r *rig) { r.node.Interfaces["boot"] = plan.FakeInterface },
			plan:  only(model.OpClean, plan.StepBootAgent), writes: "power on",
			then: func(t *testing.T, r *rig) { assert.Equal(t, pxe.MethodDisk, r.bootRecord().Method) },
		},
		"a boot that the BMC cannot do leaves the machine on": {
			given: all(switchedOn, next("read boot check", failsWith(drivers.ErrUnsupported))), fails: "check_boot",
		},
		"so does a missing kernel": {
			given: all(switchedOn, func(r *rig) { delete(r.files, "/kernel") }), fails: "get the kernel",
			then: func(t *testing.T, r *rig) { assert.Empty(t, r.store.load().Cleanup) },
		},
		"so does a network boot with no port": {
			given: all(withBasicBMC, switchedOn, func(r *rig) { r.store.ports = nil }), fails: "needs a port",
		},
		"so does another node that has taken the machine meanwhile": {
			given: all(before(plan.StepTakeCleanSlot, verb("provide")), switchedOn, takenByAnotherNode), plan: resumed,
			fails: "prepare_agent_boot: another node has it", problem: model.ProblemSameMachine,
		},

		"fast track uses the idle agent, and keeps it": {
			given: withIdleAgent, plan: verb("provide"), writes: eraseMetadata,
		},
		"but not one that was last heard from long ago": {
			given: all(withIdleAgent, func(r *rig) { r.advance(plan.FastTrackWindow) }), writes: rebootAgent,
		},
		"nor one that does not answer": {
			given: all(withIdleAgent, func(r *rig) { r.agent.up = false }), writes: rebootAgent,
		},
		"nor one in another boot mode than the instance's": {
			given: all(withIdleAgent, func(r *rig) {
				r.node.BootMode, r.bmc.bootMode = "bios", drivers.BootModeBIOS
			}, instanceInfo("deploy_boot_mode", "uefi")),
			plan:   only(model.OpDeploy, plan.StepBootAgent),
			writes: releaseAgent + ", mode uefi, " + bootAgent,
		},
		"nor one whose machine another node has taken": {
			given: all(withIdleAgent, takenByAnotherNode),
			fails: "another node has it", problem: model.ProblemSameMachine,
		},
	})
}

func TestBootALiveISO(t *testing.T) {
	t.Parallel()
	const (
		plain     = "insert cdrom, boot cdrom always, power on"
		withDrive = "insert cdrom, insert disk, boot cdrom always, power on"
		asObject  = `{"user_data": "hello"}`
	)
	withNetworkData := func(r *rig) {
		r.node.Interfaces["deploy"], r.node.NetworkData = "ramdisk", model.Object{"links": []any{}}
		r.node.InstanceInfo = model.Object{"kernel": r.origin + "/kernel", "ramdisk": r.origin + "/ramdisk"}
	}
	driveIsAttached := func(t *testing.T, r *rig) {
		assert.Contains(t, string(r.bootRecord().ConfigDrive), "hello")
		assert.Equal(t, r.bootRecord().ConfigDriveURL(bootURL), r.bmc.media[drivers.MediaDisk])
	}
	runCases(t, verb("active"), map[string]stepCase{
		"from our cache": {given: withLiveISO, writes: plain, then: func(t *testing.T, r *rig) {
			assert.Equal(t, r.digest("/live.iso"), r.bootRecord().ISO.SHA256)
		}},
		"from its origin": {
			given: all(withLiveISO, instanceInfo("ramdisk_image_download_source", "http")), writes: plain,
			then: func(t *testing.T, r *rig) { assert.Equal(t, r.origin+"/live.iso", r.bmc.media[drivers.MediaCD]) },
		},
		"with a config drive": {
			given: all(withLiveISO, withConfigDrive(asObject)), writes: withDrive, then: driveIsAttached,
		},
		"network_data goes on a generated ISO": {
			given: withNetworkData, writes: plain,
			then: func(t *testing.T, r *rig) { assert.JSONEq(t, `{"links": []}`, string(r.bootRecord().NetworkData)) },
		},
		"but does not hide a config drive": {
			given: all(withNetworkData, withConfigDrive(asObject)), writes: withDrive,
			warns: "network_data_not_attached",
			then:  func(t *testing.T, r *rig) { assert.Empty(t, r.bootRecord().NetworkData) },
		},
		"with one from a URL": {
			given: all(withLiveISO, withConfigDrive("ORIGIN/drive"), func(r *rig) {
				built, err := plan.BuildConfigDrive(r.node, model.Object{"user_data": "hello"})
				require.NoError(r.t, err)
				r.files["/drive"] = built
			}),
			writes: withDrive, then: driveIsAttached,
		},
		"a config drive that is missing": {
			given: all(withLiveISO, withConfigDrive("ORIGIN/none")), fails: "fetch the config drive",
		},
		"one that is no image": {given: all(withLiveISO, withConfigDrive("%%")), fails: "read the config drive"},
		"a BMC with no slot for it": {
			given:  all(withLiveISO, withConfigDrive(asObject), next("insert disk", failsWith(drivers.ErrUnsupported))),
			writes: withDrive, warns: "config_drive_not_attached",
		},
		"a network boot cannot attach it": {
			given:  all(withBasicBMC, withLiveISO, withConfigDrive(asObject)),
			writes: "boot pxe always, power on", warns: "config_drive_not_attached",
		},
		"an undeploy takes everything back": {
			given: all(withLiveISO, withConfigDrive(asObject), before("", verb("active"))), plan: undeploy,
			writes: "power off, eject cdrom, eject disk, clear override",
			then:   func(t *testing.T, r *rig) { assert.Nil(t, r.store.boot) },
		},
	})
}

func TestRestoreInstance(t *testing.T) {
	t.Parallel()
	instanceIsUp := func(t *testing.T, r *rig) { assert.False(t, r.node.Learned.InstanceDown) }
	rescued := func(r *rig) {
		r.prepare(verb("rescue"), "")
		require.True(r.t, r.node.Learned.InstanceDown)
	}
	runCases(t, verb("unrescue"), map[string]stepCase{
		"after a rescue": {given: all(withInstance, rescued), writes: "power off, " + bootDisk, then: instanceIsUp},
		"a live ISO is inserted again": {
			given:  all(withInstance, withLiveISO, rescued),
			writes: releaseAgent + ", insert cdrom, boot cdrom always, power on", then: instanceIsUp,
		},
		"after servicing by the agent": {
			given: withInstance, plan: verb("service", "deploy.polish"),
			writes: "power soft off, " + bootAgent + ", agent polish, power off, " + bootDisk, then: instanceIsUp,
		},
		"which is also that plan's clean-up": {
			given: all(withInstance, agentFails("polish", "no wax")), plan: verb("service", "deploy.polish"),
			writes: "power soft off, " + bootAgent + ", agent polish",
			fails:  "no wax", problem: model.ProblemAgentFailed,
			then: func(t *testing.T, r *rig) {
				assert.Equal(t, plan.Named(plan.StepRestoreInstance), r.store.load().Cleanup)
			},
		},
		"an instance that was never stopped is left alone": {given: withInstance},
	})
}

func TestWatchInstanceBoot(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		given     func(*rig)
		milestone pxe.Milestone
		after     time.Duration
		warns     string
	}{
		"an unread ISO is told of once": {given: all(), after: unreadAfter, warns: "instance_not_booted"},
		"not before a POST is over":     {given: all(), after: unreadAfter - time.Second},
		"not for our own outage":        {given: wasDown(model.RoleBoot, time.Minute), after: unreadAfter},
		"an ISO that was read":          {given: all(), after: time.Hour, milestone: pxe.MilestoneISORead},
		"an ISO from its origin": {
			given: instanceInfo("ramdisk_image_download_source", "http"), after: time.Hour,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			all(withLiveISO, test.given, before("", verb("active")))(r)
			r.node.State = model.Active
			r.store.reach(string(test.milestone))
			r.advance(test.after)
			for range 2 {
				run := r.newRun(nil)
				require.NoError(t, run.WatchInstanceBoot(t.Context()))
				r.apply(run.Effects)
			}
			assert.Equal(t, test.warns, r.warningCodes())
		})
	}
}

func TestABootWithoutFilesHasItsImageUnderRedfishToo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.node.Interfaces["boot"] = plan.FakeInterface
	r.prepare(untilTheAgentCalls(model.OpDeploy), plan.StepWaitForAgent)
	assert.Contains(t, r.bootRecord().ImageURL(bootURL), bootURL+"/redfish/media/")
}
