package intake

import (
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
)

func TestProvision(t *testing.T) {
	s := newSite(t)
	type (
		request = ProvisionRequest
		test    struct {
			node    tweak
			request request
			want    refusal
			state   model.State
			// operation is that of the stored plan, if there is one.
			operation model.Operation
		}
	)
	available, active := in(model.Available), in(model.Active)
	asking := func(traits any) tweak { return func(n *model.Node) { n.InstanceInfo = obj{"traits": traits} } }
	s.node(active, withBMC("https://192.0.2.1"))
	runTable(s, map[string]test{
		"manage verifies a new node":          {in(model.Enroll), request{Verb: "manage"}, isAccepted, model.Verifying, model.OpVerify},
		"manage needs no work later":          {available, request{Verb: "manage"}, isAccepted, model.Manageable, ""},
		"provide cleans":                      {nil, request{Verb: "provide"}, isAccepted, model.Cleaning, model.OpClean},
		"deploy":                              {available, request{Verb: "active"}, isAccepted, model.Deploying, model.OpDeploy},
		"undeploy":                            {active, request{Verb: "deleted"}, isAccepted, model.Deleting, model.OpUndeploy},
		"a verb of another state":             {node: active, request: request{Verb: "provide"}, want: isInvalid("which allows")},
		"the state before the arguments":      {node: active, request: request{Verb: "provide", ArgumentErr: errArgument}, want: isInvalid("which allows")},
		"the arguments before busy":           {node: busy, request: request{Verb: "provide", ArgumentErr: errArgument}, want: isBadArgument},
		"a verb barred in this state":         {request: request{Verb: "provide", StateErrs: map[model.State]error{model.Manageable: errArgument}}, want: isBadArgument},
		"a verb barred in another state":      {nil, request{Verb: "provide", StateErrs: map[model.State]error{model.Active: errArgument}}, isAccepted, model.Cleaning, model.OpClean},
		"busy is retried":                     {node: busy, request: request{Verb: "provide"}, want: isBusy},
		"busy in another state is not":        {node: all(busy, in(model.Deploying)), request: request{Verb: "provide"}, want: isConflict("is locked by")},
		"maintenance before a deploy's state": {node: maintained, request: request{Verb: "active"}, want: isInvalid("is in maintenance")},
		"cleaning in maintenance":             {node: maintained, request: request{Verb: "clean"}, want: isInvalid("is in maintenance")},
		"a protected instance":                {node: all(active, protected), request: request{Verb: "deleted"}, want: refusal{model.Forbidden, "is protected"}},
		"a retired node":                      {node: func(n *model.Node) { n.Retired = true }, request: request{Verb: "provide"}, want: isInvalid("is retired")},
		"no conductor":                        {node: unserved, request: request{Verb: "provide"}, want: isNotFound("No conductor serves")},
		"a runbook for other nodes":           {node: withTraits("A"), request: request{Verb: "clean", Runbook: &model.Runbook{Traits: []string{"B"}}}, want: isInvalid("is not approved")},
		"a bad config drive":                  {node: available, request: request{Verb: "active", ConfigDrive: true}, want: isInvalid("Invalid configdrive")},
		"a trait that the node lacks":         {node: all(available, asking([]any{"A"})), request: request{Verb: "active"}, want: isInvalid("does not have")},
		"traits that are no list":             {node: all(available, asking("A")), request: request{Verb: "active"}, want: isInvalid("must be a list")},
		"a machine in use by another node":    {node: withBMC("https://192.0.2.1"), request: request{Verb: "provide"}, want: isInvalid("is the same machine")},
		"an undeploy with no BMC address":     {node: all(active, withBMC("")), request: request{Verb: "deleted"}, want: isInvalid("cannot be undeployed")},
	}, func(s site, test test) {
		node := s.node(test.node)
		if s.expectOn(node, test.want, s.Provision(s.ctx, node.ID, test.request, client)) {
			got := s.reread(node)
			assert.Equal(s.t, test.state, got.State)
			assert.Equal(s.t, "requested_"+test.request.Verb, got.StateCause.Code)
			assert.Equal(s.t, test.operation != "", got.Busy)
		}
		assert.Equal(s.t, test.operation, cmp.Or(s.planOf(node), &model.Plan{}).Operation)
	})
}

