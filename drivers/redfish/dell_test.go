package redfish

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

const (
	testPERC    = "/redfish/v1/storage/raid.1"
	testPERCJob = "/redfish/v1/TaskService/Tasks/JID_1"
)

// testDell is an iDRAC 9 with a PERC of 24 drives and a BOSS card. It accepts every write with a task.
type testDell struct {
	*treeBMC
	machine *Machine
	// bodies has those of the accepted writes.
	bodies chan object
	// refusals answer the next writes, with status 500 if they have SYS029 and else 400.
	refusals chan string
}

func startDell(t *testing.T) *testDell {
	t.Helper()
	d := &testDell{bodies: make(chan object, 8), refusals: make(chan string, 8)}
	d.treeBMC, d.machine = startPlain(t, nil, func(b *treeBMC, e *exchange) bool {
		switch {
		case e.Method == http.MethodGet, strings.Contains(e.path, "/sessions"):
			return false
		case strings.HasSuffix(e.path, "/getremoteservicesapistatus"):
			return e.reply(200, fmt.Sprintf(`{"LCStatus": %q, "RTStatus": %q}`,
				b.tree["/lc"]["LCStatus"], b.tree["/lc"]["RTStatus"]))
		case len(d.refusals) > 0:
			words, status := <-d.refusals, 400
			if strings.Contains(words, "SYS029") {
				status = 500
			}
			return e.reply(status, fmt.Sprintf(`{"error": {"@Message.ExtendedInfo": [{"MessageId": %q}]}}`, words))
		}
		d.bodies <- e.body
		e.ResponseWriter.Header().Set("Location", "https://bmc.invalid"+testPERCJob)
		return e.reply(202, "")
	})
	links := object{"Jobs": "/jobs"}
	for name, actions := range map[string][]string{
		"DelliDRACCardService": {"iDRACReset"}, "DellJobService": {"DeleteJobQueue"},
		"DellLCService": {"GetRemoteServicesAPIStatus"}, "DellRaidService": {"ConvertToRAID", "ClearForeignConfig"},
	} {
		links[name] = "/" + name
		for _, action := range actions {
			d.edit("/"+strings.ToLower(name), object{
				"Actions": object{"#" + name + "." + action: object{"target": "/" + action}},
			})
		}
	}
	d.edit("/lc", object{"LCStatus": "Ready", "RTStatus": "Ready"})
	d.edit(defaultRoot, object{"Vendor": "Dell"})
	d.edit(testManager, object{"Links": object{"Oem": object{"Dell": links}}})
	d.edit(testSystem, object{
		"Storage": "/redfish/v1/storage",
		"Links":   object{"Oem": object{"Dell": object{"DellRaidService": links["DellRaidService"]}}},
	})
	d.edit("/redfish/v1/storage", object{"Members": []any{"/redfish/v1/storage/ahci.1", testPERC}})
	for path, card := range map[string]struct {
		name   string
		drives int
	}{"/redfish/v1/storage/ahci.1": {"BOSS-S1", 2}, testPERC: {"PERC H740P", 24}} {
		var drives []any
		for i := range card.drives {
			drive := fmt.Sprint(path, "/disk.", i)
			drives = append(drives, drive)
			d.edit(drive, raidStatus("Ready"))
		}
		d.edit(path, object{
			"Drives": drives, "Volumes": path + "/volumes", "Controllers": path + "/chips",
			"StorageControllers": []any{object{"Name": card.name, "SupportedRAIDTypes": []any{"RAID0", "RAID1"}}},
		})
		d.edit(path+"/volumes", object{operationApplyTime + "Support": object{"SupportedValues": []any{applyOnReset}}})
		d.edit(path+"/chips", object{"Members": []any{path + "/chips/1"}})
		d.edit(path+"/chips/1", object{"@Redfish.Settings": object{"SettingsObject": path + "/chips/1/settings"}})
		d.edit(path+"/chips/1/settings", object{})
	}
	return d
}

func raidStatus(status string) object {
	return object{"Oem": object{"Dell": object{"DellPhysicalDisk": object{"RaidStatus": status}}}}
}

func controllerMode(mode string) object {
	return object{"Oem": object{"Dell": object{"DellStorageController": object{"ControllerMode": mode}}}}
}

func (d *testDell) perc(t *testing.T) drivers.Controller {
	t.Helper()
	controllers, err := d.machine.Controllers(t.Context())
	require.NoError(t, err)
	require.False(t, controllers[0].HBAMode || controllers[0].Drives[0].PassThrough, "a BOSS card has neither")
	return controllers[1]
}

