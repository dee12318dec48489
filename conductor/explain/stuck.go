package explain

import (
	"cmp"
	"slices"

	"unironic/conductor/lifecycle"
	"unironic/conductor/plan"
	"unironic/db/model"
)

// obstacleOf says why nothing can be done on a node, or is zero.
func obstacleOf(s *model.Status) model.Obstacle {
	if !s.HasPlan && lifecycle.HasWork(s.State) {
		return model.UnreadablePlan(model.ErrPlanMissing)
	}
	return cmp.Or(s.Obstacle, model.UnreadableNode(s.UnreadableFields))
}

// unsticking gives the work up, if there is any, and then has the unreadable fields set again.
func (g guide) unsticking() []Way {
	var ways []Way
	if g.Status.HasPlan || lifecycle.HasWork(g.Node.State) {
		text, moves := "Give the work up, which leaves the machine as it is", []move{g.verb(lifecycle.Abort)}
		if g.problem == newerPlan {
			text = "Give the work up if no newer conductor will come, which leaves the machine as it is"
		}
		if step := plan.ShownUninterruptible(g.Node); step != "" && !g.Node.Maintenance {
			ways = []Way{{Text: "First make sure that " + step + " is over: it must not be cut off."}}
			moves = slices.Insert(moves, 0, g.setMaintenance("its work is given up"))
		}
		ways = append(ways, g.way("give_up", "Give the work up", text, moves...))
	}
	for _, field := range g.Node.UnreadableFields() {
		command := g.command("unset", "--network-data")
		if flag, byKey := unsetFlags[field]; byKey {
			command = g.command("unset", flag, model.UnreadableKey)
		}
		ways = append(ways, typed("Empty "+field+", and then set its values again:", command))
	}
	return ways
}

var unsetFlags = map[string]string{
	"driver_info": "--driver-info", "instance_info": "--instance-info", "properties": "--property",
}
