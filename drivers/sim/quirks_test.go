package sim

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func onceFromCD() object { return object{targetField: targetCD, enabledField: overrideOnce} }

func (b bench) live() object { return object{"Image": b.rack.Images().LiveISO.URL} }

func (b bench) liveWith(extra object) object {
	maps.Copy(extra, b.live())
	return extra
}

func (b bench) etagOf(path string) string { return b.read(path).header.Get("ETag") }

func (b bench) firstSlot() string {
	members := field[[]any](b.read(managerPath+"/VirtualMedia").body, "Members")
	return field[string](members[0].(object), "@odata.id")
}

func firstSlotRefuses(status int, words, working string) func(bench) {
	return func(b bench) {
		assert.Contains(b.t, b.read(b.firstSlot()).body["MediaTypes"], "CD")
		b.refuses(b.call(http.MethodPost, b.firstSlot()+"/Actions/"+insertAction, b.live()), status, words)
		b.accepts(b.call(http.MethodPost, managerPath+"/VirtualMedia/"+working+"/Actions/"+insertAction, b.live()))
	}
}

func insertNeeds(words string, extra object) func(bench) {
	return func(b bench) {
		b.refuses(b.insertCD(b.live()), http.StatusBadRequest, words)
		b.accepts(b.insertCD(b.liveWith(extra)))
	}
}

func mediaUnder(system, manager bool) func(bench) {
	return func(b bench) {
		for owner, has := range map[string]bool{systemPath: system, managerPath: manager} {
			assert.Equal(b.t, has,
				field[string](b.read(owner).body, "VirtualMedia", "@odata.id") == owner+"/VirtualMedia")
			assert.Equal(b.t, has, b.read(owner).body["VirtualMedia"] != nil)
			assert.Equal(b.t, has, b.read(owner+"/VirtualMedia/CD").status == http.StatusOK)
		}
	}
}

func refusesNoOp(status int) func(bench) {
	return func(b bench) {
		b.refuses(b.sendReset(resetForceOff), status, "NoOperation")
		b.accepts(b.sendReset(resetOn))
		b.refuses(b.sendReset(resetOn), status, "NoOperation")
	}
}

func bootsOnlyFrom(works, fails string) func(bench) {
	return func(b bench) {
		assert.Subset(b.t, field[[]any](b.read(systemPath).body, "Boot", targetField+"@Redfish.AllowableValues"),
			[]string{works, fails})
		b.accepts(b.insertCD(b.live()))
		b.bootOnce(fails)
		b.awaitRunning(RunningDisk)
		b.bootOnce(works)
		b.awaitRunning(RunningLiveISO)
	}
}

func ejectsLate(shown bool) func(bench) {
	return func(b bench) {
		b.accepts(b.insertCD(b.live()))
		b.accepts(b.ejectCD())
		assert.Equal(b.t, shown, b.read(cdPath).body["Inserted"])
		b.refuses(b.insertCD(b.live()), http.StatusInternalServerError, "already connected")
	}
}

