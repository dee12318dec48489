package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

func TestAutomatedCleaningRunsARunbook(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.URL(t), sim.Config{})
	s.front().start() // It knows of no runbook.
	s.conductor("cleaner", "--cleaning-runbook", "large=wipe", "--cleaning-runbook-from-node",
		"--cleaning-step-source", "runbook").start()
	h := s.manageableHost(sim.MachineConfig{Agent: sim.AgentConfig{Steps: []sim.Step{
		{Kind: sim.CleanStep, Name: "scrub"}, {Kind: sim.CleanStep, Name: "polish"},
	}}})
	fails := func(why string) {
		t.Helper()
		n := h.run("provide", "clean failed")
		assert.Contains(t, n.LastError, why)
		assert.False(t, n.Maintenance)
		assert.Zero(t, h.Snapshot().Boots)
		h.run("manage", "manageable")
	}
	create := func(name string, body object) (id string) {
		var created node
		body["name"] = name
		s.insist(201, "POST", "/v1/runbooks", body).into(&created)
		s.insist(204, "PUT", "/v1/runbooks/"+name+"/traits/CUSTOM_WIPE", nil)
		return created.UUID
	}

	fails("no runbook is set for this node")
	h.set(object{"/resource_class": "large"})
	fails(`there is no runbook "wipe", which --cleaning-runbook for its resource class names`)
	create("wipe", object{"steps": []object{
		{"interface": "deploy", "step": "polish", "order": 2}, {"interface": "deploy", "step": "scrub", "order": 1},
	}})
	fails("has none of the runbook's traits")
	h.request(204, "PUT", "/traits/CUSTOM_WIPE", nil)
	h.set(object{"/driver_info/cleaning_runbook": create("unfit", object{
		"disable_ramdisk": true, "steps": []object{{"interface": "deploy", "step": "scrub", "order": 1}},
	})})
	fails("has no clean step deploy.scrub")

	h.set(object{"/driver_info/cleaning_runbook": ""})
	h.run("provide", "available")
	assert.Contains(t, h.lastEvent("clean_done"), "The cleaning by runbook wipe")
	h.deployLiveISO()
	h.run("deleted", "available")
	assert.Equal(t, []string{"clean.scrub", "clean.polish", "clean.scrub", "clean.polish"}, h.Snapshot().Steps)
}
