package agent

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
	"unironic/drivers/redfish"
	"unironic/drivers/sim"
)

const nodeUUID = "6f1d2c3e-0000-4000-8000-000000000001"

// bootAgent boots a simulated machine into its agent, and returns the endpoint of its first heartbeat.
func bootAgent(t *testing.T) (*sim.Rack, *sim.Machine, Endpoint) {
	t.Helper()
	beats := make(chan Endpoint, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = fmt.Fprintf(w, `{"default_version": {"version": "1.68"}, "node": {"uuid": %q, "properties": {}, "instance_info": {}},
				"config": {"heartbeat_timeout": 300, "agent_token": %q, "agent_token_required": true}}`, nodeUUID, testToken)
			return
		}
		var beat map[string]string
		_ = json.NewDecoder(r.Body).Decode(&beat)
		select {
		case beats <- Endpoint{URL: beat["callback_url"], Token: testToken, CA: beat["agent_verify_ca"]}:
		default:
		}
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(api.Close)
	rack, err := sim.Start(sim.Config{Machines: 1})
	require.NoError(t, err)
	t.Cleanup(rack.Close)

	ctx, hardware, pool := t.Context(), rack.Machines()[0], redfish.NewPool()
	defer pool.Close(ctx)
	config, err := redfish.ParseConfig(hardware.DriverInfo())
	require.NoError(t, err)
	bmc := pool.Machine(config)
	_, err = bmc.InsertMedia(ctx, drivers.MediaCD, rack.AgentISO(api.URL).URL)
	require.NoError(t, err)
	_, err = bmc.SetBootOverride(ctx, drivers.BootOverride{Device: drivers.BootCD})
	require.NoError(t, err)
	require.NoError(t, bmc.SetPower(ctx, drivers.SwitchOn))
	require.Eventually(t, func() bool { return len(beats) > 0 }, 2*time.Minute, time.Millisecond)
	return rack, hardware, <-beats
}

func TestDeployThroughTheSimulatedAgent(t *testing.T) {
	t.Parallel()
	rack, hardware, endpoint := bootAgent(t)
	require.True(t, strings.HasPrefix(endpoint.URL, "https://"))
	client, err := New(endpoint)
	require.NoError(t, err)
	ctx, disk, subject := t.Context(), rack.Images().Disk, Subject{Node: map[string]any{"uuid": nodeUUID}}
	finish := func(started Command, err error) (last Command) {
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			commands, err := client.Commands(ctx)
			if err == nil {
				last = commands[len(commands)-1]
			}
			return last.ID == started.ID && last.Status != Running
		}, 2*time.Minute, 5*time.Millisecond)
		return last
	}

	steps, versions, err := client.Steps(ctx, KindClean, subject)
	require.NoError(t, err)
	require.Equal(t, "erase_devices_metadata", steps[0].Name)
	require.Equal(t, VersionMismatch,
		finish(client.Execute(ctx, KindClean, steps[0], subject, Versions{"other": "1"})).Status)
	require.Equal(t, Succeeded, finish(client.Execute(ctx, KindClean, steps[0], subject, versions)).Status)

	require.NoError(t, hardware.SetFaults(sim.Faults{HangingStep: "write_image"}))
	image := ImageInfo{
		ID: "disk", URLs: []string{disk.URL}, NodeUUID: nodeUUID, DiskFormat: "raw", StreamRawImages: true,
		HashAlgorithm: "sha256", HashValue: disk.SHA256,
	}
	writing, err := client.Execute(ctx, KindDeploy,
		Step{Interface: "deploy", Name: "write_image", Args: map[string]any{"image_info": image}}, subject, nil)
	require.ErrorIs(t, client.Sync(ctx), drivers.ErrBusy)
	require.NoError(t, hardware.Heal())
	require.Equal(t, Succeeded, finish(writing, err).Status)

	partitions, err := client.PartitionUUIDs(ctx)
	require.NoError(t, err)
	require.NotEmpty(t, partitions.Root)
	require.Equal(t, Succeeded, finish(client.InstallBootloader(ctx, partitions, drivers.BootModeUEFI)).Status)
	installed := hardware.Snapshot().Installed
	require.Equal(t, []any{disk.SHA256, true}, []any{installed.ImageSHA256, installed.Bootloader})

	endpoint.Token = strings.Repeat("x", 43)
	stranger, err := New(endpoint)
	require.NoError(t, err)
	require.ErrorIs(t, stranger.PowerOff(ctx), drivers.ErrCredentials)
	require.NoError(t, client.Sync(ctx))
	require.NoError(t, client.PowerOff(ctx))
	require.Eventually(t, func() bool { return !hardware.Snapshot().PoweredOn }, 2*time.Minute, time.Millisecond)
}

func TestRescueThroughTheSimulatedAgent(t *testing.T) {
	t.Parallel()
	_, hardware, endpoint := bootAgent(t)
	client, err := New(endpoint)
	require.NoError(t, err)
	hash, err := HashPassword("secret")
	require.NoError(t, err)
	require.NoError(t, client.FinalizeRescue(t.Context(), hash))
	require.Equal(t, hash, hardware.Snapshot().RescuePassword)
}
