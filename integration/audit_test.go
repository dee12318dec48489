package integration

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
)

type erasure struct {
	Node                          struct{ Name, Serial string }
	Step, Runbook, Outcome, Scope string
	Error                         string
	Disks                         []struct{ Serial, Scope string }
	RequestedBy                   string `json:"requested_by"`
}

// erasures returns the node's erase records, oldest first.
func (h *host) erasures() []erasure {
	h.t.Helper()
	var page struct{ Erasures []erasure }
	h.expect(200, "GET", "/unironic/erasures?node="+h.uuid, nil).into(&page)
	slices.Reverse(page.Erasures)
	return page.Erasures
}

// erased is the step, the outcome and the scope of each of the node's erase records.
func (h *host) erased() (records []string) {
	for _, record := range h.erasures() {
		records = append(records, strings.TrimPrefix(record.Step, "deploy.")+" "+record.Outcome+" "+record.Scope)
	}
	return records
}

// audited is what the history says was done: the name of each step, and the code of anything else.
func (h *host) audited() (done []string) {
	for _, e := range h.history() {
		switch {
		case e.Code == "step_finished":
			done = append(done, strings.Fields(e.Event)[1])
		case e.Type == "audit" || e.Type == e.Code:
			done = append(done, e.Code)
		case e.Code == "last_error":
			done = append(done, e.Type)
		}
	}
	return done
}

func TestTheHistoryAndTheEraseRecordsSayWhatWasDone(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	twoDisks := sim.MachineConfig{Disks: []sim.Disk{
		{Name: "/dev/sda", SizeGiB: 100, Serial: "WD-0001"}, {Name: "/dev/sdb", SizeGiB: 200, Serial: "WD-0002"},
	}}
	each([]func(){
		func() { aLifeIsOnRecord(t, s.manageableHost(sim.MachineConfig{})) },
		func() { aRunbookIsOnRecord(t, s.manageableHost(twoDisks)) },
		func() { brokenErasesAreOnRecord(t, s.manageableHost(sim.MachineConfig{})) },
	}, func(check func()) { check() })
}

func aLifeIsOnRecord(t *testing.T, h *host) {
	h.run("provide", "available")
	h.set(object{"/instance_info": object{
		"image_source": h.images.Disk.URL + "?X-Amz-Signature=5ecre7", "image_checksum": h.images.Disk.SHA256,
	}})
	h.run("active", "active")
	h.run("deleted", "available")
	cleaning := []string{"automated_cleaning_start", "erased", "deploy.erase_devices_metadata", "automated_cleaning_end"}
	assert.Equal(t, slices.Concat(cleaning, []string{
		"deployment_start", "image_chosen", "deploy.deploy", "deploy.write_image", "deploy.prepare_instance_boot",
		"deploy.tear_down_agent", "deploy.boot_instance", "deployment_end",
	}, cleaning), h.audited())
	assert.Contains(t, h.lastEvent("image_chosen"), h.images.Disk.URL+", with the digest sha256:"+h.images.Disk.SHA256)
	assert.Contains(t, h.lastEvent("erased"), "Only metadata was erased, on 1 disk (SSD0")
	assert.Equal(t, "Automated Cleaning completed successfully with "+
		"steps=[{'interface': 'deploy', 'step': 'erase_devices_metadata'}]", h.lastEvent("automated_cleaning_end"))

	h.deployLiveISO()
	assert.Contains(t, h.lastEvent("image_chosen"), h.images.LiveISO.SHA256)
	h.request(202, "PUT", "/maintenance", object{"reason": "It is sold."})
	h.request(204, "DELETE", "", nil)
	erasures := func(args ...string) string {
		command := exec.Command(binary, append([]string{"erasures", h.Name()}, args...)...)
		command.Env = h.clientEnvironment()
		printed, err := command.CombinedOutput()
		require.NoError(t, err, "%s", printed)
		return string(printed)
	}
	var exported struct{ Erasures []erasure }
	require.NoError(t, json.Unmarshal([]byte(erasures("--json")), &exported))
	require.Len(t, exported.Erasures, 2)
	record := exported.Erasures[0]
	assert.Equal(t, h.Serial(), record.Node.Serial)
	assert.Contains(t, record.RequestedBy, userAgent)
	assert.Regexp(t, `^ended_at,.*\n(.*,succeeded,metadata,SSD0.*\n){2}$`, erasures("--csv", "--serial", record.Disks[0].Serial))
	assert.Contains(t, unwrapped(erasures()), "The data is still there, and can be recovered.")
}

