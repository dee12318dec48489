//go:build metal3

package metal3

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// TestStaleRecords checks that the operator leaves a machine alone after a restore, until a person has looked.
func TestStaleRecords(t *testing.T) {
	s := startSite(t)
	writing := s.addHost(t, "redfish-virtualmedia", sim.MachineConfig{Name: "writing"}, nil)
	erasing := s.addHost(t, "redfish-virtualmedia", sim.MachineConfig{Name: "erasing"}, nil)
	writing.errorsExpected, erasing.errorsExpected = true, true
	hosts := []*host{writing, erasing}
	phase(t, "at work", hosts, func(h *host) {
		if h == writing {
			h.register()
			h.awaitState("available")
			beginDiskImage(h)
			return
		}
		steps := len(h.provisionWith(nil).Steps)
		h.fault(sim.Faults{HangingStep: "erase_devices_metadata"})
		h.patch(hostKind, object{"image": nil})
		h.awaitMachine(func(machine sim.Snapshot) bool {
			return slices.Contains(machine.Steps[steps:], "clean.erase_devices_metadata")
		})
	})

	s.unironic.Kill()
	before := map[*host]sim.Snapshot{writing: writing.Snapshot(), erasing: erasing.Snapshot()}
	key := s.flags[slices.Index(s.flags, "--secret-key-file")+1]
	output, err := exec.CommandContext(t.Context(), binary,
		"restore", "--in-place", "--database-url", s.databaseURL, "--secret-key-file", key).CombinedOutput()
	require.NoError(t, err, "%s", output)
	s.restartUnironic(t)

	phase(t, "held", hosts, func(h *host) {
		h.awaitError("provisioning error", "restored from a backup")
		if h == erasing {
			h.eventually(func() error {
				return await.Check(strings.Contains(s.unironic.Output(h.t), "a person must unset"),
					"the operator has not tried to unset maintenance")
			})
		}
		h.awaitLooks()
		require.Equal(h.t, "stale record", h.awaitNode(func(node) bool { return true }).Fault)
		now := h.Snapshot()
		require.Equal(h.t, []any{before[h].BMCWrites, before[h].Steps}, []any{now.BMCWrites, now.Steps})
	})
	phase(t, "released", hosts, func(h *host) {
		h.fault(sim.Faults{})
		require.NoError(h.t, h.api.Call(http.StatusAccepted, "DELETE", h.nodePath()+"/maintenance", nil))
		h.awaitState(map[*host]string{writing: "provisioned", erasing: "available"}[h])
	})
}
