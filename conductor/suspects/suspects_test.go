package suspects

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/explain"
	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

func serve(t testing.TB, store *db.Store) {
	_, err := store.RegisterConductor(t.Context(), "conductor", "", time.Hour)
	require.NoError(t, err)
}

func statuses(t testing.TB, store *db.Store, among ...db.Condition) []*model.Status {
	found, err := db.Statuses.List(t.Context(), store, db.Page{}, among...)
	require.NoError(t, err)
	return found
}

func problems(found []*model.Status) map[string]model.Problem {
	byNode := map[string]model.Problem{}
	for _, status := range found {
		if problem := explain.Summarise(status).Problem; problem != "" {
			byNode[status.UUID] = problem
		}
	}
	return byNode
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

// changes has one for each thing that a diagnosis looks at. None writes or records more than it must.
func changes(t *testing.T, store *db.Store, url string, random *rand.Rand) []func(*model.Node) error {
	ctx, routine := t.Context(), dbtest.Tester.Because("routine", "A test changes it.")
	locked := func(change func(*db.Tx, *model.Node) error) func(*model.Node) error {
		return func(node *model.Node) error { return dbtest.Change(t, store, node.ID, change) }
	}
	saving := func(edit func(*model.Node)) func(*model.Node) error {
		return locked(func(tx *db.Tx, node *model.Node) error {
			edit(node)
			return tx.SaveNode(ctx, node, routine)
		})
	}
	recording := func(code string, severity model.Severity) func(*model.Node) error {
		return locked(func(tx *db.Tx, node *model.Node) error {
			return tx.Record(ctx, node, db.EventPower, dbtest.Tester.Because(code, "A test says so.").As(severity))
		})
	}
	byHand := func(statement string) func(*model.Node) error {
		return func(*model.Node) error { return dbtest.Exec(t, url, statement) }
	}
	return []func(*model.Node) error{
		saving(func(n *model.Node) { n.State = pick(random, lifecycle.States()...) }),
		saving(func(n *model.Node) { n.State = model.DeployWait }),
		saving(func(n *model.Node) { n.Maintenance, n.Fault = true, model.NoFault }),
		saving(func(n *model.Node) { n.Maintenance, n.Fault = true, model.PowerFailure }),
		saving(func(n *model.Node) { n.Power = pick(random, model.PowerOn, model.PowerOff) }),
		saving(func(n *model.Node) { n.Learned.Health.Level = model.HealthCritical }),
		saving(func(n *model.Node) { n.ConductorGroup = pick(random, "a", "b") }),
		saving(func(n *model.Node) { n.Learned.Vendor = pick(random, "", "Acme") }),
		saving(func(n *model.Node) { n.DriverInfo = model.Object{plan.AwaitedKey: "redfish_password"} }),
		recording("routine", model.Info), recording("doubt", model.Warning), recording("refused", model.Failure),
		recording("power_surprise", model.Warning),
		locked(func(tx *db.Tx, n *model.Node) error {
			return tx.TakeOver(n.ID, pick(random, nil, &model.Plan{Operation: model.OpPower}))
		}),
		byHand(`UPDATE nodes SET state_cause = state_cause || '{"severity": "ERROR"}'`),
		byHand(`UPDATE nodes SET instance_info = '\x01dead'`),
		byHand(`UPDATE nodes SET network_data = '[]'`),
		byHand(`UPDATE node_work SET plan = '\x01dead', due_at = now()`),
		byHand(`UPDATE node_work SET plan = '\x01dead', due_at = now(), holder = gen_random_uuid()`),
		byHand(`UPDATE node_work SET clean_slot = 'queued'`),
	}
}

func TestNoProblemIsMissed(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store := dbtest.Store(t, url)
	serve(t, store)
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	possible, seen := changes(t, store, url, random), map[model.Problem]bool{}
	// Each change comes first in one round, when nothing else has made the node a suspect.
	for first := range possible {
		node := dbtest.Node(t, store, model.Active)
		require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, n *model.Node) error {
			n.Interfaces = map[string]string{"power": "redfish"}
			require.NoError(t, tx.SaveNode(ctx, n, model.Reason{}))
			return tx.SetImportFingerprint(ctx, n.ID, "imported")
		}))
		require.NoError(t, store.ClearSuspects(ctx, explain.IsWell))
		require.Empty(t, statuses(t, store, db.MayNeedAttention))
		for _, change := range []int{first, random.IntN(len(possible)), random.IntN(len(possible))} {
			require.NoError(t, possible[change](node))
			require.NoError(t, store.ClearSuspects(ctx, explain.IsWell))
			all := problems(statuses(t, store))
			require.Equal(t, all, problems(statuses(t, store, db.MayNeedAttention)), "round %d, change %d", first, change)
			seen[all[node.UUID]] = true
		}
		require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, n *model.Node) error {
			return tx.DeleteNode(ctx, n, dbtest.Tester.Because("deleted", "Its round is over."))
		}))
	}
	for _, problem := range []model.Problem{
		"no_conductor", "unreadable_plan", "unreadable_node", "awaits_password", "power_failure", "step_failed",
		"health_critical", "power_surprise", "warning", "maintenance_without_reason", "clean_queue",
	} {
		assert.True(t, seen[problem], "no round led to %s", problem)
	}
}

func TestASurpriseThatCountsAgainIsFound(t *testing.T) {
	t.Parallel()
	store, _ := dbtest.New(t)
	serve(t, store)
	node := dbtest.Node(t, store, model.Active)
	power := func(state model.Power, reason model.Reason) {
		require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, n *model.Node) error {
			n.Power = state
			return tx.SaveNode(t.Context(), n, reason)
		}))
		require.NoError(t, store.ClearSuspects(t.Context(), explain.IsWell))
	}
	observed := dbtest.Tester.Because("power_observed", "A poll found it so.")
	power(model.PowerOff, dbtest.Tester.Because("power_surprise", "Nobody asked.").As(model.Warning))
	power(model.PowerOn, observed)
	require.Empty(t, statuses(t, store, db.MayNeedAttention))
	power(model.PowerOff, observed)
	assert.Equal(t, map[string]model.Problem{node.UUID: "power_surprise"}, problems(statuses(t, store, db.MayNeedAttention)))
}

func TestOnlyNodesWithProblemsStaySuspects(t *testing.T) {
	t.Parallel()
	store, _ := dbtest.New(t)
	serve(t, store)
	maintain := func(node *model.Node, on bool) {
		require.NoError(t, dbtest.Change(t, store, node.ID, func(tx *db.Tx, n *model.Node) error {
			n.Maintenance = on
			return tx.SaveNode(t.Context(), n, dbtest.Tester.Because("maintenance", "A test wants it."))
		}))
	}
	dbtest.Node(t, store, model.Available)
	mended, relapsing := dbtest.Node(t, store, model.Active), dbtest.Node(t, store, model.Active)
	assert.Empty(t, statuses(t, store, db.MayNeedAttention))
	for _, node := range []*model.Node{mended, relapsing} {
		maintain(node, true)
		maintain(node, false)
	}
	require.NoError(t, store.ClearSuspects(t.Context(), func(status *model.Status) bool {
		if status.UUID == relapsing.UUID {
			maintain(relapsing, true) // after its status was read
		}
		return explain.IsWell(status)
	}))
	left := statuses(t, store, db.MayNeedAttention)
	require.Len(t, left, 1)
	assert.Equal(t, relapsing.UUID, left[0].UUID)
}
