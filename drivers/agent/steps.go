package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// Kind is a family of steps.
type Kind string

// Each kind is an extension of the agent.
const (
	KindClean   Kind = "clean"
	KindDeploy  Kind = "deploy"
	KindService Kind = "service"
)

// ExecuteCommand is the Name of the commands that run steps of this kind.
func (k Kind) ExecuteCommand() string {
	return "execute_" + string(k) + "_step"
}

func executedKind(command string) (Kind, bool) {
	for _, kind := range []Kind{KindClean, KindDeploy, KindService} {
		if command == kind.ExecuteCommand() {
			return kind, true
		}
	}
	return "", false
}

// Step is a piece of work that the agent offers, in the agent's JSON form.
type Step struct {
	Interface       string         `json:"interface"`
	Name            string         `json:"step"`
	Priority        int            `json:"priority"`
	Args            map[string]any `json:"args,omitempty"`
	RebootRequested bool           `json:"reboot_requested"`
	Abortable       bool           `json:"abortable"`
	// ArgsInfo describes each argument, as {"description": ..., "required": ...}.
	ArgsInfo map[string]any `json:"argsinfo,omitempty"`
}

// Subject is the node and its ports as the API shows them. It replaces the agent's cached copy.
type Subject struct {
	Node  map[string]any
	Ports []map[string]any
}

func (s Subject) params() map[string]any {
	node := map[string]any{}
	maps.Copy(node, s.Node)
	// The agent fails if one of these is missing or null.
	for _, key := range []string{"properties", "instance_info", "driver_internal_info"} {
		if object, isObject := node[key].(map[string]any); node[key] == nil || (isObject && object == nil) {
			node[key] = map[string]any{}
		}
	}
	return map[string]any{"node": node, "ports": append([]map[string]any{}, s.Ports...)}
}

// Versions maps each hardware manager to its version.
type Versions map[string]string

// Steps lists what the agent offers: one step per interface and name, highest priority first.
func (c *Client) Steps(ctx context.Context, kind Kind, subject Subject) ([]Step, Versions, error) {
	doing := "list " + string(kind) + " steps"
	var result map[string]json.RawMessage
	if err := c.call(ctx, string(kind)+".get_"+string(kind)+"_steps", subject.params(), &result); err != nil {
		return nil, nil, c.failed(doing, err)
	}
	// An unreadable list must not count as an empty one, or cleaning would succeed without erasing a disk.
	var byManager map[string][]Step
	if err := decode(result[string(kind)+"_steps"], &byManager); err != nil || byManager == nil {
		return nil, nil, c.failed(doing, errors.New("the result has no readable list of steps"))
	}
	var steps []Step
	for _, manager := range slices.Sorted(maps.Keys(byManager)) {
		for _, step := range byManager[manager] {
			if step.Name == "" || step.Interface == "" {
				return nil, nil, c.failed(doing,
					errors.New(c.quote(manager)+" offers a step without a name or an interface"))
			}
			steps = append(steps, step)
		}
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(b.Priority, a.Priority) })
	seen := map[[2]string]bool{}
	steps = slices.DeleteFunc(steps, func(step Step) bool {
		key := [2]string{step.Interface, step.Name}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})

	// A version that is not a string cannot be sent back unchanged, so the agent would see a mismatch every time.
	// Without versions, it skips that check.
	var versions Versions
	if decode(result["hardware_manager_version"], &versions) != nil {
		versions = nil
	}
	return steps, versions, nil
}

// Execute starts a step. The agent checks its hardware managers against versions, if any are given. After
// ErrUnreachable the step may be running: look at Commands before retrying.
func (c *Client) Execute(
	ctx context.Context, kind Kind, step Step, subject Subject, versions Versions,
) (Command, error) {
	if len(versions) == 0 {
		versions = nil
	}
	params := subject.params()
	params["step"] = step
	params[string(kind)+"_version"] = versions
	command, err := c.send(ctx, string(kind)+"."+kind.ExecuteCommand(), params, false)
	if err != nil {
		return Command{}, c.failed("start "+string(kind)+" step "+c.quote(step.Name), err)
	}
	return command, nil
}
