package steps

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
	"unironic/drivers"
)

type requestCase struct {
	given func(*rig)
	// request and reply are in JSON. An empty reply is "{}".
	request, reply string
	writes, warns  string
	// history is what Describe says, and fails a part of the error.
	history, fails string
	then           func(*testing.T, *rig)
}

var requestCases = map[string]requestCase{
	"the boot device is the BMC's": {
		given:   func(r *rig) { r.bmc.override.Device = drivers.BootCD },
		request: `{"name": "boot_device"}`, reply: `{"device": "cdrom"}`,
	},
	"or the one that we set for it at each start": {
		given:   learned(model.Learned{BootDevice: "disk"}),
		request: `{"name": "boot_device"}`, reply: `{"device": "disk", "persistent": true}`,
	},
	"noop management boots from the network": {
		given:   func(r *rig) { r.node.Interfaces["management"] = "noop" },
		request: `{"name": "boot_device"}`, reply: `{"device": "pxe", "persistent": true}`,
	},
	"the boot devices": {request: `{"name": "boot_devices"}`, reply: `{"devices": ["pxe", "disk", "cdrom"]}`},
	"those of the fake interface": {
		given: withFakeHardware, request: `{"name": "boot_devices"}`, reply: `{"devices": ["pxe"]}`,
	},
	"a lasting boot device is remembered for a BMC that forgets it": {
		given:   with(habits{onlyOneTimeOverride: true}),
		request: `{"name": "set_boot_device", "device": "pxe", "persistent": true}`,
		writes:  "boot pxe always", history: "A client set the boot device to pxe (persistent: true).",
		then: func(t *testing.T, r *rig) {
			assert.Equal(t, "pxe", r.node.Learned.BootDevice)
			assert.Empty(t, r.bmc.override.Mode)
		},
	},
	"a protocol that sets the mode with the device keeps the node's": {
		given: withBasicBMC, request: `{"name": "set_boot_device", "device": "disk"}`,
		writes: "boot disk", history: "A client set the boot device to disk (persistent: false).",
		then: func(t *testing.T, r *rig) { assert.Equal(t, drivers.BootModeUEFI, r.bmc.override.Mode) },
	},
	"a boot device that the BMC lacks": {
		request: `{"name": "set_boot_device", "device": "tape"}`, fails: `Invalid boot device "tape"`,
	},
	"an NMI": {request: `{"name": "inject_nmi"}`, writes: "power nmi", history: "A client injected an NMI."},
	"an NMI with no BMC": {
		given: withFakeHardware, request: `{"name": "inject_nmi"}`, fails: "does not support injecting an NMI",
	},
	"virtual media, without the boot's secret": {
		given:   func(r *rig) { r.bmc.media["cdrom"] = bootURL + "/media/" + strings.Repeat("a", 32) + "/boot.iso" },
		request: `{"name": "virtual_media"}`,
		reply: `{"result": [
			{"image": "http://boot.example/media/******/boot.iso", "inserted": true, "media_types": ["cdrom"]},
			{"image": "", "inserted": false, "media_types": ["disk"]}]}`,
	},
	"a capability that the protocol lacks": {
		given: withBasicBMC, request: `{"name": "virtual_media"}`, fails: "does not support listing virtual media",
	},
	"the indicators": {
		request: `{"name": "indicators"}`,
		reply: `{"result": [
			{"name": "led@system", "component": "system", "readonly": false, "states": ["on"]},
			{"name": "fault@disk", "component": "disk", "readonly": true, "states": null}]}`,
	},
	"one indicator": {
		request: `{"name": "indicator", "args": {"component": "system", "id": "led"}}`,
		reply:   `{"result": {"state": "off"}}`,
	},
	"one that does not exist": {request: `{"name": "indicator", "args": {"id": "other"}}`, fails: "not found"},
	"switching one": {
		request: `{"name": "set_indicator", "args": {"component": "system", "id": "led", "state": "on"}}`,
		writes:  "light led@system on", history: "A client switched an indicator.",
	},
	"subscribing": {
		request: `{"name": "create_subscription", "args": {"Destination": "there"}}`,
		reply:   `{"result": {"Id": "new", "Context": "", "Protocol": "", "Destination": "there", "EventTypes": null}}`,
		writes:  "subscribe there", history: "A client subscribed to the BMC's events.",
	},
	"with an argument of the wrong type": {
		request: `{"name": "create_subscription", "args": {"EventTypes": 1}}`, fails: "EventTypes a list of strings",
	},
	"one subscription": {
		request: `{"name": "get_subscription", "args": {"id": "7"}}`,
		reply:   `{"result": {"Id": "7", "Context": "", "Protocol": "", "Destination": "", "EventTypes": null}}`,
	},
	"all subscriptions": {request: `{"name": "get_all_subscriptions"}`, reply: `{"result": {"count": 0}}`},
	"unsubscribing": {
		request: `{"name": "delete_subscription", "args": {"id": "7"}}`,
		writes:  "unsubscribe 7", history: "A client ended a subscription to the BMC's events.",
	},
	"a raw command, whose data stays out of the history": {
		given: withBasicBMC, request: `{"name": "send_raw", "args": {"raw_bytes": "0x06 0x47 0x99"}}`,
		writes: "raw 0x06 0x47 0x99", history: "A client asked for ",
	},
	"its failure goes to the history, so that the client does not repeat it": {
		given: all(withBasicBMC, next("raw", refused)), request: `{"name": "send_raw", "args": {"raw_bytes": "6 1"}}`,
		writes: "raw 6 1", warns: "send_raw_failed", history: "A client asked for ",
	},
	"a protocol with no raw commands": {request: `{"name": "bmc_reset"}`, fails: "does not support bmc_reset"},
	"a reset of the BMC is warm": {
		given: withBasicBMC, request: `{"name": "bmc_reset"}`,
		writes: "reset bmc warm=true", history: "A client asked for a warm reset of the BMC.",
	},
	"unless the client says otherwise": {
		given: withBasicBMC, request: `{"name": "bmc_reset", "args": {"warm": false}}`,
		writes: "reset bmc warm=false", history: "A client asked for a cold reset of the BMC.",
	},
}

