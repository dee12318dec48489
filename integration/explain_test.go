package integration

import (
	"archive/tar"
	"compress/gzip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// The incidents and the tests of silence cover the other ways to fail.
func TestExplainTellsTheCauseAndAWayOut(t *testing.T) {
	t.Parallel()
	shared := startSite(t, "--bmc-retry-time", "1s", "--conductor-name", "one")
	for name, scenario := range map[string]func(*testing.T, *site){
		"a wrong password": func(_ *testing.T, s *site) {
			h := s.addHost(sim.MachineConfig{})
			h.set(object{"/driver_info/redfish_password": "wrong"})
			h.run("manage", "enroll")
			h.explainsAs("wrong-password")
			h.takeWayOut("Set the BMC's password", "BMC_PASSWORD="+bmcPassword)
			h.awaitProblem("try_again")
			h.run("manage", "manageable")
		},
		"a password that is mended at the BMC": mendARefusedPassword,
		"steps that fail":                      repeatFailedSteps,
		"hints that match no disk": func(_ *testing.T, s *site) {
			h := s.availableHost(sim.MachineConfig{Disks: []sim.Disk{{Name: "/dev/sda", SizeGiB: 100}}})
			h.useDisk()
			h.set(object{"/instance_info/root_device": object{"size": ">= 1000"}})
			h.run("active", "deploy failed")
			h.explainsAs("no-root-device")
			h.takeWayOut("Give hints", `HINTS={"size": 100}`)
			h.takeWayOut("Deploy again")
			h.settle("active")
		},
		"a checksum file without the image": func(_ *testing.T, s *site) {
			h := s.availableHost(sim.MachineConfig{})
			h.useDisk()
			digest := s.images.Disk.SHA256
			sums := s.rack.Publish("SUMS", []byte(digest+"  a.raw\n"+digest+"  b.raw\n"))
			h.set(object{"/instance_info/image_checksum": sums.URL})
			h.run("active", "deploy failed")
			h.explainsAs("checksum-file")
		},
		"an agent that cannot write the image": func(t *testing.T, s *site) {
			h := s.availableHost(sim.MachineConfig{})
			h.useDisk()
			h.fault(sim.Faults{FailingStep: "write_image"})
			h.run("active", "deploy failed")
			h.explainsAs("agent-failed")

			path := filepath.Join(t.TempDir(), "log.tar.gz")
			s.explain("--agent-log", path, h.Name())
			saved, err := os.Open(path)
			require.NoError(t, err)
			defer saved.Close()
			archive, err := gzip.NewReader(saved)
			require.NoError(t, err)
			_, err = tar.NewReader(archive).Next()
			assert.NoError(t, err)
		},
		"erasing that fails": func(t *testing.T, s *site) {
			h := s.manageableHost(sim.MachineConfig{})
			h.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
			h.run("provide", "clean failed")
			h.explainsAs("clean-failed")
			require.NoError(t, h.Heal())
			h.takeWayOut("Clean again")
			h.settle("available")
		},
		"a lasting 409": func(_ *testing.T, s *site) {
			h := s.availableHost(sim.MachineConfig{})
			h.useDisk()
			h.set(object{"/instance_uuid": "7f0c5f0e-1d1b-4a52-9d6c-3f3a5c1e2b10"})
			reached, _ := h.stall(anyBMCCall)
			h.ask("active")
			await.Receive(h.t, reached)
			h.explainsAs("busy")
		},
		"a BMC that stops answering polls": func(_ *testing.T, s *site) {
			h := s.manageableHost(sim.MachineConfig{})
			h.fault(sim.Faults{BMCError: "\x1b[2J\u009b31m\u202e<b>down</b>"})
			h.pollUntilItFails()
			h.explainsAs("power-failure")
		},
		"a password that was changed at the BMC": func(_ *testing.T, s *site) {
			h := s.manageableHost(sim.MachineConfig{})
			h.SetPassword("another")
			h.pollUntilItFails()
			h.explains("power state cannot be read", "HTTP 401", "redfish_password=${BMC_PASSWORD:?}")
		},
		"following": func(t *testing.T, s *site) {
			h := s.addHost(sim.MachineConfig{})
			follower := newProcess(t, "explain", "--url", s.url, "--follow", h.Name())
			follower.launch()
			follower.awaitOutput("enroll since")
			h.request(202, "PUT", "/maintenance", object{"reason": "\x1b]0;title\a\r\nState active"})
			follower.awaitOutput(`\x1b]0;title\a State active`)
			h.request(204, "DELETE", "", nil)
			follower.awaitOutput("deleted at")
			assert.Equal(t, 3, strings.Count(follower.output.String(), h.uuid), "once for each change")
		},
		"completion": func(t *testing.T, s *site) {
			s.expect(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": "complete-me"})
			printed, err := exec.Command(binary, "__complete", "explain", "--url", s.url, "compl").Output()
			require.NoError(t, err)
			assert.Equal(t, "complete-me\tenroll\n:4\n", string(printed))
		},
		"an unknown node": func(t *testing.T, s *site) {
			assert.Contains(t, newProcess(t, "explain", "--url", s.url, "absent").refusal(),
				"Node absent could not be found")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own := *shared
			own.client = newClient(t, shared.url)
			scenario(t, &own)
		})
	}
}

func TestExplainFollowsADeployThatLosesItsTokenAndItsConductor(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start()
	conductor := s.conductor("one").start()
	h := s.availableHost(sim.MachineConfig{})
	h.useDisk()
	h.fault(sim.Faults{AgentNeverStarts: true})
	h.ask("active")
	h.awaitState("wait call-back")
	await.Until(t, func() error {
		return await.Check(strings.Contains(unwrapped(h.explain(h.uuid)), "the ISO was read"), "the ISO is unread")
	})
	// These two requests come from an agent of an earlier boot, whose token is no longer valid.
	s.expect(200, "GET", "/v1/lookup?node_uuid="+h.uuid, nil)
	s.expect(400, "POST", "/v1/heartbeat/"+h.uuid,
		object{"callback_url": s.url, "agent_token": "of-an-earlier-boot", "agent_version": "1"})
	h.explains("the ISO was inserted", "the agent looked its node up", "Deadline", "no heartbeat has been accepted",
		"baremetal node reboot "+h.Name())

	machine := h.awaitMachine(func(machine sim.Snapshot) bool { return machine.KernelLine != "" })
	everything := h.explain("--json", h.uuid)
	assert.NotContains(t, everything, tokenIn(t, machine.KernelLine))
	assert.NotContains(t, everything, filepath.Base(filepath.Dir(machine.CD)), "the secret of the ISO's URL")

	conductor.stop()
	h.explains("No conductor serves the node", "Waiting for the agent to call back",
		"Start unironic serve with the conductor role")
}

// pollUntilItFails hurries the polls of one node.
func (h *host) pollUntilItFails() {
	h.await(func(n node) bool {
		h.sql(`UPDATE node_work SET poll_at = now()
			WHERE node_id = (SELECT id FROM nodes WHERE uuid = '` + h.uuid + `')`)
		return n.Maintenance
	})
}
