package integration

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// withOpenFiles runs the process under a hard limit on open files.
func (p *process) withOpenFiles(limit int) *process {
	p.prepare = func(command *exec.Cmd) {
		command.Path = "/bin/sh"
		command.Args = slices.Concat([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh"}, command.Args)
	}
	return p
}

func TestSilentBMCsAndIdleClientsLeaveFilesForTheRest(t *testing.T) {
	t.Parallel()
	const silent, idle = 300, 100
	s := newSite(t, dbtest.URL(t), sim.Config{Machines: silent, IPMI: true}, "--power-sync-interval", "1s")
	dead := s.rack.Machines()
	server := s.serve(append(endlessBMCCalls, "--ipmi-timeout", "1h")...).withOpenFiles(256).start()
	assert.Contains(t, server.output.String(), "the limit of 256 open files")
	polled, deployed := s.manageableHost(sim.MachineConfig{}), s.availableHost(sim.MachineConfig{})

	hosts := make([]*host, silent)
	for i, machine := range dead {
		require.NoError(t, machine.SetFaults(sim.Faults{BMCHangs: true}))
		fields := object{}
		if i%2 == 0 {
			fields = object{"driver": "ipmi", "boot_interface": "ipxe", "driver_info": machine.IPMIDriverInfo()}
		}
		hosts[i] = s.enrol(machine, fields)
		if i%3 == 0 {
			hosts[i].request(202, "PUT", "/states/power", object{"target": "power on"})
		}
	}
	s.sql(`UPDATE node_work SET poll_at = now()`)
	for _, address := range slices.Repeat([]string{s.apiAddress, s.bootAddress}, idle/2) {
		conn, err := net.Dial("tcp", address)
		require.NoError(t, err)
		defer conn.Close()
	}
	for i := 1; i < silent; i += 2 {
		hosts[i].awaitMachine(func(machine sim.Snapshot) bool { return machine.BMCRequests > 0 })
	}

	deployed.deployDisk()
	polled.PressPowerButton()
	assert.False(t, polled.await(func(n node) bool { return n.Power == "power on" }).Maintenance)
	assert.Equal(t, "power on", hosts[0].node().TargetPower, "the silent BMCs' requests are still under way")
	assert.NotContains(t, server.output.String(), "too many open files")

	hosts[1].fault(sim.Faults{})
	assert.Equal(t, "power on", hosts[1].power("power on").Power, "a BMC that is back does not queue with the silent")
}

func TestRunningOutOfFilesCountsAgainstNoBMC(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--power-sync-interval", "100ms", "--bmc-retry-time", "1s")
	s.front().start()
	conductor := s.conductor("one").start()
	polled, switched := s.manageableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	limitFiles := func(limit int) {
		_, err := runIn(".", "prlimit", "--pid", strconv.Itoa(conductor.command.Process.Pid), fmt.Sprintf("--nofile=%d:", limit))
		require.NoError(t, err)
	}

	limitFiles(3)
	switched.request(202, "PUT", "/states/power", object{"target": "power on"})
	switched.awaitExplanation("unironic's own host is short of open files")
	await.Until(t, func() error {
		polls := strings.Count(conductor.output.String(), "does not count against its BMC")
		return await.Check(polls > 20, "%d polls had no socket", polls)
	})
	limitFiles(1024)

	n := switched.await(node.settled)
	assert.Equal(t, "power on", n.Power, n.LastError)
	assert.Empty(t, polled.events("power_failure"))
}
