package rollout

import (
	"maps"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/redact"
)

// maxValueLength is where a value is cut. Values that differ only beyond it count as one, which is the safe side.
const maxValueLength = 200

// plainFields and the keys of objectFields are what a rollout can be limited by. A lessee may read all of them.
var (
	plainFields = map[string]func(*model.Node) *string{
		"chassis":         func(n *model.Node) *string { return n.ChassisUUID },
		"conductor_group": func(n *model.Node) *string { return &n.ConductorGroup },
		"lessee":          func(n *model.Node) *string { return n.Lessee },
		"owner":           func(n *model.Node) *string { return n.Owner },
		"parent_node":     func(n *model.Node) *string { return n.ParentNode },
		"resource_class":  func(n *model.Node) *string { return n.ResourceClass },
		"shard":           func(n *model.Node) *string { return n.Shard },
	}
	objectFields = map[string]func(*model.Node) model.Object{
		"extra":      func(n *model.Node) model.Object { return n.Extra },
		"properties": func(n *model.Node) model.Object { return n.Properties },
	}
)

// parseField returns the stored spelling of a field. It also takes a path as in a JSON Patch, such as /extra/rack.
func parseField(typed string) (string, error) {
	field, key, hasKey := strings.Cut(strings.Replace(strings.Trim(typed, " \t\r\n/"), "/", ".", 1), ".")
	field = strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(field), "-", "_"), "_uuid")
	switch {
	case !hasKey && (field == "" || plainFields[field] != nil):
		return field, nil
	case objectFields[field] == nil || key == "":
		return "", invalid("A rollout cannot go one node at a time for each %q. The fields are extra.KEY (such as "+
			"extra.rack), properties.KEY, %s.", model.Brief(typed), strings.Join(slices.Sorted(maps.Keys(plainFields)), ", "))
	case redact.NamesSecret(key):
		return "", invalid("A rollout cannot go by %s, which may hold a secret: it shows each node's value.", model.Brief(typed))
	default:
		return field + "." + key, nil
	}
}

// valueOf returns a node's value of a parsed field, or "" if it has no text or number there.
func valueOf(node *model.Node, field string) string {
	var value string
	if name, key, hasKey := strings.Cut(field, "."); hasKey {
		value = model.Text(objectFields[name](node), key)
	} else if get := plainFields[field]; get != nil && get(node) != nil {
		value = *get(node)
	}
	return redact.Line(value, maxValueLength)
}
