package nodefile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"unironic/internal/redact"
)

// These bound what aliases can make of a small file.
const (
	deepestNesting = 20
	mostValues     = 5_000_000
)

var (
	lineInError = regexp.MustCompile(`^yaml: (line \d+)`)
	// Text copied from a wiki or a chat may bring its code fence, and no-break spaces.
	pastedFence = regexp.MustCompile("(?m)^```\\w*$")
	pastedColon = regexp.MustCompile(`(?m)^([ \w.-]+:)\x{a0}`)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	wrappers    = []string{"nodes", "hosts", "servers", "passwords"}
)

// Record is what a YAML or JSON file says about one node.
type Record struct {
	Line int
	// Keyed means that the file is a map, as bifrost's is, and Key is then the node's key. Otherwise it is a list.
	Keyed bool
	Key   string
	// Value is JSON's form of the node's value, with Unreadable in place of what has none. A number or a flag is kept as
	// text unless JSON spells it the same, so that 0123 and "no" stay as they were typed.
	Value any
}

// Unreadable is a value that YAML has taken for something else, such as a tag or an anchor.
type Unreadable struct{ Line int }

func (u Unreadable) Error() string {
	return fmt.Sprintf("line %d has a value that YAML does not read as text: put it in single quotes", u.Line)
}

// Text returns a plain value as it was typed, and false for a list, a map or what is unreadable.
func Text(value any) (text string, ok bool) {
	switch value.(type) {
	case nil:
		return "", true
	case string, json.Number, bool:
		return fmt.Sprint(value), true
	default:
		return "", false
	}
}

// Records reads a list of records, or a map from nodes to anything. Either may stand under a key such as "nodes".
func (f File) Records() (records []Record, _ error) {
	text := pastedColon.ReplaceAllString(pastedFence.ReplaceAllString(f.text, ""), "$1 ")
	if json.Valid([]byte(f.text)) {
		text = jsonAsYAML(f.text)
	}
	values := &converter{}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return records, nil
		} else if err != nil {
			where := "it"
			if found := lineInError.FindStringSubmatch(err.Error()); found != nil {
				where = "near " + found[1] + ", it"
			}
			return nil, fmt.Errorf(
				"%s is not valid YAML or JSON: put passwords in quotes, and indent with spaces", where)
		}
		more, err := values.records(unwrap(document.Content[0]))
		if err != nil {
			return nil, err
		}
		records = append(records, more...)
	}
}

// jsonAsYAML respells what the YAML parser does not take of JSON: tabs, \/ and surrogate pairs. The lines stay.
func jsonAsYAML(text string) string {
	return jsonString.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(literal string) string {
		var content string
		_ = json.Unmarshal([]byte(literal), &content) // The whole text is valid.
		return strconv.QuoteToASCII(content)
	})
}

// unwrap finds the collection under its key. Only a list may have other keys beside it, as in instackenv.json.
func unwrap(top *yaml.Node) *yaml.Node {
	if top.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(top.Content, 2) {
			if slices.Contains(wrappers, strings.ToLower(pair[0].Value)) &&
				(pair[1].Kind == yaml.SequenceNode || pair[1].Kind == yaml.MappingNode && len(top.Content) == 2) {
				return pair[1]
			}
		}
	}
	return top
}

// converter turns YAML's nodes into values.
type converter struct {
	values int
	// err is the first limit that was passed, or the first key that was given twice.
	err error
}

func (c *converter) records(collection *yaml.Node) (records []Record, _ error) {
	switch {
	case collection.Kind == yaml.SequenceNode:
		for _, item := range collection.Content {
			records = append(records, Record{Line: item.Line, Value: c.convert(item, 0)})
		}
	case collection.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(collection.Content, 2) {
			records = append(records, Record{pair[0].Line, true, pair[0].Value, c.convertSecret(pair[1], 0)})
		}
	case collection.Tag != "!!null":
		return nil, fmt.Errorf("line %d must have the form NODE: VALUE, with a space after the colon", collection.Line)
	}
	return records, c.err
}

func (c *converter) convert(node *yaml.Node, depth int) any {
	if c.values++; c.err == nil && (c.values > mostValues || depth > deepestNesting) {
		c.err = fmt.Errorf("line %d must be a map or a list of at most %d levels, in a file of at most %d values",
			node.Line, deepestNesting, mostValues)
	}
	switch node = cmp.Or(node.Alias, node); {
	case c.err != nil:
		return nil
	case node.Kind == yaml.MappingNode:
		return c.convertMap(node, depth)
	case node.Kind == yaml.SequenceNode:
		items := []any{}
		for _, item := range node.Content {
			items = append(items, c.convert(item, depth+1))
		}
		return items
	case node.Tag == "!!bool":
		return strings.EqualFold(node.Value, "true")
	case (node.Tag == "!!int" || node.Tag == "!!float") && json.Valid([]byte(node.Value)):
		return json.Number(node.Value)
	default:
		return scalarText(node)
	}
}

// convertSecret is convert for what may be a password, which is text even if it is True.
func (c *converter) convertSecret(node *yaml.Node, depth int) any {
	if node := cmp.Or(node.Alias, node); node.Kind == yaml.ScalarNode {
		return scalarText(node)
	}
	return c.convert(node, depth)
}

// convertMap lets a map's own keys win over those that it merges in with <<.
func (c *converter) convertMap(node *yaml.Node, depth int) map[string]any {
	own, merged := map[string]any{}, map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		former, repeated := own[key]
		switch {
		case key == "<<":
			sources := []any{c.convert(pair[1], depth+1)}
			if several, isList := sources[0].([]any); isList {
				sources = several
			}
			for _, source := range slices.Backward(sources) {
				members, _ := source.(map[string]any)
				maps.Copy(merged, members)
			}
		case redact.NamesSecret(key) || RoleOf(key) == Password:
			own[key] = c.convertSecret(pair[1], depth+1)
		default:
			own[key] = c.convert(pair[1], depth+1)
		}
		if repeated && c.err == nil && !reflect.DeepEqual(former, own[key]) &&
			(RoleOf(key) != Other || key == "driver_info") {
			c.err = fmt.Errorf("line %d has two different values for one key: look for a missing - or name", pair[0].Line)
		}
	}
	maps.Copy(merged, own)
	return merged
}

func scalarText(node *yaml.Node) any {
	tagged := node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str"
	switch {
	case tagged || node.Value == "" && node.Anchor != "":
		return Unreadable{node.Line}
	case node.Tag == "!!null":
		return nil
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return strings.TrimRight(node.Value, "\n")
	default:
		return node.Value
	}
}
