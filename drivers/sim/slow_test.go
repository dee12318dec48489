package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slowBench is a machine with a system on its disk. Tests give it an hour for what they must not see end.
func slowBench(t *testing.T, config Config, quirks ...Quirk) bench {
	t.Helper()
	return newBench(t, config, MachineConfig{Quirks: quirks, Disks: installed()})
}

func (b bench) shown(path ...string) string { return field[string](b.read(systemPath).body, path...) }

func (b bench) setSecureBoot(on bool) answer {
	return b.call(http.MethodPatch, secureBootPath, object{"SecureBootEnable": on})
}

// holdInPOST powers on with a job that hangs in POST, until the faults are lifted.
func (b bench) holdInPOST() {
	b.t.Helper()
	b.fault(Faults{TaskHangs: true})
	begun := b.makeVolume("RAID0", object{operationTimeField: applyOnReset}, 3)
	b.accepts(b.sendReset(resetForceRestart))
	require.True(b.t, b.reaches(begun, taskRunning).InPOST)
}

// comeBack ends a restart whose lag would outlast the test.
func (b bench) comeBack() {
	b.t.Helper()
	require.True(b.t, b.Snapshot().BMCAway)
	b.during(b.t.Context(), b.endRestart)
}

func stagesSecureBoot(b bench) {
	b.accepts(b.setSecureBoot(true))
	assert.Equal(b.t, false, b.read(secureBootPath).body["SecureBootEnable"])
	assert.True(b.t, b.Snapshot().SecureBootStaged)
	got := b.reboot()
	assert.Equal(b.t, []any{false, true, 1}, []any{got.SecureBootStaged, got.SecureBootActive, got.SecureBootWrites})
	b.accepts(b.setSecureBoot(false))
	assert.Equal(b.t, true, b.read(secureBootPath).body["SecureBootEnable"])
}

func insertsLate(namesTask bool) func(bench) {
	return func(b bench) {
		begun := b.insertCD(b.live())
		assert.Equal(b.t, http.StatusAccepted, begun.status)
		assert.Equal(b.t, namesTask, begun.header.Get("Location") != "")
		assert.Equal(b.t, false, b.read(cdPath).body["Inserted"])
		b.refuses(b.insertCD(b.live()), http.StatusBadRequest, "ResourceInUse")
		b.accepts(b.ejectCD())
		b.accepts(b.insertCD(b.live()))
		assert.Equal(b.t, 3, b.Snapshot().InsertRequests)
	}
}

func startsAtReboot(waits, runs Component) func(bench) {
	return func(b bench) {
		b.reaches(b.flash(runs, "2"), taskCompleted)
		b.accepts(b.flash(waits, "3"))
		got := b.await(func(s Snapshot) bool { return len(s.Updates) == 2 })
		assert.Equal(b.t, taskStarting, b.read(tasksPath + "/2").body["TaskState"])
		assert.NotContains(b.t, got.StagedFirmware, waits)
		got = b.reboot()
		assert.Equal(b.t, []string{taskCompleted, "3"}, []string{got.Tasks[1].State, got.Firmware[waits]})
	}
}

