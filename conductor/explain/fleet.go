package explain

import (
	"slices"
	"time"

	"unironic/conductor/lifecycle"
	"unironic/db/model"
	"unironic/internal/access"
)

// Category sorts nodes coarsely, for a glance at the fleet.
type Category string

// Categories lists those that a node can be in.
func Categories() []Category {
	return []Category{"failed", "stalled", "maintenance", "working", "active", "available", "enrolled"}
}

// Summarise returns a node's line in the fleet.
func Summarise(s *model.Status) Summary {
	problem, _ := diagnose(s)
	return Summary{
		NodeName: model.NodeName{UUID: s.UUID, Name: s.Name}, Driver: s.Driver, ConductorGroup: s.ConductorGroup,
		ResourceClass: s.ResourceClass, State: s.State, Since: s.Since.UTC().Truncate(time.Second), Power: s.Power,
		Maintenance: s.Maintenance, Fault: s.Fault, Category: categorise(s), Problem: problem,
		Health: s.Health.Level,
	}
}

func categorise(s *model.Status) Category {
	switch {
	case failed(s), s.Fault != model.NoFault:
		return "failed"
	case s.Maintenance:
		return "maintenance"
	case lifecycle.KindOf(s.State) != lifecycle.Stable && !s.Served:
		return "stalled"
	case lifecycle.KindOf(s.State) != lifecycle.Stable:
		return "working"
	case s.State == model.Active, s.State == model.Rescue:
		return "active"
	case s.State == model.Available:
		return "available"
	default:
		return "enrolled"
	}
}

// Triage groups the nodes that need attention by their problem, and names up to casesShown of each group.
func Triage(now time.Time, fleet []*model.Status, rights access.Rights, casesShown int) Attention {
	cases := map[Problem][]Case{}
	for _, status := range fleet {
		if problem, text := diagnose(status); problem != "" {
			if sight := status.SeenBy(rights); !sight.Whole() {
				text = caseText(status, sight)
			}
			cases[problem] = append(cases[problem], Case{Summarise(status), text})
		}
	}
	attention := Attention{Now: now, Nodes: len(fleet), Groups: []Group{}}
	for _, d := range problems {
		if found := cases[d.problem]; len(found) > 0 {
			slices.SortStableFunc(found, func(a, b Case) int { return a.Since.Compare(b.Since) })
			attention.Groups = append(attention.Groups, Group{
				Problem: d.problem, Title: d.title, Advice: d.advice, Count: len(found),
				Nodes: found[:min(len(found), casesShown)],
			})
		}
	}
	return attention
}
