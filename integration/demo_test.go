package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestDemoDeploysItsRackAndStaysUp(t *testing.T) {
	t.Parallel()
	address, temporary := freeAddress(t), t.TempDir()
	demo := newProcess(t, "demo", "--listen", address)
	demo.prepare = func(command *exec.Cmd) {
		command.Dir = t.TempDir()
		command.Env = append(command.Env, "UNIRONIC_BOOT_LISTEN=127.0.0.1:0", "TMPDIR="+temporary)
	}
	demo.launch()
	demo.awaitOutput("baremetal node list")
	var list struct{ Nodes []node }
	newClient(t, "http://"+address).expect(200, "GET", "/v1/nodes?provision_state=active", nil).into(&list)
	assert.Len(t, list.Nodes, 8)

	demo.stop()
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestDemoRefusesADatabaseWithOtherNodes(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	demo := newProcess(t, append([]string{"demo"}, s.flags...)...)
	for range 2 {
		demo.launch()
		demo.awaitOutput("All 8 nodes are active")
		demo.stop()
	}
	serve := s.serve().start()
	s.expect(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": "precious"})
	serve.stop()
	assert.Contains(t, demo.refusal(), "precious")
}

// hostOfSimCommand starts `unironic sim`, and enrols the first node that it prints.
func (s *site) hostOfSimCommand(flags ...string) *host {
	t := s.t
	command := []string{"sim", "--machines", "2", "--boot-time", "0", "--step-time", "0"}
	rack := newProcess(t, append(command, flags...)...)
	rack.launch()
	rack.awaitOutput("\n}\n")
	var listing struct {
		Nodes  []object
		Images map[string]struct{ URL, SHA256 string }
	}
	require.NoError(t, json.NewDecoder(strings.NewReader(rack.output.String())).Decode(&listing))
	require.Len(t, listing.Nodes, 2)

	port := listing.Nodes[0]["ports"].([]any)[0].(object)
	delete(listing.Nodes[0], "ports")
	listing.Nodes[0]["instance_info"] = object{
		"image_source": listing.Images["disk"].URL, "image_checksum": listing.Images["disk"].SHA256,
	}
	var created node
	s.expect(201, "POST", "/v1/nodes", listing.Nodes[0]).into(&created)
	port["node_uuid"] = created.UUID
	s.expect(201, "POST", "/v1/ports", port)
	return &host{site: s, uuid: created.UUID}
}

func TestSimPrintsNodesThatDeploy(t *testing.T) {
	t.Parallel()
	h := startSite(t).hostOfSimCommand("--quirks", "four-sessions")
	provided(h)
	h.run("active", "active")
}

func TestSimOffersAndHangsTheStepsThatItIsGiven(t *testing.T) {
	t.Parallel()
	assert.Contains(t, newProcess(t, "sim", "--agent-steps", "soak").refusal(), `"soak" is not clean.NAME`)

	s := startSite(t, "--agent-step-timeout", "1s", "--automated-clean=false")
	h := s.hostOfSimCommand("--agent-steps", "clean.soak", "--hanging-step", "write_image")
	h.run("manage", "manageable")
	h.run("clean", "manageable", object{"clean_steps": []object{{"interface": "deploy", "step": "soak"}}})
	h.run("provide", "available")
	assert.Regexp(t, "timeout .*write_image", h.run("active", "deploy failed").LastError)
}