func aRunbookIsOnRecord(t *testing.T, h *host) {
	h.set(object{"/properties/skip_block_devices": []object{{"serial": "WD-0002"}}})
	steps := []object{
		biosTask(), h.firmwareTask(sim.BIOSFirmware), task("deploy", "erase_devices", nil),
	}
	for i, step := range steps {
		step["order"] = i
	}
	h.insist(201, "POST", "/v1/runbooks", object{"name": "retire", "steps": steps})
	h.insist(204, "PUT", "/v1/runbooks/retire/traits/CUSTOM_OLD", nil)
	h.request(204, "PUT", "/traits/CUSTOM_OLD", nil)
	was := h.Snapshot().Firmware[sim.BIOSFirmware]
	h.run("clean", "manageable", object{"runbook": "retire"})
	assert.Equal(t, []string{
		"manual_cleaning_start", "runbook_started", "bios_changed", "bios.apply_configuration", "firmware_updated",
		"firmware.update", "erased", "deploy.erase_devices", "manual_cleaning_end",
	}, h.audited())
	assert.Contains(t, h.lastEvent("bios_changed"), "LogicalProc from Enabled to Disabled")
	assert.Contains(t, h.lastEvent("firmware_updated"), "bios from "+was+" to 9.9")
	assert.Contains(t, h.lastEvent("step_finished"), "of runbook retire")
	record := h.erasures()[0]
	assert.Equal(t, []string{"retire", "mixed"}, []string{record.Runbook, record.Scope})
	assert.Equal(t, []struct{ Serial, Scope string }{{"WD-0001", "full"}, {"WD-0002", "none"}}, record.Disks)

	pause := task("deploy", "wait", object{"seconds": 0})
	h.run("clean", "manageable", object{"disable_ramdisk": true, "clean_steps": []object{pause, pause, pause}})
	assert.Len(t, h.events("step_finished"), 3+3, "steps that are the same count apart")
}

func brokenErasesAreOnRecord(t *testing.T, h *host) {
	h.fault(sim.Faults{FailingStep: "erase_devices"})
	h.run("clean", "clean failed", cleanSteps("erase_devices"))
	assert.Contains(t, h.erasures()[0].Error, "input/output error")
	assert.Contains(t, h.lastEvent("manual_cleaning_end"), "Manual Cleaning aborted at step 'erase_devices'")
	h.request(202, "DELETE", "/maintenance", nil)
	h.fault(sim.Faults{HangingStep: "erase_devices_metadata"})
	for round, cutOff := range []func(){
		func() { h.run("abort", "clean failed") },
		func() {
			h.request(202, "PUT", "/maintenance", object{"reason": "It is broken."})
			h.request(204, "DELETE", "", nil)
		},
	} {
		h.run("manage", "manageable")
		h.ask("provide")
		h.awaitMachine(func(machine sim.Snapshot) bool { return len(machine.Steps) == round+2 })
		cutOff()
	}
	assert.Equal(t, []string{
		"erase_devices failed unknown", "erase_devices_metadata aborted unknown", "erase_devices_metadata aborted unknown",
	}, h.erased())
	assert.Equal(t, []string{
		"manual_cleaning_start", "erase_failed", "manual_cleaning_end", "cleaning",
		"automated_cleaning_start", "erase_failed", "automated_cleaning_end", "cleaning",
		"automated_cleaning_start", "erase_failed", "automated_cleaning_end",
	}, h.audited())
}
