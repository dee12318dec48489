package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// The fields of Ironic's Node and Port objects, all of which it sends with a step.
const (
	agentsNodeFields = `id uuid name chassis_id instance_uuid driver driver_info driver_internal_info clean_step
		deploy_step service_step raid_config target_raid_config instance_info properties reservation conductor_affinity
		conductor_group power_state target_power_state provision_state provision_updated_at target_provision_state
		maintenance maintenance_reason fault console_enabled last_error resource_class inspection_finished_at
		inspection_started_at extra automated_clean protected protected_reason allocation_id bios_interface
		boot_interface console_interface deploy_interface firmware_interface inspect_interface management_interface
		network_interface power_interface raid_interface rescue_interface storage_interface vendor_interface traits owner
		lessee description retired retired_reason network_data boot_mode secure_boot shard parent_node disable_power_off
		instance_name health created_at updated_at`
	agentsPortFields = `id uuid node_id node_uuid address extra local_link_connection portgroup_id pxe_enabled
		internal_info physical_network is_smartnic name description vendor category available_for_dynamic_portgroup
		created_at updated_at`
)

func openShiftHost(s *site) *host {
	h := s.availableHost(sim.MachineConfig{Agent: sim.AgentConfig{Steps: sim.OpenShiftSteps()}})
	h.set(object{"/deploy_interface": "custom-agent"})
	return h
}

func customDeploy(step string) object {
	return object{"deploy_steps": []object{{"interface": "deploy", "step": step, "args": object{}, "priority": 80}}}
}

func TestInstallCoreOSGetsTheNodeAsIronicSendsIt(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h := openShiftHost(s)
	source := s.images.Disk.URL + "?token=signed"
	const chassis = "5d0c5d5e-4c7b-4d0e-8a39-0c1f6f1b7a01"
	s.expect(201, "POST", "/v1/chassis", object{"uuid": chassis})
	h.set(object{
		"/instance_info/image_source": source, "/automated_clean": false, "/owner": "blue", "/chassis_uuid": chassis,
	})
	h.request(204, "PUT", "/traits", object{"traits": []string{"CUSTOM_FAST"}})
	h.run("active", "active", customDeploy(sim.InstallCoreOS), object{"configdrive": object{"user_data": "{}"}})

	machine := h.awaitRunning(sim.RunningDisk)
	assert.Equal(t, s.images.Disk.SHA256, machine.Installed.ImageSHA256)
	assert.Equal(t, "{}", machine.Installed.Ignition)
	sent := machine.StepNode
	assert.ElementsMatch(t, strings.Fields(agentsNodeFields), slices.Collect(maps.Keys(sent)))
	assert.Subset(t, sent, object{
		"uuid": h.uuid, "automated_clean": false, "owner": "blue", "lessee": nil, "power_state": "power on",
		"deploy_interface": "custom-agent", "target_provision_state": "active", "allocation_id": nil,
		"traits": object{"objects": []any{object{"trait": "CUSTOM_FAST"}}},
	})
	assert.NotNil(t, sent["chassis_id"])
	assert.Subset(t, sent["instance_info"], object{"image_source": source})
	assert.Subset(t, sent["deploy_step"], object{"step": sim.InstallCoreOS})
	assert.Subset(t, sent["driver_info"], object{"redfish_password": "******"})
	require.Len(t, machine.StepPorts, 1)
	port := machine.StepPorts[0].(object)
	assert.ElementsMatch(t, strings.Fields(agentsPortFields), slices.Collect(maps.Keys(port)))
	assert.Subset(t, port, object{"node_id": sent["id"], "node_uuid": h.uuid, "pxe_enabled": true})
}

// rowVersion changes with each write of the node's row.
func (h *host) rowVersion() (version string) {
	conn, err := pgx.Connect(h.t.Context(), h.databaseURL)
	require.NoError(h.t, err)
	defer conn.Close(h.t.Context())
	const query = `SELECT xmin::text FROM nodes WHERE uuid = $1`
	require.NoError(h.t, conn.QueryRow(h.t.Context(), query, h.uuid).Scan(&version))
	return version
}

func TestACustomStepLastsWhileItsAgentHeartbeats(t *testing.T) {
	t.Parallel()
	const silenceAllowed = 10 * time.Second
	s := newSite(t, dbtest.URL(t), sim.Config{Heartbeat: time.Second},
		"--agent-timeout", silenceAllowed.String(), "--agent-step-timeout", "1s", "--automated-clean=false")
	s.serve().start()
	outlastTimeouts := func(h *host, step, state string) {
		begun := h.awaitMachine(func(machine sim.Snapshot) bool { return slices.Contains(machine.Steps, step) })
		version := h.rowVersion()
		h.awaitMachine(func(machine sim.Snapshot) bool {
			return !machine.PoweredOn || machine.Heartbeats > begun.Heartbeats+int(silenceAllowed.Seconds())+1
		})
		require.Equal(h.t, state, h.node().State, h.node().LastError)
		assert.Equal(h.t, version, h.rowVersion(), "heartbeats leave the node's wide row alone")
	}
	outlast := func(t *testing.T) *host {
		h := openShiftHost(s.as(t))
		h.fault(sim.Faults{HangingStep: sim.StartAssistedInstall})
		h.ask("active", customDeploy(sim.StartAssistedInstall))
		outlastTimeouts(h, "deploy."+sim.StartAssistedInstall, "wait call-back")
		return h
	}
	t.Run("until it is undeployed", func(t *testing.T) {
		h := outlast(t)
		h.run("deleted", "available")
		assert.False(t, h.Snapshot().PoweredOn)
	})
	t.Run("in servicing too", func(t *testing.T) {
		const name = "soak"
		steps := []sim.Step{{Kind: sim.ServiceStep, Name: name}}
		h := s.as(t).availableHost(sim.MachineConfig{Agent: sim.AgentConfig{Steps: steps}})
		h.fault(sim.Faults{HangingStep: name})
		h.run("manage", "manageable")
		h.run("adopt", "active")
		h.ask("service", object{"service_steps": []object{{"interface": "deploy", "step": name}}})
		outlastTimeouts(h, "service."+name, "service wait")
		h.fault(sim.Faults{})
		h.settle("active")
	})
	t.Run("and no longer", func(t *testing.T) {
		h := outlast(t)
		h.fault(sim.Faults{HangingStep: sim.StartAssistedInstall, NoHeartbeats: true})
		assert.Contains(t, h.settle("deploy failed").LastError, "sends heartbeats, and the last one came at")
	})
}
