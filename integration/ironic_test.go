//go:build ironic

package integration

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/realironic"
)

// ironicSite is a simulated rack that the real Ironic serves.
func ironicSite(t testing.TB, config realironic.Config) (*site, *realironic.Ironic) {
	rack, err := sim.Start(sim.Config{Password: bmcPassword, Heartbeat: 2 * time.Second})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	images := rack.Images()
	config.DeployKernel, config.DeployRamdisk, config.Bootloader = images.Kernel.URL, images.Ramdisk.URL, images.Bootloader.URL
	ironic := realironic.Start(t, config)
	t.Logf("Ironic %s, API %s", ironic.Version, ironic.APIVersion)
	return &site{client: newClient(t, ironic.URL), rack: rack, images: images}, ironic
}

// TestIronicBMCCallsPerDeploy counts the requests that one BMC gets from available to active, with
// virtual media, the direct interface and no power polls.
func TestIronicBMCCallsPerDeploy(t *testing.T) {
	t.Run("ironic", func(t *testing.T) {
		s, _ := ironicSite(t, realironic.Config{PowerSyncSeconds: -1})
		countDeployCalls(t, s)
	})
	t.Run("unironic", func(t *testing.T) {
		s := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "24h")
		s.serve().start()
		countDeployCalls(t, s)
	})
}

func countDeployCalls(t *testing.T, s *site) {
	h := s.availableHost(sim.MachineConfig{})
	var mu sync.Mutex
	calls := map[string]int{}
	h.Intercept(func(call sim.Call) sim.Verdict {
		mu.Lock()
		defer mu.Unlock()
		if anyBMCCall(call) {
			calls[call.Method+" "+call.Path]++
		}
		return sim.Proceed
	})
	before := h.Snapshot()
	h.useDisk()
	h.run("active", "active")
	after := h.awaitRunning(sim.RunningDisk)
	require.Equal(t, h.images.Disk.SHA256, after.Installed.ImageSHA256)

	t.Logf("%d BMC requests, %d of them changes", after.BMCRequests-before.BMCRequests, after.BMCWrites-before.BMCWrites)
	mu.Lock()
	defer mu.Unlock()
	for _, call := range slices.Sorted(maps.Keys(calls)) {
		t.Logf("%4d %s", calls[call], call)
	}
}
