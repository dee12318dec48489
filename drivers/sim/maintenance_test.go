package sim

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (b bench) stage(attributes object) answer {
	return b.call(http.MethodPatch, biosSettingsPath, object{"Attributes": attributes})
}

func (b bench) stageOnReset(attributes object) answer {
	return b.call(http.MethodPatch, biosSettingsPath, object{
		"Attributes": attributes, applyTimeField: object{"ApplyTime": applyOnReset},
	})
}

func (b bench) reboot() Snapshot {
	b.t.Helper()
	b.accepts(b.sendReset(resetForceRestart))
	return b.awaitRunning(RunningDisk)
}

func (b bench) flash(component Component, version string) answer {
	return b.call(http.MethodPost, simpleUpdatePath, object{"ImageURI": b.rack.FirmwareImage(component, version).URL})
}

func (b bench) makeVolume(raidType string, extra object, drives ...int) answer {
	body := object{"RAIDType": raidType, "Links": object{"Drives": driveLinks(drivesPath, drives)}}
	maps.Copy(body, extra)
	return b.call(http.MethodPost, volumesPath, body)
}

// reaches waits until the task that a request began is in a state.
func (b bench) reaches(begun answer, state string) Snapshot {
	b.t.Helper()
	require.Equal(b.t, http.StatusAccepted, begun.status, begun.text)
	return b.await(func(s Snapshot) bool {
		return slices.ContainsFunc(s.Tasks, func(t Task) bool { return t.ID == begun.body["Id"] && t.State == state })
	})
}

func installedBench(t *testing.T) bench {
	t.Helper()
	return newBench(t, Config{}, MachineConfig{Disks: installed()})
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{}, MachineConfig{NICs: []NIC{{}, USBNIC()}})
	b.reaches(b.makeVolume("RAID1", nil, 0, 1), taskCompleted)
	seen := map[string]bool{}
	var follow func(value any)
	follow = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, member := range value {
				follow(member)
			}
		case object:
			if path, _, _ := strings.Cut(field[string](value, "@odata.id")+field[string](value, "Uri"),
				"#"); path != "" && !seen[path] {
				seen[path] = true
				got := b.read(path)
				b.accepts(got)
				follow(got.body)
			}
			for _, member := range value {
				follow(member)
			}
		}
	}
	follow(link(rootPath))
	assert.Subset(t, slices.Collect(maps.Keys(seen)), []string{
		biosRegistryPath, secureBootPath, adapterPath, nicsPath + "/3", processorsPath + "/2", memoryPath + "/4",
		drivesPath + "/4",
		directPath + "/Drives/1", volumesPath + "/1", tasksPath + "/1", inventoryPath + "/NIC", subscriptionsPath,
	})
}

func TestBIOSSettingsApplyInPOST(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	factory := b.Snapshot().BIOS
	for words, attributes := range map[string]object{
		"PropertyUnknown": {"QuietBoot": false, "Warp": 9}, "TypeError": {"PowerOnDelay": "5"}, "OutOfRange": {"PowerOnDelay": 601},
		"NotInList": {"LogicalProc": "enabled"}, "NotWritable": {"SystemModelName": "x"},
	} {
		b.refuses(b.stage(attributes), http.StatusBadRequest, words)
	}
	b.accepts(b.stage(object{"MmioLimit": 1 << 40, "SetupPassword": "secret"}))
	b.accepts(b.stageOnReset(object{"LogicalProc": "Disabled"}))
	assert.Equal(t, factory, b.Snapshot().BIOS)
	assert.Len(t, b.read(biosSettingsPath).body["Attributes"], 3)

	assert.Empty(t, b.reboot().StagedBIOS)
	assert.Subset(t, b.read(biosPath).body["Attributes"],
		object{
			"MmioLimit": json.Number("1099511627776"), "LogicalProc": "Disabled", "QuietBoot": true,
			"SetupPassword": nil,
		})
	b.accepts(b.call(http.MethodPost, resetBIOSPath, object{}))
	assert.NotEqual(t, factory, b.Snapshot().BIOS)
	got := b.reboot()
	assert.Equal(t, factory, got.BIOS)
	assert.Equal(t, []int{2, 1}, []int{got.BIOSChanges, got.BIOSResets})
}

func TestSecureBootAppliesInPOST(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	enable := object{"SecureBootEnable": true}
	b.accepts(b.call(http.MethodPatch, secureBootPath, enable))
	assert.Subset(t, b.read(secureBootPath).body, object{"SecureBootEnable": true, "SecureBootCurrentBoot": "Disabled"})
	assert.True(t, b.reboot().SecureBootActive)
	b.accepts(b.call(http.MethodPost, resetKeysPath, object{"ResetKeysType": "DeleteAllKeys"}))
	assert.Subset(t, b.read(secureBootPath).body, object{
		"SecureBootMode": "SetupMode", "SecureBootCurrentBoot": "Enabled",
	})
	b.accepts(b.setBoot(object{modeField: Legacy}))
	b.refuses(b.call(http.MethodPatch, secureBootPath, enable), http.StatusBadRequest, "UEFI")
}

