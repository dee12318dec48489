package rollout_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/api/auth"
	"unironic/conductor/plan"
	"unironic/db/model"
)

func TestAPreviewSaysWhatWillHappenOrWhyNot(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	realDisks := func(n *model.Node) { n.Interfaces["deploy"] = "direct" }
	s.add("active")
	s.add("available", in(model.Available), realDisks)
	s.add("available-uncleaned", in(model.Available), realDisks, func(n *model.Node) { n.AutomatedClean = new(false) })
	s.add("manageable", in(model.Manageable), realDisks)
	skips := map[string]struct {
		tweak  func(*model.Node)
		reason string
	}{
		"x-busy":       {func(n *model.Node) { n.Busy = true }, "It is busy"},
		"x-protected":  {func(n *model.Node) { n.Protected = true }, "It is protected"},
		"x-maintained": {func(n *model.Node) { n.Maintenance, n.MaintenanceReason = true, new("new fan") }, "maintenance: new fan"},
		"x~host":       {func(*model.Node) {}, "metal3's"},
		"x-enrolled":   {in(model.Enroll), `It is in state "enroll"`},
		"x-allocated":  {func(n *model.Node) { n.State, n.InstanceUUID = model.Available, new(uuid.NewString()) }, "allocated"},
		"x-no-trait":   {func(n *model.Node) { n.Traits = nil }, "It lacks the runbook's trait " + holding},
		"x-unserved":   {func(n *model.Node) { n.ConductorGroup = "far" }, `No conductor serves its conductor group "far"`},
	}
	for name, skip := range skips {
		s.add(name, skip.tweak)
	}
	preview := s.preview(obj{"one_per": " /Extra/rack "})
	for name, skip := range skips {
		assert.Contains(t, reasons(preview.Nodes)[name], skip.reason)
	}
	var planned []string
	for _, turn := range preview.Nodes {
		if turn.Action != model.ActionSkip {
			planned = append(planned, fmt.Sprint(turn.Name, " ", turn.Action, " ", turn.ErasesDisks))
		}
	}
	assert.Equal(t, []string{
		"active service false", "available clean_and_provide true", "available-uncleaned clean_and_provide false",
		"manageable clean false",
	}, planned)
	assert.Equal(t, 1, preview.Erasing)
	assert.Contains(t, preview.Warnings[0], "Automated cleaning ERASES THE DISKS of 1 node")
	assert.Contains(t, preview.Warnings[2], holding+" is missing from 1 node. To add it, give unironic rollout start --add-trait")
	assert.Contains(t, preview.Warnings[len(preview.Warnings)-1], "extra.rack is not set on 4 nodes")
	assert.Equal(t, len(preview.Nodes), s.preview(obj{"select": "memory_gb<256"}).Unknown)
	assert.Empty(t, s.Get("/unironic/rollouts").Column("rollouts", "uuid"))

	s.addRunbook("CUSTOM_WIPE", "erase_devices", nil)
	s.sql(`UPDATE nodes SET traits = '{CUSTOM_WIPE}'`)
	preview = s.preview(obj{"runbook": "CUSTOM_WIPE"})
	assert.Contains(t, preview.Warnings[0], "The runbook ERASES THE DISKS of 3 nodes, by deploy.erase_devices")
	assert.Contains(t, reasons(preview.Nodes)["active"], "has no service step deploy.erase_devices")

	s.addRunbook("untraited", "hold", nil)
	for fault, fields := range map[string]obj{
		"not blank": {"select": " "}, "Give either": {"uuids": []any{uuid.NewString()}}, "memory_gb": {"select": "colour=red"},
		"such as extra.rack": {"one_per": "rack"}, "may hold a secret": {"one_per": "extra.password"},
		"has no trait": {"runbook": "untraited"}, "from 1 to 1000": {"batch": 0}, "No node matches": {"select": "nothing"},
		"Every node would be skipped": {},
	} {
		assert.Contains(t, s.Expect(http.StatusBadRequest, "POST", "/unironic/rollouts", request(fields)).Fault(), fault)
	}
}

