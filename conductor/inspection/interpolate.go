package inspection

import (
	"regexp"
	"strconv"
	"strings"

	"unironic/db/model"
	"unironic/internal/redact"
)

// absent is what a condition sees for a reference that leads nowhere.
type absent struct{}

// scope is what a rule's references can see.
type scope struct {
	*inspection
	secrets bool
	// typed keeps the type of a value whose reference is the whole string.
	typed bool
	// item holds the loop's item under the name "item".
	item model.Object
	// unresolved, if set, is called for a string that is left as written.
	unresolved func()
}

const referenceSyntax = `\{(node|inventory|plugin_data|item)((?:\.\w+|\[[^\]]+\])*)(![rs])?\}`

var (
	wholeReference = regexp.MustCompile(`^` + referenceSyntax + `$`)
	formatToken    = regexp.MustCompile(`\{\{|\}\}|` + referenceSyntax + `|[{}]`)
	referenceStep  = regexp.MustCompile(`\.(\w+)|\[([^\]]+)\]`)
)

// each returns a scope for each item of a loop, or the scope itself if there is no loop.
func (s scope) each(loop []any) []scope {
	if len(loop) == 0 {
		return []scope{s}
	}
	scopes := make([]scope, len(loop))
	for index, item := range loop {
		scopes[index] = s
		scopes[index].item = model.Object{"item": s.expand(item)}
	}
	return scopes
}

// expand copies a value with its references filled in. What is filled in is never read for
// references again, so a report cannot make a rule look at a secret.
func (s scope) expand(value any) any {
	switch value := value.(type) {
	case string:
		if match := wholeReference.FindStringSubmatch(value); s.typed && match != nil && match[3] == "" {
			return s.lookUp(match[1], match[2])
		}
		return s.format(value)
	case []any:
		items := make([]any, len(value))
		for index, item := range value {
			items[index] = s.expand(item)
		}
		return items
	case model.Object:
		members := make(model.Object, len(value))
		for key, member := range value {
			members[s.format(key)] = s.expand(member)
		}
		return members
	default:
		return value
	}
}

// format is Python's str.format. As in Ironic, a string that it cannot fill in stays as written.
func (s scope) format(text string) string {
	complete := true
	filled := formatToken.ReplaceAllStringFunc(text, func(token string) string {
		if token == "{{" || token == "}}" {
			return token[:1]
		}
		match := wholeReference.FindStringSubmatch(token)
		if match == nil {
			complete = false
			return ""
		}
		value := s.lookUp(match[1], match[2])
		complete = complete && value != absent{}
		if match[3] == "!r" {
			return pythonLiteral(value)
		}
		return pythonText(value)
	})
	if complete {
		return filled
	}
	for _, root := range []string{"{node", "{inventory", "{plugin_data", "{item"} {
		if s.unresolved != nil && strings.Contains(text, root) {
			s.unresolved()
		}
	}
	return text
}

func (s scope) lookUp(root, steps string) any {
	var value any = absent{}
	switch {
	case root == "inventory":
		value = s.Report.Inventory
	case root == "plugin_data":
		value = s.Report.PluginData
	case root == "node":
		value = nodeView(s.node)
	case root == "item" && s.item != nil:
		value = s.item["item"]
	}
	// An item is the rule's own text, or was masked when it was filled in.
	unmasked := !s.secrets && root != "item"
	for _, step := range referenceStep.FindAllStringSubmatch(steps, -1) {
		key := step[1] + step[2]
		if member, ok := object(value)[key]; ok {
			value = member
			if unmasked {
				value, unmasked = redact.AsIronic(model.Object{key: member})[key], false
			}
		} else if index, err := strconv.Atoi(key); err == nil && index >= 0 && index < len(list(value)) {
			value = list(value)[index]
		} else {
			return absent{}
		}
	}
	if members := object(value); unmasked && members != nil {
		return redact.AsIronic(members)
	}
	return value
}
