package passwords

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	lineInError = regexp.MustCompile(`^yaml: (line \d+)`)
	// Text copied from a wiki or a chat may bring its code fence, and no-break spaces.
	pastedFence = regexp.MustCompile("(?m)^```\\w*$")
	pastedColon = regexp.MustCompile(`(?m)^([ \w.-]+:)\x{a0}`)
)

// parseYAML reads nodes and not values, so that 0123, 1e3 and "no" stay as they were typed.
func parseYAML(text string) ([]*entry, error) {
	var entries []*entry
	text = pastedColon.ReplaceAllString(pastedFence.ReplaceAllString(text, ""), "$1 ")
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			where := "it"
			if found := lineInError.FindStringSubmatch(err.Error()); found != nil {
				where = "near " + found[1] + ", it"
			}
			return nil, fmt.Errorf(
				"%s is not valid YAML: put passwords in single quotes, and indent with spaces", where)
		}
		more, err := readCollection(document.Content[0])
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
}

// readCollection takes a list of records, or a map from nodes to passwords or records. Either may
// stand under one key, such as "nodes".
func readCollection(collection *yaml.Node) (entries []*entry, err error) {
	members := collection.Content
	if collection.Kind == yaml.MappingNode && len(members) == 2 && members[1].Kind != yaml.ScalarNode &&
		slices.Contains([]string{"nodes", "hosts", "servers", "passwords"}, strings.ToLower(members[0].Value)) {
		collection = members[1]
	}
	switch {
	case collection.Kind == yaml.SequenceNode:
		for _, record := range collection.Content {
			e := &entry{line: record.Line}
			if err := e.readRecord(record, 0); err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	case collection.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(collection.Content, 2) {
			e := &entry{line: pair[0].Line, nodes: []string{pair[0].Value}}
			if value := cmp.Or(pair[1].Alias, pair[1]); value.Kind == yaml.MappingNode {
				err = e.readRecord(value, 0)
			} else {
				e.password, err = scalar(value)
			}
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	case collection.Tag != "!!null":
		return nil, fmt.Errorf(
			"line %d must have the form NODE: PASSWORD, with a space after the colon", collection.Line)
	}
	return entries, nil
}

// readRecord also looks into driver_info, as in an inventory for Bifrost, and into merged maps.
func (e *entry) readRecord(record *yaml.Node, depth int) error {
	const deepest = 3
	if record = cmp.Or(record.Alias, record); record.Kind != yaml.MappingNode || depth > deepest {
		return fmt.Errorf("line %d must be a map with a name and a password", record.Line)
	}
	var inner []*yaml.Node
	for pair := range slices.Chunk(record.Content, 2) {
		if key := pair[0].Value; key == "driver_info" || key == "<<" {
			inner = append(inner, pair[1])
		} else if kind := roleOf(key); kind != other {
			value, err := scalar(cmp.Or(pair[1].Alias, pair[1]))
			if err == nil {
				err = e.take(kind, value)
			}
			if err != nil {
				return err
			}
		}
	}
	for _, record := range inner[:min(len(inner), 2)] {
		below := &entry{line: e.line}
		if err := below.readRecord(record, depth+1); err != nil {
			return err
		}
		e.nodes, e.password = append(e.nodes, below.nodes...), cmp.Or(e.password, below.password)
	}
	return nil
}

// scalar refuses what YAML has taken for something else: a list, a tag or an anchor.
func scalar(value *yaml.Node) (string, error) {
	tagged := value.Style&yaml.TaggedStyle != 0 && value.Tag != "!!str"
	switch {
	case value.Kind != yaml.ScalarNode || tagged || value.Value == "" && value.Anchor != "":
		return "", fmt.Errorf(
			"line %d has a value that YAML does not read as text: put it in single quotes", value.Line)
	case value.Tag == "!!null":
		return "", nil
	case value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return strings.TrimRight(value.Value, "\n"), nil
	default:
		return value.Value, nil
	}
}