// quirkChecks run with a lag that outlasts the test; TestLagsEnd covers the other side.
var quirkChecks = map[Quirk]func(b bench){
	FourSessions: func(b bench) {
		var last answer
		for range 4 {
			last = b.login()
			b.accepts(last)
		}
		b.refuses(b.login(), http.StatusServiceUnavailable, "RAC0218")
		b.accepts(b.call(http.MethodDelete, last.header.Get("Location"), nil))
		b.accepts(b.login())
	},
	ForgetsSessions: func(b bench) {
		b = newBench(b.t, Config{Lag: time.Millisecond}, MachineConfig{Quirks: b.quirks})
		token := b.login().header.Get("X-Auth-Token")
		b.accepts(b.call(http.MethodGet, systemPath, nil, "X-Auth-Token", token))
		b.await(func(s Snapshot) bool { return s.OpenSessions == 0 })
		b.refuses(b.call(http.MethodGet, systemPath, nil, "X-Auth-Token", token), http.StatusUnauthorized,
			"NoValidSession")
	},
	NeedsIfMatch: func(b bench) {
		b.refuses(b.setBoot(onceFromCD()), http.StatusPreconditionRequired, "PreconditionHeaderMissing")
		b.refuses(b.setBoot(onceFromCD(), "If-Match", b.etagOf(managerPath)), http.StatusPreconditionFailed, "ETag")
		etag := b.etagOf(systemPath)
		b.accepts(b.setBoot(onceFromCD(), "If-Match", etag))
		b.refuses(b.setBoot(onceFromCD(), "If-Match", etag), http.StatusPreconditionFailed, "ETag")
	},
	WeakETagAsIs: func(b bench) {
		b.refuses(b.setBoot(onceFromCD(), "If-Match", strings.TrimPrefix(b.etagOf(systemPath), "W/")),
			http.StatusPreconditionFailed, "ETag")
		b.accepts(b.setBoot(onceFromCD(), "If-Match", b.etagOf(systemPath)))
	},
	WeakETagStripped: func(b bench) {
		b.refuses(b.setBoot(onceFromCD(), "If-Match", b.etagOf(systemPath)), http.StatusPreconditionFailed, "ETag")
		b.accepts(b.setBoot(onceFromCD(), "If-Match", strings.TrimPrefix(b.etagOf(systemPath), "W/")))
	},
	WeakETagRefused: func(b bench) {
		b.refuses(b.setBoot(onceFromCD(), "If-Match", b.etagOf(systemPath)), http.StatusPreconditionFailed, "ETag")
		b.refuses(b.setBoot(onceFromCD(), "If-Match", strings.TrimPrefix(b.etagOf(systemPath), "W/")),
			http.StatusPreconditionFailed, "ETag")
		b.accepts(b.setBoot(onceFromCD()))
	},
	NoIfMatchOnActions: func(b bench) {
		b.refuses(b.call(http.MethodPost, resetPath, object{"ResetType": resetOn}, "If-Match", b.etagOf(systemPath)),
			http.StatusPreconditionFailed, "ETag")
		b.accepts(b.sendReset(resetOn))
	},
	RefusesNoOpReset:    refusesNoOp(http.StatusConflict),
	RefusesNoOpReset400: refusesNoOp(http.StatusBadRequest),
	PowerOnConflict: func(b bench) {
		b.accepts(b.sendReset(resetOn))
		b.accepts(b.sendReset(resetForceOff))
		b.refuses(b.sendReset(resetOn), http.StatusConflict, "ActionParameterValueConflict")
	},
	SlowPower: func(b bench) {
		b.accepts(b.sendReset(resetOn))
		assert.Equal(b.t, "Off", b.read(systemPath).body["PowerState"])
	},
	BusyILO: func(b bench) {
		b.accepts(b.setBoot(onceFromCD()))
		b.accepts(b.read(systemPath))
		b.refuses(b.sendReset(resetOn), http.StatusBadRequest, "InvalidOperationForSystemState")
	},
	BusyIDRAC: func(b bench) {
		b.accepts(b.setBoot(onceFromCD()))
		b.refuses(b.read(systemPath), http.StatusServiceUnavailable, "SYS518")
		b.refuses(b.sendReset(resetOn), http.StatusServiceUnavailable, "SYS518")
	},
	BootOnSettings: func(b bench) {
		b.refuses(b.setBoot(onceFromCD()), http.StatusBadRequest, "PropertyNotWritable")
		settings := field[string](b.read(systemPath).body, "@Redfish.Settings", "SettingsObject", "@odata.id")
		b.accepts(b.call(http.MethodPatch, settings, object{"Boot": onceFromCD()}))
		assert.Equal(b.t, targetCD, b.Snapshot().OverrideTarget)
	},
	SettingsWithoutBoot: func(b bench) {
		assert.NotContains(b.t, b.read(settingsPath).text, targetField)
		b.refuses(b.call(http.MethodPatch, settingsPath, object{"Boot": onceFromCD()}), http.StatusBadRequest,
			"PropertyNotWritable")
		b.accepts(b.setBoot(onceFromCD()))
	},
	RefusesContinuous: func(b bench) {
		b.refuses(b.setBoot(object{enabledField: overrideContinuous}), http.StatusBadRequest, "PropertyValueNotInList")
		b.accepts(b.setBoot(onceFromCD()))
	},
	OverrideFallsToOnce: func(b bench) {
		b.accepts(b.setBoot(object{targetField: targetCD, enabledField: overrideContinuous}))
		assert.Equal(b.t, overrideContinuous, b.Snapshot().OverrideEnabled)
		b.accepts(b.setBoot(object{targetField: targetDisk}))
		assert.Equal(b.t, overrideOnce, b.Snapshot().OverrideEnabled)
		assert.Equal(b.t, "Supermicro", b.read(rootPath).body["Vendor"])
	},
	OverrideNeedsAllFields: func(b bench) {
		b.refuses(b.setBoot(onceFromCD()), http.StatusBadRequest, modeField)
		b.accepts(b.setBoot(object{targetField: targetCD, enabledField: overrideOnce, modeField: UEFI}))
	},
	RefusesUnchangedEnabled: func(b bench) {
		b.accepts(b.setBoot(onceFromCD()))
		b.refuses(b.setBoot(onceFromCD()), http.StatusBadRequest, enabledField)
		b.accepts(b.setBoot(object{targetField: targetDisk}))
	},
	OnlyUsbCdBoots:    bootsOnlyFrom(targetUsbCD, targetCD),
	OnlyCdBoots:       bootsOnlyFrom(targetCD, targetUsbCD),
	MediaUnderSystem:  mediaUnder(true, false),
	MediaUnderManager: mediaUnder(false, true),
	MediaUnderBoth:    mediaUnder(true, true),
	MediaByPatch: func(b bench) {
		slot := managerPath + "/VirtualMedia/EXT1"
		assert.Nil(b.t, b.read(slot).body["Actions"])
		b.refuses(b.call(http.MethodPost, slot+"/Actions/"+insertAction, b.live()), http.StatusNotFound,
			"ResourceMissing")
		b.refuses(b.call(http.MethodPatch, b.firstSlot(), b.liveWith(object{"Inserted": true})), http.StatusBadRequest,
			"RDOC1")
		b.accepts(b.call(http.MethodPatch, slot, b.liveWith(object{"Inserted": true})))
		assert.Equal(b.t, b.live()["Image"], b.Snapshot().CD)
		b.accepts(b.call(http.MethodPatch, slot, object{"Image": nil, "Inserted": false}))
		assert.Empty(b.t, b.Snapshot().CD)
	},
	InsertImageOnly: func(b bench) {
		b.refuses(b.insertCD(b.liveWith(object{"Inserted": true})), http.StatusBadRequest, "Inserted")
		b.refuses(b.insertCD(b.liveWith(object{"WriteProtected": true})), http.StatusBadRequest, "WriteProtected")
		b.accepts(b.insertCD(b.live()))
	},
	InsertNeedsProtocol:    insertNeeds("TransferProtocolType", object{"TransferProtocolType": "HTTP"}),
	InsertNeedsMethod:      insertNeeds("TransferMethod", object{"TransferMethod": "Stream"}),
	InsertNeedsCredentials: insertNeeds("UserName", object{"UserName": "none", "Password": "none"}),
	LateEjectShown:         ejectsLate(true),
	LateEjectHidden:        ejectsLate(false),
	DVDOnly:                func(b bench) { assert.Equal(b.t, []any{"DVD"}, b.read(cdPath).body["MediaTypes"]) },
	ConsoleSlot400:         firstSlotRefuses(http.StatusBadRequest, "ActionNotSupported", "CD"),
	ConsoleSlot405:         firstSlotRefuses(http.StatusMethodNotAllowed, "OperationNotAllowed", "CD"),
	ConsoleSlotNoAction:    firstSlotRefuses(http.StatusNotFound, "ResourceMissing", "CD"),
	OnlySlotOne:            firstSlotRefuses(http.StatusBadRequest, "ActionNotSupported", "1"),
	MediaNeedsRange: func(b bench) {
		b.bootISO(serveWithoutRange(b.t, []byte("live")))
		assert.Contains(b.t, b.awaitRunning(RunningDisk).BootError, "Range")
	},
	MediaRefusesQuery: func(b bench) {
		b.refuses(b.insertCD(object{"Image": b.rack.Images().LiveISO.URL + "?a=b"}), http.StatusBadRequest,
			"FormatError")
		b.accepts(b.insertCD(b.live()))
	},
	MediaNeedsISOSuffix: func(b bench) {
		b.refuses(b.insertCD(object{"Image": b.rack.Images().Disk.URL}), http.StatusBadRequest, "FormatError")
		b.accepts(b.insertCD(b.live()))
	},
	OddTypes: func(b bench) {
		assert.Equal(b.t, "N/A", field[string](b.read(systemPath).body, "MemorySummary", "TotalSystemMemoryGiB"))
	},
	NullFields:   func(b bench) { assert.Contains(b.t, b.read(systemPath).text, `"EthernetInterfaces":null`) },
	MissingLinks: func(b bench) { assert.NotContains(b.t, b.read(systemPath).body, "EthernetInterfaces") },
}

