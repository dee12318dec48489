//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRealAgentInspectsAndStaysUpToClean(t *testing.T) {
	site := newSite(t, "agent.initrd", setup{bootInterface: virtualMedia})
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
	require.Len(t, report.Inventory.Disks, 1)
	require.Len(t, report.PluginData.MACs, 1)
	require.True(t, site.machine.isOn())
	t.Logf("inventory: %+v", report)

	setField(t, "/automated_clean", true)
	provision(t, object{"target": "provide"}, "available")
	events := history(t)
	require.NotContains(t, events, "power on -> power off", "one boot served both")
	t.Logf("history:\n%s", events)
}