// slowChecks run with a lag that outlasts the test; TestSlowLagsEnd covers the other side.
var slowChecks = map[Quirk]func(bench){
	NoBootProgress: func(b bench) { assert.NotContains(b.t, b.read(systemPath).body, "BootProgress") },
	StaleBootProgress: func(b bench) {
		off := b.read(systemPath).body["BootProgress"]
		assert.Subset(b.t, off, object{"LastState": "OSRunning"})
		b.holdInPOST()
		assert.Equal(b.t, off, b.read(systemPath).body["BootProgress"])
	},
	OverrideAlwaysContinuous: func(b bench) {
		b.bootISO(b.rack.Images().LiveISO.URL)
		b.awaitRunning(RunningLiveISO)
		b.refuses(b.setBoot(object{targetField: targetNone}), http.StatusInternalServerError, "None")
		b.refuses(b.setBoot(object{enabledField: overrideDisabled}), http.StatusBadRequest, "no boot target")
		assert.Equal(b.t, overrideContinuous, b.shown("Boot", enabledField))
		b.accepts(b.sendReset(resetForceRestart))
		assert.Equal(b.t, 1, b.awaitRunning(RunningLiveISO).OverrideWrites)
	},
	OverrideReadsHdd: func(b bench) {
		b.accepts(b.setBoot(onceFromCD()))
		assert.Equal(b.t, []string{targetDisk, targetCD},
			[]string{b.shown("Boot", targetField), b.Snapshot().OverrideTarget})
	},
	HTTPBootReadsCd: func(b bench) {
		b.accepts(b.setBoot(object{targetField: targetHTTP}))
		assert.Equal(b.t, []string{targetCD, targetHTTP},
			[]string{b.shown("Boot", targetField), b.Snapshot().OverrideTarget})
	},
	LateOverride: func(b bench) {
		b.bootISO(b.rack.Images().LiveISO.URL)
		assert.Equal(b.t, targetNone, b.awaitRunning(RunningDisk).OverrideTarget)
	},
	OverrideShownLate: func(b bench) {
		b.accepts(b.setBoot(onceFromCD()))
		assert.Equal(b.t, []string{targetNone, targetCD},
			[]string{b.shown("Boot", targetField), b.Snapshot().OverrideTarget})
	},
	RefusesBootMode: func(b bench) {
		b.refuses(b.setBoot(object{targetField: targetCD, modeField: UEFI}), http.StatusBadRequest, modeField)
		b.accepts(b.setBoot(onceFromCD()))
		got := b.Snapshot()
		assert.Equal(b.t, []int{1, 0}, []int{got.OverrideWrites, got.BootModeWrites})
	},
	SecureBootAtReboot: stagesSecureBoot,
	SecureBootFailsInPOST: func(b bench) {
		stagesSecureBoot(b)
		b.holdInPOST()
		b.refuses(b.read(secureBootPath), http.StatusInternalServerError, "InternalError")
	},
	InsertByTask:          insertsLate(true),
	InsertLateWithoutTask: insertsLate(false),
	BIOSAnswersLate: func(b bench) {
		ctx, hangUp := context.WithCancel(b.t.Context())
		defer hangUp()
		body, _ := json.Marshal(object{"Attributes": object{"NumLock": true}})
		r, err := http.NewRequestWithContext(ctx, http.MethodPatch, b.Address()+biosSettingsPath, bytes.NewReader(body))
		require.NoError(b.t, err)
		r.Header.Set("Content-Type", "application/json")
		ended := make(chan error, 1)
		go func() {
			_, err := b.send(r)
			ended <- err
		}()
		b.await(func(s Snapshot) bool { return s.BIOSChanges == 1 })
		assert.Len(b.t, b.read(biosSettingsPath).body["Attributes"], 1)
		hangUp()
		require.ErrorIs(b.t, <-ended, context.Canceled)
	},
	RegistryNamedByDocument: func(b bench) {
		name := field[string](b.read(biosPath).body, "AttributeRegistry")
		assert.Equal(b.t, name, b.read(biosRegistryPath).body["Id"])
		assert.NotContains(b.t, b.read(registriesPath).text+b.read(registryFilePath).text, name)
	},
	NICUpdateStartsAtReboot:  startsAtReboot(NICFirmware, BIOSFirmware),
	BIOSUpdateStartsAtReboot: startsAtReboot(BIOSFirmware, NICFirmware),
	MultipartUpdateOnly:      takesOnlyPushes,
	RAIDNeedsRunningHost: func(b bench) {
		begun := b.makeVolume("RAID0", nil, 0)
		b.holdInPOST()
		assert.Empty(b.t, b.reaches(begun, taskNew).Volumes)
		b.fault(Faults{})
		assert.Len(b.t, b.reaches(begun, taskCompleted).Volumes, 2)
	},
	NoSystemsAfterRestart: func(b bench) {
		b.accepts(b.read(systemPath))
		b.RebootBMC()
		b.comeBack()
		assert.Empty(b.t, b.read(systemsPath).body["Members"])
		b.refuses(b.read(systemPath), http.StatusNotFound, "")
		b.refuses(b.sendReset(resetOn), http.StatusNotFound, "")
		b.accepts(b.read(managerPath))
	},
	ReturnsByFits: func(b bench) {
		b.RebootBMC()
		b.comeBack()
		var statuses []int
		for _, path := range []string{managerPath, systemPath, systemPath, systemPath, systemPath, systemPath} {
			statuses = append(statuses, b.read(path).status)
		}
		assert.Equal(b.t, []int{200, 200, 401, 404, 503, 401}, statuses)
	},
	IDRAC8:        bootsCDByImport("13G Monolithic", "OemManager.v1_0_0#OemManager.ImportSystemConfiguration"),
	IDRAC9Before6: bootsCDByImport("14G Monolithic", "OemManager.v1_0_0#OemManager.ImportSystemConfiguration"),
	IDRAC10:       bootsCDByImport("17G Monolithic", "#OemManager.ImportSystemConfiguration"),
	EnhancedHBA:   convertsControllerAtReboot,
}