func stepNames(work *model.Plan) (names []string) {
	for _, step := range work.RequestedSteps {
		names = append(names, step.Name)
	}
	return names
}

func TestADeployStoresItsTemplatesStepsAndConfigDrive(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"ASKED", "OTHER"} {
		step := obj{"interface": "deploy", "step": name, "priority": json.Number("50")}
		insert(s, db.DeployTemplates, &model.DeployTemplate{Name: name, Steps: []obj{step}})
	}
	node := s.node(in(model.Available), withTraits("ASKED", "OTHER"),
		func(n *model.Node) { n.InstanceInfo = obj{"traits": []any{"ASKED"}} })
	require.NoError(t, s.Provision(s.ctx, node.ID, ProvisionRequest{
		Verb: "active", ConfigDrive: " aGk= ",
		RequestedSteps: []model.RequestedStep{{Interface: "deploy", Name: "own", Priority: 50}},
	}, client))
	assert.Equal(t, []string{"ASKED", "own"}, stepNames(s.planOf(node)))
	assert.Equal(t, model.Masked, s.reread(node).InstanceInfo["configdrive"])
	drive, err := s.store.ConfigDrive(s.ctx, node.ID)
	require.NoError(t, err)
	assert.Equal(t, "aGk=", drive)
}

func TestARunbooksStepsRunInTheirOrder(t *testing.T) {
	s := newSite(t)
	step := func(name string, order json.Number) obj {
		return obj{"interface": "deploy", "step": name, "order": order}
	}
	node := s.node(withTraits("A"))
	require.NoError(t, s.Provision(s.ctx, node.ID, ProvisionRequest{Verb: "clean", Runbook: &model.Runbook{
		Traits: []string{"A", "B"}, DisableRamdisk: true, Steps: []obj{step("last", "10"), step("first", "9")},
	}}, client))
	assert.Equal(t, []string{"first", "last"}, stepNames(s.planOf(node)))
	assert.True(t, s.planOf(node).DisableRamdisk)
}

// cleaningAt stores a node in a state, with a plan whose agent is running a step.
func (s site) cleaningAt(state model.State, step model.RequestedStep) *model.Node {
	node := s.node(heading(state, model.Manageable))
	s.givePlan(node, &model.Plan{
		Operation: model.OpClean, Purpose: "the cleaning", Progress: model.Progress{Intent: &model.Intent{}},
		Steps:   []model.Step{{Name: plan.StepRunAgentStep, Requested: &step}, {Name: plan.StepReleaseAgent}},
		Cleanup: plan.Named(plan.StepPowerOff),
	})
	return node
}

var (
	harmless = model.RequestedStep{Interface: "deploy", Name: "burnin_cpu", Abortable: true}
	flashing = model.RequestedStep{Interface: "firmware", Name: "update", Abortable: true}
)

func TestVerbsThatMeetAPlan(t *testing.T) {
	type test struct {
		from  model.State
		step  model.RequestedStep
		verb  string
		state model.State
		// next is the step that the stored plan is at.
		next, code string
	}
	runTable(newSite(t), map[string]test{
		"abort turns to the clean-up": {model.CleanWait, harmless, "abort", model.CleanFailed, plan.StepPowerOff, "aborted"},
		"abort waits for a flash":     {model.CleanWait, flashing, "abort", model.CleanWait, plan.StepRunAgentStep, "interrupt_deferred"},
		"unhold moves the cursor":     {model.CleanHold, harmless, "unhold", model.CleanWait, plan.StepReleaseAgent, "requested_unhold"},
	}, func(s site, test test) {
		node := s.cleaningAt(test.from, test.step)
		require.NoError(s.t, s.Provision(s.ctx, node.ID, ProvisionRequest{Verb: test.verb}, client))
		assert.Equal(s.t, test.state, s.reread(node).State)
		assert.Equal(s.t, test.next, s.planOf(node).Current().Name)
		assert.Equal(s.t, []string{"created", test.code}, s.codes(node))
	})
}

func TestADeferredAbortIsNotedOnce(t *testing.T) {
	s := newSite(t)
	node := s.cleaningAt(model.CleanWait, flashing)
	for range 2 {
		require.NoError(t, s.Provision(s.ctx, node.ID, ProvisionRequest{Verb: "abort"}, client))
	}
	assert.Equal(t, &model.Interrupt{Verb: "abort", AskedBy: client.Actor}, s.planOf(node).Interrupt)
	assert.Equal(t, []string{"created", "interrupt_deferred"}, s.codes(node))
}

