package redfish

import (
	"archive/zip"
	"compress/gzip"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func TestTaskStates(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		status int
		body   string
		want   drivers.TaskState
	}{
		"new":                    {200, `{"TaskState": "New"}`, drivers.TaskRunning},
		"unknown":                {200, `{"TaskState": "Pondering"}`, drivers.TaskRunning},
		"queued":                 {200, `{"TaskState": "Pending"}`, drivers.TaskStarting},
		"flashing":               {200, `{"TaskState": "Running", "Messages": [{"Message": "Writing; active at the next reboot"}]}`, drivers.TaskRunning},
		"Dell scheduled":         {202, `{"TaskState": "Starting", "Oem": {"Dell": {"JobState": "Scheduled"}}}`, drivers.TaskNeedsReboot},
		"Dell real time":         {200, `{"JobState": "Scheduled", "JobType": "RealTimeNoRebootConfiguration"}`, drivers.TaskStarting},
		"Dell with errors":       {200, `{"TaskState": "Completed", "Oem": {"Dell": {"JobState": "CompletedWithErrors"}}}`, drivers.TaskFailed},
		"awaiting activation":    {200, `{"TaskState": "Running", "Messages": [{"MessageId": "Update.1.0.AwaitToActivate"}]}`, drivers.TaskNeedsReboot},
		"with a warning":         {200, `{"TaskState": "Completed", "TaskStatus": "Warning"}`, drivers.TaskDone},
		"exception":              {200, `{"TaskState": "Exception", "Messages": [{"Message": "cannot get ` + testImage + `"}]}`, drivers.TaskFailed},
		"starting":               {200, `{"TaskState": "Starting", "PercentComplete": 0}`, drivers.TaskStarting},
		"starting, and at 5%":    {200, `{"TaskState": "Starting", "PercentComplete": "5"}`, drivers.TaskRunning},
		"starting to transfer":   {200, `{"TaskState": "Starting", "Messages": [{"MessageId": "Update.1.0.TransferringToComponent"}]}`, drivers.TaskRunning},
		"Dell downloading":       {202, `{"TaskState": "Pending", "Oem": {"Dell": {"JobState": "Downloading"}}}`, drivers.TaskRunning},
		"Dell handed over":       {200, `{"TaskState": "Completed", "Oem": {"Dell": {"JobState": "Scheduled"}}}`, drivers.TaskNeedsReboot},
		"import queued":          {202, `{"TaskState": "Starting", "Oem": {"Dell": {"JobState": "Scheduled", "JobType": "ImportConfiguration"}}}`, drivers.TaskStarting},
		"import running":         {202, `{"TaskState": "Running", "Messages": [{"Message": "Importing Server Configuration Profile."}]}`, drivers.TaskRunning},
		"import paused":          {200, `{"JobState": "Paused", "Message": "Import job scheduled, Waiting for System Reboot to complete"}`, drivers.TaskNeedsReboot},
		"import done, still 202": {202, `{"TaskState": "Completed", "TaskStatus": "OK"}`, drivers.TaskDone},
		"import with no change":  {200, `{"TaskState": "Completed", "TaskStatus": "Critical", "Messages": [{"Message": "No changes were applied since"}]}`, drivers.TaskDone},
		"job with no change":     {200, `{"JobState": "Failed", "Message": "No changes were applied since"}`, drivers.TaskDone},
		"iDRAC 8 with errors":    {200, `{"TaskState": "Completed", "TaskStatus": "Ok", "Messages": [{"Message": "Import completed with errors."}]}`, drivers.TaskFailed},
		"iDRAC 8 unable":         {200, `{"TaskState": "Completed", "TaskStatus": "Ok", "Messages": [{"Message": "Unable to complete application"}]}`, drivers.TaskFailed},
		"busy monitor":           {202, ``, drivers.TaskRunning},
		"finished monitor":       {204, ``, drivers.TaskDone},
		"failed monitor":         {400, `{"error": {"message": "bad image"}}`, drivers.TaskFailed},
		"vanished":               {404, ``, drivers.TaskGone},
		"web page":               {200, `<html>`, ""},
		"restarting":             {503, ``, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
				return e.path == "/redfish/v1/tasks/jid_1" && e.reply(test.status, test.body)
			})
			status, err := machine.Task(t.Context(), "/redfish/v1/TaskMonitors/JID_1")
			require.Equal(t, test.want == "", drivers.Retryable(err))
			require.Equal(t, test.want, status.State)
			require.NotContains(t, status.Message, "SECRET")
		})
	}
}