func TestBMCRequests(t *testing.T) {
	t.Parallel()
	untested := maps.Clone(BMCRequests)
	for name, test := range requestCases {
		request := decoded[model.BMCRequest](t, test.request)
		handler := BMCRequests[request.Name]
		delete(untested, request.Name)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if test.given != nil {
				test.given(r)
			}
			if test.writes != "" {
				r.leaseLost = true
				_, err := handler.Run(r.newRun(nil), t.Context(), request)
				require.ErrorIs(t, err, errLeaseLost)
				r.leaseLost = false
				takenByAnotherNode(r)
				_, err = handler.Run(r.newRun(nil), t.Context(), request)
				require.ErrorIs(t, err, r.store.claimErr)
				r.store.claimErr = nil
			}
			run := r.newRun(nil)
			reply, err := handler.Run(run, t.Context(), request)
			r.apply(run.Effects)

			assert.Equal(t, test.writes, r.written())
			assert.Equal(t, test.warns, r.warningCodes())
			if test.fails != "" {
				assert.ErrorContains(t, err, test.fails)
				return
			}
			require.NoError(t, err)
			encoded, err := json.Marshal(reply)
			require.NoError(t, err)
			assert.JSONEq(t, cmp.Or(test.reply, "{}"), string(encoded))
			require.Equal(t, test.history != "", handler.Describe != nil, "only a change goes to the history")
			if handler.Describe != nil {
				assert.Contains(t, handler.Describe(r.node, request), test.history)
				assert.NotContains(t, handler.Describe(r.node, request), "99")
			}
			if test.then != nil {
				test.then(t, r)
			}
		})
	}
	assert.Empty(t, slices.Collect(maps.Keys(untested)), "requests without a case")
}

func TestCheckRawBytes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	withBasicBMC(r)
	assert.NoError(t, CheckRawBytes(r.node, model.Object{"raw_bytes": "0x06 0x01"}))
	for _, bad := range []any{nil, []any{"0x06"}, "six"} {
		assert.True(t, model.Refused(CheckRawBytes(r.node, model.Object{"raw_bytes": bad}), model.Invalid), bad)
	}
}
