package rollout_test

import (
	"maps"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/api"
	"unironic/api/apitest"
	"unironic/conductor/intake"
	"unironic/conductor/rollout"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

type obj = model.Object

// holding names a runbook that holds each node, so that a test decides when and how its work ends.
const holding = "CUSTOM_HOLD"

// site has the API and a conductor on fake hardware. Rollouts advance only when the test says so.
type site struct {
	*apitest.Site
	databaseURL string
	driver      *rollout.Rollouts
}

func newSite(t *testing.T, configure ...func(*api.Config)) site {
	t.Parallel()
	url := dbtest.URL(t)
	s := apitest.NewOn(t, url, configure...)
	return site{s, url, rollout.New(s.Store, intake.New(intake.Config{Store: s.Store}))}
}

func (s site) by(user string) site { return site{s.By(user), s.databaseURL, s.driver} }

func (s site) addRunbook(name, step string, owner any) {
	s.Create("runbooks", obj{"name": name, "owner": owner, "steps": []any{obj{"interface": "deploy", "step": step, "order": 1}}})
}

// add stores an active node with the runbook's trait, as the tweaks leave it.
func (s site) add(name string, tweaks ...func(*model.Node)) {
	s.StoreNodes(1, func(_ int, n *model.Node) {
		n.Name, n.State, n.Traits = &name, model.Active, []string{holding}
		for _, tweak := range tweaks {
			tweak(n)
		}
	})
}

func in(state model.State) func(*model.Node) { return func(n *model.Node) { n.State = state } }
func ownedBy(owner string) func(*model.Node) { return func(n *model.Node) { n.Owner = &owner } }
func inRack(rack any) func(*model.Node)      { return func(n *model.Node) { n.Extra = obj{"rack": rack} } }

// request selects every node for the holding runbook, unless it says otherwise.
func request(fields obj) obj {
	all := obj{"select": "*", "runbook": holding}
	maps.Copy(all, fields)
	return all
}

func (s site) preview(fields obj) (preview rollout.Preview) {
	s.T.Helper()
	require.NoError(s.T, model.Decode([]byte(s.Expect(http.StatusOK, "POST", "/unironic/rollouts/preview", request(fields)).Raw), &preview))
	return preview
}

// start returns the rollout's path.
func (s site) start(fields obj) string {
	s.T.Helper()
	return "/unironic/rollouts/" + model.Text(s.Expect(http.StatusCreated, "POST", "/unironic/rollouts", request(fields)).Body, "uuid")
}

// advance does what is due, and waits until the nodes at work are held.
func (s site) advance(path string) (shown rollout.Summary) {
	s.T.Helper()
	require.NoError(s.T, s.driver.Advance(s.T.Context()))
	require.NoError(s.T, model.Decode([]byte(s.Get(path).Raw), &shown))
	for _, name := range named(shown, model.TurnWorking) {
		require.Eventually(s.T, func() bool {
			state := model.State(model.Text(s.Get("/v1/nodes/"+name).Body, "provision_state"))
			return state == model.CleanHold || state == model.ServiceHold
		}, time.Minute, 5*time.Millisecond)
	}
	return shown
}

func (s site) patch(node, path string, value any) {
	s.T.Helper()
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/"+node, apitest.Add(path, value))
}

func (s site) sql(statement string) { require.NoError(s.T, dbtest.Exec(s.T, s.databaseURL, statement)) }

func named(shown rollout.Summary, state model.TurnState) (names []string) {
	for _, turn := range shown.Nodes {
		if turn.State == state {
			names = append(names, turn.Name)
		}
	}
	return names
}

func reasons(turns []model.Turn) map[string]string {
	byName := map[string]string{}
	for _, turn := range turns {
		byName[turn.Name] = turn.Reason
	}
	return byName
}
