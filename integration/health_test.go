package integration

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

type hardwareLog struct {
	Note    string `json:"note"`
	Pending bool   `json:"pending"`
	Entries []struct {
		Message string `json:"message"`
	} `json:"entries"`
}

func (h *host) hardwareLog() hardwareLog {
	h.t.Helper()
	var explanation struct {
		Log hardwareLog `json:"hardware_log"`
	}
	h.insist(200, "GET", "/unironic/nodes/"+h.uuid, nil).into(&explanation)
	return explanation.Log
}

// awaitLog returns the messages that are new, once the hardware log has been read.
func (h *host) awaitLog() (messages []string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		log := h.hardwareLog()
		return await.Check(!log.Pending, "the hardware log: %s", log.Note)
	})
	for _, entry := range h.hardwareLog().Entries {
		messages = append(messages, entry.Message)
	}
	return messages
}

func (h *host) awaitListedWith(problem, words string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		listed, text := h.listedAs()
		return await.Check(listed == problem && strings.Contains(text, words), "it is listed as %q: %s", listed, text)
	})
}

func readsLog(call sim.Call) bool { return !call.After && strings.Contains(call.Path, "LogServices") }

func TestAMachineStuckInPOSTIsExplainedAndCanBeKeptOn(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--agent-timeout", "1s", "--keep-on-after-failed-deploy",
		"--restore-power", "--power-sync-interval", "300ms")
	serve := s.serve().start()
	const words = "DIMM <b>A2</b> failed its training"
	kept, switchedOff := s.addHost(sim.MachineConfig{}), s.addHost(sim.MachineConfig{})
	switchedOff.set(object{"/driver_info/keep_on_after_failed_deploy": "maybe"})
	for _, h := range []*host{kept, switchedOff} {
		for i := range 120 {
			h.LogEvent(sim.LogEntry{Severity: sim.HealthCritical, Message: fmt.Sprint("old ", i), Time: time.Now().AddDate(9, 0, 0)})
		}
		h.run("manage", "manageable")
		h.set(object{"/automated_clean": false})
		h.run("provide", "available")
		h.useDisk()
	}
	assert.Contains(t, switchedOff.refused("active"), "keep_on_after_failed_deploy must be true or false")
	switchedOff.set(object{"/driver_info/keep_on_after_failed_deploy": " False"})

	// The log's first answer never comes, which must hold up neither the failure nor a request.
	kept.fault(sim.Faults{StuckAt: "MemoryInitializationStarted", POSTError: words + "\x1b[2J, says " + bmcPassword})
	reading, release := kept.stall(readsLog)
	failed := kept.run("active", "deploy failed")
	assert.Contains(t, failed.LastError, "stuck in memory initialisation")
	assert.Contains(t, failed.LastError, "left on, as --keep-on-after-failed-deploy asks")
	await.Receive(t, reading)
	serve.stop()
	release(sim.Drop)
	reading, release = kept.stall(readsLog)
	s.serve().start()
	await.Receive(t, reading)
	kept.expect(200, "GET", kept.path("/management/boot_device"), nil)
	release(sim.Drop)
	assert.Equal(t, []string{words + " [2J, says ******"}, kept.awaitLog())
	kept.explains("stuck in memory initialisation", "Critical: "+words, "baremetal node power off")
	assert.Equal(t, failed.LastError, kept.node().LastError)
	s.expect(404, "GET", "/v1/lookup?node_uuid="+kept.uuid, nil)

	// Its log is cleared, so the new entry has the id of an old one.
	switchedOff.ClearLog()
	switchedOff.LogEvent(sim.LogEntry{Message: "from 1970", Time: time.Unix(60, 0)})
	switchedOff.fault(sim.Faults{StuckAt: "Link training"})
	failed = switchedOff.run("active", "deploy failed")
	assert.Contains(t, failed.LastError, "the vendor's stage Link training")
	assert.NotContains(t, failed.LastError, "left on")
	assert.False(t, switchedOff.Snapshot().PoweredOn)
	assert.Equal(t, []string{"from 1970"}, switchedOff.awaitLog())
	assert.True(t, kept.Snapshot().PoweredOn, "after many polls")

	kept.SetHealth(sim.HealthCritical)
	kept.awaitListedWith("agent_silent", "which may be an older one: "+words)
}

func TestBadHealthIsToldAndSetsNoMaintenance(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "200ms")
	h := s.manageableHost(sim.MachineConfig{})
	var polls, logReads atomic.Int64
	h.Intercept(func(call sim.Call) sim.Verdict {
		if readsLog(call) {
			logReads.Add(1)
		} else if call.After {
			polls.Add(1)
		}
		return sim.Proceed
	})
	await.Until(t, func() error { return await.Check(polls.Load() > 2, "it has not been polled") })
	assert.Zero(t, logReads.Load())

	h.LogEvent(sim.LogEntry{Severity: sim.HealthWarning, Message: "Fan 3 is slow."})
	h.SetHealthRollup(sim.HealthWarning)
	h.awaitListedWith("health_warning", "HealthRollup is Warning. Its log says: Fan 3 is slow.")
	assert.Equal(t, "OK", h.node().Health, "Ironic's field is the system's own")

	h.LogEvent(sim.LogEntry{Severity: sim.HealthCritical, Message: "Fan 3 has stopped."})
	h.SetHealth(sim.HealthCritical)
	h.awaitListedWith("health_critical", "Fan 3 has stopped.")
	h.explains("The BMC reports a critical hardware fault", "Fan 3 has stopped.", "baremetal node provide")
	assert.Equal(t, "Critical", h.node().Health)
	assert.False(t, h.node().Maintenance)

	// This one is ill before it is enrolled.
	machine, err := s.rack.Add(sim.MachineConfig{IPMI: true})
	require.NoError(t, err)
	machine.SetHealth(sim.HealthCritical)
	machine.LogEvent(sim.LogEntry{Severity: sim.HealthCritical})
	overIPMI := s.enrol(machine, object{"driver": "ipmi", "boot_interface": "ipxe", "driver_info": machine.IPMIDriverInfo()})
	assert.Empty(t, overIPMI.run("manage", "manageable").Health)
	overIPMI.awaitListedWith("health_critical", "may be an older one: Memory #0x01: Uncorrectable ECC")
	overIPMI.request(202, "PUT", "/maintenance", object{"reason": "a new DIMM"})
	overIPMI.awaitListedWith("maintenance", "a main power fault")
	s.assertSamples(map[string]float64{
		`nodes_unhealthy{health="Critical",maintenance="false"}`: 1,
		`nodes_unhealthy{health="Critical",maintenance="true"}`:  1,
		`nodes_unhealthy{health="Warning",maintenance="false"}`:  0,
	})

	h.SetHealthRollup(sim.HealthOK)
	h.SetHealth(sim.HealthOK)
	h.awaitListed("")
	for _, code := range []string{"health_warning", "health_critical", "health_recovered"} {
		assert.Len(t, h.events(code), 1, code)
	}
}
