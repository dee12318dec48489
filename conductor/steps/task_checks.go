package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"unironic/db/model"
	"unironic/drivers"
)

// checkTasks finds what would fail one of the client's steps, while the machine is still untouched.
// Only the names of the agent's own steps have to wait for the agent.
func (r *Run) checkTasks(ctx context.Context) (Result, error) {
	tasks := slices.Clone(r.Plan.RequestedSteps)
	if r.Plan.Operation == model.OpDeploy {
		tasks = byPriority(tasks)
	}
	var own []model.RequestedStep
	for _, task := range tasks {
		steps, isOwn, err := ownSteps(r.Node, r.Plan, task)
		if err != nil {
			return done, fmt.Errorf("step %s: %w", task, err)
		}
		if !isOwn {
			if err := r.checkAgentTask(task); err != nil {
				return done, err
			}
		} else if len(steps) > 0 {
			own = append(own, task)
		}
	}
	// An earlier step may change which BIOS attributes there are, and a first one checks for itself.
	if i := slices.IndexFunc(own, changesBIOS); i >= 0 && own[i].String() == taskApplyBIOS && (i > 0 || usesAgent(r.Node, r.Plan)) {
		if err := r.checkBIOS(ctx, own[i]); err != nil {
			return done, fmt.Errorf("step %s: %w", own[i], err)
		}
	}
	for _, task := range own {
		if err := r.fetchFirmware(ctx, task); err != nil {
			return done, fmt.Errorf("step %s: %w", task, err)
		}
	}
	for _, task := range own {
		if err := refuseUnknownKeys(task.Args, reservedArguments[task.Name]); isReserved(task) && err != nil {
			r.warn("step_argument_ignored", fmt.Sprintf("Step %s goes on without an argument: %v.", task, err))
		}
	}
	return done, nil
}

var reservedArguments = map[string][]string{"wait": {"seconds"}}

func changesBIOS(task model.RequestedStep) bool {
	return !isReserved(task) && (task.Interface == "bios" || task.Interface == "firmware" || task.String() == taskUpdateFirmwareImages)
}

func (r *Run) checkBIOS(ctx context.Context, task model.RequestedStep) error {
	want, err := wantedBIOS(task)
	if err != nil {
		return err
	}
	machine, err := bmc[drivers.BIOS](r)
	if err != nil {
		return err
	}
	// A BMC may learn the attributes only from the boot that is to come.
	if err := machine.CheckBIOS(ctx, want); errors.Is(err, drivers.ErrInvalid) || errors.Is(err, drivers.ErrUnsupported) {
		return err
	}
	return nil
}

// checkAgentTask refuses a step that no agent could be asked for. As in Ironic, an interface that the
// BMC serves has none of the agent's.
func (r *Run) checkAgentTask(task model.RequestedStep) error {
	if r.Plan.Operation == model.OpDeploy && (task.String() == taskDeploy || (task.String() == taskWriteImage && usesAgent(r.Node, r.Plan))) {
		return nil
	}
	// The agent has RAID steps by the same names as ours.
	likeOurs := task.Interface != "raid" && closest(task.String(), tasksOfKind(task.Interface)) != ""
	if !usesAgent(r.Node, r.Plan) || protocolOf(r.Node, task.Interface) != nil || likeOurs {
		return r.noSuchTask(task, nil)
	}
	return r.checkAgentPriority(task)
}

func (r *Run) checkAgentPriority(task model.RequestedStep) error {
	if r.Plan.Operation == model.OpDeploy && (task.Priority <= tearDownPriority || task.Priority >= deployPriority) {
		return fmt.Errorf("step %s has priority %d, but the agent runs only from 99 down to 41", task, task.Priority)
	}
	return nil
}

// tasksOfKind names the steps of an interface that we carry out through a BMC.
func tasksOfKind(kind string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(bmcTasks)), func(name string) bool { return !strings.HasPrefix(name, kind+".") })
}

// noSuchTask suggests the step that was meant, among ours and those that an agent has offered.
func (r *Run) noSuchTask(task model.RequestedStep, offered []model.RequestedStep) error {
	missing := fmt.Sprintf("node %s has no %s step %s", r.Node.Label(), r.Plan.Operation, task)
	if definition, known := bmcTasks[task.String()]; known && offered == nil {
		return fmt.Errorf("%s: that needs the %s_interface %s, and it has %s", missing, task.Interface, strings.Join(definition.interfaces, " or "), r.Node.Interface(task.Interface))
	}
	ours := tasksOfKind(task.Interface)
	var agents []string
	for _, other := range offered {
		agents = append(agents, other.String())
	}
	candidates := slices.DeleteFunc(slices.Concat(agents, slices.Sorted(maps.Keys(bmcTasks))), func(name string) bool { return name == task.String() })
	for _, name := range reservedNames {
		candidates = append(candidates, task.Interface+"."+name)
	}
	meant := closest(task.String(), candidates)
	if i := slices.IndexFunc(candidates, func(name string) bool { return strings.HasSuffix(name, "."+task.Name) }); i >= 0 {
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

// refuseUnknownKeys keeps a misspelt argument, such as a checksum, from being passed over.
func refuseUnknownKeys(given model.Object, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(known, key) {
			continue
		}
		if len(known) == 0 {
			return fmt.Errorf("%.60q is not known: it takes no arguments", key)
		}
		return fmt.Errorf("%.60q is not known; the choices are %s", key, strings.Join(known, ", "))
	}
	return nil
}

// closest returns the name of which given is a likely slip, or the start, or "".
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
