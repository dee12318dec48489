package conductor

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"unironic/conductor/lifecycle"
	"unironic/conductor/steps"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/drivers/sim"
)

func TestMain(m *testing.M) {
	code := dbtest.Main(m)
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// restored is a database as a backup leaves it: a node with a plan, and no conductor.
type restored struct {
	url     string
	store   *db.Store
	machine *sim.Machine
	nodeID  int64
}

func restore(t *testing.T, state model.State, plan *model.Plan, age time.Duration) restored {
	rack, err := sim.Start(sim.Config{Tools: steps.Tools{BMCs: registry.Open(registry.Options{})}})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	r := restored{url: dbtest.URL(t)}
	r.store = dbtest.Store(t, r.url)
	r.machine, err = rack.Add(sim.MachineConfig{PoweredOn: true})
	require.NoError(t, err)
	r.nodeID = dbtest.Node(t, r.store, state).ID
	require.NoError(t, dbtest.Change(t, r.store, r.nodeID, func(tx *db.Tx, node *model.Node) error {
		node.Interfaces["power"], node.DriverInfo, node.Busy = "redfish", r.machine.DriverInfo(), true
		if plan.Operation != model.OpPower || plan.Suspended != nil {
			node.TargetState = model.Active
		}
		return tx.SaveNode(t.Context(), node, model.Reason{})
	}))
	for aged := plan; aged != nil; aged = aged.Suspended {
		aged.Due = time.Now().Add(-age)
	}
	encoded, err := json.Marshal(plan)
	require.NoError(t, err)
	require.NoError(t, dbtest.Exec(t, r.url, fmt.Sprintf(`UPDATE node_work SET due_at = now(), poll_at = NULL, plan = '\x00%x'`, encoded)))
	return r
}

func (r restored) runToTheEnd(t *testing.T) (node *model.Node) {
	conductor, err := Start(t.Context(), Config{Tools: steps.Tools{BMCs: registry.Open(registry.Options{})}, Store: r.store, Name: "test", Log: zerolog.Nop()})
	require.NoError(t, err)
	defer conductor.Stop()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		node, err = r.store.NodeByID(t.Context(), r.nodeID)
		require.NoError(c, err)
		assert.False(c, node.Busy || lifecycle.KindOf(node.State) == lifecycle.Waiting)
	}, time.Minute, 10*time.Millisecond)
	conductor.Stop()
	return node
}

func switchingOff(operation model.Operation) *model.Plan {
	off := []model.Step{{Name: "power_off"}}
	return &model.Plan{Operation: operation, Purpose: "the work", Steps: off, Cleanup: off}
}

func TestAPlanThatIsALittleLateGoesOn(t *testing.T) {
	t.Parallel()
	r := restore(t, model.Deploying, switchingOff(model.OpDeploy), 50*time.Minute)
	assert.Equal(t, model.Active, r.runToTheEnd(t).State)
	assert.False(t, r.machine.Snapshot().PoweredOn)
}

func TestAnOverduePlanFailsWithoutTouchingTheMachine(t *testing.T) {
	t.Parallel()
	powerDuringDeploy := switchingOff(model.OpPower)
	powerDuringDeploy.Suspended = switchingOff(model.OpDeploy)
	for name, test := range map[string]struct {
		from, to model.State
		plan     *model.Plan
	}{
		"deploy":            {model.Deploying, model.DeployFailed, switchingOff(model.OpDeploy)},
		"waiting clean":     {model.CleanWait, model.CleanFailed, switchingOff(model.OpClean)},
		"undeploy":          {model.Deleting, model.Error, switchingOff(model.OpUndeploy)},
		"power":             {model.Active, model.Active, switchingOff(model.OpPower)},
		"power in the wait": {model.DeployWait, model.DeployFailed, powerDuringDeploy},
		"power in a hold":   {model.CleanHold, model.CleanHold, switchingOff(model.OpPower)},
	} {
		t.Run(name, func(t *testing.T) {
			r := restore(t, test.from, test.plan, 2*time.Hour)
			node := r.runToTheEnd(t)
			assert.Equal(t, test.to, node.State)
			assert.Contains(t, node.LastError, "without touching the machine")
			assert.Zero(t, r.machine.Snapshot().BMCRequests)
		})
	}
}

func TestAStepOfAnotherReleaseFailsItsPlanClearly(t *testing.T) {
	t.Parallel()
	plan := &model.Plan{Operation: model.OpDeploy, Purpose: "the deploy", Steps: []model.Step{{Name: "teleport"}}}
	assert.Contains(t, restore(t, model.Deploying, plan, 0).runToTheEnd(t).LastError, "step teleport: this release does not know")
}
