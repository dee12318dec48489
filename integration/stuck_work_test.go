package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// newUnencryptedSite has no secret key, so that SQL can edit its plans.
func newUnencryptedSite(t *testing.T, flags ...string) *site {
	url := dbtest.URL(t)
	s := newSite(t, "", sim.Config{}, append([]string{"--database-url", url}, flags...)...)
	s.databaseURL = url
	return s
}

// planJSON is the SQL for an unencrypted plan, and asStored turns such an expression back into a column's value.
const planJSON = `convert_from(substr(plan, 2), 'UTF8')::jsonb`

func asStored(expression string) string {
	return `'\x00'::bytea || convert_to((` + expression + `)::text, 'UTF8')`
}

func (h *host) ofNode() string {
	return ` WHERE node_id = (SELECT id FROM nodes WHERE uuid = '` + h.uuid + `')`
}

// storePlan takes the plan from any conductor that holds it, and makes it due.
func (h *host) storePlan(value string) {
	h.t.Helper()
	h.sql(`UPDATE node_work SET plan = ` + value + `, due_at = now(), epoch = epoch + 1` + h.ofNode())
}

func (h *host) storedWork(expression string) (value string) {
	h.t.Helper()
	conn, err := pgx.Connect(h.t.Context(), h.databaseURL)
	require.NoError(h.t, err)
	defer conn.Close(h.t.Context())
	require.NoError(h.t, conn.QueryRow(h.t.Context(), `SELECT (`+expression+`)::text FROM node_work`+h.ofNode()).
		Scan(&value))
	return value
}

// listedAs returns the node's problem and its words in the attention list.
func (h *host) listedAs() (problem, text string) {
	h.t.Helper()
	var attention struct {
		Groups []struct {
			Problem string
			Nodes   []struct{ UUID, Text string }
		}
	}
	h.expect(200, "GET", "/unironic/attention", nil).into(&attention)
	for _, group := range attention.Groups {
		for _, listed := range group.Nodes {
			if listed.UUID == h.uuid {
				return group.Problem, listed.Text
			}
		}
	}
	return "", ""
}

func (h *host) awaitListed(want string) (text string) {
	h.t.Helper()
	await.Until(h.t, func() error {
		var problem string
		problem, text = h.listedAs()
		return await.Check(problem == want, "%s is listed as %q: %s", h.Name(), problem, text)
	})
	return text
}

func (h *host) awaitEvent(code string) {
	h.t.Helper()
	await.Until(h.t, func() error { return await.Check(len(h.events(code)) > 0, "no %s in the history", code) })
}

// heldHost is in clean hold, with a plan that needs no agent and ends at unhold.
func (s *site) heldHost() *host {
	s.t.Helper()
	h := s.manageableHost(sim.MachineConfig{})
	h.ask("clean", object{"disable_ramdisk": true, "clean_steps": []object{task("deploy", "hold", nil)}})
	h.awaitState("clean hold")
	return h
}

// assertReadable reads the lists, and all that is shown of the node.
func (h *host) assertReadable() {
	h.t.Helper()
	for _, path := range []string{
		"/v1/nodes", "/v1/nodes/detail", "/v1/ports/detail", "/unironic/nodes", "/unironic/conductors",
		"/unironic/nodes/" + h.uuid, h.path(""), h.path("/states"), h.path("/validate"), h.path("/history"),
	} {
		h.expect(200, "GET", path, nil)
	}
	h.assertSamples(map[string]float64{"database_up": 1})
}

