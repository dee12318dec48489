package sim

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func bootProfile(once, device string) string {
	return fmt.Sprintf(`<SystemConfiguration><Component FQDD="1"><Attribute Name="ServerBoot.1#BootOnce">%s</Attribute>`+
		`<Attribute Name="ServerBoot.1#FirstBootDevice">%s</Attribute></Component></SystemConfiguration>`, once, device)
}

func (b bench) importProfile(profile string) answer {
	_, target := b.importAction()
	return b.call(http.MethodPost, target,
		object{"ImportBuffer": profile, "ShareParameters": object{"Target": []string{"ALL"}}})
}

// dellAction finds an action by the links that sushy follows.
func (b bench) dellAction(name string, body object) answer {
	service, _, _ := strings.Cut(name, ".")
	owner := managerPath
	if service == "DellRaidService" {
		owner = systemPath
	}
	at := field[string](b.read(owner).body, "Links", "Oem", "Dell", service, "@odata.id")
	return b.call(http.MethodPost, field[string](b.read(at).body, "Actions", "#"+name, "target"), body)
}

func (b bench) jobCompletes(begun answer) {
	b.t.Helper()
	require.Equal(b.t, http.StatusAccepted, begun.status, begun.text)
	require.Eventually(b.t, func() bool {
		return b.read(begun.header.Get("Location")).body["JobState"] == "Completed"
	}, waitTimeout, poll)
}

func bootsCDByImport(model, key string) func(bench) {
	return func(b bench) {
		manager := b.read(managerPath).body
		assert.Equal(b.t, model, manager["Model"])
		assert.Contains(b.t, field[string](manager, "Actions", "Oem", key, "target"), "ImportSystemConfiguration")
		b.bootISO(b.rack.Images().LiveISO.URL)
		b.awaitRunning(RunningDisk)

		b.reaches(b.importProfile(bootProfile("Enabled", "VCD-DVD")), taskCompleted)
		b.accepts(b.sendReset(resetForceRestart))
		assert.Equal(b.t, normalBoot, b.awaitRunning(RunningLiveISO).FirstBootDevice)

		b.reaches(b.importProfile(bootProfile("Disabled", "VCD-DVD")), taskCompleted)
		for range 2 {
			b.bootOnce(targetDisk)
			b.awaitRunning(RunningLiveISO)
		}
		b.reaches(b.importProfile(bootProfile("Disabled", "Normal")), taskCompleted)
		assert.Equal(b.t, 3, b.reboot().Imports)
	}
}

func convertsControllerAtReboot(b bench) {
	mode := func() string {
		return field[string](b.read(controllerPath).body, "Oem", "Dell", "DellStorageController", "ControllerMode")
	}
	assert.Contains(b.t, b.read(raidPath).text, controllersPath)
	b.refuses(b.makeVolume("RAID5", nil, 0, 1, 2), http.StatusBadRequest, hbaMode)
	patch := object{"Oem": dellOem(object{"DellStorageController": object{"ControllerMode": raidMode}})}
	b.refuses(b.call(http.MethodPatch, controllerSettingsPath, patch), http.StatusBadRequest, "ApplyTime")
	patch[applyTimeField] = object{"ApplyTime": applyOnReset}
	b.reaches(b.call(http.MethodPatch, controllerSettingsPath, patch), taskPending)
	assert.Equal(b.t, hbaMode, mode())
	assert.Equal(b.t, 1, b.reboot().ControllerConversions)
	assert.Equal(b.t, raidMode, mode())
	b.reaches(b.makeVolume("RAID5", nil, 0, 1, 2), taskCompleted)
}

func TestAnImportWaitsItsTurn(t *testing.T) {
	t.Parallel()
	b, profile := slowBench(t, Config{}, IDRAC8), bootProfile("Enabled", "VCD-DVD")
	b.refuses(b.call(http.MethodPost, olderImportPath, object{"ImportBuffer": profile}), http.StatusBadRequest,
		"Target")
	b.accepts(b.stage(object{"NumLock": true}))
	b.refuses(b.importProfile(profile), http.StatusBadRequest, "LC068")
	b.reboot()
	b.reaches(b.importProfile(strings.Replace(profile, `"1"`, `"iDRAC.Embedded.1"`, 1)), taskException)

	b.fault(Faults{TaskHangs: true})
	begun := b.importProfile(profile)
	b.refuses(b.importProfile(profile), http.StatusBadRequest, "RAC0679")
	assert.Equal(t, normalBoot, b.Snapshot().FirstBootDevice)
	b.fault(Faults{})
	got := b.reaches(begun, taskCompleted)
	assert.Equal(t, []any{"VCD-DVD", 5, 1}, []any{got.FirstBootDevice, got.ImportRequests, got.Imports})
}

