package passwords

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const mostTitleRows = 20

type row struct {
	line   int
	cells  []string
	quoted []bool
	// unclosed means that the last cell runs to the end of the file.
	unclosed bool
}

var (
	// A spreadsheet saves a long number like this, and its digits are then gone.
	roundedNumber = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$|^\dE\+\d\d$`)
	// ="0123" is how exports keep a spreadsheet from taking text for a number.
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
)

// parseCSV takes the separator that gives a header, or else the only one that gives two columns throughout.
func parseCSV(text string) ([]*entry, error) {
	var pairs [][]row
	for _, separator := range ",;\t|" {
		rows := splitRows(text, separator)
		for i, header := range rows {
			var roles []role
			for _, heading := range header.cells {
				roles = append(roles, roleOf(heading))
			}
			if slices.Contains(roles, namesNode) && slices.Contains(roles, holdsPassword) {
				return readRows(rows[i+1:], roles[:width(header)])
			}
			if i == mostTitleRows {
				break
			}
		}
		if len(rows) > 0 && !slices.ContainsFunc(rows, func(r row) bool { return len(r.cells) < 2 || width(r) > 2 }) {
			pairs = append(pairs, rows)
		}
	}
	if len(pairs) != 1 {
		return nil, errors.New("it needs a header line such as: node,password")
	}
	return readRows(pairs[0], []role{namesNode, holdsPassword})
}

// width leaves out the empty cells with which a spreadsheet pads a row.
func width(r row) int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// splitRows trims the cells that are not quoted, and drops empty rows and comments.
func splitRows(text string, separator rune) (rows []row) {
	lines := strings.Split(text, "\n")
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.LazyQuotes, reader.TrimLeadingSpace = true, separator != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) { // with lazy quotes there is no other error
			return rows
		}
		r := row{cells: cells}
		r.unclosed = reader.InputOffset() == int64(len(text)) && strings.HasSuffix(cells[len(cells)-1], "\n") &&
			!strings.HasSuffix(strings.TrimRight(text, "\n"), "\n\"")
		for i := range cells {
			line, column := reader.FieldPos(i)
			if r.quoted = append(r.quoted, strings.HasPrefix(lines[line-1][column-1:], `"`)); !r.quoted[i] {
				cells[i] = strings.TrimSpace(cells[i])
			}
			cells[i] = textFormula.ReplaceAllString(cells[i], "$1")
		}
		r.line, _ = reader.FieldPos(0)
		// A header may begin with # too.
		comment := strings.HasPrefix(cells[0], "#") && !slices.ContainsFunc(cells, isPasswordHeading)
		if width(r) > 0 && !comment {
			rows = append(rows, r)
		}
	}
}

func isPasswordHeading(cell string) bool { return roleOf(cell) == holdsPassword }

func readRows(rows []row, roles []role) ([]*entry, error) {
	var entries []*entry
	for _, r := range rows {
		if width(r) > len(roles) {
			return nil, fmt.Errorf("line %d has more cells than the header: "+
				"put a password that holds the separator in double quotes", r.line)
		}
		e := &entry{line: r.line}
		for i, cell := range r.cells[:width(r)] {
			if roles[i] == holdsPassword && !r.quoted[i] && roundedNumber.MatchString(cell) {
				return nil, fmt.Errorf("line %d has a password that a spreadsheet has rounded as a number: "+
					"format the column as text and type it again; if it is right, put it in double quotes", r.line)
			}
			if err := e.take(roles[i], cell); err != nil {
				return nil, err
			}
		}
		// An open quote swallows the lines after it. In a password, newTable says so.
		if r.unclosed && !strings.Contains(e.password, "\n") {
			return nil, fmt.Errorf("line %d has a quote that is never closed", r.line)
		}
		entries = append(entries, e)
	}
	return entries, nil
}
