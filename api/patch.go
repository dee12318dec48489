package api

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
)

// maxStoredBytes keeps repeated patches from growing a field without end.
const maxStoredBytes = 16 * mebibyte

// patch is a JSON Patch, of the three operations that Ironic takes.
type patch []patchOperation

type patchOperation struct {
	op    string
	path  []string
	value any
}

var (
	patchShape = listOf(0, objectOf(
		members{"op": oneOf("add", "replace", "remove"), "path": anyText, "value": anything}, "op", "path"))
	plainPath     = regexp.MustCompile(`^(/[\pL\pN_-]+)+$`)
	escapedPath   = regexp.MustCompile(`^(/([\pL\pN_-]|~0|~1)+)+$`)
	pointerEscape = strings.NewReplacer("~1", "/", "~0", "~")
)

// parsePatch reads a request's body. escapes allows ~0 and ~1 in paths.
func parsePatch(body any, escapes bool) (patch, error) {
	checked, err := patchShape("patch", body)
	if err != nil {
		return nil, err
	}
	var operations patch
	for _, entry := range listOfType[model.Object](checked) {
		op, path := values(entry).text("op"), values(entry).text("path")
		if !plainPath.MatchString(path) && (!escapes || !escapedPath.MatchString(path)) {
			return nil, invalid("The patch path %q is not valid: each part starts with / and holds letters, digits, _ and -. "+
				"Set any other key by replacing the object that holds it.", brief(path))
		}
		value, given := entry["value"]
		if !given && op != "remove" {
			return nil, invalid("The patch cannot %s %s without a value.", op, brief(path))
		}
		parts := strings.Split(path[1:], "/")
		if len(parts)+depthOf(value) > maxDepth {
			return nil, invalid("The patch would nest %s more than %d levels deep.", brief(path), maxDepth)
		}
		for i, part := range parts {
			parts[i] = pointerEscape.Replace(part)
		}
		operations = append(operations, patchOperation{op, parts, value})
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

// touches reports whether any operation is on a field or inside it.
func (p patch) touches(name string) bool {
	return slices.ContainsFunc(p, func(o patchOperation) bool { return o.path[0] == name })
}

// setting returns the operations that add or replace a whole field.
func (p patch) setting(name string) []*patchOperation {
	var found []*patchOperation
	for i, operation := range p {
		if len(operation.path) == 1 && operation.path[0] == name && operation.op != "remove" {
			found = append(found, &p[i])
		}
	}
	return found
}

// appliedTo returns a patched copy. Neither the document nor the patch is changed.
func (p patch) appliedTo(document model.Object) (model.Object, error) {
	patched := model.CloneObject(document)
	for _, operation := range p {
		operation.value = model.CloneObject(model.Object{"": operation.value})[""]
		if _, ok := operation.applyIn(patched, operation.path); !ok {
			return nil, invalid("The patch cannot %s /%s: there is no such place.", operation.op, brief(strings.Join(operation.path, "/")))
		}
	}
	if len(appendJSON(nil, patched)) > maxStoredBytes {
		return nil, invalid("The patch would make the fields that it changes larger than %d MiB.", maxStoredBytes/mebibyte)
	}
	return patched, nil
}

// applyIn returns the container as the operation leaves it.
func (o patchOperation) applyIn(container any, path []string) (result any, ok bool) {
	switch container := container.(type) {
	case model.Object:
		member, exists := container[path[0]]
		switch {
		case len(path) > 1:
			container[path[0]], ok = o.applyIn(member, path[1:])
			return container, ok
		case o.op == "remove":
			delete(container, path[0])
		default:
			container[path[0]] = o.value
		}
		return container, exists || o.op == "add"
	case []any:
		return o.applyInList(container, path)
	default:
		return nil, false
	}
}

func (o patchOperation) applyInList(items []any, path []string) (result any, ok bool) {
	index, err := strconv.Atoi(path[0])
	if path[0] == "-" {
		index = len(items)
	} else if err != nil || index < 0 || strconv.Itoa(index) != path[0] {
		return nil, false
	}
	switch {
	case len(path) == 1 && o.op == "add" && index <= len(items):
		return slices.Insert(items, index, o.value), true
	case index >= len(items):
		return nil, false
	case len(path) > 1:
		items[index], ok = o.applyIn(items[index], path[1:])
		return items, ok
	case o.op == "remove":
		return slices.Delete(items, index, index+1), true
	default:
		items[index] = o.value
		return items, true
	}
}