func TestASpoiledProfileIsRefused(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		want := firstBoot{[]string{"VCD-DVD", "Normal"}[random.IntN(2)], random.IntN(2) == 0}
		profile := bootProfile(map[bool]string{true: "Enabled", false: "Disabled"}[want.once], want.device)
		got, err := firstBoot{}.with(profile)
		require.NoError(t, err)
		require.Equal(t, want, got)

		_, err = firstBoot{}.with(profile[:random.IntN(len(profile))])
		require.Error(t, err)
		pieces := strings.SplitAfter(profile, ">")
		pieces[random.IntN(len(pieces)-2)] += "\n"
		_, err = firstBoot{}.with(strings.Join(pieces, ""))
		require.Error(t, err, pieces)
	}
}

func TestDeletingTheJobQueueDropsWhatIsStaged(t *testing.T) {
	t.Parallel()
	b := slowBench(t, Config{}, DellIdentity, RAIDAtReboot, SecureBootAtReboot)
	const action = "DellJobService.DeleteJobQueue"
	b.reaches(b.flash(NICFirmware, "2"), taskCompleted)
	b.accepts(b.stage(object{"NumLock": true}))
	b.accepts(b.setSecureBoot(true))
	begun := b.makeVolume("RAID0", nil, 0)
	b.refuses(b.dellAction(action, object{"JobID": "9"}), http.StatusBadRequest, "JobID")
	b.accepts(b.dellAction(action, object{"JobID": "1"}))
	assert.Len(t, b.read(jobsPath).body["Members"], 1)
	b.accepts(b.dellAction(action, object{"JobID": "JID_CLEARALL"}))
	b.reaches(begun, taskCancelled)
	assert.Empty(t, b.read(tasksPath).body["Members"])
	got := b.reboot()
	assert.Empty(t, got.Volumes)
	assert.Equal(t, []any{false, false, factoryVersion, 2},
		[]any{got.BIOS["NumLock"], got.SecureBootActive, got.Firmware[NICFirmware], got.JobQueueDeletions})
}

func TestTheLifecycleControllerSaysWhenItIsReady(t *testing.T) {
	t.Parallel()
	b := slowBench(t, Config{Lag: time.Hour}, DellIdentity)
	status := func() []any {
		body := b.dellAction("DellLCService.GetRemoteServicesAPIStatus", object{}).body
		return []any{body["LCStatus"], body["RTStatus"]}
	}
	assert.Equal(t, []any{"Ready", "NotReady"}, status())
	assert.Zero(t, b.Snapshot().BMCWrites)
	b.reboot()
	assert.Equal(t, []any{"Ready", "Ready"}, status())
	b.refuses(b.dellAction("DelliDRACCardService.iDRACReset", object{}), http.StatusBadRequest, "Force")
	b.accepts(b.dellAction("DelliDRACCardService.iDRACReset", object{"Force": "Graceful"}))
	b.comeBack()
	assert.Equal(t, []any{"NotReady", "NotReady"}, status())
	got := b.Snapshot()
	assert.Equal(t, []int{1, 3}, []int{got.IDRACResets, got.LCStatusQueries})
}

func TestDrivesMustBeMadeReady(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, installedBench(t).MarkDrives(DriveForeign, 0), "no Dell")
	b := slowBench(t, Config{}, DellIdentity)
	const clearForeign, convert = "DellRaidService.ClearForeignConfig", "DellRaidService.ConvertToRAID"
	b.refuses(b.dellAction(clearForeign, object{"TargetFQDD": "RAID"}), http.StatusBadRequest, "STOR018")
	require.Error(t, b.MarkDrives(DriveForeign, 4))
	require.NoError(t, b.MarkDrives(DriveForeign, 0))
	require.NoError(t, b.MarkDrives(DriveNonRAID, 1))
	assert.Contains(t, b.read(drivesPath+"/1").text, `"RaidStatus":"Foreign"`)
	raw := field[[]any](b.read(drivesPath+"/2").body, "Links", "Volumes")[0].(object)
	assert.Equal(t, "RawDevice", b.read(field[string](raw, "@odata.id")).body["VolumeType"])

	b.refuses(b.makeVolume("RAID1", nil, 0, 1), http.StatusBadRequest, "drive 1 is Foreign")
	b.jobCompletes(b.dellAction(clearForeign, object{"TargetFQDD": "RAID"}))
	b.refuses(b.makeVolume("RAID1", nil, 0, 1), http.StatusBadRequest, "drive 2 is NonRAID")
	b.refuses(b.dellAction(convert, object{"PDArray": []string{"1"}}), http.StatusBadRequest, "PDArray")
	b.jobCompletes(b.dellAction(convert, object{"PDArray": []string{"2"}}))
	got := b.reaches(b.makeVolume("RAID1", nil, 0, 1), taskCompleted)
	assert.Equal(t, []int{1, 1}, []int{got.ForeignClears, got.DriveConversions})
}
