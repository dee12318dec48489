package redact

import (
	"maps"
	"slices"
	"strings"
)

// DropMasked removes every member whose value is or contains a mask, and returns their paths, sorted.
// A list goes as a whole, since what is left of it would mean something else.
func DropMasked(object map[string]any) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if nested, isObject := object[key].(map[string]any); isObject {
			for _, path := range DropMasked(nested) {
				paths = append(paths, key+"."+path)
			}
		} else if HoldsMask(object[key]) {
			delete(object, key)
			paths = append(paths, key)
		}
	}
	return paths
}

// HoldsMask reports whether a JSON value has a mask anywhere in it.
func HoldsMask(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), HoldsMask)
	case []any:
		return slices.ContainsFunc(value, HoldsMask)
	case string:
		return strings.Contains(value, Mask)
	default:
		return false
	}
}
