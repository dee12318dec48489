package checker

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/cmd/unironic/internal/person"
	"unironic/drivers"
	"unironic/drivers/ipmi"
	"unironic/drivers/probe"
	"unironic/drivers/sim"
)

var exercising = []string{"--exercise", "--yes", "--json"}

// send is another client of the BMC.
func send(t *testing.T, machine *sim.Machine, method, path, body string) {
	t.Helper()
	request, err := http.NewRequest(method, machine.Address()+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Close = true
	request.SetBasicAuth("admin", testPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusNoContent, response.StatusCode)
}

// machineInUse is on, with an image in its drive and an override that Ironic has no name for.
func machineInUse(t *testing.T, enabled string, quirks ...sim.Quirk) (*sim.Machine, *httptest.Server) {
	t.Helper()
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "an image")
	}))
	t.Cleanup(images.Close)
	_, machine := startMachine(t, sim.Config{Lag: 60 * time.Millisecond}, sim.MachineConfig{PoweredOn: true, Quirks: quirks})
	send(t, machine, http.MethodPost, "/redfish/v1/Managers/1/VirtualMedia/CD/Actions/VirtualMedia.InsertMedia",
		`{"Image": "`+images.URL+`/theirs.iso"}`)
	send(t, machine, http.MethodPatch, systemPath,
		`{"Boot": {"BootSourceOverrideTarget": "Usb", "BootSourceOverrideEnabled": "`+enabled+`"}}`)
	return machine, images
}

func TestExerciseAsksWithoutATerminalToo(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{PoweredOn: true})
	silent, writer := io.Pipe()
	defer writer.Close()
	assert.False(t, person.At(silent, io.Discard).Agrees(t.Context(), time.Millisecond))
	for _, input := range []io.Reader{nil, strings.NewReader("no\ny\n")} {
		got := invocation{input: input}.check(t, machine.Address(), "--exercise")
		assert.Contains(t, got.notes, "The machine is ON")
		require.ErrorContains(t, got.err, "--yes")
	}
	assert.Zero(t, machine.Snapshot().BMCWrites)
	require.NoError(t, invocation{input: strings.NewReader("Yes\r\n")}.check(t, machine.Address(), "--exercise").err)
	assert.NotZero(t, machine.Snapshot().ForcedOffs)
}

func TestExerciseDisablesItsOverrideWhereNoneIsNoTarget(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{PoweredOn: true})
	before := state(machine)
	proxy := behindProxy(t, machine, func(w http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		refuses := bytes.Contains(body, []byte(`"None"`)) || strings.HasSuffix(r.URL.Path, "InsertMedia")
		if refuses {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refuses
	})
	proxy.Start()
	require.NoError(t, check(t, proxy.URL, exercising...).err)
	assert.Equal(t, before, state(machine))
}

func TestExercisePutsBackAMachineInUse(t *testing.T) {
	t.Parallel()
	for _, enabled := range []string{"Once", "Continuous"} {
		for _, quirks := range [][]sim.Quirk{nil, {sim.SlowPower, sim.LateEjectShown}, {sim.IDRAC8, sim.LateEjectHidden}} {
			machine, _ := machineInUse(t, enabled, quirks...)
			before := state(machine)
			got := check(t, machine.Address(), exercising...)
			require.NoError(t, got.err, quirks)
			assert.Equal(t, before, state(machine), quirks)
			assert.Contains(t, got.notes, "The machine is ON")
			assert.Contains(t, got.notes, "theirs.iso in slot CD will be ejected")
			features := got.report(t).Features
			for _, found := range []probe.Finding{features.Power, features.BootOverride, features.VirtualMedia} {
				assert.True(t, found.Verdict == probe.Yes && found.Tried, found)
			}
		}
	}
}

// Each write in turn is where the exercise is interrupted, or where the answer is lost.
func TestExercisePutsBackWhereverItIsDisturbed(t *testing.T) {
	t.Parallel()
	for _, disturbance := range []string{"interrupt", "lost answer"} {
		t.Run(disturbance, func(t *testing.T) {
			t.Parallel()
			for at := int32(1); ; at++ {
				machine, _ := machineInUse(t, "Continuous")
				before := state(machine)
				ctx, interrupt := context.WithCancel(t.Context())
				var writes atomic.Int32
				machine.Intercept(func(call sim.Call) sim.Verdict {
					if !call.After || call.Method == http.MethodGet || strings.Contains(call.Path, "Sessions") ||
						writes.Add(1) != at {
						return sim.Proceed
					}
					if disturbance == "interrupt" {
						interrupt()
						return sim.Proceed
					}
					return sim.Drop
				})
				got := invocation{ctx: ctx}.check(t, machine.Address(), exercising...)
				interrupt()
				if writes.Load() < at {
					require.Greater(t, at, int32(8))
					return
				}
				assert.Equal(t, before, state(machine), "at write %d", at)
				assert.Equal(t, &probe.Outcome{NotRestored: []string{}, Interrupted: disturbance == "interrupt"},
					got.report(t).Exercise, "at write %d", at)
				assert.Equal(t, disturbance == "interrupt", got.err != nil, "at write %d: %v", at, got.err)
			}
		})
	}
}

