package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// awaitProblem has the node polled until explain reports the problem.
func (h *host) awaitProblem(want string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		h.sql(`UPDATE node_work SET poll_at = now()
			WHERE poll_at > now() AND node_id = (SELECT id FROM nodes WHERE uuid = '` + h.uuid + `')`)
		var explained struct{ Problem string }
		h.expect(200, "GET", "/unironic/nodes/"+h.uuid, nil).into(&explained)
		return await.Check(explained.Problem == want, "the problem is %q, not %q", explained.Problem, want)
	})
}

// repeatFailedSteps also uses the verbs that Debian's client lacks.
func repeatFailedSteps(t *testing.T, s *site) {
	const secret = "only-for-the-agent"
	h := s.manageableHost(sim.MachineConfig{Agent: sim.AgentConfig{Steps: []sim.Step{{Kind: sim.ServiceStep, Name: "tune"}}}})
	h.fault(sim.Faults{FailingStep: "erase_devices_metadata"})
	h.run("clean", "clean failed", cleanSteps("erase_devices_metadata", "hold"))
	h.fault(sim.Faults{})
	assert.Contains(t, h.expect(400, "POST", "/unironic/nodes/"+h.uuid+"/retry", nil).fault(), "in maintenance")
	h.takeWayOut("Clean again with the same steps, which erases")
	h.awaitState("clean hold")
	h.takeWayOut("Go on")
	h.settle("manageable")
	assert.Contains(t, h.expect(400, "POST", "/unironic/nodes/"+h.uuid+"/retry", nil).fault(), "no failed servicing")

	h.run("provide", "available")
	h.deployDisk()
	h.fault(sim.Faults{FailingStep: "tune"})
	h.service("service failed", task("deploy", "tune", object{"licence": secret}))
	assert.NotContains(t, h.explain("--json", h.uuid), secret)
	h.takeWayOut("Service again with the same steps")
	h.settle("service failed")
	h.sql(`DELETE FROM failed_requests WHERE node_id = (SELECT id FROM nodes WHERE uuid = '` + h.uuid + `')`)
	h.fault(sim.Faults{})
	h.takeWayOut("Service again, with the steps", `STEPS=[{"interface": "deploy", "step": "tune"}]`)
	h.settle("active")
}

func mendARefusedPassword(t *testing.T, s *site) {
	h := s.availableHost(sim.MachineConfig{})
	h.useDisk()
	h.SetPassword("another")
	assert.Contains(t, h.power("power on").LastError, "credentials refused")
	h.explains("The credentials were refused")
	h.SetPassword(bmcPassword)
	h.awaitProblem("")
	h.explains("The BMC has answered since the last error")

	h.SetPassword("another")
	h.run("active", "deploy failed")
	h.explains("The credentials were refused")
	h.SetPassword(bmcPassword)
	h.awaitProblem("try_again")
	assert.Len(t, h.events("bmc_answers_again"), 2)
}
