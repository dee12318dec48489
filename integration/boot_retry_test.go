package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

func TestASilentNetworkBootIsRetriedOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + s.bootAddress + "/boot.ipxe"})
	s.front().start()
	hasty := s.conductor("hasty", "--boot-retry-time", "1s").start()
	h := s.networkHost("ipxe", sim.MachineConfig{})
	h.fault(sim.Faults{AgentNeverStarts: true})
	switchedOff, release := h.stall(func(call sim.Call) bool { return call.After && call.Command == "ForceOff" })
	h.ask("provide")

	await.Receive(t, switchedOff)
	s.killConductor(hasty)
	release(sim.Proceed)
	h.fault(sim.Faults{})
	s.conductor("patient", "--boot-retry-time", "20m").start()
	h.settle("available")
	assert.Equal(t, 2, h.Snapshot().Boots)
	assert.Len(t, h.events("boot_retried"), 1)
	assert.Contains(t, h.lastEvent("boot_retried"), "No agent called within 1s")
}