func TestAMachineWithOnlyPowerAndBoot(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, nil)
	ctx := t.Context()
	settings, err := machine.BIOSSettings(ctx)
	require.NoError(t, err)
	controllers, err := machine.Controllers(ctx)
	require.NoError(t, err)
	tasks, err := machine.Tasks(ctx)
	require.NoError(t, err)
	require.Zero(t, len(settings)+len(controllers)+len(tasks))
	require.NoError(t, machine.SetSecureBoot(ctx, false))
	require.ErrorIs(t, machine.SetSecureBoot(ctx, true), drivers.ErrUnsupported)
	_, err = machine.StageBIOS(ctx, drivers.BIOSValues{"a": "b"})
	require.ErrorIs(t, err, drivers.ErrUnsupported)
}

func TestOddRegistryAndRefusedApplyTime(t *testing.T) {
	t.Parallel()
	const settingsPath, password = "/redfish/v1/bios/pending", "open sesame"
	b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		switch {
		case e.path == "/redfish/v1/store":
			packed := gzip.NewWriter(e.ResponseWriter)
			_, _ = io.WriteString(packed, `{"RegistryEntries": {"Attributes": [
				{"AttributeName": "Mode", "Type": "Enumeration", "Value": [{"ValueDisplayName": "Fast"}, {"ValueName": "Slow"}]},
				{"AttributeName": "Limit", "Type": "Integer", "LowerBound": "N/A", "UpperBound": 18446744073709551615}]}}`)
			return packed.Close() == nil
		case e.body[settingsApplyTime] != nil:
			return e.reply(400, `{"error": {"code": "Base.1.12.PropertyUnknown"}}`)
		case e.is(http.MethodPatch, settingsPath) && e.body["Attributes"].(object)["Secret"] != nil:
			return e.reply(400, `{"error": {"message": "too weak: `+password+`"}}`)
		}
		return false
	})
	b.edit(defaultRoot, object{"Registries": "/redfish/v1/registries"})
	b.edit("/redfish/v1/registries", object{"Members": []any{"/redfish/v1/registries/bios.v1"}})
	b.edit("/redfish/v1/registries/bios.v1", object{
		"Id": "Bios.v1", "Location": []any{object{"Uri": "/redfish/v1/store"}},
	})
	b.edit(testSystem, object{"Bios": "/redfish/v1/bios"})
	b.edit(settingsPath, object{})
	b.edit("/redfish/v1/bios", object{
		"AttributeRegistry": "Bios.v2", "Attributes": object{"Mode": "Slow", "Limit": 1, "Secret": nil},
		"@Redfish.Settings": object{"SettingsObject": settingsPath, "SupportedApplyTimes": []any{applyOnReset}},
	})
	settings, err := machine.BIOSSettings(t.Context())
	require.NoError(t, err)
	require.Equal(t, []drivers.BIOSSetting{
		{Name: "Limit", Value: new("1"), AttributeType: new("Integer"), UpperBound: new(int64(1<<63 - 1))},
		{Name: "Mode", Value: new("Slow"), AttributeType: new("Enumeration"), AllowableValues: []string{"Fast", "Slow"}},
		{Name: "Secret"},
	}, settings)
	_, err = machine.StageBIOS(t.Context(), drivers.BIOSValues{"Limit": "2", "Mode": "Slow"})
	require.NoError(t, err)
	require.Equal(t, object{"Attributes": object{"Limit": 2.0}}, b.tree[settingsPath])
	_, err = machine.StageBIOS(t.Context(), drivers.BIOSValues{"Secret": password})
	require.ErrorContains(t, err, "too weak")
	require.NotContains(t, err.Error(), password)
}

func TestTaskProgressChangesWithTheTask(t *testing.T) {
	t.Parallel()
	const path = "/redfish/v1/tasks/7"
	b, machine := startPlain(t, nil, nil)
	progress := func() string {
		status, err := machine.Task(t.Context(), path)
		require.NoError(t, err)
		return status.Progress
	}
	var seen []string
	for _, change := range []object{
		{"TaskState": "Starting"}, {"TaskState": "Running"}, {"PercentComplete": 10},
		{"Messages": []any{object{"MessageId": "Update.1.0.Step", "MessageArgs": []any{testImage, 1}}}},
		{"Messages": []any{object{"MessageId": "Update.1.0.Step", "MessageArgs": []any{testImage, 2}}}},
		{"Oem": object{"Dell": object{"PercentComplete": 5}}},
	} {
		b.edit(path, change)
		now := progress()
		require.NotContains(t, seen, now, change)
		require.NotContains(t, now, "SECRET")
		b.edit(path, object{"EstimatedDuration": now})
		require.Equal(t, now, progress())
		seen = append(seen, now)
	}
}

