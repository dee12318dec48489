package passwords

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
)

// entry is one password, with the names, UUIDs and BMC addresses that it was given for.
type entry struct {
	line     int
	nodes    []string
	password string
	used     bool
}

// take adds a CSV cell or a YAML value to the entry.
func (e *entry) take(role nodefile.Role, value string) error {
	switch {
	case role.NamesNode():
		e.nodes = append(e.nodes, value)
	case role != nodefile.Password || value == "":
	case e.password != "" && e.password != value:
		return fmt.Errorf("line %d has two different passwords: keep the one of the protocol in use", e.line)
	default:
		e.password = value
	}
	return nil
}

func rolesOf(headings []string) (roles []nodefile.Role) {
	for _, heading := range headings {
		roles = append(roles, nodefile.RoleOf(heading))
	}
	return roles
}

// csvEntries needs a header, or else two columns throughout.
func csvEntries(file nodefile.File) (entries []*entry, _ error) {
	headings, rows, found := file.Table(func(headings []string) bool {
		roles := rolesOf(headings)
		return slices.ContainsFunc(roles, nodefile.Role.NamesNode) && slices.Contains(roles, nodefile.Password)
	})
	roles := rolesOf(headings)
	if !found {
		if rows, found = file.Pairs(); !found {
			return nil, errors.New("it needs a header line such as: node,password")
		}
		roles = []nodefile.Role{nodefile.Name, nodefile.Password}
	}
	for _, row := range rows {
		e := &entry{line: row.Line}
		if err := e.readRow(row, roles); err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (e *entry) readRow(row nodefile.Row, roles []nodefile.Role) error {
	if len(row.Cells) > len(roles) {
		return fmt.Errorf("line %d has more cells than the header: "+
			"put a password that holds the separator in double quotes", e.line)
	}
	for i, cell := range row.Cells {
		if roles[i] == nodefile.Password && !cell.Quoted && cell.IsRounded() {
			return fmt.Errorf("line %d has a password that a spreadsheet has rounded as a number: "+
				"format the column as text and type it again; if it is right, put it in double quotes", e.line)
		}
		if err := e.take(roles[i], cell.Text); err != nil {
			return err
		}
	}
	// An open quote swallows the lines after it. In a password, the check of that says so.
	if row.Unclosed && !strings.Contains(e.password, "\n") {
		return fmt.Errorf("line %d has a quote that is never closed", e.line)
	}
	return nil
}

// yamlEntries takes a list of records, or a map from nodes to passwords or records.
func yamlEntries(file nodefile.File) (entries []*entry, _ error) {
	records, err := file.Records()
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		e := &entry{line: record.Line, nodes: []string{record.Key}}
		switch fields, isMap := record.Value.(map[string]any); {
		case isMap:
			err = e.readFields(fields)
		case record.Keyed:
			err = e.takeValue(nodefile.Password, record.Value)
		default:
			err = fmt.Errorf("line %d must be a map with a name and a password", e.line)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// readFields also looks into driver_info and its part "power", as in an inventory for bifrost. The outer password wins.
func (e *entry) readFields(fields map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if role := nodefile.RoleOf(key); role.NamesNode() || role == nodefile.Password {
			if err := e.takeValue(role, fields[key]); err != nil {
				return err
			}
		}
	}
	for _, key := range []string{"driver_info", "power"} {
		if inner, isMap := fields[key].(map[string]any); isMap {
			below := &entry{line: e.line}
			if err := below.readFields(inner); err != nil {
				return err
			}
			e.nodes, e.password = append(e.nodes, below.nodes...), cmp.Or(e.password, below.password)
		}
	}
	return nil
}

func (e *entry) takeValue(role nodefile.Role, value any) error {
	if unreadable, isUnreadable := value.(nodefile.Unreadable); isUnreadable {
		return unreadable
	}
	text, isText := nodefile.Text(value)
	if !isText {
		return nodefile.Unreadable{Line: e.line}
	}
	return e.take(role, text)
}
