//go:build e2e

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealAgentInspectsAndStaysUpToClean(t *testing.T) {
	site := newSite(t, "agent.initrd", setup{bootInterface: virtualMedia})
	site.machine.spareDisk = filepath.Join(t.TempDir(), "spare.raw")
	const tenantsData = "the tenant's data"
	require.NoError(t, os.WriteFile(site.machine.spareDisk, bytes.Repeat([]byte(tenantsData), 1<<20), 0o600))
	provision(t, object{"target": "manage"}, "manageable")
	setField(t, "/inspect_interface", "agent")
	setField(t, "/driver_info/fast_track", true)
	// The test network has no switch to wait for.
	setField(t, "/driver_info/kernel_append_params", "%default% ipa-lldp-timeout=1")

	provision(t, object{"target": "inspect"}, "manageable")

	var report struct {
		Inventory struct {
			CPU   struct{ Architecture string }
			Disks []struct{ Name string }
		}
		PluginData struct{ MACs []string } `json:"plugin_data"`
	}
	call(t, "GET", nodePath+"/inventory", nil, &report)
	require.Equal(t, "x86_64", report.Inventory.CPU.Architecture)
	require.Len(t, report.Inventory.Disks, 2)
	require.Len(t, report.PluginData.MACs, 1)
	require.True(t, site.machine.isOn())
	t.Logf("inventory: %+v", report)

	setField(t, "/automated_clean", true)
	provision(t, object{"target": "provide"}, "available")
	requireErased := func(summary string, dataIsLeft bool) {
		var page struct{ Erasures []struct{ Summary string } }
		call(t, "GET", "/unironic/erasures?serial=SPARE-1", nil, &page)
		require.NotEmpty(t, page.Erasures)
		require.Contains(t, page.Erasures[0].Summary, summary)
		content, err := os.ReadFile(site.machine.spareDisk)
		require.NoError(t, err)
		require.Equal(t, dataIsLeft, bytes.Contains(content, []byte(tenantsData)))
	}
	requireErased("Only metadata was erased, on 2 disks (/dev/vda, SPARE-1).", true)

	provision(t, object{"target": "manage"}, "manageable")
	setField(t, "/properties/skip_block_devices", []object{{"name": "/dev/vda"}})
	provision(t, object{"target": "clean", "clean_steps": []object{{"interface": "deploy", "step": "erase_devices"}}},
		"manageable")
	requireErased("It was erased on 1 disk (SPARE-1). Left alone: 1 disk (/dev/vda).", false)
	events := history(t)
	require.NotContains(t, events, "power on -> power off", "one boot served both")
	t.Logf("history:\n%s", events)
}
