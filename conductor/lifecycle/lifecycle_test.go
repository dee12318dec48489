package lifecycle

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestRoutes(t *testing.T) {
	tests := map[string]struct {
		from         model.Node
		events       []Event
		want, target model.State
	}{
		"a failed verification ends in enroll": {model.Node{State: model.Enroll}, []Event{Manage, Fail}, model.Enroll, model.NoState},
		"provide cleans first":                 {model.Node{State: model.Manageable}, []Event{Provide}, model.Cleaning, model.Available},
		"a manual clean comes back":            {model.Node{State: model.Manageable}, []Event{Clean, Wait, Resume, Done}, model.Manageable, model.NoState},
		"a failure keeps its target":           {model.Node{State: model.Available}, []Event{Deploy, Wait, Abort}, model.DeployFailed, model.Active},
		"undeploy goes through cleaning":       {model.Node{State: model.Active}, []Event{Undeploy, Done}, model.Cleaning, model.Available},
		"a retired node is not offered again":  {model.Node{State: model.Active, Retired: true}, []Event{Undeploy, Done, Done}, model.Manageable, model.NoState},
	}
	for name, test := range tests {
		node := test.from
		for _, event := range test.events {
			require.NoError(t, Apply(&node, event), name)
		}
		assert.Equal(t, []model.State{test.want, test.target}, []model.State{node.State, node.TargetState}, name)
	}
	assert.Error(t, Apply(&model.Node{State: model.Enroll}, Deploy))
}

// walk visits the nodes that seeded random events lead to.
func walk(t *testing.T, visit func(before, after model.Node, event Event)) {
	random := rand.New(rand.NewPCG(1, 1))
	seen := map[model.State]bool{}
	for range 300 {
		node := model.Node{State: model.Enroll, Retired: random.IntN(4) == 0}
		for range 60 {
			events := slices.Sorted(maps.Keys(table[node.State].moves))
			before, event := node, events[random.IntN(len(events))]
			require.NoError(t, Apply(&node, event))
			seen[node.State] = true
			visit(before, node, event)
		}
	}
	require.ElementsMatch(t, States(), slices.Collect(maps.Keys(seen)), "the walk reaches every state")
}

func TestOnlyStableStatesLackATarget(t *testing.T) {
	walk(t, func(_, node model.Node, _ Event) {
		require.Equal(t, KindOf(node.State) == Stable, node.TargetState == model.NoState, "%s", node.State)
	})
}

func TestOnlyCleaningLeadsToAvailable(t *testing.T) {
	walk(t, func(before, node model.Node, event Event) {
		if node.State == model.Available {
			require.Equal(t, []any{model.Cleaning, Done, false}, []any{before.State, event, node.Retired})
		}
	})
}

// reaches searches with the moves that allowed lets through.
func reaches(from model.Node, allowed func(model.State, Event) bool, goal func(model.State) bool) bool {
	type place struct{ state, target model.State }
	seen := map[place]bool{}
	for queue := []model.Node{from}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if goal(node.State) {
			return true
		}
		for event := range table[node.State].moves {
			next := node
			if allowed(node.State, event) && Apply(&next, event) == nil && !seen[place{next.State, next.TargetState}] {
				seen[place{next.State, next.TargetState}] = true
				queue = append(queue, next)
			}
		}
	}
	return false
}

func TestEveryStateHasAWayToDeletion(t *testing.T) {
	checked := map[[2]model.State]bool{}
	walk(t, func(_, node model.Node, _ Event) {
		if checked[[2]model.State{node.State, node.TargetState}] {
			return
		}
		checked[[2]model.State{node.State, node.TargetState}] = true
		anyMove := func(model.State, Event) bool { return true }
		require.True(t, reaches(node, anyMove, func(state model.State) bool {
			return slices.Contains(Deletable(), state)
		}), "%s", node.State)

		// With dead hardware, deadlines alone bring the node to where maintenance and DELETE are sent.
		worstCase := func(state model.State, event Event) bool {
			return event == Fail || (KindOf(state) == Held && event == Abort)
		}
		require.True(t, reaches(node, worstCase, func(state model.State) bool {
			return KindOf(state) == Stable || KindOf(state) == Failed
		}), "%s", node.State)
	})
}

func TestEveryWaitCanBeAborted(t *testing.T) {
	for _, state := range States() {
		if KindOf(state) == Waiting || KindOf(state) == Held {
			assert.Contains(t, Verbs(state), Abort, state)
		}
	}
}
