package redfish

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

const testManager = "/redfish/v1/managers/1"

func countPatches(requests []string) int {
	return len(slices.DeleteFunc(requests, func(request string) bool { return request != "PATCH "+testSystem }))
}

func TestOverrideThatReadsBackOtherwiseIsWrittenOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		forced object
		shows  drivers.BootOverride
	}{
		"always Continuous": {object{fieldEnabled: overrideContinuous}, drivers.BootOverride{Device: drivers.BootCD, Persistent: true}},
		"always Hdd":        {object{fieldEnabled: overrideContinuous, fieldTarget: "Hdd"}, drivers.BootOverride{Device: drivers.BootDisk, Persistent: true}},
		"always Disabled":   {object{fieldEnabled: overrideOff}, drivers.BootOverride{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine := startPlain(t, nil, func(b *treeBMC, _ *exchange) bool {
				merge(bootOf(b.tree[testSystem]), test.forced)
				return false
			})
			shown, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootCD})
			require.NoError(t, err)
			test.shows.Mode = drivers.BootModeUEFI
			require.Equal(t, test.shows, shown)
			require.Equal(t, 1, countPatches(b.seen()))
		})
	}
}

func TestOverrideStandsThoughTheBMCIsThenBusy(t *testing.T) {
	t.Parallel()
	busy := false
	b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if busy {
			return e.reply(http.StatusServiceUnavailable, "SYS518")
		}
		busy = e.Method == http.MethodPatch
		return false
	})
	want := drivers.BootOverride{Device: drivers.BootPXE, Persistent: true}
	shown, err := machine.SetBootOverride(t.Context(), want)
	require.NoError(t, err)
	require.Equal(t, want, shown)
	require.Equal(t, 1, countPatches(b.seen()))
}

func TestRefusedModeIsNotBlamedOnTheDevice(t *testing.T) {
	t.Parallel()
	_, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		return bootOf(e.body)[fieldMode] != nil && e.reply(http.StatusBadRequest, "PropertyNotWritable")
	})
	_, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{
		Device: drivers.BootPXE, Mode: drivers.BootModeBIOS,
	})
	require.ErrorContains(t, err, `set the boot mode to "bios"`)
	require.NotContains(t, err.Error(), "device")
	_, err = machine.SetBootOverride(t.Context(), drivers.BootOverride{
		Device: drivers.BootPXE, Mode: drivers.BootModeUEFI,
	})
	require.NoError(t, err)
}

func TestCheckBootNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	for says, lack := range map[string]func(*treeBMC){
		"boot targets are [Pxe]": func(b *treeBMC) {
			b.edit(testSystem, object{"Boot": object{fieldTarget + allowableSuffix: []any{"Pxe"}}})
		},
		"no boot mode Legacy": func(b *treeBMC) {
			b.edit(testSystem, object{"Boot": object{fieldMode + allowableSuffix: []any{"UEFI"}}})
		},
		"no virtual drive": func(b *treeBMC) { b.edit(testSlot, object{"MediaTypes": []any{"Floppy"}}) },
	} {
		b, machine := startPlain(t, nil, nil)
		want := drivers.BootOverride{Device: drivers.BootCD, Mode: drivers.BootModeBIOS}
		require.NoError(t, b.machine(t, newTestPool(t), nil).CheckBoot(t.Context(), want))
		lack(b)
		err := machine.CheckBoot(t.Context(), want)
		require.ErrorIs(t, err, drivers.ErrUnsupported)
		require.ErrorContains(t, err, says)
		require.Zero(t, countPatches(b.seen()))
	}
}

func TestClearingAnOverride(t *testing.T) {
	t.Parallel()
	ours := drivers.BootOverride{Device: drivers.BootCD}
	for name, test := range map[string]struct {
		target              string
		hidden, refusesNone bool
		left                string
	}{
		"ours still shows":          {target: "Cd", left: "None"},
		"there is no target None":   {target: "Cd", refusesNone: true, left: "Hdd"},
		"another's is left alone":   {target: "Pxe", left: "Pxe"},
		"the BMC does not show its": {target: "Hdd", hidden: true, left: "None"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
				return test.refusesNone && bootOf(e.body)[fieldTarget] == targetNone &&
					e.reply(http.StatusBadRequest, "")
			})
			b.edit(testSystem, object{"Boot": object{fieldTarget: test.target, fieldEnabled: overrideContinuous}})
			_, err := machine.ClearBootOverride(t.Context(), ours, test.hidden)
			require.NoError(t, err)
			b.mu.Lock()
			defer b.mu.Unlock()
			require.Equal(t, test.left, bootOf(b.tree[testSystem])[fieldTarget])
		})
	}
}

func TestWhichIDRACsBootByImport(t *testing.T) {
	t.Parallel()
	const profile = `<SystemConfiguration><Component FQDD="iDRAC.Embedded.1"><Attribute Name="ServerBoot.1#BootOnce">Enabled</Attribute>` +
		`<Attribute Name="ServerBoot.1#FirstBootDevice">VCD-DVD</Attribute></Component></SystemConfiguration>`
	for _, test := range []struct {
		model, version string
		imports        bool
	}{
		{"13G Monolithic", "2.86.86.86", true}, {"14G Monolithic", "5.10.50.00", true}, {"15G Monolithic", "6.00.30.00", false},
		{"16G Monolithic", "7.10.30.00", false}, {"17G Monolithic", "1.20.25.00", true}, {"17G Monolithic", "6.00.00.00", true},
	} {
		imported := make(chan any, 1)
		b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
			if e.path != "/import" {
				return false
			}
			imported <- e.body["ImportBuffer"]
			e.ResponseWriter.Header().Set("Location", "/redfish/v1/TaskService/Tasks/JID_1")
			return e.reply(http.StatusAccepted, "")
		})
		b.edit(testSystem, object{"Manufacturer": "Dell Inc."})
		b.edit(testManager, object{
			"Id": "iDRAC.Embedded.1", "Model": test.model, "FirmwareVersion": test.version,
			"Actions": object{
				"Oem": object{
					"#OemManager.v1_4_0.OemManager#OemManager.ImportSystemConfiguration": object{"target": "/import"},
				},
			},
		})
		shown, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootCD})
		require.NoError(t, err)
		require.Equal(t, drivers.BootCD, shown.Device)
		require.Equal(t, test.imports, shown.Task != "", test)
		if test.imports {
			require.Equal(t, profile, <-imported)
			require.Zero(t, countPatches(b.seen()))
		}
		shown, err = machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootPXE})
		require.NoError(t, err)
		require.Empty(t, shown.Task)
	}
}
