package redfish

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

func writesIn(requests []string) []string {
	return slices.DeleteFunc(requests, func(request string) bool {
		return strings.HasPrefix(request, http.MethodGet) || strings.Contains(request, "/sessions")
	})
}

// replace swaps a resource for another, or for none, and returns the old one.
func (b *treeBMC) replace(path string, resource object) object {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.tree[path]
	b.tree[path] = resource
	return old
}

// startKeepingBodies returns a BMC that accepts any write to the path, and the bodies that it got.
func startKeepingBodies(t *testing.T, path string) (*treeBMC, *Machine, chan object) {
	t.Helper()
	bodies := make(chan object, 8)
	b, machine := startPlain(t, nil, func(_ *treeBMC, e *exchange) bool {
		if e.path != path || e.Method == http.MethodGet {
			return false
		}
		bodies <- e.body
		return e.reply(http.StatusNoContent, "")
	})
	return b, machine, bodies
}

func TestSetBMCClock(t *testing.T) {
	t.Parallel()
	to := time.Date(2026, 7, 1, 12, 0, 0, 250e6, time.UTC)
	tests := map[string]struct {
		shown, shownOffset, offset string
		want                       object
	}{
		"keeps the zone":           {"2024-01-08T18:48:10-05:00", "-05:00", "", object{"DateTime": "2026-07-01T07:00:00-05:00"}},
		"omits the same offset":    {"2024-01-08T18:48:10Z", "+00:00", "UTC", object{"DateTime": "2026-07-01T12:00:00+00:00"}},
		"sends shown fractions":    {"2024-01-08T18:48:10.5+00:00", "", " ", object{"DateTime": "2026-07-01T12:00:00.250000+00:00"}},
		"a time with no zone":      {"2024-01-08 18:48:10", "+02:00", "", object{"DateTime": "2026-07-01T14:00:00+02:00"}},
		"replaces what is no time": {"soon", "", "", object{"DateTime": "2026-07-01T12:00:00+00:00"}},
		"changes the offset": {
			"2024-01-08T18:48:10Z", "+00:00", "+530",
			object{"DateTime": "2026-07-01T17:30:00+05:30", "DateTimeLocalOffset": "+05:30"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, machine, bodies := startKeepingBodies(t, testManager)
			b.edit(testManager, object{"DateTime": test.shown, "DateTimeLocalOffset": test.shownOffset})
			require.NoError(t, machine.SetBMCClock(t.Context(), to, test.offset))
			require.Equal(t, test.want, <-bodies)
		})
	}
}

func TestClockRefusals(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, nil)
	_, err := machine.BMCClock(t.Context())
	require.ErrorIs(t, err, drivers.ErrUnsupported)
	require.ErrorIs(t, machine.SetBMCClock(t.Context(), time.Now(), ""), drivers.ErrUnsupported)
	b.edit(testManager, object{"DateTime": "soon"})
	_, err = machine.BMCClock(t.Context())
	require.ErrorContains(t, err, `"soon" is no time`)
	for _, offset := range []string{"Europe/Paris", "+15:00", "+02:60", "+"} {
		require.ErrorIs(t, machine.SetBMCClock(t.Context(), time.Now(), offset), drivers.ErrInvalid, offset)
	}
	require.Empty(t, writesIn(b.seen()))
}

func TestClockReadsEverySpelling(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		seconds := (random.IntN(105) - 48) * 15 * 60
		want := time.Unix(random.Int64N(4e9), 0).In(time.FixedZone("", seconds))
		for _, layout := range []string{time.RFC3339, fractionLayout, "2006-01-02T15:04:05-0700", time.DateTime} {
			offset := want.Format([]string{"-07:00", "-0700", "Z07:00", "UTC-07:00"}[random.IntN(4)])
			bmc := bmcManager{DateTime: want.Format(layout), DateTimeLocalOffset: offset}
			got, err := bmc.clock()
			require.NoError(t, err)
			require.Equal(t, want.Format(time.RFC3339), got.Format(time.RFC3339), bmc)
		}
	}
}

func TestRestartBMC(t *testing.T) {
	t.Parallel()
	const target = testManager + "/reset"
	b, machine, bodies := startKeepingBodies(t, target)
	require.ErrorIs(t, machine.RestartBMC(t.Context()), drivers.ErrUnsupported)

	b.edit("/redfish/v1/managers/enclosure", object{"ManagerType": "EnclosureManager"})
	b.edit(testSystem, object{"Links": object{"Managers": []any{"/redfish/v1/managers/enclosure", testManager}}})
	b.edit(testManager, object{
		"Actions": object{"#Manager.Reset": object{"target": target, "@Redfish.ActionInfo": "/redfish/v1/info"}},
	})
	require.NoError(t, machine.RestartBMC(t.Context()))
	require.Equal(t, object{"ResetType": "GracefulRestart"}, <-bodies)

	b.edit(testSystem, object{"Links": nil})
	b.edit(defaultRoot, object{"Managers": "/redfish/v1/managers"})
	b.edit("/redfish/v1/managers", object{"Members": []any{testManager}})
	b.edit("/redfish/v1/info", object{
		"Parameters": []any{object{"Name": "ResetType", "AllowableValues": []any{"ForceOff", "ForceRestart"}}},
	})
	require.NoError(t, machine.RestartBMC(t.Context()))
	require.Equal(t, object{"ResetType": "ForceRestart"}, <-bodies)
}

func TestBMCReadyNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	b, machine := startPlain(t, nil, nil)
	require.NoError(t, machine.BMCReady(t.Context()))
	b.edit(testSystem, object{"PowerState": "On", "Links": object{"Chassis": []any{"/redfish/v1/chassis"}}})
	b.edit("/redfish/v1/chassis", object{"NetworkAdapters": "/redfish/v1/nics"})
	b.edit("/redfish/v1/nics", object{"Members": []any{"/redfish/v1/nics/1"}})
	b.edit("/redfish/v1/nics/1", object{})
	for path, words := range map[string]string{
		testSystem: "the system", testManager: "the manager",
		"/redfish/v1/chassis": "adapters", "/redfish/v1/nics": "adapters", "/redfish/v1/nics/1": "adapters",
	} {
		old := b.replace(path, nil)
		err := machine.BMCReady(t.Context())
		require.ErrorContains(t, err, words+" is not ready")
		require.True(t, drivers.Retryable(err), err)
		b.replace(path, old)
		require.NoError(t, machine.BMCReady(t.Context()))
	}
	b.replace("/redfish/v1/nics", nil)
	b.edit(testSystem, object{"PowerState": "Off"})
	require.NoError(t, machine.BMCReady(t.Context()), "adapters may be hidden while the machine is off")
}

func TestARestartingBMCIsUnreachable(t *testing.T) {
	t.Parallel()
	stages := map[string]map[string]object{
		"no Systems link":   {defaultRoot: {}},
		"no collection":     {"/redfish/v1/systems": nil},
		"no systems":        {"/redfish/v1/systems": {"Members": []any{}}},
		"listed, not shown": {},
	}
	for name, stage := range stages {
		for _, id := range []string{"", testSystem} {
			for _, warm := range []bool{false, true} {
				t.Run(fmt.Sprint(name, id, warm), func(t *testing.T) {
					t.Parallel()
					b, machine := startPlain(t, object{keySystemID: id}, nil)
					if warm {
						requirePower(t, machine, drivers.PowerOff)
					}
					whole := map[string]object{testSystem: b.replace(testSystem, nil)}
					for path, resource := range stage {
						whole[path] = b.replace(path, resource)
					}
					for range 2 {
						_, err := machine.PowerState(t.Context())
						require.ErrorIs(t, err, drivers.ErrUnreachable)
						require.NotContains(t, err.Error(), keySystemID)
					}
					for path, resource := range whole {
						b.replace(path, resource)
					}
					b.edit(defaultRoot, object{"Tasks": "/redfish/v1/taskservice"})
					b.edit("/redfish/v1/taskservice", object{"Tasks": "/redfish/v1/tasks"})
					b.edit("/redfish/v1/tasks", object{"Members": []any{"/redfish/v1/tasks/1"}})
					requirePower(t, machine, drivers.PowerOff)
					tasks, err := machine.Tasks(t.Context())
					require.NoError(t, err)
					require.Len(t, tasks, 1, "the root is read afresh")
				})
			}
		}
	}
}

func TestASecondSystemWithNoResetIsPassedOver(t *testing.T) {
	t.Parallel()
	const board = "/redfish/v1/systems/hgx_baseboard_0"
	b, machine := startPlain(t, nil, nil)
	b.edit(board, object{"PowerState": "On", "Boot": object{fieldTarget: "None"}})
	b.edit("/redfish/v1/systems", object{"Members": []any{board, testSystem}})
	requirePower(t, machine, drivers.PowerOff)
}

func TestBootProgress(t *testing.T) {
	t.Parallel()
	standard := func(state any) object { return object{"BootProgress": object{"LastState": state}} }
	hpe := func(state string) object {
		return merge(standard("OEM"), object{"Oem": object{"Hpe": object{"PostState": state}}})
	}
	for _, test := range []struct {
		shown object
		want  drivers.BootProgress
	}{
		{object{"BootProgress": nil}, drivers.BootProgress{}},
		{standard(nil), drivers.BootProgress{}},
		{standard("None"), drivers.BootProgress{Mark: "None"}},
		{standard("OEM"), drivers.BootProgress{Mark: "OEM", Stage: "the vendor's stage OEM"}},
		{object{"BootProgress": object{"LastState": "OEM", "OemLastState": "Link\x1b\ntraining"}},
			drivers.BootProgress{Mark: "Link training", Stage: "the vendor's stage Link training"}},
		{standard("PCIResourceConfigStarted"), drivers.BootProgress{State: drivers.POSTRunning, Mark: "PCIResourceConfigStarted", Stage: "PCI resource configuration"}},
		{standard("SetupEntered"), drivers.BootProgress{State: drivers.POSTOver, Mark: "SetupEntered", Stage: drivers.StageSetup}},
		{hpe("InPost"), drivers.BootProgress{State: drivers.POSTRunning, Mark: "InPost", Stage: "POST"}},
		{hpe("FinishedPost"), drivers.BootProgress{State: drivers.POSTOver, Mark: "FinishedPost", Stage: drivers.StageAfterPOST}},
		{hpe("PowerOff"), drivers.BootProgress{Mark: "PowerOff"}},
	} {
		b, machine := startPlain(t, nil, nil)
		b.edit(testSystem, test.shown)
		got, err := machine.BootProgress(t.Context())
		require.NoError(t, err)
		require.Equal(t, test.want, got)
	}
}
