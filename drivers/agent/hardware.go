package agent

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Hardware asks for the machine's inventory as it is now, in the form that an inspection posts.
func (c *Client) Hardware(ctx context.Context) (map[string]any, error) {
	const doing = "list the hardware"
	var inventory map[string]any
	if err := c.call(ctx, "poll.get_hardware_info", nil, &inventory); err != nil {
		return nil, c.failed(doing, err)
	}
	if _, listed := inventory["disks"].([]any); !listed {
		return nil, c.failed(doing, errors.New("the result has no list of disks"))
	}
	return inventory, nil
}

// ErasedDevices reads the result of the step erase_devices, which has a member for each device that it took on. It
// returns nil for any other result, and an empty list if the step found no device.
func ErasedDevices(result json.RawMessage) []string {
	var byName map[string]json.RawMessage
	if json.Unmarshal(result, &byName) != nil || byName == nil {
		return nil
	}
	names := slices.AppendSeq([]string{}, maps.Keys(byName))
	if slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "/dev/") }) {
		return nil
	}
	slices.Sort(names)
	return names
}