func TestDellRestartsAndClearsItsJobs(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	require.NoError(t, d.machine.RestartBMC(t.Context()))
	require.NoError(t, d.machine.ClearJobs(t.Context()))
	require.Equal(t, []string{"POST /idracreset", "POST /deletejobqueue"}, writesIn(d.seen()))
	require.Equal(t, []object{{"Force": "Graceful"}, {"JobID": "JID_CLEARALL"}}, []object{<-d.bodies, <-d.bodies})

	d.replace(testManager, object{"Actions": object{"#Manager.Reset": object{"target": "/idrac8"}}})
	err := d.machine.ClearJobs(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	require.ErrorContains(t, err, "DellJobService")
	require.NoError(t, d.machine.RestartBMC(t.Context()))
	require.Equal(t, []string{"POST /idrac8"}, writesIn(d.seen()))
	ready, err := d.machine.RAIDReady(t.Context())
	require.NoError(t, err)
	require.True(t, ready, "there is nobody to ask")
}

func TestDellIsReadyWhenItsLifecycleControllerIs(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	require.NoError(t, d.machine.BMCReady(t.Context()))
	d.edit("/lc", object{"LCStatus": "Reloading"})
	err := d.machine.BMCReady(t.Context())
	require.ErrorIs(t, err, drivers.ErrBusy)
	require.ErrorContains(t, err, `Lifecycle Controller is not ready: its status is "Reloading"`)
	for status, want := range map[string]bool{"Ready": true, "NotReady": false, "NotApplicable": true} {
		d.edit("/lc", object{"RTStatus": status})
		ready, err := d.machine.RAIDReady(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, ready, status)
	}
}

func TestOtherMakesNeedNoRAIDPreparation(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, nil)
	ready, err := machine.RAIDReady(t.Context())
	require.NoError(t, err)
	require.True(t, ready)
	_, err = machine.ClearForeign(t.Context(), "1")
	require.ErrorIs(t, err, drivers.ErrUnsupported)
}

func TestDellRefusesWhileAJobWaits(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	d.edit(testSystem, object{"Bios": "/bios"})
	d.edit("/bios", object{
		"Attributes": object{"Mode": "a"}, "Actions": object{"#Bios.ResetBios": object{"target": "/bios/reset"}},
	})
	for words, want := range map[string]error{
		"IDRAC.2.8.SYS011": drivers.ErrPending, "IDRAC.1.6.LC068": drivers.ErrPending,
		"A configuration job already exists": drivers.ErrPending, "IDRAC.2.8.RAC0679": drivers.ErrBusy,
	} {
		d.refusals <- words
		_, err := d.machine.StageBIOS(t.Context(), drivers.BIOSValues{"Mode": "b"})
		require.ErrorIs(t, err, want)
		d.refusals <- words
		_, err = d.machine.ResetBIOS(t.Context())
		require.ErrorIs(t, err, want)
	}
	for words, want := range map[string]error{"STOR023 already committed": drivers.ErrBusy,
		"SYS011 already committed": drivers.ErrPending} {
		d.refusals <- words
		_, err := d.machine.CreateVolume(t.Context(), drivers.NewVolume{
			Controller: "raid.1", Level: "0", Drives: []string{"disk.0"},
		})
		require.ErrorIs(t, err, want)
	}
}

func TestAVanishedDellTaskIsFoundAmongTheJobs(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	d.edit("/jobs", object{"Members": []any{"/jobs/JID_11", "/jobs/JID_1"}})
	for state, want := range map[string]drivers.TaskState{
		"Scheduled": drivers.TaskNeedsReboot, "Running": drivers.TaskRunning, "Completed": drivers.TaskDone,
		"Failed": drivers.TaskFailed,
	} {
		d.edit("/jobs/jid_1", object{"JobState": state, "Message": "the job's words"})
		status, err := d.machine.Task(t.Context(), testPERCJob)
		require.NoError(t, err)
		require.Equal(t, []any{want, "the job's words"}, []any{status.State, status.Message})
	}
	status, err := d.machine.Task(t.Context(), testPERCJob+"2")
	require.NoError(t, err)
	require.Equal(t, drivers.TaskGone, status.State)

	d.replace(testSystem, nil)
	_, err = d.machine.Task(t.Context(), testPERCJob)
	require.True(t, drivers.Retryable(err), "a restarting BMC says nothing about the job")
}

func TestDellConvertsDrivesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	d.edit("/redfish/v1/storage/ahci.1/disk.0", raidStatus("NonRAID"))
	d.edit(testPERC+"/disk.3", raidStatus("NonRAID"))
	d.edit(testPERC+"/disk.5", raidStatus(""))
	d.edit(testPERC+"/volumes", object{"Members": []any{testPERC + "/volumes/raw"}})
	d.edit(testPERC+"/volumes/raw", object{
		"VolumeType": "RawDevice", "Links": object{"Drives": []any{testPERC + "/disk.5"}},
	})
	var ids []string
	for _, drive := range d.perc(t).Drives {
		if drive.PassThrough {
			ids = append(ids, drive.ID)
		}
	}
	require.Equal(t, []string{"disk.3", "disk.5"}, ids)

	for _, wrong := range [][]string{nil, {"disk.3", "disk.24"}} {
		_, err := d.machine.ConvertDrives(t.Context(), "raid.1", wrong)
		require.ErrorIs(t, err, drivers.ErrInvalid)
	}
	d.seen()
	got, err := d.machine.ConvertDrives(t.Context(), "raid.1", ids)
	require.NoError(t, err)
	require.Equal(t, drivers.Receipt{Task: testPERCJob}, got)
	require.Equal(t, object{"PDArray": []any{"disk.3", "disk.5"}}, <-d.bodies)

	got, err = d.machine.CreateVolume(t.Context(), drivers.NewVolume{
		Controller: "raid.1", Level: "0", Drives: []string{"disk.3"},
	})
	require.NoError(t, err)
	require.Equal(t, drivers.Receipt{Task: testPERCJob, NeedsReboot: true}, got)
	require.Equal(t, object{
		"RAIDType": "RAID0", operationApplyTime: applyOnReset,
		"Links": object{"Drives": []any{object{"@odata.id": testPERC + "/disk.3"}}},
	}, <-d.bodies)
	requests := d.seen()
	require.Equal(t, []string{"POST /converttoraid", "POST " + testPERC + "/volumes"}, writesIn(slices.Clone(requests)))
	require.Equal(t, []string{"GET " + testPERC + "/disk.3"},
		slices.DeleteFunc(requests, func(request string) bool { return !strings.Contains(request, "/disk.") }))
}

func TestADriveIsChosenByItsIDAndNotItsPath(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	d.edit(testPERC+"/disk.1", object{"Id": "disk.2"})
	d.edit(testPERC+"/disk.2", object{"Id": "disk.1"})
	_, err := d.machine.CreateVolume(t.Context(), drivers.NewVolume{
		Controller: "raid.1", Level: "0", Drives: []string{"disk.1"},
	})
	require.NoError(t, err)
	require.Equal(t, object{"Drives": []any{object{"@odata.id": testPERC + "/disk.2"}}}, (<-d.bodies)["Links"])
}

func TestDellRefusesAnApplyTimeForADeletion(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	d.edit(testPERC+"/volumes", object{"Members": []any{testPERC + "/volumes/0"}})
	d.edit(testPERC+"/volumes/0", object{"RAIDType": "RAID1"})
	d.refusals <- "SYS029 Unsupported parameter name " + operationApplyTime
	got, err := d.machine.DeleteVolume(t.Context(), "raid.1", "0")
	require.NoError(t, err)
	require.Equal(t, testPERCJob, got.Task)
	require.Empty(t, <-d.bodies)
}

func TestDellClearsForeignConfigurations(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	got, err := d.machine.ClearForeign(t.Context(), "raid.1")
	require.NoError(t, err)
	require.Equal(t, testPERCJob, got.Task)
	require.Equal(t, object{"TargetFQDD": "raid.1"}, <-d.bodies)
	d.refusals <- "IDRAC.2.5.STOR018"
	_, err = d.machine.ClearForeign(t.Context(), "raid.1")
	require.ErrorIs(t, err, drivers.ErrNotFound)
	_, err = d.machine.ClearForeign(t.Context(), "ahci.1")
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	_, err = d.machine.ClearForeign(t.Context(), "raid.2")
	require.ErrorIs(t, err, drivers.ErrInvalid)
	require.ErrorContains(t, err, `["ahci.1" "raid.1"]`)
}

func TestDellLeavesHBAMode(t *testing.T) {
	t.Parallel()
	d := startDell(t)
	d.edit(testPERC+"/chips/1", controllerMode("EnhancedHBA"))
	require.True(t, d.perc(t).HBAMode)
	got, err := d.machine.SetRAIDMode(t.Context(), "raid.1")
	require.NoError(t, err)
	require.Equal(t, drivers.Receipt{Task: testPERCJob, NeedsReboot: true}, got)
	require.Equal(t, merge(controllerMode("RAID"), object{settingsApplyTime: object{"ApplyTime": applyOnReset}}),
		<-d.bodies)

	d.edit(testPERC+"/chips/1", controllerMode("RAID"))
	require.False(t, d.perc(t).HBAMode)
	got, err = d.machine.SetRAIDMode(t.Context(), "raid.1")
	require.NoError(t, err)
	require.Zero(t, got)
	_, err = d.machine.SetRAIDMode(t.Context(), "ahci.1")
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	require.Equal(t, []string{"PATCH " + testPERC + "/chips/1/settings"}, writesIn(d.seen()))
}