func TestSetPower(t *testing.T) {
	type test struct {
		node         tweak
		target, ends model.Power
		want         refusal
	}
	alwaysOn := func(n *model.Node) { n.DisablePowerOff = true }
	runTable(newSite(t), map[string]test{
		"off":                        {nil, model.PowerOff, model.PowerOff, isAccepted},
		"a reboot ends on":           {alwaysOn, model.Reboot, model.PowerOn, isAccepted},
		"off where that is disabled": {alwaysOn, model.SoftPowerOff, "", isConflict("disable_power_off")},
		"an unknown target":          {busy, "sideways", "", isInvalid("is not a power target")},
		"during cleaning":            {all(busy, in(model.Cleaning)), model.PowerOn, "", isInvalid(`in state "cleaning"`)},
		"busy":                       {busy, model.PowerOn, "", isBusy},
		"no conductor":               {unserved, model.PowerOn, "", isNotFound("No conductor serves")},
		"no BMC address":             {withBMC(""), model.PowerOn, "", isInvalid("_address")},
	}, func(s site, test test) {
		node := s.node(test.node)
		if s.expectOn(node, test.want, s.SetPower(s.ctx, node.ID, test.target, 0, client)) {
			got := s.reread(node)
			assert.Equal(s.t, test.ends, got.TargetPower)
			assert.Equal(s.t, node.State, got.State)
			assert.Equal(s.t, model.OpPower, s.planOf(node).Operation)
		}
	})
}

func TestPowerSuspendsAWaitingPlanAndSparesAFlash(t *testing.T) {
	s := newSite(t)
	node := s.cleaningAt(model.ServiceWait, flashing)
	s.expectOn(node, isConflict("must not be cut off"), s.SetPower(s.ctx, node.ID, model.Reboot, 0, client))
	require.NoError(t, s.SetPower(s.ctx, node.ID, model.PowerOn, 0, client))
	assert.Equal(t, "the cleaning", s.planOf(node).Suspended.Purpose)
}

func TestReconfiguring(t *testing.T) {
	type test struct {
		node tweak
		ask  func(s site, id int64) error
		want refusal
	}
	bootMode := func(s site, id int64) error { return s.SetBootMode(s.ctx, id, "uefi", client) }
	secureBoot := func(s site, id int64) error { return s.SetSecureBoot(s.ctx, id, true, client) }
	detach := func(s site, id int64) error { return s.DetachMedia(s.ctx, id, nil, client) }
	attach := func(url string) func(site, int64) error {
		return func(s site, id int64) error { return s.AttachMedia(s.ctx, id, "cdrom", url, client) }
	}
	runTable(newSite(t), map[string]test{
		"the boot mode":         {nil, bootMode, isAccepted},
		"after a failure":       {in(model.DeployFailed), secureBoot, isAccepted},
		"during a deploy":       {in(model.DeployWait), bootMode, isConflict("would disturb that")},
		"busy":                  {busy, secureBoot, isBusy},
		"no conductor":          {unserved, bootMode, isNotFound("No conductor serves")},
		"media":                 {withBMC("https://192.0.2.1"), attach("http://192.0.2.2/a.iso"), isAccepted},
		"media by another URL":  {nil, attach("ftp://192.0.2.2/a.iso"), isInvalid("http, https, nfs")},
		"media without a drive": {nil, detach, isAccepted},
		"media in a power failure": {
			func(node *model.Node) { node.Maintenance, node.Fault = true, model.PowerFailure }, detach,
			refusal{model.Unavailable, "until its BMC answers"},
		},
		"media on a share": {nil, attach("nfs://192.0.2.2/a.iso"), isAccepted},
	}, func(s site, test test) {
		node := s.node(test.node)
		if s.expectOn(node, test.want, test.ask(s, node.ID)) {
			assert.Equal(s.t, node.State, s.reread(node).State)
			assert.Equal(s.t, model.OpReconfigure, s.planOf(node).Operation)
			assert.Equal(s.t, client.Actor, s.planOf(node).AskedBy)
		}
	})
}