func TestHealthIndicatorAndSubscriptions(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	b.SetHealth(HealthWarning)
	b.accepts(b.call(http.MethodPatch, chassisPath, object{locatorField: true}))
	assert.Equal(t, "Lit", b.Snapshot().Indicator)
	b.accepts(b.call(http.MethodPatch, systemPath, object{indicatorField: "Blinking"}))
	b.refuses(b.call(http.MethodPatch, systemPath, object{indicatorField: "Red"}), http.StatusBadRequest, "NotInList")
	system := b.read(systemPath).body
	assert.Equal(t, []any{"Warning", "Blinking"}, []any{
		field[string](system, "Status", "Health"), system[indicatorField],
	})

	b.refuses(b.call(http.MethodPost, subscriptionsPath, object{"Protocol": "Redfish"}), http.StatusBadRequest,
		"Destination")
	made := b.call(http.MethodPost, subscriptionsPath, object{
		"Destination": "https://127.0.0.1/events", "Protocol": "Redfish", "EventTypes": []string{"Alert"},
		"HttpHeaders": []object{{"X-Key": "secret"}},
	})
	require.Equal(t, http.StatusCreated, made.status, made.text)
	assert.NotContains(t, made.text, "secret")
	assert.Equal(t, "secret", b.Snapshot().Subscriptions[0].Headers["X-Key"])
	b.accepts(b.call(http.MethodDelete, made.header.Get("Location"), nil))
	b.refuses(b.call(http.MethodDelete, made.header.Get("Location"), nil), http.StatusNotFound, "")
}

func TestHostFirmwareIsStaged(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	b.reaches(b.flash(BIOSFirmware, "2.0"), taskCompleted)
	byTarget := object{"ImageURI": b.rack.Publish("image", []byte("3.0\r\n")).URL, "Targets": []string{adapterPath}}
	assert.Equal(t, factoryVersion,
		b.reaches(b.call(http.MethodPost, simpleUpdatePath, byTarget), taskCompleted).Firmware[BIOSFirmware])
	got := b.reboot()
	assert.Equal(t, "2.0", b.read(systemPath).body["BiosVersion"])
	assert.Contains(t, b.read(adapterPath).text, `"FirmwarePackageVersion":"3.0"`)
	assert.Equal(t, []int{1, 1, 0}, []int{got.BIOSUpdates, got.NICUpdates, got.BMCUpdates})

	for words, url := range map[string]string{
		"status code 404": b.rack.Images().Disk.URL + ".gone", "no component": field[string](byTarget, "ImageURI"),
		"a version": b.rack.Images().Disk.URL,
	} {
		begun := b.call(http.MethodPost, simpleUpdatePath, object{"ImageURI": url})
		assert.Empty(t, b.reaches(begun, taskException).StagedFirmware)
		b.refuses(b.read(begun.header.Get("Location")), http.StatusBadRequest, words)
	}
}

func TestTheBMCGoesAwayForItsUpdate(t *testing.T) {
	t.Parallel()
	away := newBench(t, Config{Lag: time.Hour}, MachineConfig{})
	away.accepts(away.flash(BMCFirmware, "2.0"))
	away.await(func(s Snapshot) bool { return s.BMCUpdates == 1 })
	_, err := away.try(http.MethodGet, rootPath, nil)
	require.Error(t, err)

	b := newBench(t, Config{Lag: time.Millisecond}, MachineConfig{})
	b.accepts(b.login())
	assert.Zero(t, b.reaches(b.flash(BMCFirmware, "2.0"), taskCompleted).OpenSessions)
	assert.Equal(t, "2.0", b.read(managerPath).body["FirmwareVersion"])
}

func TestTasksHangAndFail(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	b.fault(Faults{TaskHangs: true})
	begun := b.makeVolume("RAID0", nil, 0)
	b.reaches(begun, taskRunning)
	assert.Equal(t, http.StatusAccepted, b.read(begun.header.Get("Location")).status)
	b.fault(Faults{TaskError: "battery low"})
	assert.Empty(t, b.reaches(begun, taskException).Volumes)
	assert.Contains(t, b.read(tasksPath+"/1").text, "battery low")
}

