package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func (h *host) loseBMC() {
	h.t.Helper()
	h.fault(sim.Faults{BMCRefusesConnections: true})
	h.await(func(n node) bool { return n.Fault == "power failure" })
}

func (h *host) comeBackOff() {
	h.PressPowerButton()
	h.fault(sim.Faults{})
}

func TestAServerThatIsOffAfterABMCOutageIsASurprise(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "200ms")
	serve := s.serve().start()
	faulted, inMaintenance, stillOn := s.runningHost(), s.runningHost(), s.runningHost()
	each([]*host{faulted, inMaintenance, stillOn}, (*host).loseBMC)
	inMaintenance.request(202, "PUT", "/maintenance", object{"reason": "a new BMC"})
	faulted.comeBackOff()
	inMaintenance.comeBackOff()
	stillOn.fault(sim.Faults{})
	inMaintenance.request(202, "DELETE", "/maintenance", nil)
	for _, h := range []*host{faulted, inMaintenance} {
		assert.Contains(t, h.awaitListed("power_surprise"), "before its outage it reported power on")
	}
	faulted.explains("The power changed, and not through this service", "baremetal node power on")
	s.awaitSample(`power_surprises_total{state="power off"}`, 2)
	stillOn.await(func(n node) bool { return n.Power == "power on" })
	stillOn.awaitListed("")

	// A second outage does not make it look healthy. A request does.
	faulted.loseBMC()
	faulted.fault(sim.Faults{})
	faulted.awaitListed("power_surprise")
	assert.Len(t, faulted.events("power_surprise"), 1)
	faulted.power("power off")
	faulted.awaitListed("")

	stillOn.loseBMC()
	serve.stop()
	stillOn.comeBackOff()
	s.serve("--restore-power").start()
	stillOn.awaitEvent("power_restored")
	stillOn.awaitRunning(sim.RunningDisk)
	assert.Len(t, stillOn.events("power_surprise"), 1)
}