func TestAPlanThatCannotBeDecodedIsListedAndCanBeGivenUp(t *testing.T) {
	t.Parallel()
	s := newUnencryptedSite(t)
	serve := s.serve().start()
	type damage struct{ value, says string }
	damages := []damage{
		{`''`, "unknown format"},
		{`'\x00'`, "not JSON"},
		{`substr(plan, 1, 40)`, "not JSON"},
		{`'\x01deadbeef'`, "secret key"},
		{asStored(`'null'`), "no operation"},
		{asStored(planJSON + ` || '{"steps": "s3cret"}'`), `"steps" has the wrong type`},
		{asStored(planJSON + ` || '{"next": -1}'`), "cursor is at -1"},
		{asStored(planJSON + ` || '{"next": 99}'`), "cursor is at 99"},
		{`NULL`, "missing"},
	}
	each(damages, func(test damage) {
		h := s.heldHost()
		writes := h.Snapshot().BMCWrites
		h.storePlan(test.value)
		assert.Contains(t, h.awaitListed("unreadable_plan"), test.says)
		if test.value != `NULL` {
			h.awaitEvent("unreadable_plan")
			assert.Equal(t, "true", h.storedWork(`retry_at >= left_at + interval '5 s'`))
		}
		h.assertReadable()
		h.expect(200, "GET", h.path("/management/boot_device"), nil)
		assert.Contains(t, h.expect(409, "PUT", h.path("/states/provision"), object{"target": "unhold"}).fault(), "abort")
		h.request(202, "PUT", "/maintenance", object{"reason": "to see that it works"})
		h.request(202, "DELETE", "/maintenance", nil)
		assert.LessOrEqual(t, len(h.events("unreadable_plan")), 1)

		h.ask("abort")
		assert.Contains(t, h.settle("clean failed").LastError, test.says)
		assert.Equal(t, writes, h.Snapshot().BMCWrites)
		h.run("manage", "manageable")
	})

	// A protected node that is busy can be neither changed nor deleted, so only abort is left.
	protected := s.runningHost()
	protected.set(object{"/protected": true})
	reached, _ := protected.stall(anyBMCCall)
	protected.request(202, "PUT", "/states/power", object{"target": "power off"})
	await.Receive(t, reached)
	protected.storePlan(`'\x00ff'`)
	protected.explains("The stored plan cannot be decoded", "The database answers")
	protected.takeWayOut("Give the work up")
	assert.Equal(t, "power on", protected.settle("active").Power)

	deleted, restored := s.heldHost(), s.heldHost()
	deleted.storePlan(`'\x01dead'`)
	restored.storePlan(`'\x01dead'`)
	deleted.request(202, "PUT", "/maintenance", object{"reason": "to be deleted"})
	deleted.request(204, "DELETE", "", nil)
	serve.stop()
	key, target := writeFile(t, "a key for the tests and nothing else"), dbtest.URL(t)
	succeed(t, "rekey", "--database-url", s.databaseURL, "--new-secret-key-file", key)
	backup := writeFile(t, succeed(t, "backup", "--database-url", s.databaseURL, "-"))
	succeed(t, "restore", "--database-url", target, "--secret-key-file", key, backup)
	s.serve("--database-url", target, "--secret-key-file", key).start()
	assert.Contains(t, restored.settle("clean failed").LastError, "without touching the machine")
}

func TestAValueThatCannotBeDecodedTroublesOnlyItsNode(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--power-sync-interval", "200ms")
	healthy, settings, reasons, live := s.runningHost(), s.runningHost(), s.runningHost(),
		s.availableHost(sim.MachineConfig{})
	live.deployLiveISO()
	s.sql(`UPDATE nodes SET driver_info = '\x007b', instance_info = '\x01dead', properties = '[]'
		WHERE uuid = '` + settings.uuid + `'`)
	s.sql(`UPDATE nodes SET state_cause = state_cause || '{"actor": 5}', learned = '[]', extra = '7'
		WHERE uuid = '` + reasons.uuid + `'`)
	s.sql(`UPDATE node_history SET reason = reason || '{"actor": 5, "severity": []}'` + reasons.ofNode())
	s.sql(`UPDATE plan_runs SET timings = '"none"'` + reasons.ofNode())
	s.sql(`UPDATE ports SET extra = '[]'` + reasons.ofNode())
	s.sql(`UPDATE boots SET record = '\x01dead', milestones = '{}'` + live.ofNode())
	for _, h := range []*host{settings, reasons, live} {
		h.assertReadable()
	}

	assert.Contains(t, settings.awaitListed("unreadable_node"), "driver_info and instance_info and properties")
	s.sql(`DELETE FROM suspects` + settings.ofNode()) // as if a disk had done the damage, which only a poll can notice
	settings.awaitListed("unreadable_node")
	assert.Contains(t, settings.refused("deleted"), "cannot be decoded")
	assert.Contains(t, settings.expect(400, "PUT", settings.path("/states/power"), object{"target": "power off"}).fault(),
		"cannot be decoded")
	assert.Equal(t, "power off", reasons.power("power off").Power)
	status, _ := download(t, live.Snapshot().CD)
	assert.Equal(t, 502, status)
	assert.Contains(t, live.awaitListed("boot_file_refused"), "boot record cannot be decoded")
	for _, h := range []*host{healthy, live} {
		h.PressPowerButton()
		h.await(func(n node) bool { return n.Power == "power off" })
	}
	assert.False(t, settings.node().Maintenance, "its BMC is not blamed")

	settings.takeWayOut("Empty instance_info")
	settings.request(200, "PATCH", "", []object{{"op": "remove", "path": "/properties"}})
	for key, value := range settings.DriverInfo() {
		settings.set(object{"/driver_info/" + key: value})
	}
	settings.awaitListed("")
	assert.Equal(t, "power off", settings.power("power off").Power)
	live.set(object{"/automated_clean": false})
	live.run("deleted", "available")
}

func TestAPlanOfANewerReleaseIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	s := newUnencryptedSite(t)
	s.serve().start()
	set := func(path, value string) string {
		return asStored(fmt.Sprintf(`jsonb_set(%s, '{%s}', '%s')`, planJSON, path, value))
	}
	type novelty struct{ value, says string }
	each([]novelty{
		{set("steps,99", `{"name": "teleport"}`), `the step "teleport"`},
		{set("cleanup", `[{"name": "sweep"}]`), `the step "sweep"`},
		{set("suspended", `{"operation": "clean", "steps": [{"name": "polish"}]}`), `the step "polish"`},
		{set("bmc_steps", `["management.light_on"]`), `the step "management.light_on"`},
		{set("operation", `"migrate"`), `the operation "migrate"`},
		{set("budget", `3`), `the field "budget"`},
		{set("progress,laps", `[1]`), `the field "laps"`},
		{set("steps,0,depth", `{}`), `the field "depth"`},
	}, func(test novelty) {
		h := s.heldHost()
		h.storePlan(test.value)
		stored, writes := h.storedWork(`plan`), h.Snapshot().BMCWrites
		assert.Contains(t, h.awaitListed("needs_newer_conductor"), test.says)
		for path, target := range map[string]string{"/states/provision": "unhold", "/states/power": "power off"} {
			assert.Contains(t, h.expect(409, "PUT", h.path(path), object{"target": target}).fault(), test.says)
		}
		h.expect(200, "GET", h.path("/management/boot_device"), nil)
		assert.Equal(t, stored, h.storedWork(`plan`))
		assert.Equal(t, "clean hold", h.node().State)
		h.ask("abort")
		assert.Contains(t, h.settle("clean failed").LastError, test.says)
		assert.Equal(t, writes, h.Snapshot().BMCWrites)
	})

	// Taking the field out again stands for a conductor that knows it. The agent's heartbeats go on meanwhile.
	h := s.writingHost()
	h.storePlan(set("budget", `3`))
	h.awaitListed("needs_newer_conductor")
	h.explains("waits for a newer conductor", `the field "budget"`, "baremetal node abort "+h.Name())
	require.NoError(t, h.Heal())
	assert.Equal(t, "3", h.storedWork(planJSON+`->'budget'`))
	h.storePlan(asStored(planJSON + ` - 'budget' || jsonb_build_object('due', now() - interval '2 hours')`))
	h.finishWriting()
	assert.False(t, slices.ContainsFunc(h.history(), func(e event) bool { return e.Severity == "ERROR" }))
	h.awaitListed("")
}

func TestADamagedTemplateRunbookOrRuleIsListedRefusedAndCanBeMended(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	deployed, cleaned := s.availableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	const ruleUUID = "7b0b5b3c-55a1-4b0e-9d57-0d0a5c1e7f11"
	steps := []object{{"interface": "deploy", "step": "erase_devices_metadata", "args": object{}, "order": 1}}
	s.expect(201, "POST", "/v1/runbooks", object{"name": "CUSTOM_A", "steps": steps})
	s.expect(201, "POST", "/v1/deploy_templates", object{"name": "CUSTOM_A", "steps": []object{
		{"interface": "bios", "step": "factory_reset", "args": object{}, "priority": 150},
	}})
	s.expect(201, "POST", "/v1/inspection_rules", object{
		"uuid": ruleUUID, "actions": []object{{"op": "log", "args": []string{"seen"}}},
	})
	s.sql(`UPDATE runbooks SET steps = '\x01dead', traits = '{CUSTOM_A}'`)
	s.sql(`UPDATE deploy_templates SET steps = '\x007b'`)
	s.sql(`UPDATE inspection_rules SET conditions = ''`)
	for _, list := range []string{"runbooks", "deploy_templates", "inspection_rules"} {
		assert.Contains(t, string(s.expect(200, "GET", "/v1/"+list+"?detail=true", nil).body), "cannot be decoded")
	}

	for _, h := range []*host{deployed, cleaned} {
		h.request(204, "PUT", "/traits/CUSTOM_A", nil)
	}
	deployed.useDisk()
	deployed.set(object{"/instance_info/traits": []string{"CUSTOM_A"}})
	assert.Contains(t, deployed.refused("active"), "deploy template CUSTOM_A cannot be decoded")
	clean := object{"target": "clean", "runbook": "CUSTOM_A"}
	assert.Contains(t, cleaned.expect(400, "PUT", cleaned.path("/states/provision"), clean).fault(),
		"runbook CUSTOM_A cannot be decoded")
	cleaned.ask("inspect")
	assert.Contains(t, cleaned.settle("inspect failed").LastError, ruleUUID+" cannot be decoded")

	s.expect(204, "DELETE", "/v1/deploy_templates/CUSTOM_A", nil)
	s.expect(204, "DELETE", "/v1/inspection_rules/"+ruleUUID, nil)
	s.expect(200, "PATCH", "/v1/runbooks/CUSTOM_A", []object{{"op": "replace", "path": "/steps", "value": steps}})
	cleaned.run("inspect", "manageable")
	cleaned.request(202, "PUT", "/states/provision", clean)
}

func TestALargeValueIsDecodedForItsNodeAndNotForTheFleet(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	idle, held := s.manageableHost(sim.MachineConfig{}), s.heldHost()
	const large = `convert_to(repeat('x', 40000), 'UTF8')`
	s.sql(`UPDATE nodes SET instance_info = ` + large + ` WHERE uuid = '` + idle.uuid + `'`)
	held.storePlan(large)
	held.awaitListed("unreadable_plan")
	idle.awaitListed("")
	idle.explains("instance_info cannot be decoded")
}
