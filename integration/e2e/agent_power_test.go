//go:build e2e

package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRealAgentRebootsAMachineWithoutABMC(t *testing.T) {
	serveImages(t)
	guest := newMachine(t, setup{})
	startSiteDHCP(t)
	startUnironic(t, "agent.initrd")
	var node struct {
		UUID     string
		Internal object `json:"driver_internal_info"`
	}
	call(t, http.MethodPost, "/v1/nodes", object{
		"name": "guest", "driver": "manual-management", "power_interface": "agent",
		"driver_info": object{"fast_track": true},
	}, &node)
	call(t, http.MethodPost, "/v1/ports", object{"node_uuid": node.UUID, "address": guestMAC}, nil)

	networkFirst := bootChoice{mode: uefi, target: fromPXE, thenDisk: true}
	require.NoError(t, guest.powerOn(networkFirst))
	for began := time.Now(); node.Internal["agent_url"] == nil; <-time.After(tick) {
		require.Less(t, time.Since(began), deployPatience, "the agent never called")
		call(t, http.MethodGet, nodePath, nil, &node)
	}
	provision(t, object{"target": "manage"}, "manageable")
	provision(t, object{"target": "provide"}, "available")
	chooseDiskImage(t)
	provision(t, object{"target": "active", "configdrive": object{"meta_data": object{"hostname": "no-bmc"}}}, "active")

	// QEMU exits where a machine would reset.
	require.Eventually(t, func() bool { return !guest.isOn() }, bootPatience, tick)
	require.Contains(t, readLog(guest.serial.Name()), "reboot: Restarting system")
	require.NoError(t, guest.powerOn(networkFirst))
	require.Equal(t, "no-bmc", guest.serial.awaitReport(t, "deployed hostname="))
	t.Logf("history:\n%s", history(t))
}