// sushy-tools lists its registry under one name, and its BIOS uses the one inside the document.
func TestRegistryNamedOnlyByItsDocument(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, nil)
	b.edit(defaultRoot, object{"Registries": "/redfish/v1/registries"})
	var members []any
	for file, document := range map[string]string{"messages": "1.1.1", "nicattributes": "Nic.v1",
		"biosattributes.v1": "P89.v1_0_0"} {
		path := "/redfish/v1/registries/" + file
		members = append(members, path)
		b.edit(path, object{"Id": file, "Location": []any{object{"Uri": path + "/text"}}})
		b.edit(path+"/text", object{"Id": document, "RegistryEntries": object{"Attributes": []any{
			object{"AttributeName": "Cores", "Type": "Integer", "UpperBound": len(file)},
		}}})
	}
	b.edit("/redfish/v1/registries", object{"Members": members})
	b.edit(testSystem, object{"Bios": "/redfish/v1/bios"})
	b.edit("/redfish/v1/bios", object{"AttributeRegistry": "P89.v1_0_0", "Attributes": object{"Cores": 2}})

	settings, err := machine.BIOSSettings(t.Context())
	require.NoError(t, err)
	require.Equal(t, []drivers.BIOSSetting{{Name: "Cores", Value: new("2"), AttributeType: new("Integer"),
		UpperBound: new(int64(17))}}, settings)
	require.NotContains(t, b.seen(), "GET /redfish/v1/registries/messages/text")

	require.ErrorIs(t, machine.CheckBIOS(t.Context(), drivers.BIOSValues{"Cores": "18"}), drivers.ErrInvalid)
	require.NoError(t, machine.CheckBIOS(t.Context(), drivers.BIOSValues{"Cores": "17"}))
	require.Empty(t, writesIn(b.seen()))
}

func TestHostMAC(t *testing.T) {
	t.Parallel()
	require.Equal(t, "aa:bb:cc:00:11:22", hostMAC(" AA-BB-CC-00-11-22"))
	for _, text := range []string{"", "N/A", "00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff", "20:00:00:25:b5:00:00:0f"} {
		require.Empty(t, hostMAC(text), text)
	}
}

func TestRegistryInAnArchive(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]*string{"en/Bios.json": new("Integer"), "missing.json": nil, "": nil} {
		b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
			if e.path != "/registries.zip" {
				return false
			}
			archive := zip.NewWriter(e.ResponseWriter)
			_, _ = archive.Create("en/Base.json")
			text, _ := archive.Create("en/Bios.json")
			_, _ = io.WriteString(text,
				`{"RegistryEntries": {"Attributes": [{"AttributeName": "Cores", "Type": "Integer"}]}}`)
			return archive.Close() == nil
		})
		b.edit(defaultRoot, object{"Registries": "/registries"})
		b.edit("/registries", object{"Members": []any{"/registries/bios"}})
		b.edit("/registries/bios", object{"Id": "Bios", "Location": []any{
			object{"Language": "en"},
			object{"Language": "default", "ArchiveUri": "/registries.zip", "ArchiveFile": file},
		}})
		b.edit(testSystem, object{"Bios": "/bios"})
		b.edit("/bios", object{"AttributeRegistry": "Bios", "Attributes": object{"Cores": 2}})

		settings, err := machine.BIOSSettings(t.Context())
		require.NoError(t, err)
		require.Equal(t, []drivers.BIOSSetting{{Name: "Cores", Value: new("2"), AttributeType: want}}, settings, file)
	}
}

func TestResetBIOSFindsTheBodyThatIsTaken(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		withObject, withNone, writes int
		problem                      string
	}{
		"only an empty object": {200, 400, 1, ""},
		"only no body":         {415, 200, 2, ""},
		"neither":              {400, 415, 2, "HTTP 400"},
		"it may have run":      {500, 200, 1, "HTTP 500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
				if e.ContentLength == 0 {
					return e.path == "/bios/reset" && e.reply(test.withNone, "")
				}
				return e.path == "/bios/reset" && e.reply(test.withObject, "")
			})
			b.edit(testSystem, object{"Bios": "/bios"})
			b.edit("/bios", object{"Actions": object{"#Bios.ResetBios": object{"target": "/bios/reset"}}})

			if _, err := machine.ResetBIOS(t.Context()); test.problem == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, test.problem)
			}
			require.Len(t, writesIn(b.seen()), test.writes)
		})
	}
}
