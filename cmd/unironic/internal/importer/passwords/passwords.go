// Package passwords is a table of BMC passwords, from a file that package nodefile reads. Its errors name lines and never
// quote them, since any part of a mistaken line may be a password.
package passwords

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
)

// Table is not safe for concurrent use. A nil one holds nothing.
type Table struct {
	entries []*entry
	// byNode holds nil for a name that lines with different passwords share.
	byNode map[string]*entry
}

// Read takes the passwords of a file, and ignores whatever else it says about the nodes.
func Read(file nodefile.File) (*Table, error) {
	read := csvEntries
	if file.IsYAML {
		read = yamlEntries
	}
	entries, err := read(file)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if err := file.CheckPassword(e.password); err != nil {
			return nil, fmt.Errorf("line %d %w", e.line, err)
		}
	}
	return newTable(entries)
}

func newTable(entries []*entry) (*Table, error) {
	table := &Table{byNode: map[string]*entry{}}
	conflictingLine := map[string]int{}
	for _, e := range entries {
		e.nodes = slices.DeleteFunc(e.nodes, func(node string) bool { return normal(node) == "" })
		switch {
		case e.password == "":
			continue
		case len(e.nodes) == 0:
			return nil, fmt.Errorf("line %d has a password but names no node", e.line)
		}
		table.entries = append(table.entries, e)
		for _, node := range e.nodes {
			if other, seen := table.byNode[normal(node)]; !seen {
				table.byNode[normal(node)] = e
			} else if other != nil && other.password != e.password {
				table.byNode[normal(node)], conflictingLine[normal(node)] = nil, other.line
			}
		}
	}
	if len(table.entries) == 0 {
		return nil, errors.New("it holds no password")
	}
	for _, e := range slices.Backward(table.entries) {
		if !slices.ContainsFunc(e.nodes, func(node string) bool { return table.byNode[normal(node)] != nil }) {
			return nil, fmt.Errorf("lines %d and %d give one node different passwords",
				conflictingLine[normal(e.nodes[0])], e.line)
		}
	}
	return table, nil
}

// normal returns the form in which names, UUIDs and BMC addresses are compared.
func normal(node string) string {
	node = strings.ToLower(strings.TrimSpace(node))
	if _, rest, isURL := strings.Cut(node, "://"); isURL {
		node = rest
	}
	return strings.TrimRight(node, "/")
}

// Find returns the password for a node, or "". A match by UUID wins over one by name, and that over one by address.
func (t *Table) Find(uuid, name string, bmcAddresses ...string) (password string) {
	if t == nil {
		return ""
	}
	keys := []string{uuid, name}
	for _, address := range bmcAddresses {
		keys = append(keys, address)
		if parsed, err := url.Parse("//" + normal(address)); err == nil {
			keys = append(keys, parsed.Host, parsed.Hostname())
		}
	}
	for _, key := range keys {
		if e := t.byNode[normal(key)]; e != nil {
			if e.used = true; password == "" {
				password = e.password
			}
		}
	}
	return password
}

// Unused lists the lines that Find never matched. A line that repeats a matched one counts as used.
func (t *Table) Unused() (lines []int) {
	if t == nil {
		return nil
	}
	used := func(node string) bool {
		first := t.byNode[normal(node)]
		return first != nil && first.used
	}
	for _, e := range t.entries {
		if !slices.ContainsFunc(e.nodes, used) {
			lines = append(lines, e.line)
		}
	}
	return lines
}
