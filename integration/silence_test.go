package integration

import (
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func TestATimeoutNamesTheLastMilestoneAndTheURL(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--agent-timeout", "4s")
	type silence struct {
		faults sim.Faults
		says   []string
	}
	each([]silence{
		{sim.Faults{MediaNeverRead: true}, []string{"the machine was powered on", "The ISO was never read"}},
		{sim.Faults{OverrideIgnored: true}, []string{"The ISO was never read", "boot override"}},
		{sim.Faults{AgentNeverStarts: true}, []string{"the ISO was read", "No agent looked its node up"}},
	}, func(test silence) {
		h := s.availableHost(sim.MachineConfig{})
		h.fault(test.faults)
		h.useDisk()
		reached, release := h.stall(func(call sim.Call) bool { return call.Command == "On" })
		h.ask("active")
		await.Receive(t, reached)
		iso := h.awaitMachine(func(machine sim.Snapshot) bool { return machine.CD != "" }).CD
		h.bootBeforeTheWaitBegins()
		release(sim.Proceed)
		lastError := h.settle("deploy failed").LastError
		iso = strings.Replace(iso, path.Base(path.Dir(iso)), "******", 1)
		for _, words := range append(test.says, "timeout after 4s", iso, s.url) {
			assert.Contains(t, lastError, words)
		}
		h.explains(append(test.says, "The agent never called back", "baremetal node deploy "+h.Name())...)
		if test.faults.AgentNeverStarts {
			h.explainsAs("agent-silent")
		}
	})
}

func TestAnAgentStepThatHangsTimesOut(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--agent-step-timeout", "1s").availableHost(sim.MachineConfig{})
	h.fault(sim.Faults{HangingStep: "write_image"})
	h.useDisk()
	assert.Contains(t, h.run("active", "deploy failed").LastError, "waiting for the agent to finish deploy.write_image")
	h.explains("A step ran out of time", "the agent to finish deploy.write_image", "baremetal node deploy "+h.Name())
}

func TestADeadBMCEndsEveryRequestAndLetsTheNodeGo(t *testing.T) {
	t.Parallel()
	h := startSite(t, "--bmc-retry-time", "500ms").activeHost(sim.MachineConfig{})
	h.fault(sim.Faults{BMCRefusesConnections: true})
	assert.Contains(t, h.power("power off").LastError, "connection refused")
	h.explains("connection refused", `A client asked for "power off"`, "Send the request again")
	assert.Contains(t, h.run("deleted", "error").LastError, "connection refused")
	h.explainsAs("dead-bmc")
	h.takeWayOut("If the machine is gone for good")
	h.expect(404, "GET", h.path(""), nil)
}

// endlessBMCCalls are the flags with which a call that a BMC holds never times out.
var endlessBMCCalls = []string{"--bmc-read-timeout", "1h", "--bmc-write-timeout", "1h"}

func TestManageOutlastsAShortOutage(t *testing.T) {
	t.Parallel()
	h := startSite(t, endlessBMCCalls...).addHost(sim.MachineConfig{})
	h.fault(sim.Faults{BMCError: "restarting"})
	// The fifth call is held, so that the retries cannot run out while the test looks.
	var calls atomic.Int32
	reached, release := h.stall(func(call sim.Call) bool { return anyBMCCall(call) && calls.Add(1) == 5 })
	h.ask("manage")
	await.Receive(t, reached)
	h.explains("Waiting for a retry after", "restarting", "the work ends by itself")
	h.fault(sim.Faults{})
	release(sim.Proceed)
	h.settle("manageable")
}

// The deploy ends while all the other calls still hang, which shows that it waited for none of them.
func TestHangingBMCsDelayNoDeploy(t *testing.T) {
	t.Parallel()
	const hanging = 1000
	s := newSite(t, dbtest.URL(t), sim.Config{Machines: hanging}, "--power-sync-interval", "1s")
	s.front().start()
	conductor := s.conductor("one", endlessBMCCalls...).start()
	dead := s.rack.Machines()
	healthy := s.availableHost(sim.MachineConfig{})
	conductor.stop()
	// The stopped conductor is made to look alive, so that requests are accepted and pile up.
	s.sql(`UPDATE conductors SET expires_at = now() + interval '1 hour'`)
	hosts := make([]*host, hanging)
	for i, machine := range dead {
		hosts[i] = s.enrol(machine, object{})
		hosts[i].fault(sim.Faults{BMCHangs: true})
		if i%2 == 0 {
			hosts[i].request(202, "PUT", "/states/power", object{"target": "power on"})
		}
	}
	s.sql(`UPDATE node_work SET poll_at = now()`)
	conductor.start()
	for _, h := range hosts {
		h.awaitMachine(func(machine sim.Snapshot) bool { return machine.BMCRequests > 0 })
	}
	healthy.deployDisk()
	assert.Equal(t, "power on", hosts[0].node().TargetPower, "the hanging requests are still under way")
}
