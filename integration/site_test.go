package integration

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

const bmcPassword = "s3cret-of-the-bmc"

// site is a database, a simulated rack, and the addresses at which unironic serves them.
type site struct {
	*client
	rack   *sim.Rack
	images sim.Images

	databaseURL, apiAddress, bootAddress string
	flags                                []string
}

// newSite starts no process. The flags are for every process that the site starts.
func newSite(t testing.TB, databaseURL string, config sim.Config, flags ...string) *site {
	config.Password = bmcPassword
	config.Heartbeat = cmp.Or(config.Heartbeat, 10*time.Second)
	rack, err := sim.Start(config)
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	s := &site{
		rack: rack, images: rack.Images(), databaseURL: databaseURL, apiAddress: freeAddress(t),
		bootAddress: freeAddress(t),
	}
	s.client = newClient(t, "http://"+s.apiAddress)
	s.flags = []string{
		"--listen", s.apiAddress, "--boot-listen", s.bootAddress, "--data-dir", t.TempDir(),
		"--deploy-kernel", s.images.Kernel.URL, "--deploy-ramdisk", s.images.Ramdisk.URL,
		"--bootloader", s.images.Bootloader.URL,
	}
	if databaseURL != "" {
		s.flags = append(s.flags, "--database-url", databaseURL,
			"--secret-key-file", writeFile(t, "a key for the tests and nothing else\n"))
	}
	s.flags = append(s.flags, flags...)
	return s
}

// startSite is a site with one process in every role.
func startSite(t testing.TB, flags ...string) *site {
	s := newSite(t, dbtest.URL(t), sim.Config{}, flags...)
	s.serve().start()
	return s
}

// timedRack has machines that take their time over a POST, a task, a shutdown and a restart of the BMC.
var timedRack = sim.Config{
	BootTime: 600 * time.Millisecond, TaskTime: 300 * time.Millisecond, ShutdownTime: 300 * time.Millisecond,
	Lag: 700 * time.Millisecond,
}

// startTimedSite scales the service's own times down to those of timedRack.
func startTimedSite(t testing.TB, flags ...string) *site {
	s := newSite(t, dbtest.URL(t), timedRack,
		append([]string{"--bmc-retry-time", "8s", "--post-time", "8s"}, flags...)...)
	s.serve().start()
	return s
}

func (s *site) serve(flags ...string) *process {
	return newProcess(s.t, slices.Concat([]string{"serve"}, s.flags, flags)...)
}

func (s *site) front() *process { return s.serve("--roles", "api,boot") }

func (s *site) conductor(name string, flags ...string) *process {
	return s.serve(append([]string{"--roles", "conductor", "--conductor-name", name}, flags...)...)
}

// killConductor also ends the leases. The conductor can then have long ones, which no busy machine lets lapse.
func (s *site) killConductor(conductor *process) {
	s.t.Helper()
	conductor.kill()
	s.sql(`UPDATE conductors SET expires_at = least(expires_at, now())`)
}

func writeFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// host is a simulated machine and its node.
type host struct {
	*site
	*sim.Machine
	uuid string
}

// addHost enrols a new machine for virtual media.
func (s *site) addHost(config sim.MachineConfig) *host {
	machine, err := s.rack.Add(config)
	require.NoError(s.t, err)
	h := s.enrol(machine, object{})
	h.addPort()
	return h
}

func (s *site) enrol(machine *sim.Machine, fields object) *host {
	s.t.Helper()
	body := object{
		"name": machine.Name(), "driver": "redfish", "boot_interface": "redfish-virtual-media",
		"driver_info": machine.DriverInfo(),
	}
	maps.Copy(body, fields)
	var created node
	s.insist(201, "POST", "/v1/nodes", body).into(&created)
	return &host{site: s, Machine: machine, uuid: created.UUID}
}

// manageableHost and availableHost skip the cleaning of provide, which has tests of its own.
func (s *site) manageableHost(config sim.MachineConfig) *host {
	s.t.Helper()
	h := s.addHost(config)
	h.run("manage", "manageable")
	return h
}

func (s *site) availableHost(config sim.MachineConfig) *host {
	s.t.Helper()
	h := s.manageableHost(config)
	h.set(object{"/automated_clean": false})
	h.run("provide", "available")
	h.set(object{"/automated_clean": true})
	return h
}

func (s *site) activeHost(config sim.MachineConfig) *host {
	s.t.Helper()
	h := s.availableHost(config)
	h.deployDisk()
	return h
}