func TestVolumesComeAndGo(t *testing.T) {
	t.Parallel()
	b := installedBench(t)
	b.refuses(b.makeVolume("RAID5", nil, 0, 1), http.StatusBadRequest, "of 2 drives")
	b.refuses(b.makeVolume("RAID1", nil, 0, 9), http.StatusBadRequest, "no drive")
	b.reaches(b.makeVolume("RAID1", object{"CapacityBytes": 60 * gibibyte}, 0, 1), taskCompleted)
	got := b.reaches(b.makeVolume("RAID5", nil, 1, 2, 3), taskCompleted)
	assert.Equal(t, 1800*gibibyte, got.Volumes[1].CapacityBytes)
	assert.Len(t, got.Disks, 3)
	b.refuses(b.makeVolume("RAID0", nil, 1), http.StatusBadRequest, "room for 0")

	got = b.reaches(b.call(http.MethodDelete, volumesPath+"/1", nil), taskCompleted)
	assert.Equal(t, []DiskContents{{Name: "/dev/sda", ImageSHA256: "old"}, {Name: "/dev/sdc"}}, got.Disks)
	assert.Equal(t, []int{2, 1}, []int{got.VolumeCreations, got.VolumeDeletions})
}

var maintenanceChecks = map[Quirk]func(bench){
	BIOSNeedsApplyTime: func(b bench) {
		b.refuses(b.stage(object{"NumLock": true}), http.StatusBadRequest, "PropertyMissing")
		b.accepts(b.stageOnReset(object{"NumLock": true}))
	},
	BIOSRefusesApplyTime: func(b bench) {
		b.refuses(b.stageOnReset(object{"NumLock": true}), http.StatusBadRequest, "PropertyUnknown")
		b.accepts(b.stage(object{"NumLock": true}))
	},
	BIOSDiscardsValue: func(b bench) {
		b.accepts(b.stage(object{"AssetTag": "x", "NumLock": true}))
		assert.Subset(b.t, b.reboot().BIOS, object{"AssetTag": "", "NumLock": true})
		assert.Contains(b.t, b.read(biosPath).text, "#/Attributes/AssetTag")
	},
	NewTaskNotFound: func(b bench) {
		b.fault(Faults{TaskHangs: true})
		b.refuses(b.read(b.flash(BIOSFirmware, "2").header.Get("Location")), http.StatusNotFound, "")
	},
	TasksVanish: func(b bench) {
		b.fault(Faults{TaskHangs: true})
		begun := b.flash(BIOSFirmware, "2")
		b.accepts(b.read(tasksPath + "/1"))
		b.fault(Faults{})
		b.reaches(begun, taskCompleted)
		b.refuses(b.read(tasksPath+"/1"), http.StatusNotFound, "")
	},
	TaskCompletesWithErrors: func(b bench) {
		assert.Empty(b.t, b.reaches(b.flash(BIOSFirmware, "2"), taskCompleted).StagedFirmware)
		assert.Equal(b.t, "Critical", b.read(tasksPath + "/1").body["TaskStatus"])
	},
	BIOSUpdateAwaitsReboot: func(b bench) {
		b.accepts(b.flash(BIOSFirmware, "2"))
		assert.Equal(b.t, taskRunning, b.await(func(s Snapshot) bool { return s.BIOSUpdates == 1 }).Tasks[0].State)
		got := b.reboot()
		assert.Equal(b.t, []string{taskCompleted, "2"}, []string{got.Tasks[0].State, got.Firmware[BIOSFirmware]})
	},
	RAIDAtReboot: func(b bench) {
		b.refuses(b.makeVolume("RAID0", object{operationTimeField: applyAtOnce}, 0), http.StatusBadRequest, "NotInList")
		assert.Empty(b.t, b.reaches(b.makeVolume("RAID0", nil, 0), taskPending).Volumes)
		assert.Len(b.t, b.reboot().Volumes, 1)
	},
	BootModeAtReboot: func(b bench) {
		b.accepts(b.setBoot(object{modeField: Legacy}))
		assert.Equal(b.t, "UEFI", field[string](b.read(systemPath).body, "Boot", modeField))
		assert.Equal(b.t, Legacy, b.reboot().BootMode)
	},
	DellIdentity: func(b bench) {
		assert.Equal(b.t, "Dell", b.read(rootPath).body["Vendor"])
		assert.Subset(b.t, b.read(systemPath).body, object{"Manufacturer": "Dell Inc.", "SKU": b.Serial()})
	},
}

func TestEachMaintenanceQuirkShows(t *testing.T) {
	t.Parallel()
	require.ElementsMatch(t, MaintenanceQuirks(), slices.Collect(maps.Keys(maintenanceChecks)))
	assert.True(t, BIOSNeedsApplyTime.Excludes(BIOSRefusesApplyTime))
	for quirk, check := range maintenanceChecks {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			check(newBench(t, Config{Lag: time.Hour}, MachineConfig{Quirks: []Quirk{quirk}, Disks: installed()}))
		})
	}
}