func TestARolloutDoesOnlyWhatWasConfirmed(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	for _, name := range []string{"a-kept", "b-protected", "c-undeployed", "d-handed-over"} {
		s.add(name)
	}
	s.add("e-deleted", in(model.Manageable))
	s.add("f-mended", func(n *model.Node) { n.Maintenance = true })
	s.add("g-erased", in(model.Available), func(n *model.Node) { n.Interfaces["deploy"], n.AutomatedClean = "direct", new(false) })
	preview := s.preview(nil)
	confirmed := obj{"uuid": uuid.NewString(), "nodes": preview.Nodes, "runbook_digest": preview.Runbook.Digest}
	s.add("h-late")
	s.Expect(http.StatusAccepted, "DELETE", "/v1/nodes/f-mended/maintenance", nil)
	path := s.start(confirmed)
	assert.Equal(t, path, s.start(confirmed), "a repeated request")
	assert.Len(t, s.Get("/unironic/rollouts").Column("rollouts", "uuid"), 1)
	assert.Contains(t, reasons(s.preview(nil).Nodes)["a-kept"], "It is in another rollout, "+confirmed["uuid"].(string))

	s.Expect(http.StatusOK, "PATCH", "/v1/runbooks/"+holding,
		[]any{obj{"op": "replace", "path": "/steps/0/step", "value": "power_off"}})
	confirmed["uuid"] = uuid.NewString()
	assert.Contains(t, s.Expect(http.StatusConflict, "POST", "/unironic/rollouts", request(confirmed)).Fault(), "has been changed")
	s.patch("b-protected", "/protected", true)
	s.Run("c-undeployed", "deleted")
	s.patch("d-handed-over", "/lessee", "blue")
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/e-deleted", nil)
	s.patch("g-erased", "/automated_clean", true)
	assert.Equal(t, []string{"a-kept"}, named(s.advance(path), model.TurnWorking), "it is held, as the runbook was at the start")
	s.Run("a-kept", "unhold")
	shown := s.advance(path)
	assert.Equal(t, model.RolloutFinished, shown.State)
	assert.Equal(t, map[string]string{
		"a-kept":        "",
		"b-protected":   "It is protected. No reason was given.",
		"c-undeployed":  "It has become available since the rollout was confirmed.",
		"d-handed-over": "It has changed hands since the rollout was confirmed.",
		"e-deleted":     "It was deleted before its turn.",
		"f-mended":      "It was listed as skipped when the rollout was confirmed.",
		"g-erased":      "Its disks would be erased, which was not so when the rollout was confirmed.",
	}, reasons(shown.Nodes))
	assert.Contains(t, s.Get("/v1/nodes/a-kept/history").Raw, "Rollout "+shown.UUID+" runs the runbook "+holding)

	require.NoError(t, s.Store.PruneRollouts(t.Context(), time.Hour))
	s.Get(path)
	require.NoError(t, s.Store.PruneRollouts(t.Context(), 0))
	s.Expect(http.StatusNotFound, "GET", path, nil)
}

func TestManyDriversKeepTheBatchAndOneNodeForEachValue(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	for name, rack := range map[string]any{"a": "r1", "b": " R1", "c": nil, "d": nil, "e": "r2", "f": 3, "g": "r4"} {
		s.add(name, inRack(rack))
	}
	path := s.start(obj{"batch": 3, "one_per": "extra.rack"})
	s.patch("e", "/extra/rack", "r1")
	var drivers sync.WaitGroup
	for range 4 {
		drivers.Go(func() { assert.NoError(t, s.driver.Advance(t.Context())) })
	}
	drivers.Wait()
	assert.Equal(t, []string{"a", "c", "f"}, named(s.advance(path), model.TurnWorking))
	assert.ElementsMatch(t, []any{"a", "c", "f"}, s.Get("/v1/nodes?provision_state=service+hold").Column("nodes", "name"))
	s.Run("c", "unhold")
	s.Run("f", "unhold")
	assert.Equal(t, []string{"a", "d", "g"}, named(s.advance(path), model.TurnWorking))
	s.Run("a", "unhold")
	s.Run("g", "unhold")
	assert.Equal(t, []string{"b", "d"}, named(s.advance(path), model.TurnWorking))
	due, _, err := s.Store.DueRollouts(t.Context())
	require.NoError(t, err)
	assert.Empty(t, due, "a rollout that waits takes no lock")
}

