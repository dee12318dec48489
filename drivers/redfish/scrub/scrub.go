// Package scrub takes out of a Redfish tree what identifies a machine, its network or its people, so that the tree can
// be published.
//
// It reads the tree twice. First it collects private values, by the name of their field or by their shape. Then it
// replaces each wherever it stands, in any spelling. One value always gets the same stand-in, so links still lead to
// their resources. Stand-ins are counted, not derived, so they tell nothing about the value.
package scrub

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"unironic/internal/redact"
)

// Bodies maps a resource's path to its body, whose numbers are json.Number.
type Bodies = map[string]map[string]any

// Known is what is private, although the tree may not show it to be.
type Known struct {
	Host, Username string
	Secrets        []string
	// Accounts are read for the names in them, which logs repeat.
	Accounts Bodies
}

type scrubber struct {
	values    *privateValues
	addresses *addresses
	secrets   []string
	fields    map[string]field
	// choices are the values that a BIOS registry offers. They are never private.
	choices map[string]bool
	// Most texts stand in a tree many times.
	searched map[textIn]bool
	replaced map[textIn]string
}

// textIn is a text, and whether it is in a field that holds a version.
type textIn struct {
	text    string
	version bool
}

// Tree returns a scrubbed copy.
func Tree(bodies Bodies, known Known) Bodies {
	s := &scrubber{
		values: newPrivateValues(), addresses: newAddresses(), secrets: known.Secrets, fields: map[string]field{},
		choices: map[string]bool{}, searched: map[textIn]bool{}, replaced: map[textIn]string{},
	}
	s.rewrite(bodies, s.notePublic)
	s.collect(field{kind: host}, known.Host)
	s.collect(field{kind: user}, known.Username)
	for _, value := range known.Secrets {
		s.collect(field{kind: secret}, value)
	}
	s.rewrite(known.Accounts, s.collect)
	s.rewrite(bodies, s.collect)
	return s.rewrite(bodies, s.replace)
}

// visitor is given each path, key, string and number, and returns what is to stand in its place.
type visitor func(in field, text string) string

// rewrite goes in a fixed order, so that one tree always gets the same stand-ins.
func (s *scrubber) rewrite(bodies Bodies, visit visitor) Bodies {
	rewritten := Bodies{}
	for _, path := range slices.Sorted(maps.Keys(bodies)) {
		rewritten[visit(field{}, path)] = s.rewriteObject(field{}, bodies[path], visit)
	}
	return rewritten
}

func (s *scrubber) rewriteObject(in field, object map[string]any, visit visitor) map[string]any {
	rewritten := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		rewritten[visit(field{}, key)] = s.rewriteValue(s.fieldOf(in, object, key), object[key], visit)
	}
	return rewritten
}

func (s *scrubber) rewriteValue(in field, value any, visit visitor) any {
	switch value := value.(type) {
	case map[string]any:
		return s.rewriteObject(in, value, visit)
	case []any:
		rewritten := make([]any, len(value))
		for i, item := range value {
			rewritten[i] = s.rewriteValue(in, item, visit)
		}
		return rewritten
	case string:
		return visit(in, value)
	case json.Number:
		// Under other names a number is a port or a count.
		if in.doubtful || in.kind != serial && in.kind != secret {
			in = field{}
		}
		text := string(value)
		if len(text) >= shortestMatched && (isDigits(text) || in.kind == secret) && visit(in, text) != text {
			return json.Number("0")
		}
	}
	return value
}

// notePublic finds the words that say what a machine is, which must survive a host that is named after them.
func (s *scrubber) notePublic(in field, text string) string {
	switch in.kind {
	case product:
		s.values.addPublic(text)
	case version:
		s.addresses.noteVersions(text)
	case choice:
		s.choices[text] = true
	}
	return text
}

func (s *scrubber) collect(in field, text string) string {
	if s.isPrivate(in, text) {
		s.addValue(in.kind, text)
	}
	if in.kind == message {
		s.collectActors(text)
	}
	if key := (textIn{text, in.kind == version}); !s.searched[key] {
		s.searched[key] = true
		s.addresses.avoidNetworksIn(text)
		s.collectShapes(key)
	}
	return text
}

// isPrivate reports whether the field's name makes the whole text private.
func (s *scrubber) isPrivate(in field, text string) bool {
	switch {
	case !in.kind.isPrivate(), isPlaceholder(text), strings.HasPrefix(text, "/redfish/"):
		return false
	case in.kind == location && in.doubtful: // A path on the BMC says nothing.
		return !strings.HasPrefix(text, "/") || strings.HasPrefix(text, "//")
	case in.doubtful:
		return !s.choices[text] && !looksLikeSetting(text)
	}
	return true
}

func (s *scrubber) addValue(of kind, text string) {
	text = strings.TrimSpace(text)
	switch {
	case of != secret && s.addresses.add(text):
	case of == host:
		for _, name := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",; ", r) }) {
			s.addHost(name)
		}
		s.values.add(of, text)
	case of == location:
		s.addLocation(text)
	default:
		s.values.add(of, text)
	}
}

func (s *scrubber) replace(in field, text string) string {
	if s.isPrivate(in, text) {
		switch trimmed := strings.TrimSpace(text); {
		case in.kind == secret:
			return ""
		case s.addresses.add(trimmed):
		case in.kind == location:
			return s.locationStandIn(trimmed)
		default:
			return s.values.standIn(s.values.add(in.kind, trimmed), trimmed)
		}
	}
	key := textIn{text, in.kind == version}
	replaced, done := s.replaced[key]
	if !done {
		replaced = s.replaceInside(key)
		s.replaced[key] = replaced
	}
	return replaced
}

func (s *scrubber) replaceInside(in textIn) string {
	// A path is spared the search for secrets by shape, which takes a long one for base64.
	if !strings.HasPrefix(in.text, "/") || strings.ContainsAny(in.text, "?= ") {
		in.text = redact.Text(in.text, s.secrets...)
	}
	return apply(in.text, slices.Concat(s.shapeEdits(in.text), s.values.edits(in.text), s.addresses.edits(in)))
}

// edit replaces a part of a text.
type edit struct {
	from, to int
	with     func() string // is not called for an edit that another covers, which then uses up no stand-in
}

// apply lets the earlier of two edits that overlap, or else the longer, cover the other.
func apply(text string, edits []edit) string {
	slices.SortStableFunc(edits, func(a, b edit) int {
		if a.from != b.from {
			return a.from - b.from
		}
		return b.to - a.to
	})
	var out strings.Builder
	done := 0
	for _, e := range edits {
		if e.from >= done {
			out.WriteString(text[done:e.from] + e.with())
		}
		done = max(done, e.to)
	}
	return out.String() + text[done:]
}
