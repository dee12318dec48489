package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"unironic/db/model"
)

var reservedArguments = map[string][]string{"wait": {"seconds"}}

// checkAgentStep refuses a step that is not ours, if no agent could have it either. As in Ironic, the agent has no
// steps for an interface that the BMC serves.
func checkAgentStep(node *model.Node, plan *model.Plan, requested model.RequestedStep) error {
	core := requested.String() == nameDeploy || (requested.String() == NameWriteImage && UsesAgent(node, plan))
	if plan.Operation == model.OpDeploy && core {
		return nil
	}
	// The agent has RAID steps by the same names as ours.
	likeOurs := requested.Interface != "raid" && closest(requested.String(), bmcStepsOfKind(requested.Interface)) != ""
	if !UsesAgent(node, plan) || ProtocolOf(node, requested.Interface) != nil || likeOurs {
		return noSuchStep(node, plan, requested, nil)
	}
	return checkAgentPriority(plan, requested)
}

func checkAgentPriority(plan *model.Plan, requested model.RequestedStep) error {
	agentIsUp := requested.Priority > tearDownPriority && requested.Priority < deployPriority
	if plan.Operation == model.OpDeploy && !agentIsUp {
		return fmt.Errorf("step %s has priority %d, but a step of the agent needs a priority from 41 to 99",
			requested, requested.Priority)
	}
	return nil
}

// bmcStepsOfKind names the steps of an interface that we carry out through a BMC.
func bmcStepsOfKind(kind string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(bmcSteps)), func(name string) bool {
		return !strings.HasPrefix(name, kind+".")
	})
}

// noSuchStep suggests the step that was meant, among ours and those that an agent has offered.
func noSuchStep(
	node *model.Node, plan *model.Plan, requested model.RequestedStep, offered []model.RequestedStep,
) error {
	missing := fmt.Sprintf("node %s has no %s step %s", node.Label(), plan.Operation, requested)
	if definition, known := bmcSteps[requested.String()]; known && offered == nil {
		return fmt.Errorf("%s: that needs the %s_interface %s, and it has %s", missing, requested.Interface,
			strings.Join(definition.interfaces, " or "), node.Interface(requested.Interface))
	}
	ours := bmcStepsOfKind(requested.Interface)
	var agents []string
	for _, other := range offered {
		agents = append(agents, other.String())
	}
	candidates := slices.DeleteFunc(slices.Concat(agents, slices.Sorted(maps.Keys(bmcSteps))), func(name string) bool {
		return name == requested.String()
	})
	for _, name := range reservedNames {
		candidates = append(candidates, requested.Interface+"."+name)
	}
	meant := closest(requested.String(), candidates)
	onOtherInterface := func(name string) bool { return strings.HasSuffix(name, "."+requested.Name) }
	if i := slices.IndexFunc(candidates, onOtherInterface); i >= 0 {
		meant = candidates[i]
	}
	if meant != "" {
		missing += "; it may mean " + meant
	} else if len(ours) > 0 && offered == nil {
		missing += "; that interface has " + strings.Join(ours, ", ")
	}
	if len(agents) > 0 {
		missing += "; the agent offers " + strings.Join(agents, ", ")
	}
	return errors.New(missing)
}

// closest returns the name that given most likely misspells or cuts short, or "".
func closest(given string, names []string) string {
	const maxSlips, minStart = 2, 4
	given = strings.ToLower(strings.TrimSpace(given))
	_, step, _ := strings.Cut(given, ".")
	best, fewest := "", maxSlips+1
	for _, name := range names {
		slips := levenshtein.ComputeDistance(strings.ReplaceAll(given, "-", "_"), name)
		if len(step) >= minStart && strings.HasPrefix(name, given) {
			slips = min(slips, maxSlips)
		}
		if slips < fewest {
			best, fewest = name, slips
		}
	}
	return best
}

// CheckRequestedSteps finds what is wrong with the client's steps, as far as can be told without asking a machine.
// It returns those that the conductor carries out itself, in their order.
func CheckRequestedSteps(node *model.Node, plan *model.Plan) ([]model.RequestedStep, error) {
	requestedSteps := slices.Clone(plan.RequestedSteps)
	if plan.Operation == model.OpDeploy {
		requestedSteps = byPriority(requestedSteps)
	}
	var own []model.RequestedStep
	for _, requested := range requestedSteps {
		steps, isOwn, err := ownSteps(node, plan, requested)
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", requested, err)
		}
		if !isOwn {
			if err := checkAgentStep(node, plan, requested); err != nil {
				return nil, err
			}
		} else if len(steps) > 0 && !RunsOnChildren(requested) {
			own = append(own, requested)
		}
	}
	return own, nil
}

// IgnoredArgument names an argument that a reserved step does not take. Ironic runs such a step all the same.
func IgnoredArgument(requested model.RequestedStep) error {
	if !IsReserved(requested) {
		return nil
	}
	return refuseUnknownKeys(requested.Args, reservedArguments[requested.Name])
}
