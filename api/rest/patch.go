package rest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
)

const (
	// maxStoredBytes keeps repeated patches from growing a field without end.
	maxStoredBytes = 16 * MiB
	// maxStoredStructure bounds a whole item once decoded. It is about two full bodies of the smallest objects.
	maxStoredStructure = 104 * MiB
)

// Patch is a JSON Patch, of the three operations that Ironic takes.
type Patch []PatchOperation

type PatchOperation struct {
	Op    string
	Path  []string
	Value any
}

var (
	patchShape = ListOf(0, ObjectOf(
		Members{"op": OneOf("add", "replace", "remove"), "path": AnyText, "value": Anything}, "op", "path"))
	plainPath     = regexp.MustCompile(`^(/[\pL\pN_-]+)+$`)
	escapedPath   = regexp.MustCompile(`^(/([\pL\pN_-]|~0|~1)+)+$`)
	pointerEscape = strings.NewReplacer("~1", "/", "~0", "~")
)

// parsePatch reads a request's body. escapes allows ~0 and ~1 in paths.
func parsePatch(body any, escapes bool) (Patch, error) {
	checked, err := patchShape("patch", body)
	if err != nil {
		return nil, err
	}
	var operations Patch
	for _, entry := range ListOfType[model.Object](checked) {
		op, path := Values(entry).Text("op"), Values(entry).Text("path")
		if !plainPath.MatchString(path) && (!escapes || !escapedPath.MatchString(path)) {
			return nil, Invalid("The patch path %q is not valid: each part starts with / and holds "+
				"letters, digits, _ and -. Set any other key by replacing the object that holds it.", model.Brief(path))
		}
		value, given := entry["value"]
		if !given && op != "remove" {
			return nil, Invalid("The patch cannot %s %s without a value.", op, model.Brief(path))
		}
		parts := strings.Split(path[1:], "/")
		if len(parts)+depthOf(value) > maxDepth {
			return nil, Invalid("The patch would nest %s more than %d levels deep.", model.Brief(path), maxDepth)
		}
		for i, part := range parts {
			parts[i] = pointerEscape.Replace(part)
		}
		operations = append(operations, PatchOperation{op, parts, value})
	}
	return operations, nil
}

func depthOf(value any) int {
	deepest := 0
	switch value := value.(type) {
	case model.Object:
		for _, member := range value {
			deepest = max(deepest, depthOf(member))
		}
	case []any:
		for _, item := range value {
			deepest = max(deepest, depthOf(item))
		}
	default:
		return 0
	}
	return deepest + 1
}

// Fields returns the fields that the operations are on, or inside.
func (p Patch) Fields() map[string]bool {
	fields := map[string]bool{}
	for _, operation := range p {
		fields[operation.Path[0]] = true
	}
	return fields
}

// Setting returns the operations that add or replace a whole field.
func (p Patch) Setting(name string) []*PatchOperation {
	var found []*PatchOperation
	for i, operation := range p {
		if len(operation.Path) == 1 && operation.Path[0] == name && operation.Op != "remove" {
			found = append(found, &p[i])
		}
	}
	return found
}

// appliedTo returns a patched copy. Neither the document nor the patch is changed.
func (p Patch) appliedTo(document model.Object) (model.Object, error) {
	patched := model.CloneObject(document)
	for _, operation := range p {
		operation.Value = model.CloneObject(model.Object{"": operation.Value})[""]
		if _, ok := operation.applyIn(patched, operation.Path); !ok {
			return nil, Invalid("The patch cannot %s /%s: there is no such place.", operation.Op,
				model.Brief(strings.Join(operation.Path, "/")))
		}
	}
	if len(AppendJSON(nil, patched)) > maxStoredBytes {
		return nil, Invalid("The patch would make the fields that it changes larger than %d MiB.", maxStoredBytes/MiB)
	}
	return patched, nil
}

// applyIn returns the container as the operation leaves it.
func (o PatchOperation) applyIn(container any, path []string) (result any, ok bool) {
	switch container := container.(type) {
	case model.Object:
		member, exists := container[path[0]]
		switch {
		case len(path) > 1:
			container[path[0]], ok = o.applyIn(member, path[1:])
			return container, ok
		case o.Op == "remove":
			delete(container, path[0])
		default:
			container[path[0]] = o.Value
		}
		return container, exists || o.Op == "add"
	case []any:
		return o.applyInList(container, path)
	default:
		return nil, false
	}
}

func (o PatchOperation) applyInList(items []any, path []string) (result any, ok bool) {
	index, err := strconv.Atoi(path[0])
	if path[0] == "-" {
		index = len(items)
	} else if err != nil || index < 0 || strconv.Itoa(index) != path[0] {
		return nil, false
	}
	switch {
	case len(path) == 1 && o.Op == "add" && index <= len(items):
		return slices.Insert(items, index, o.Value), true
	case index >= len(items):
		return nil, false
	case len(path) > 1:
		items[index], ok = o.applyIn(items[index], path[1:])
		return items, ok
	case o.Op == "remove":
		return slices.Delete(items, index, index+1), true
	default:
		items[index] = o.Value
		return items, true
	}
}