func TestEachSlowQuirkShows(t *testing.T) {
	t.Parallel()
	require.ElementsMatch(t, SlowQuirks(), slices.Collect(maps.Keys(slowChecks)))
	assert.True(t, IDRAC8.Excludes(IDRAC10))
	for quirk, check := range slowChecks {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			check(slowBench(t, Config{Lag: time.Hour}, quirk))
		})
	}
}

func TestSlowLagsEnd(t *testing.T) {
	t.Parallel()
	mounts := func(b bench) {
		b.accepts(b.insertCD(b.live()))
		b.await(func(s Snapshot) bool { return s.CD != "" })
		b.bootOnce(targetCD)
		b.awaitRunning(RunningLiveISO)
	}
	shows := func(b bench, want string, path ...string) {
		require.Eventually(b.t, func() bool { return b.shown(path...) == want }, waitTimeout, poll)
	}
	overrides := func(b bench) {
		b.accepts(b.setBoot(object{targetField: targetPXE, enabledField: overrideOnce}))
		b.accepts(b.setBoot(object{targetField: targetCD}))
		shows(b, targetCD, "Boot", targetField)
		b.accepts(b.insertCD(b.live()))
		b.accepts(b.sendReset(resetOn))
		assert.Equal(b.t, targetNone, b.awaitRunning(RunningLiveISO).OverrideTarget)
	}
	returns := func(b bench) {
		b.reaches(b.flash(BMCFirmware, "2"), taskCompleted)
		shows(b, "1", "Id")
		shows(b, "1", "Id") // after the relapse, if there is one
		b.accepts(b.read(systemPath))
	}
	for quirk, check := range map[Quirk]func(bench){
		InsertByTask: mounts, InsertLateWithoutTask: mounts, LateOverride: overrides, OverrideShownLate: overrides,
		NoSystemsAfterRestart: returns, ReturnsByFits: returns,
		BIOSAnswersLate: func(b bench) { b.accepts(b.stage(object{"NumLock": true})) },
		StaleBootProgress: func(b bench) {
			b.holdInPOST()
			shows(b, "MemoryInitializationStarted", "BootProgress", "LastState")
		},
	} {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			check(slowBench(t, Config{Lag: 20 * time.Millisecond}, quirk))
		})
	}
}

func TestAPowerCutInPOSTLeavesChangesStaged(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{BootTime: time.Hour}, MachineConfig{
		Quirks: []Quirk{BootModeAtReboot, SecureBootAtReboot}, BootMode: Legacy,
	})
	assert.Equal(t, "None", b.shown("BootProgress", "LastState"))
	b.accepts(b.stage(object{"NumLock": true}))
	b.accepts(b.setBoot(object{modeField: UEFI}))
	b.refuses(b.setSecureBoot(true), http.StatusBadRequest, "UEFI")
	b.accepts(b.sendReset(resetOn))
	assert.Equal(t, "MemoryInitializationStarted", b.shown("BootProgress", "LastState"))
	b.accepts(b.sendReset(resetShutdown))
	assert.True(t, b.Snapshot().InPOST, "nothing hears a graceful shutdown")
	b.accepts(b.sendReset(resetForceOff))
	got := b.Snapshot()
	assert.Equal(t, []any{object{"NumLock": true}, Legacy, UEFI},
		[]any{got.StagedBIOS, got.BootMode, got.StagedBootMode})
	assert.Equal(t, []int{1, 0, 1, 1, 0},
		[]int{got.BootModeWrites, got.OverrideWrites, got.GracefulOffs, got.ForcedOffs, got.ForcedOffsOfOS})
}

