//go:build ironic

package integration

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/integration/realironic"
)

// ironicSite is a simulated rack that the real Ironic serves.
func ironicSite(t testing.TB, config realironic.Config) (*site, *realironic.Ironic) {
	rack, err := sim.Start(sim.Config{Password: bmcPassword, Heartbeat: 2 * time.Second})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	images := rack.Images()
	config.DeployKernel, config.DeployRamdisk = images.Kernel.URL, images.Ramdisk.URL
	config.Bootloader = images.Bootloader.URL
	ironic := realironic.Start(t, config)
	t.Logf("Ironic %s, API %s", ironic.Version, ironic.APIVersion)
	return &site{client: newClient(t, ironic.URL), rack: rack, images: images}, ironic
}

// TestIronicBMCCallsPerDeploy counts the requests that one BMC gets from available to active, with
// virtual media, the direct interface and no power polls.
func TestIronicBMCCallsPerDeploy(t *testing.T) {
	var theirs, ours int
	t.Run("ironic", func(t *testing.T) {
		s, _ := ironicSite(t, realironic.Config{PowerSyncSeconds: -1})
		theirs = countDeployCalls(t, s)
	})
	t.Run("unironic", func(t *testing.T) {
		s := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "24h")
		s.serve().start()
		ours = countDeployCalls(t, s)
	})
	require.Less(t, ours, theirs)
}

func countDeployCalls(t *testing.T, s *site) int {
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

	t.Logf("%d BMC requests, %d of them changes", after.BMCRequests-before.BMCRequests,
		after.BMCWrites-before.BMCWrites)
	mu.Lock()
	defer mu.Unlock()
	for _, call := range slices.Sorted(maps.Keys(calls)) {
		t.Logf("%4d %s", calls[call], call)
	}
	return after.BMCRequests - before.BMCRequests
}

func TestIronicImport(t *testing.T) {
	old, ironic := ironicSite(t, realironic.Config{})
	active, free := old.activeHost(sim.MachineConfig{}), old.availableHost(sim.MachineConfig{})
	lists := furnish(old, active)
	old.expect(201, "POST", "/v1/allocations", object{"resource_class": "none-such", "name": "unmet"})
	await.Until(t, func() error {
		shown := string(old.expect(200, "GET", "/v1/allocations/unmet", nil).body)
		return await.Check(strings.Contains(shown, `"error"`), "the allocation is %s", shown)
	})

	fresh := successor(t, old)
	before := active.Snapshot()
	args := []string{
		"--url", fresh.url, "--from", old.url,
		"--passwords", writeFile(t, "node,password\n"+free.Name()+","+bmcPassword+"\n"),
	}
	rehearsal := runImport(t, 0, nil, append(args, "--dry-run")...)
	report := runImport(t, 0, nil, args...)
	t.Log("\n" + report)
	assert.Equal(t, "This is a dry run: nothing was changed.\n"+report, rehearsal)
	assertCopied(t, old, fresh, lists)

	// Ironic goes on meanwhile: one node is deployed, another is in mid-operation, and a template has a secret.
	free.deployDisk()
	busy := old.availableHost(sim.MachineConfig{})
	busy.fault(sim.Faults{AgentNeverStarts: true})
	busy.useDisk()
	busy.ask("active")
	busy.awaitState("wait call-back")
	old.expect(201, "POST", "/v1/deploy_templates", object{
		"name":  "CUSTOM_LOCK",
		"steps": []object{{"interface": "bios", "step": "lock", "args": object{"password": "x"}, "priority": 9}},
	})
	report = runImport(t, 1, nil, args...)
	t.Log("\n" + report)
	assert.Regexp(t, `(?s)nodes +0 +1 +2 +0 +1\n.*hides a secret.*CUSTOM_LOCK.*mid-operation`, report)
	assert.Equal(t, "active", free.at(fresh).node().State)

	ironic.Stop()
	active = active.at(fresh)
	assert.Contains(t, active.expect(400, "PUT", active.path("/states/power"), object{"target": "rebooting"}).fault(),
		"without its BMC's password")
	runImport(t, 0, nil, "--url", fresh.url, "--passwords", writeFile(t, active.Name()+": "+bmcPassword))
	assert.Equal(t, before.BMCWrites, active.Snapshot().BMCWrites)
	assert.Zero(t, active.Snapshot().FailedLogins)
	takeOver(t, active)
}
