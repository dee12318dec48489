package redfish

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/sim"
)

func startSimulated(t *testing.T, lag time.Duration, quirks ...sim.Quirk) (*sim.Rack, *sim.Machine, *Machine) {
	t.Helper()
	rack, err := sim.Start(sim.Config{Machines: 1, Quirks: quirks, Lag: lag})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	hardware := rack.Machines()[0]
	config, err := ParseConfig(hardware.DriverInfo())
	require.NoError(t, err)
	return rack, hardware, newTestPool(t).Machine(config)
}

// retry repeats an operation while its error is retryable, as the conductor does.
func retry(t *testing.T, call func() error) {
	t.Helper()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	err := call()
	for deadline := time.Now().Add(10 * time.Second); drivers.Retryable(err) &&
		time.Now().Before(deadline); err = call() {
		<-ticker.C
	}
	require.NoError(t, err)
}

// bootTwice takes a machine through two boots from one URL, and leaves it set to boot its disk.
func bootTwice(t *testing.T, quirks ...sim.Quirk) {
	t.Helper()
	rack, hardware, machine := startSimulated(t, 20*time.Millisecond, quirks...)
	ctx, iso := t.Context(), rack.Images().LiveISO
	power := func(action drivers.PowerAction, want drivers.PowerState) {
		retry(t, func() error { return machine.SetPower(ctx, action) })
		retry(t, func() error {
			state, err := machine.PowerState(ctx)
			if err == nil && state != want {
				return fmt.Errorf("%w: still %s", drivers.ErrBusy, state)
			}
			return err
		})
	}
	override := func(want drivers.BootOverride) (holds drivers.BootOverride) {
		retry(t, func() (err error) {
			holds, err = machine.SetBootOverride(ctx, want)
			return err
		})
		return holds
	}
	eject := func() { retry(t, func() error { return machine.EjectMedia(ctx, drivers.MediaCD) }) }

	for range 2 {
		eject()
		retry(t, func() error { return insertCD(t, machine, iso.URL) })
		require.Equal(t, iso.URL, hardware.Snapshot().CD)
		override(drivers.BootOverride{Device: drivers.BootPXE})
		fromCD := drivers.BootOverride{Device: drivers.BootCD, Mode: drivers.BootModeUEFI}
		require.Equal(t, drivers.BootCD, override(fromCD).Device)
		power(drivers.SwitchOn, drivers.PowerOn)
		require.Eventually(t, func() bool { return hardware.Snapshot().Running == sim.RunningLiveISO }, 2*time.Minute,
			time.Millisecond)
		power(drivers.SwitchOff, drivers.PowerOff)
	}
	power(drivers.SwitchOff, drivers.PowerOff)
	eject()
	override(drivers.BootOverride{Device: drivers.BootPXE, Persistent: true})
	holds := override(drivers.BootOverride{Device: drivers.BootDisk, Persistent: true, Mode: drivers.BootModeBIOS})

	machine.pool.Close(ctx)
	after := hardware.Snapshot()
	require.Equal(t, !slices.Contains(quirks, sim.RefusesContinuous), holds.Persistent)
	require.Equal(t, holds.Persistent, after.OverrideEnabled == "Continuous")
	require.Equal(t, []any{"Hdd", sim.Legacy, "", 2, 0}, []any{
		after.OverrideTarget, after.BootMode, after.CD, after.Boots, after.FailedLogins,
	})
	require.Zero(t, after.OpenSessions)
}

func TestEachQuirk(t *testing.T) {
	t.Parallel()
	for _, quirk := range sim.Quirks() {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			bootTwice(t, quirk)
		})
	}
}

func TestQuirksTogether(t *testing.T) {
	t.Parallel()
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			all := sim.Quirks()
			var quirks []sim.Quirk
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(all))[:16] {
				if !slices.ContainsFunc(quirks, all[i].Excludes) {
					quirks = append(quirks, all[i])
				}
			}
			t.Log(quirks)
			bootTwice(t, quirks...)
		})
	}
}

func insertCD(t *testing.T, machine *Machine, image string) error {
	t.Helper()
	_, err := machine.InsertMedia(t.Context(), drivers.MediaCD, image)
	return err
}

func requireInsert(t *testing.T, machine *Machine, image string) {
	t.Helper()
	insertion, err := machine.InsertMedia(t.Context(), drivers.MediaCD, image)
	require.NoError(t, err)
	require.True(t, insertion.Shown)
}

