package inventory

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/internal/redact"
)

const asTextAgain = "format the column as text, and type it again"

var anAddress = regexp.MustCompile(`://|^\d+(?:\.\d+){3}|^(?:[[:xdigit:]]{2}[:-]){5}`)

func readSheet(file nodefile.File) (inventory Inventory, _ error) {
	headings, lines, found := file.Table(isHeader)
	if !found {
		return inventory, errors.New("it needs a header row such as: name,bmc_address,username,password,mac. " +
			validColumns())
	}
	columns, err := columnsOf(headings)
	if err != nil {
		return inventory, err
	}
	for _, line := range lines {
		row := newRow(fmt.Sprint("row ", line.Number))
		row.readLine(line, columns)
		if len(row.Fields)+len(row.given)+len(row.Ports)+len(row.Faults) > 0 {
			inventory.Rows = append(inventory.Rows, row)
		}
	}
	return inventory, nil
}

// isHeader wants two known headings, and one to tell the nodes apart, so that a title is not taken for the header. Nor
// may a node's row be, or its password would be named as an unknown column.
func isHeader(headings []string) bool {
	if slices.ContainsFunc(headings, anAddress.MatchString) {
		return false
	}
	known := 0
	for _, heading := range headings {
		if _, isKnown := columnOf(heading); isKnown {
			known++
		}
	}
	return known >= 2 && slices.ContainsFunc(headings, func(heading string) bool {
		role := nodefile.RoleOf(heading)
		return role.NamesNode() || role == nodefile.MAC
	})
}

// columnsOf returns a column without a name for one that is to be ignored: its heading begins with #. The first may do
// that only to mark the header as a comment.
func columnsOf(headings []string) ([]column, error) {
	columns := make([]column, len(headings))
	var unknown, faults []string
	for i, heading := range headings {
		heading, ignored := strings.CutPrefix(tidy(heading), "#")
		c, known := columnOf(heading)
		same := slices.IndexFunc(columns, func(other column) bool { return other.name() == c.name() })
		switch {
		case ignored && (i > 0 || !known):
			columns[i].heading = "#"
		case heading == "":
		case !known:
			unknown = append(unknown, c.String())
		case same >= 0 && !c.isOneOfMany():
			faults = append(faults, fmt.Sprintf("the columns %s and %s both give the %s", columns[same], c, c.name()))
		default:
			columns[i] = c
		}
	}
	if unknown != nil {
		faults = append(faults, "these columns are unknown: "+redact.Text(strings.Join(unknown, ", ")))
	}
	if faults != nil {
		return nil, fmt.Errorf("%s. To keep a column, put extra. before its heading; to ignore it, put # there. %s",
			strings.Join(faults, "; "), validColumns())
	}
	return columns, nil
}

func (r *Row) readLine(line nodefile.Row, columns []column) {
	if line.Unclosed {
		r.Refuse("a quote is never closed")
		return
	}
	for i, cell := range line.Cells {
		var c column
		if i < len(columns) {
			c = columns[i]
		}
		switch text := tidy(cell.Text); {
		case text == "" || c.heading == "#":
		case c.name() == "":
			r.Refuse("cell %d has no heading: give it one, or put a value that holds the separator in double quotes", i+1)
		case c.holdsPassword() && (cell.IsRounded() || cell.IsFormulaError()) && !cell.Quoted:
			r.Refuse("a spreadsheet has taken %s for a number or a formula: %s; if it is right, put it in double quotes",
				c, asTextAgain)
		case c.holdsPassword():
			r.take(c, cell.Text)
		case cell.IsRounded():
			r.Refuse("a spreadsheet has rounded %s as a number, and its digits are lost: %s", c, asTextAgain)
		case cell.IsFormulaError():
			r.Refuse("%s holds a spreadsheet's error in place of a value", c)
		default:
			r.take(c, withoutTextMark(text))
		}
	}
}

// withoutTextMark drops the apostrophe with which a cell is typed as text, and which some exports keep.
func withoutTextMark(text string) string {
	if rest, marked := strings.CutPrefix(text, "'"); marked && !strings.HasSuffix(rest, "'") {
		return rest
	}
	return text
}