func TestItPausesOnceFailuresExceedTheLimitAndResumes(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		s.add(name)
	}
	path := s.start(obj{"max_failures": 1})
	s.advance(path)
	s.Run("a", "abort") // It is active again before the rollout looks.
	assert.Equal(t, model.RolloutRunning, s.advance(path).State)
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/b/maintenance", obj{})
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/b", nil)
	shown := s.advance(path)
	assert.Equal(t, model.RolloutPaused, shown.State)
	assert.Equal(t, "2 nodes failed, and the limit is 1. The last was b: It was deleted in the middle of the work.", shown.Reason)
	assert.Contains(t, reasons(shown.Nodes)["a"], "aborted")
	assert.Empty(t, named(shown, model.TurnWorking))

	s.Expect(http.StatusOK, "POST", path+"/resume", nil)
	s.advance(path)
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/c/states/provision",
		obj{"target": "service", "service_steps": []any{obj{"interface": "deploy", "step": "power_on"}}})
	s.Settle("c")
	shown = s.advance(path)
	assert.Contains(t, reasons(shown.Nodes)["c"], "before the runbook was done")
	assert.Equal(t, []string{"d"}, named(shown, model.TurnWorking), "the limit counts anew")

	s.Expect(http.StatusOK, "POST", path+"/pause", nil)
	s.Expect(http.StatusOK, "POST", path+"/resume", nil)
	s.Run("d", "abort")
	assert.Equal(t, model.RolloutPaused, s.advance(path).State, "a person's pause forgives no failure")
	s.Expect(http.StatusOK, "POST", path+"/resume", obj{"max_failures": 3})
	s.advance(path)
	s.Run("e", "abort")
	s.advance(path)
	s.Run("f", "abort")
	shown = s.advance(path)
	assert.Equal(t, model.RolloutFinished, shown.State, "no node is left to hold back")
	assert.Equal(t, "6 nodes failed.", shown.Reason)
}

func TestAnAvailableNodeReturnsToAvailableThoughTheRolloutIsCancelled(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	s.add("a", in(model.Available))
	s.add("b", in(model.Manageable))
	s.add("c", in(model.Available))
	s.add("d", in(model.Available))
	path := s.start(obj{"batch": 3})
	s.advance(path)
	assert.Equal(t, "cancelling", s.Expect(http.StatusOK, "POST", path+"/cancel", nil).Body["state"])
	s.Expect(http.StatusConflict, "POST", path+"/resume", nil)
	s.sql(`UPDATE nodes SET retired = true WHERE name = 'c'`)
	for name, state := range map[string]string{"a": "available", "b": "manageable", "c": "manageable"} {
		s.Run(name, "unhold")
		assert.Equal(t, state, s.Get("/v1/nodes/" + name).Body["provision_state"], "no driver has run")
	}
	shown := s.advance(path)
	assert.Equal(t, model.RolloutCancelled, shown.State)
	assert.Equal(t, model.TurnCounts{Succeeded: 3, Skipped: 1}, shown.Counts.TurnCounts)
	assert.Contains(t, reasons(shown.Nodes)["c"], "retired")
	assert.Contains(t, s.Expect(http.StatusConflict, "POST", path+"/pause", nil).Fault(), "has ended")
}

func TestARefusedNodeIsLeftAsItWas(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	bmc := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(bmc.Close)
	oneMachine := func(n *model.Node) {
		n.Driver, n.Interfaces["power"], n.DriverInfo = "redfish", "redfish", obj{"redfish_address": bmc.URL}
		n.MachineIdentities = plan.ConfiguredIdentities(n)
	}
	s.add("in-use", oneMachine)
	s.add("twin", oneMachine, in(model.Available))
	path := s.start(obj{"select": "twin"})
	assert.Contains(t, reasons(s.advance(path).Nodes)["twin"], "Its work was refused. Node twin was not touched")
	assert.Equal(t, "available", s.Get("/v1/nodes/twin").Body["provision_state"])
}

func TestAGroupWithoutAConductorIsWaitedForAndThenSkipped(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	s.add("a")
	s.add("b")
	path := s.start(nil)
	s.sql(`UPDATE nodes SET conductor_group = 'far' WHERE name = 'a'`)
	assert.Equal(t, []string{"b"}, named(s.advance(path), model.TurnWorking))
	s.Run("b", "unhold")
	assert.Equal(t, []string{"a"}, named(s.advance(path), model.TurnPending))
	s.sql(`UPDATE rollout_turns SET put_off_at = put_off_at - interval '1 minute'`)
	shown := s.advance(path)
	assert.Equal(t, model.RolloutFinished, shown.State)
	assert.Equal(t, `No conductor serves its conductor group "far".`, reasons(shown.Nodes)["a"])
}

func TestARestoredRolloutWaitsForAPerson(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	s.add("a")
	path := s.start(nil)
	s.sql(fmt.Sprint(`UPDATE lineage SET rolled_back_at = now(), rollback = `, int(model.Restored)))
	shown := s.advance(path)
	assert.Equal(t, model.RolloutPaused, shown.State)
	assert.Contains(t, shown.Reason, "restored from a backup")
	assert.Equal(t, []string{"a"}, named(s.advance(path), model.TurnPending))
	s.Expect(http.StatusOK, "POST", path+"/resume", nil)
	assert.Equal(t, []string{"a"}, named(s.advance(path), model.TurnWorking))
}