func serveWithoutRange(t *testing.T, content []byte) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(content)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/image.iso"
}

func TestEachQuirkShows(t *testing.T) {
	t.Parallel()
	require.ElementsMatch(t, Quirks(), slices.Collect(maps.Keys(quirkChecks)))
	for quirk, check := range quirkChecks {
		t.Run(string(quirk), func(t *testing.T) {
			t.Parallel()
			check(newBench(t, Config{Lag: time.Hour}, MachineConfig{Quirks: []Quirk{quirk}, Disks: installed()}))
		})
	}
}

func TestLagsEnd(t *testing.T) {
	t.Parallel()
	b := newBench(t, Config{Lag: 20 * time.Millisecond}, MachineConfig{
		Quirks: []Quirk{SlowPower, PowerOnConflict, BusyIDRAC, LateEjectShown}, PoweredOn: true,
	})
	persist := func(path string, body object) {
		require.Eventually(t, func() bool {
			got, _ := b.try(http.MethodPost, path, body)
			return got.status == http.StatusNoContent
		}, waitTimeout, poll)
	}
	persist(cdPath+"/Actions/"+insertAction, b.live())
	persist(cdPath+"/Actions/"+ejectAction, object{})
	persist(cdPath+"/Actions/"+insertAction, b.live())
	persist(resetPath, object{"ResetType": resetForceOff})
	b.await(func(s Snapshot) bool { return !s.PoweredOn })
	persist(resetPath, object{"ResetType": resetOn})
	b.await(func(s Snapshot) bool { return s.PoweredOn })
}

func TestQuirksExcludeEachOtherMutually(t *testing.T) {
	t.Parallel()
	for _, one := range Quirks() {
		for _, other := range Quirks() {
			assert.Equal(t, one.Excludes(other), other.Excludes(one), "%s and %s", one, other)
		}
	}
	assert.True(t, NeedsIfMatch.Excludes(WeakETagRefused))
	assert.True(t, BusyILO.Excludes(BusyIDRAC))
	assert.False(t, FourSessions.Excludes(RefusesNoOpReset))
	assert.False(t, OverrideFallsToOnce.Excludes(OnlyCdBoots))
}

func TestEachQuirkIsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/simulator.md")
	require.NoError(t, err)
	for _, quirk := range slices.Concat(Quirks(), MaintenanceQuirks()) {
		assert.Contains(t, string(page), "`"+string(quirk)+"`")
	}
}
