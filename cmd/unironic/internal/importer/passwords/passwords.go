// Package passwords reads a table of BMC passwords, as CSV or YAML. Its errors name lines and never
// quote them, since any part of a mistaken line may be a password.
package passwords

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"unironic/internal/redact"
)

const maxFileBytes = 32 << 20

// entry is one password, with the names, UUIDs and BMC addresses that it was given for.
type entry struct {
	line     int
	nodes    []string
	password string
	used     bool
}

// Table is not safe for concurrent use. A nil one holds nothing.
type Table struct {
	entries []*entry
	// byNode holds nil for a name that lines with different passwords share.
	byNode map[string]*entry
}

var looksLikeYAML = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:---|- |[\[{]|[^,;\t\n]*:\s)`)

// Read tells CSV from YAML by the file's name, or else by its first line.
func Read(name string, file io.Reader) (*Table, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	parse := parseCSV
	switch strings.ToLower(filepath.Ext(name)) {
	case ".csv", ".tsv":
	case ".yaml", ".yml", ".json":
		parse = parseYAML
	default:
		if looksLikeYAML.MatchString(text) {
			parse = parseYAML
		}
	}
	entries, err := parse(text)
	if err != nil {
		return nil, err
	}
	return newTable(entries)
}

func readText(file io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(bytes.TrimSpace(raw)) == 0:
		return "", errors.New("it is empty")
	case len(raw) > maxFileBytes:
		return "", fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	case bytes.HasPrefix(raw, []byte("PK\x03\x04")) || bytes.HasPrefix(raw, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("it is a workbook: save the sheet as CSV UTF-8")
	}
	decoded, _, err := transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), raw)
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)) + "\n"
	// A guess at the code page could give a wrong password, and lock the account.
	if at := strings.IndexAny(text, "\x00"+string(utf8.RuneError)); at >= 0 {
		return "", fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", 1+strings.Count(text[:at], "\n"))
	}
	return text, nil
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
		case redact.HoldsMask(e.password):
			return nil, fmt.Errorf("line %d has Ironic's stars in place of a password", e.line)
		case strings.Contains(e.password, "\n"):
			return nil, fmt.Errorf("line %d has a line break in its password: look for a missing quote", e.line)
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

type role int

const (
	other role = iota
	namesNode
	holdsPassword
)

var (
	nodeHeading = regexp.MustCompile(`^(?:(?:ironic|baremetal)?(?:nodes?|host|server|machine)?(?:name|uuid)?|nodeid|` +
		`(?:bmc|ipmi|redfish|idrac|drac|ilo)?(?:ip)?(?:address|addr|url|host|hostname)?)$`)
	passwordHeading = regexp.MustCompile(`^(?:bmc|ipmi|redfish|idrac|drac|ilo)?(?:passwords?|passwd|pass|pwd|pw)$`)
	remark          = regexp.MustCompile(`\(.*\)|^driver.?info`)
)

// roleOf reads a column's heading or a YAML key, however it is cased and spaced.
func roleOf(heading string) role {
	heading = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, remark.ReplaceAllString(strings.ToLower(heading), ""))
	switch {
	case passwordHeading.MatchString(heading):
		return holdsPassword
	case heading != "" && nodeHeading.MatchString(heading):
		return namesNode
	default:
		return other
	}
}

// take adds a CSV cell or a YAML value to the entry.
func (e *entry) take(kind role, value string) error {
	switch {
	case kind == namesNode:
		e.nodes = append(e.nodes, value)
	case kind != holdsPassword || value == "":
	case e.password != "" && e.password != value:
		return fmt.Errorf("line %d has two different passwords: keep the one of the protocol in use", e.line)
	default:
		e.password = value
	}
	return nil
}