func TestInsertWhoseAnswerWasLostCanBeFound(t *testing.T) {
	t.Parallel()
	rack, hardware, machine := startSimulated(t, 0)
	iso, another := rack.Images().LiveISO.URL, newTestPool(t).Machine(machine.config)
	hardware.Intercept(func(call sim.Call) sim.Verdict {
		if call.After && strings.HasSuffix(call.Path, "InsertMedia") {
			return sim.Drop
		}
		return sim.Proceed
	})
	require.ErrorIs(t, insertCD(t, machine, iso), drivers.ErrUnreachable)
	for image, want := range map[string]bool{iso: true, testImage: false} {
		found, err := another.HasMedia(t.Context(), drivers.MediaCD, image)
		require.NoError(t, err)
		require.Equal(t, want, found)
	}
}

func TestConductorsTakeTurnsAtOneSlot(t *testing.T) {
	t.Parallel()
	rack, hardware, first := startSimulated(t, 0)
	ctx, second := t.Context(), newTestPool(t).Machine(first.config)
	old, next := rack.Images().LiveISO.URL, rack.Publish("next.iso", []byte("next")).URL
	requireInsert(t, first, old)
	require.ErrorIs(t, insertCD(t, second, next), drivers.ErrBusy)
	require.NoError(t, first.EjectMedia(ctx, drivers.MediaCD))
	requireInsert(t, second, next)
	requireInsert(t, first, next)
	require.Equal(t, next, hardware.Snapshot().CD)
}

func TestLateEjectIsNotTakenForAnInsert(t *testing.T) {
	t.Parallel()
	for _, quirk := range []sim.Quirk{sim.LateEjectShown, sim.LateEjectHidden} {
		rack, _, machine := startSimulated(t, time.Hour, quirk)
		iso := rack.Images().LiveISO.URL
		requireInsert(t, machine, iso)
		require.NoError(t, machine.EjectMedia(t.Context(), drivers.MediaCD))
		require.ErrorIs(t, insertCD(t, machine, iso), drivers.ErrBusy)
		require.ErrorIs(t, insertCD(t, newTestPool(t).Machine(machine.config), iso), drivers.ErrBusy)
	}
}

func TestDroppedOverrideIsWrittenOnceAndReported(t *testing.T) {
	t.Parallel()
	_, hardware, machine := startSimulated(t, 0)
	require.NoError(t, hardware.SetFaults(sim.Faults{OverrideDropped: true}))
	shown, err := machine.SetBootOverride(t.Context(), drivers.BootOverride{Device: drivers.BootCD, Persistent: true})
	require.NoError(t, err)
	require.Equal(t, drivers.BootNone, shown.Device)
	require.Equal(t, 1, hardware.Snapshot().BMCWrites)
}

func TestLeakedSessionsDoNotLockUsOut(t *testing.T) {
	t.Parallel()
	_, hardware, machine := startSimulated(t, 0, sim.FourSessions)
	for range 6 {
		requirePower(t, newTestPool(t).Machine(machine.config), drivers.PowerOff)
	}
	require.Equal(t, 4, hardware.Snapshot().OpenSessions)

	machine.config.access.authType = authSession
	_, err := machine.PowerState(t.Context())
	require.ErrorIs(t, err, drivers.ErrBusy)
	require.ErrorContains(t, err, "RAC0218")
	require.ErrorContains(t, err, keyAuthType)
}

func TestHTTPBootURLIsSetAndCleared(t *testing.T) {
	t.Parallel()
	_, hardware, machine := startSimulated(t, 0)
	var patches atomic.Int32
	hardware.Intercept(func(call sim.Call) sim.Verdict {
		if call.Method == http.MethodPatch && call.After {
			patches.Add(1)
		}
		return sim.Proceed
	})
	withURL := drivers.BootOverride{Device: drivers.BootUEFIHTTP, URL: testImage}
	for _, want := range []drivers.BootOverride{withURL, withURL, {Device: drivers.BootUEFIHTTP}, {}} {
		want.Mode = drivers.BootModeUEFI
		holds, err := machine.SetBootOverride(t.Context(), want)
		require.NoError(t, err)
		require.Equal(t, want, holds)
	}
	require.EqualValues(t, 4, patches.Load(), "an override that shows may be one that a boot has used up")
}
