package redact

import (
	"reflect"
	"slices"
	"strings"
)

// Restore puts the stored secrets back where a client has written the masks that it read. It reports false if a mask
// would replace a secret, and does not tell which one it stands for. Any other mask is kept as the text that it is.
func Restore(given, stored any, known ...string) (any, bool) {
	return restorer{inEditedText: true}.from(given, stored, known)
}

// RestoreUnedited is Restore for a client who must not learn the secrets. A text that it has edited could show them, or
// send them elsewhere.
func RestoreUnedited(given, stored any, known ...string) (any, bool) {
	return restorer{}.from(given, stored, known)
}

type restorer struct{ inEditedText bool }

func (r restorer) from(given, stored any, known []string) (any, bool) {
	if !HoldsMask(given) || reflect.DeepEqual(given, stored) {
		return given, true
	}
	asIronic := valueAsIronic(stored)
	return r.restore(given, stored, []any{asIronic, Value(stored, known...), Value(asIronic, known...)})
}

// restore takes views, which are the forms in which the stored value may have been shown.
func (r restorer) restore(given, stored any, views []any) (any, bool) {
	equals := func(value any) func(any) bool {
		return func(view any) bool { return reflect.DeepEqual(view, value) }
	}
	switch {
	case !HoldsMask(given) || !slices.ContainsFunc(views, func(view any) bool { return !equals(stored)(view) }):
		return given, true
	case slices.ContainsFunc(views, equals(given)):
		return stored, true
	}
	switch given := given.(type) {
	case map[string]any:
		return r.restoreObject(given, stored, views)
	case []any:
		return r.restoreList(given, stored, views)
	default:
		text, _ := stored.(string)
		restored, ok := restoreText(given.(string), text)
		return restored, ok && r.inEditedText
	}
}

func (r restorer) restoreObject(given map[string]any, stored any, views []any) (any, bool) {
	restored, all := make(map[string]any, len(given)), true
	for key, value := range given {
		member := func(parent any) any {
			if object, ok := parent.(map[string]any); ok {
				return object[key]
			}
			return nil
		}
		var ok bool
		restored[key], ok = r.restore(value, member(stored), each(views, member))
		all = all && ok
	}
	return restored, all
}

// restoreList matches items by what names them and not by their place, or a BIOS setting could get another's password.
func (r restorer) restoreList(given []any, stored any, views []any) (any, bool) {
	const mostItems = 1000 // Matching takes quadratic time.
	items, _ := stored.([]any)
	if len(given) > mostItems || len(items) > mostItems {
		return nil, false
	}
	restored := slices.Clone(given)
	for i, value := range given {
		if !HoldsMask(value) {
			continue
		}
		var matches []any
		for j, item := range items {
			itemViews := each(views, func(view any) any {
				if list, ok := view.([]any); ok {
					return list[j]
				}
				return nil
			})
			if identityOf(value) != identityOf(item) {
				continue
			}
			match, ok := r.restore(value, item, itemViews)
			isNew := !slices.ContainsFunc(matches, func(other any) bool { return reflect.DeepEqual(other, match) })
			if ok && isNew && (!HoldsMask(match) || reflect.DeepEqual(match, item)) {
				matches = append(matches, match)
			}
		}
		if len(matches) != 1 {
			return nil, false
		}
		restored[i] = matches[0]
	}
	return restored, true
}

// identityOf tells the steps, settings, images and files of a list apart.
func identityOf(item any) (identity [5]string) {
	object, _ := item.(map[string]any)
	for i, key := range []string{"interface", "step", "name", "component", "path"} {
		identity[i], _ = object[key].(string)
	}
	return identity
}

// restoreText is for a text that was edited, such as a kernel line. Each mask is known by the word that leads up to it.
func restoreText(given, stored string) (any, bool) {
	lead := func(before string) string { return before[strings.LastIndexAny(before, spaces)+1:] }
	secrets, shown := map[string][]string{}, 0
	for _, at := range merged(shapesIn(stored)) {
		key := lead(stored[shown:at.from])
		secrets[key], shown = append(secrets[key], stored[at.from:at.to]), at.to
	}
	parts := strings.Split(given, Mask)
	for i, part := range parts[:len(parts)-1] {
		candidates := slices.Compact(slices.Clone(secrets[lead(part)]))
		if len(candidates) != 1 {
			return nil, false
		}
		parts[i] += candidates[0]
	}
	return strings.Join(parts, ""), true
}

func each(values []any, part func(any) any) []any {
	parts := make([]any, len(values))
	for i, value := range values {
		parts[i] = part(value)
	}
	return parts
}