func TestAProjectsRolloutHasOnlyItsRights(t *testing.T) {
	const root, starter, member, other = "admin@*", "manager@red+member@blue", "member@red", "admin@blue"
	s := newSite(t, apitest.Grant(t, root, starter, member, other)).by(root)
	s.addRunbook(holding, "hold", "red")
	s.add("blue", ownedBy("blue"))
	s.add("leased", ownedBy("green"), func(n *model.Node) { n.Lessee = new("red") })
	s.add("red", ownedBy("red"))
	s.by(member).Expect(http.StatusForbidden, "POST", "/unironic/rollouts", request(nil))
	assert.Contains(t, fmt.Sprint(s.by(starter).preview(nil).Warnings), "only the nodes that it owns or leases")
	path := s.by(starter).start(obj{"batch": 3})
	assert.Equal(t, []string{"leased", "red"}, named(s.advance(path), model.TurnWorking))
	s.Run("leased", "abort")
	s.Run("red", "abort")
	assert.Equal(t, false, s.by(member).Get(path).Body["may_control"])
	s.by(member).Expect(http.StatusForbidden, "POST", path+"/cancel", nil)
	s.by(other).Expect(http.StatusNotFound, "GET", path, nil)
	shown := s.by(member).advance(path)
	assert.Equal(t, `It went to "service failed". Only the node's owner is told why.`, reasons(shown.Nodes)["leased"])
	assert.Contains(t, reasons(shown.Nodes)["red"], "aborted")
	assert.Regexp(t, `user manager@red\+member@blue of project red through [^"]* \(rollout `+shown.UUID, s.Get("/v1/nodes/red/history").Raw)

	path = s.start(obj{"select": "red"})
	s.by(starter).Expect(http.StatusNotFound, "GET", path, nil)
	assert.Equal(t, "It is in another rollout.", reasons(s.by(starter).preview(nil).Nodes)["red"])
}

func TestARolloutSaysWhatHoldsItUp(t *testing.T) {
	s := newSite(t)
	s.addRunbook(holding, "hold", nil)
	for _, name := range []string{"held", "maintained", "unserved"} {
		s.add(name)
	}
	path := s.start(obj{"batch": 3})
	s.advance(path)
	s.Expect(http.StatusAccepted, "PUT", "/v1/nodes/maintained/maintenance", obj{})
	s.sql(`UPDATE nodes SET conductor_group = 'far' WHERE name = 'unserved'`)
	assert.Equal(t, map[string]string{
		"held":       "A hold step waits for a person.",
		"maintained": "It is in maintenance, which holds its work up.",
		"unserved":   "No conductor serves the node.",
	}, reasons(s.advance(path).Nodes))
}

func TestARolloutPausesWhenItsStarterLosesTheRole(t *testing.T) {
	const root, starter = "admin@*", "member@*"
	var files auth.Config
	s := newSite(t, apitest.Grant(t, root, starter), func(cfg *api.Config) { files = cfg.Auth }).by(root)
	users, err := auth.New(files, zerolog.Nop())
	require.NoError(t, err)
	s.addRunbook(holding, "hold", nil)
	s.add("a")
	path := s.by(starter).start(nil)
	withRole := func(role string) obj {
		require.NoError(t, os.WriteFile(files.AccessFile, []byte(root+" admin *\n"+starter+" "+role+"\n"), 0o600))
		require.NoError(t, s.driver.PauseWithdrawn(t.Context(), users))
		return s.Get(path).Body
	}
	assert.Equal(t, "running", withRole("manager *")["state"])
	assert.Contains(t, withRole("admin red")["reason"], "Its starter, member@*, may no longer run it.")
	assert.Empty(t, named(s.advance(path), model.TurnWorking))
	assert.Contains(t, s.Expect(http.StatusConflict, "POST", path+"/resume", nil).Fault(), "may no longer run it")
	assert.Equal(t, "paused", withRole("member *")["state"])
	s.Expect(http.StatusOK, "POST", path+"/resume", nil)

	require.NoError(t, os.WriteFile(files.HtpasswdFile, []byte(apitest.HtpasswdLine(t, root, "sesame")), 0o600))
	assert.Equal(t, "paused", withRole("member *")["state"], "the user has been removed")
}
