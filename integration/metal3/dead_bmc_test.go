//go:build metal3

package metal3

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/bmo"
)

var deadBMC = sim.Faults{BMCRefusesConnections: true}

func testDeadBMCs(t *testing.T, s *site) {
	var hosts []*host
	for _, scheme := range []string{"redfish-virtualmedia", "redfish", "idrac-virtualmedia", "ipmi"} {
		for _, fate := range []string{"deleted", "repaired"} {
			hosts = append(hosts, s.addHost(t, scheme, sim.MachineConfig{Name: scheme + "-dead-then-" + fate}, nil))
		}
	}
	phase(t, "BMC dead at registration", hosts, func(h *host) {
		h.errorsExpected = true
		h.fault(deadBMC)
		h.register()
		var shown []string
		h.eventually(func() error {
			_, shown = h.watch.Seen(h.Name())
			return await.Check(len(shown) > 0, "no error")
		})
		assert.Contains(h.t, shown[0], "registration error")
		assert.Contains(h.t, shown[0], h.address.Host)
		if strings.HasSuffix(h.Name(), "repaired") {
			h.fault(sim.Faults{})
			h.awaitState("available")
		}
		h.askToDelete()
		h.awaitGone()
	})
}

// testPowerFailures takes each way out that docs/metal3.md names.
func testPowerFailures(t *testing.T, s *site) {
	ways := map[string]func(*host){
		"detach-then-delete": detachThenDelete, "deleted-too-soon": deleteTheNode, "bmc-comes-back": waitForTheBMC,
	}
	var hosts []*host
	for name := range ways {
		hosts = append(hosts, s.addHost(t, "redfish-virtualmedia", sim.MachineConfig{Name: name}, nil))
	}
	phase(t, "power failure", hosts, func(h *host) {
		h.spec = object{"image": h.diskImage()}
		h.register()
		h.awaitState("provisioned")
		h.fault(deadBMC)
		failing := h.awaitNode(func(n node) bool { return n.Fault == "power failure" })
		assert.Contains(h.t, failing.MaintenanceReason, "detach the host and then delete it")
		ways[h.Name()](h)
	})
}

func detachThenDelete(h *host) {
	h.detach()
	h.askToDelete()
	h.awaitGone()
	assert.Equal(h.t, sim.RunningDisk, h.Snapshot().Running)
}

func waitForTheBMC(h *host) {
	awaitStuckDeletion(h)
	h.fault(sim.Faults{})
	h.awaitGone()
	assert.Empty(h.t, h.Snapshot().Installed.ImageSHA256)
}

// deleteTheNode makes the operator register the host again, and give up after the fourth failure.
func deleteTheNode(h *host) {
	if !bmo.HasCRD("hostfirmwarecomponents") {
		h.t.Skip("this operator's CRDs have no hostfirmwarecomponents, " +
			"so it may be too old to give up on a registration")
	}
	awaitStuckDeletion(h)
	h.errorsExpected = true
	require.NoError(h.t, h.api.Call(http.StatusNoContent, "DELETE", h.nodePath(), nil))
	h.awaitGone()
}

func awaitStuckDeletion(h *host) {
	h.askToDelete()
	h.await("deprovisioning", func(current bmo.Host) bool {
		return current.Status.Provisioning.State == "deprovisioning"
	})
	h.awaitLooks()
	h.awaitNode(func(n node) bool { return n.State == "active" && n.Fault == "power failure" })
}