func TestBootProgressTellsWhenTheSystemStarted(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{BootTime: 5 * time.Millisecond}, MachineConfig{Disks: installed(), SecureBoot: true})
	assert.Equal(t, true, b.read(secureBootPath).body["SecureBootEnable"])
	before := time.Now()
	assert.True(t, b.reboot().SecureBootActive)
	assert.Equal(t, "OSRunning", b.shown("BootProgress", "LastState"))
	since, err := time.Parse(time.RFC3339, b.shown("BootProgress", "LastStateTime"))
	require.NoError(t, err)
	assert.WithinRange(t, since, before, time.Now())
}

func TestAGracefulShutdownTakesItsTime(t *testing.T) {
	t.Parallel()
	slow := slowBench(t, Config{ShutdownTime: time.Hour})
	slow.reboot()
	slow.accepts(slow.sendReset(resetShutdown))
	assert.Equal(t, RunningDisk, slow.Snapshot().Running)
	got := slow.reboot()
	assert.Equal(t, []int{1, 1, 1}, []int{got.GracefulOffs, got.ForcedOffs, got.ForcedOffsOfOS})

	b := slowBench(t, Config{ShutdownTime: time.Millisecond})
	b.reboot()
	b.accepts(b.sendReset(resetGracefulRestart))
	b.await(func(s Snapshot) bool { return s.Boots == 2 && s.Running == RunningDisk })
	b.accepts(b.sendReset(resetShutdown))
	assert.Zero(t, b.await(func(s Snapshot) bool { return !s.PoweredOn }).ForcedOffs)
}

func TestOneMachineCanBeSlow(t *testing.T) {
	t.Parallel()
	const latency = 50 * time.Millisecond
	b, start := installedBench(t), time.Now()
	b.fault(Faults{BMCLatency: latency})
	b.accepts(b.read(systemPath))
	assert.GreaterOrEqual(t, time.Since(start), latency)
}

func TestAFailedInsertTaskFreesTheSlot(t *testing.T) {
	t.Parallel()
	b := slowBench(t, Config{Lag: time.Millisecond}, InsertByTask)
	b.fault(Faults{TaskError: "no route"})
	assert.Empty(t, b.reaches(b.insertCD(b.live()), taskException).CD)
	b.fault(Faults{})
	assert.NotEmpty(t, b.reaches(b.insertCD(b.live()), taskCompleted).CD)
}

func TestTheManagersClock(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	patch := func(body object) answer { return b.call(http.MethodPatch, managerPath, body) }
	shown := func() time.Time {
		moment, err := time.Parse(time.RFC3339, field[string](b.read(managerPath).body, timeField))
		require.NoError(t, err)
		return moment
	}
	b.SetClockSkew(-24 * time.Hour)
	assert.WithinDuration(t, time.Now().Add(-24*time.Hour), shown(), time.Minute)
	b.refuses(patch(object{timeField: "noon"}), http.StatusBadRequest, timeField)
	b.refuses(patch(object{offsetField: "CET"}), http.StatusBadRequest, offsetField)
	b.accepts(patch(object{timeField: "2030-01-01T12:00:00Z", offsetField: "-05:30"}))
	assert.WithinDuration(t, time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), shown(), time.Minute)
	got := b.Snapshot()
	assert.Equal(t, []any{"-05:30", "-05:30", 1},
		[]any{b.read(managerPath).body[offsetField], got.ClockOffset, got.ClockWrites})
}

func TestAManagerResetSparesTheHost(t *testing.T) {
	t.Parallel()
	b := slowBench(t, Config{Lag: time.Hour})
	b.reboot()
	b.accepts(b.login())
	b.refuses(b.call(http.MethodPost, managerResetPath, object{"ResetType": resetOn}),
		http.StatusBadRequest, "NotInList")
	b.accepts(b.call(http.MethodPost, managerResetPath, object{"ResetType": resetGracefulRestart}))
	_, err := b.try(http.MethodGet, rootPath, nil)
	require.Error(t, err)
	b.comeBack()
	got := b.Snapshot()
	assert.Equal(t, []any{RunningDisk, 0, 1}, []any{got.Running, got.OpenSessions, got.ManagerResets})
}
