package conductor

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/conductor/steps"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

func TestMain(m *testing.M) {
	code := dbtest.Main(m)
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// site is a database with one node, whose machine is on. No loop runs: the test calls each round of the conductor,
// and moves the clock between rounds.
type site struct {
	*testing.T
	store    *db.Store
	clock    *dbtest.Clock
	machine  *fakeMachine
	observer *fakeObserver
	config   Config
	holder   *leaseHolder
	nodeID   int64
}

func newSite(t *testing.T, state model.State, configure ...func(*Config)) *site {
	t.Parallel()
	s := &site{T: t, observer: &fakeObserver{}}
	s.store, s.clock = dbtest.New(t)
	s.machine = &fakeMachine{power: drivers.PowerOn, hooks: map[string]func(context.Context) error{}}
	s.config = Config{
		Store: s.store, Log: zerolog.Nop(), Name: "first", Clock: skippingClock{s.clock}, Observer: s.observer,
		Tools:    steps.Tools{BMCs: s.machine, Settings: plan.Settings{SkipAutomatedClean: true}},
		LeaseTTL: 1000 * time.Hour, // nothing renews it
	}
	for _, change := range configure {
		change(&s.config)
	}
	s.holder = s.register()
	s.nodeID = s.addNode(state)
	return s
}

func (s *site) register() *leaseHolder {
	holder, err := newConductor(s.config).register(s.Context())
	require.NoError(s, err)
	return holder
}

func (s *site) addNode(state model.State) int64 {
	bmc := registry.InterfacesOffering[drivers.BIOS]()[0]
	node := &model.Node{
		State: state, Power: model.PowerOn, Driver: "fake-hardware", Learned: model.Learned{Identified: true},
		Interfaces: map[string]string{
			"power": bmc, "management": bmc, "bios": bmc, "vendor": registry.InterfacesOffering[drivers.RawCommands]()[0],
			"boot": "fake", "deploy": "direct",
		},
	}
	if lifecycle.KindOf(state) != lifecycle.Stable {
		node.TargetState = model.Active
	}
	require.NoError(s, s.store.InTx(s.Context(), func(tx *db.Tx) error {
		return tx.CreateNode(s.Context(), node, dbtest.Tester.Because("created", "A test needs it."))
	}))
	return node.ID
}

// withNode returns the same site, with its methods acting on another node.
func (s *site) withNode(nodeID int64) *site {
	other := *s
	other.nodeID = nodeID
	return &other
}

// change is also called from the machine's hooks, which run in a runner's goroutine and so must not use require.
func (s *site) change(do func(*db.Tx, *model.Node) error) {
	s.Helper()
	assert.NoError(s, dbtest.Change(s, s.store, s.nodeID, do))
}

func (s *site) edit(do func(*model.Node)) {
	s.Helper()
	s.change(func(tx *db.Tx, node *model.Node) error {
		do(node)
		return tx.SaveNode(s.Context(), node, dbtest.Tester.Because("edited", "A test needs it."))
	})
}

func (s *site) wake() {
	s.change(func(tx *db.Tx, node *model.Node) error { return tx.Wake(s.Context(), node.ID) })
}

func (s *site) setMaintenance(on bool) {
	s.edit(func(node *model.Node) {
		if node.Maintenance, node.MaintenanceReason = on, nil; on {
			node.MaintenanceReason = new("a new fan")
		}
	})
	s.wake()
}

func planOf(operation model.Operation, names ...string) *model.Plan {
	return &model.Plan{Operation: operation, Purpose: "the work", Steps: plan.Named(names...)}
}

func agentStep(kind, name string, abortable bool) model.Step {
	requested := &model.RequestedStep{Interface: kind, Name: name, Abortable: abortable}
	return model.Step{Name: plan.StepRunAgentStep, Requested: requested}
}

// begin stores a plan as a request for a verb does.
func (s *site) begin(verb lifecycle.Event, work *model.Plan) {
	s.Helper()
	s.change(func(tx *db.Tx, node *model.Node) error {
		if err := transition.Begin(s.Context(), tx, node, verb, work, dbtest.Tester); err != nil {
			return err
		}
		return tx.TakeOver(node.ID, work)
	})
}

// replacePlan changes the node's plan as a request does, which revokes any lease.
func (s *site) replacePlan(replace func(*db.Tx, *model.Node, *model.Plan) (*model.Plan, error)) {
	s.Helper()
	s.change(func(tx *db.Tx, node *model.Node) error {
		work, err := tx.Plan(s.Context(), node.ID)
		if err == nil {
			work, err = replace(tx, node, work)
		}
		if err != nil {
			return err
		}
		return tx.TakeOver(node.ID, work)
	})
}

// give stores a plan and leaves the provision state alone.
func (s *site) give(work *model.Plan) {
	s.replacePlan(func(tx *db.Tx, node *model.Node, _ *model.Plan) (*model.Plan, error) {
		return work, transition.Save(s.Context(), tx, node, work, model.Reason{})
	})
}

func (s *site) askPower(target model.Power) {
	s.change(func(tx *db.Tx, node *model.Node) (err error) {
		work, ends, _ := plan.Power(node, target, 0)
		if work.Suspended, err = tx.Plan(s.Context(), node.ID); err != nil {
			return err
		}
		reason := dbtest.Tester.Because("power_requested", "A test needs it.")
		return transition.StartWithoutMove(s.Context(), tx, node, work, ends, reason)
	})
}

func (s *site) startBoot() {
	s.change(func(tx *db.Tx, node *model.Node) error {
		boot := &model.Boot{NodeID: node.ID, Secret: "secret-of-the-boot", Record: []byte("{}"), RunsAgent: true}
		return tx.StartBoot(s.Context(), boot)
	})
}

func (s *site) hasBoot() bool {
	boot, err := s.store.Boot(s.Context(), s.nodeID)
	if err != nil {
		require.ErrorIs(s, err, db.ErrNoBoot)
	}
	return boot != nil
}

// heartbeat starts an agent for the boot under way, and has it call back.
func (s *site) heartbeat() *fakeAgent {
	agent := &fakeAgent{}
	server := httptest.NewServer(agent)
	s.Cleanup(server.Close)
	s.change(func(tx *db.Tx, node *model.Node) error {
		return tx.SaveHeartbeat(s.Context(), &model.Boot{NodeID: node.ID, Agent: model.AgentSighting{URL: server.URL}})
	})
	s.wake()
	return agent
}

func (s *site) bootAgent() *fakeAgent {
	s.startBoot()
	return s.heartbeat()
}

// claim starts a runner for each node that is due, waits for them all, and counts them.
func (s *site) claim(ctx context.Context, polls bool) int {
	s.Helper()
	var runners sync.WaitGroup
	claimed, err := s.holder.claim(ctx, &runners, polls)
	runners.Wait()
	require.NoError(s, err)
	return claimed
}

func (s *site) runDue() int  { return s.claim(s.Context(), false) }
func (s *site) pollDue() int { return s.claim(s.Context(), true) }

// runFor runs the node's plan, moving the clock to each moment at which it is due, until it ends or the limit has
// passed. It returns the time that passed.
func (s *site) runFor(limit time.Duration) time.Duration {
	s.Helper()
	start := s.clock.Now()
	s.runDue()
	for work := s.plan(); work != nil && work.Due.Sub(start) <= limit; work = s.plan() {
		s.clock.Advance(work.Due.Sub(s.clock.Now()))
		require.Positive(s, s.runDue(), "the plan is due and cannot be claimed")
	}
	return s.clock.Now().Sub(start)
}

func (s *site) runToTheEnd() time.Duration {
	s.Helper()
	took := s.runFor(time.Hour)
	require.Nil(s, s.plan(), "the plan does not end")
	require.False(s, s.node().Busy)
	return took
}

func (s *site) node() *model.Node {
	node, err := s.store.NodeByID(s.Context(), s.nodeID)
	require.NoError(s, err)
	return node
}

func (s *site) plan() *model.Plan {
	work, err := s.store.Plan(s.Context(), s.nodeID)
	require.NoError(s, err)
	return work
}

func (s *site) details() *model.NodeDetails {
	details, err := s.store.NodeDetails(s.Context(), s.nodeID, db.Visible{})
	require.NoError(s, err)
	return details
}

// states lists the provision states that the node has moved to, in order.
func (s *site) states() []model.State {
	var states []model.State
	for _, event := range slices.Backward(s.details().History) {
		if event.Seconds != nil && !event.IsAudit() {
			states = append(states, event.State)
		}
	}
	return states
}

// reasons lists those in the history that have a code, in order.
func (s *site) reasons(code string) []model.Reason {
	var reasons []model.Reason
	for _, event := range slices.Backward(s.details().History) {
		if event.Reason.Code == code {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}

// reason returns the history's only one with a code.
func (s *site) reason(code string) model.Reason {
	s.Helper()
	reasons := s.reasons(code)
	require.Len(s, reasons, 1, code)
	return reasons[0]
}