func TestExerciseSaysWhatItCouldNotPutBack(t *testing.T) {
	t.Parallel()
	machine, images := machineInUse(t, "Continuous")
	images.Close()
	got := check(t, machine.Address(), "--exercise", "--yes")
	assert.Regexp(t, `NOT PUT BACK The image http://\S+/theirs.iso in slot CD is not inserted again: HTTP 400`, got.words())
	assert.ErrorContains(t, got.err, "theirs.iso")
	assert.Regexp(t, `^on=true override=Usb Continuous .* cd="" `, state(machine), "the rest is put back")
}

func TestExerciseStartsNoMachineWithItsOverrideToTheNetwork(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{PoweredOn: true})
	proxy := behindProxy(t, machine, func(w http.ResponseWriter, r *http.Request) bool {
		refuses := strings.HasSuffix(r.URL.Path, "InsertMedia") ||
			r.Method == http.MethodPatch && machine.Snapshot().OverrideTarget == "Pxe"
		if refuses {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refuses
	})
	proxy.Start()
	got := invocation{patience: 400 * time.Millisecond}.check(t, proxy.URL, exercising...)
	require.Error(t, got.err)
	assert.False(t, machine.Snapshot().PoweredOn)
	left := got.report(t).Exercise.NotRestored
	require.Len(t, left, 2)
	assert.Contains(t, left[0], "could boot an installer")
	assert.Contains(t, left[1], "may still have ours to pxe")
}

func TestExerciseFindsWhatReadingCannot(t *testing.T) {
	t.Parallel()
	t.Run("media that is never fetched", func(t *testing.T) {
		t.Parallel()
		machine := plainMachine(t, sim.MachineConfig{})
		require.NoError(t, machine.SetFaults(sim.Faults{MediaNeverRead: true}))
		before := state(machine)
		report := invocation{patience: 400 * time.Millisecond}.check(t, machine.Address(), exercising...).report(t)
		assert.Equal(t, probe.No, report.Features.VirtualMedia.Verdict)
		assert.Contains(t, report.Features.VirtualMedia.Detail, "--iso-address")
		assert.Equal(t, "ipxe", report.Node.BootInterface)
		assert.Equal(t, before, state(machine))
	})
	t.Run("an account that may only read", func(t *testing.T) {
		t.Parallel()
		proxy := behindProxy(t, plainMachine(t, sim.MachineConfig{PoweredOn: true}),
			func(w http.ResponseWriter, r *http.Request) bool {
				refuses := r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "Sessions")
				if refuses {
					w.WriteHeader(http.StatusForbidden)
				}
				return refuses
			})
		proxy.Start()
		report := check(t, proxy.URL, exercising...).report(t)
		assert.Equal(t, probe.NoWay, report.Problem.Code)
		assert.Contains(t, report.Features.Power.Detail, "privileges")
		assert.Empty(t, report.Exercise.NotRestored)
	})
}

func TestExerciseGivesTheBMCTheISOAddress(t *testing.T) {
	t.Parallel()
	machine := plainMachine(t, sim.MachineConfig{})
	var inserted atomic.Value
	machine.Intercept(func(sim.Call) sim.Verdict {
		if image := machine.Snapshot().CD; image != "" {
			inserted.Store(image)
		}
		return sim.Proceed
	})
	require.NoError(t, check(t, machine.Address(), "--exercise", "--yes", "--iso-address", "localhost").err)
	assert.Regexp(t, `^http://localhost:\d+/unironic-check-\w+\.iso$`, inserted.Load())
}

func TestExercisePutsBackAnIPMIOverride(t *testing.T) {
	t.Parallel()
	for _, persistent := range []bool{false, true} {
		machine := plainMachine(t, sim.MachineConfig{IPMI: true, PoweredOn: true})
		config, err := ipmi.ParseConfig(machine.IPMIDriverInfo())
		require.NoError(t, err)
		_, err = ipmi.New(config).SetBootOverride(t.Context(),
			drivers.BootOverride{Device: drivers.BootCD, Persistent: persistent, Mode: drivers.BootModeUEFI})
		require.NoError(t, err)
		before := state(machine)
		require.NoError(t, check(t, ipmiAddress(machine), exercising...).err)
		assert.Equal(t, before, state(machine))
	}
}
