package redfish

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func bootOf(resource object) object {
	boot, _ := resource["Boot"].(object)
	return boot
}

func TestHabitsThatChangeNothing(t *testing.T) {
	t.Parallel()
	for name, habit := range map[string]func(*treeBMC, *exchange) bool{
		"odd types": func(b *treeBMC, _ *exchange) bool {
			merge(b.tree[testSystem], object{
				"UUID": 7, "Model": []any{}, "SecureBoot": false, "VirtualMedia": nil, "@Redfish.Settings": "N/A",
			})
			return false
		},
		"406 for identity": func(_ *treeBMC, e *exchange) bool {
			return e.Request.Header.Get("Accept-Encoding") != "" && e.reply(http.StatusNotAcceptable, "")
		},
		"empty ETag": func(_ *treeBMC, e *exchange) bool {
			e.ResponseWriter.Header().Set("ETag", `""`)
			return e.Request.Header.Get("If-Match") != "" && e.reply(http.StatusBadRequest, "")
		},
		"ETag only in the body": func(b *treeBMC, e *exchange) bool {
			b.tree[testSystem]["@odata.etag"] = `"7"`
			return e.Method == http.MethodPatch && e.Request.Header.Get("If-Match") != `"7"` &&
				e.reply(http.StatusPreconditionRequired, "")
		},
		"root needs a login": func(_ *treeBMC, e *exchange) bool {
			return e.path == defaultRoot && e.Request.Header.Get("Authorization") == "" &&
				e.reply(http.StatusUnauthorized, "")
		},
		"SecureBoot answers 500": func(b *treeBMC, e *exchange) bool {
			b.tree[testSystem]["SecureBoot"] = "/secure"
			return e.path == "/secure" && e.reply(http.StatusInternalServerError, "")
		},
		"the device flips the mode": func(_ *treeBMC, e *exchange) bool {
			if boot := bootOf(e.body); boot[fieldTarget] != nil {
				boot[fieldMode] = "Legacy"
			}
			return false
		},
		"read-only settings object": func(b *treeBMC, e *exchange) bool {
			merge(b.tree[testSystem], object{"@Redfish.Settings": object{"SettingsObject": "/next"}})
			b.tree["/next"] = object{"Boot": object{fieldTarget: "None", fieldEnabled: "Disabled"}}
			return e.is(http.MethodPatch, "/next") && e.reply(http.StatusMethodNotAllowed, "")
		},
		"all boot fields, from an unknown vendor": func(_ *treeBMC, e *exchange) bool {
			return e.Method == http.MethodPatch && len(bootOf(e.body)) != 3 && e.reply(http.StatusBadRequest, "")
		},
		"Inserted is not the default": func(b *treeBMC, e *exchange) bool {
			if e.path != testSlot+"/insert" || e.body["Inserted"] == true {
				return false
			}
			merge(b.tree[testSlot], e.body)
			return true
		},
		"eject needs a body, and complains afterwards": func(b *treeBMC, e *exchange) bool {
			if e.path != testSlot+"/eject" {
				return false
			}
			if e.body != nil {
				b.act(e)
			}
			return e.reply(http.StatusBadRequest, "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, machine := startPlain(t, nil, habit)
			ctx := t.Context()
			_, err := machine.Identify(ctx)
			require.NoError(t, err)
			holds, err := machine.SetBootOverride(ctx, drivers.BootOverride{Device: drivers.BootCD, Persistent: true})
			require.NoError(t, err)
			require.Equal(t, drivers.BootOverride{Device: drivers.BootCD, Persistent: true, Mode: drivers.BootModeUEFI},
				holds)
			requireInsert(t, machine, testImage)
			require.NoError(t, machine.SetPower(ctx, drivers.SwitchOn))
			requirePower(t, machine, drivers.PowerOn)
			require.NoError(t, machine.EjectMedia(ctx, drivers.MediaCD))
			slots, err := machine.Slots(ctx)
			require.NoError(t, err)
			require.Equal(t, []drivers.Slot{{ID: "cd", Kinds: []drivers.MediaKind{drivers.MediaCD},
				MediaTypes: []string{"CD"}}}, slots)
		})
	}
}

func TestContinuousRefusedWithoutNotice(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		return bootOf(e.body)[fieldEnabled] == overrideContinuous &&
			e.reply(http.StatusBadRequest, "PropertyValueNotInList")
	})
	holds, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootDisk, Persistent: true})
	require.NoError(t, err)
	require.Equal(t, drivers.BootOverride{Device: drivers.BootDisk, Mode: drivers.BootModeUEFI}, holds)
}

func TestRefusedInsertHidesTheImage(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		return e.path == testSlot+"/insert" && e.reply(http.StatusBadRequest,
			`{"error":{"code":"VRM0021","message":"Detached: `+testImage+` in 0123456789abcdefSECRET"}}`)
	})
	err := insertCD(t, machine, testImage)
	require.ErrorContains(t, err, "VRM0021 Detached")
	require.NotContains(t, err.Error(), "SECRET")
	require.False(t, drivers.Retryable(err))
	_, err = machine.InsertMedia(t.Context(), drivers.MediaFloppy, testImage)
	require.ErrorIs(t, err, drivers.ErrUnsupported)
}

func TestWrongSystemListsTheRightOnes(t *testing.T) {
	t.Parallel()
	b, unnamed := startPlain(t, nil, nil)
	const second = "/redfish/v1/blades/b"
	b.edit(second, object{
		"PowerState": "On", "Boot": object{fieldTarget: "None"}, "Actions": b.tree[testSystem]["Actions"],
	})
	b.edit("/redfish/v1/systems", object{"Members@odata.nextLink": "/page2"})
	b.edit("/page2", object{"Members": []any{second}})
	b.edit("/redfish/v1/chassis/1", object{
		"@odata.type": "#Chassis.v1_0_0.Chassis", "PowerState": "On", "Actions": b.tree[testSystem]["Actions"],
	})

	for _, id := range []string{"", "2", "/redfish/v1/Managers/1", "/redfish/v1/Chassis/1", "/redfish/v1/Systems",
		"/redfish/v1"} {
		err := b.machine(t, unnamed.pool, object{keySystemID: id}).SetPower(t.Context(), drivers.SwitchOn)
		require.ErrorContains(t, err, keySystemID, id)
		require.ErrorContains(t, err, testSystem+", "+second, id)
		require.False(t, drivers.Retryable(err), err)
	}
	require.NotContains(t, b.seen(), "POST "+testSystem+"/reset")
	requirePower(t, b.machine(t, unnamed.pool, object{keySystemID: "b"}), drivers.PowerOn)
}
