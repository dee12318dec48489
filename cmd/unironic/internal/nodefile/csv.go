package nodefile

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	mostTitleRows = 20
	separators    = ",;\t|"
)

// Row is a row of a CSV file that is not empty.
type Row struct {
	// Line is where it begins in the file. Number is that which a spreadsheet shows, where a cell may have several lines.
	Line, Number int
	// Cells lacks the empty ones with which a spreadsheet pads a row.
	Cells []Cell
	// Unclosed means that the last cell runs to the end of the file, for want of a quote.
	Unclosed bool
}

// Cell keeps the spaces around its text only if it is quoted.
type Cell struct {
	Text   string
	Quoted bool
}

var (
	// A spreadsheet saves a long number like this, and its digits are then gone.
	roundedNumber = regexp.MustCompile(`^\d(?:[.,]\d+)?E\+\d{2,3}$`)
	// This is what it saves for text that it took for a formula.
	formulaError = regexp.MustCompile(`^(?:#(?:NAME\?|REF!|VALUE!|N/A|DIV/0!|NUM!|NULL!|ERROR!)|Err:5\d\d)$`)
	// ="0123" is how exports keep a spreadsheet from taking text for a number.
	textFormula = regexp.MustCompile(`^="([^"]*)"$`)
)

// IsRounded reports whether a spreadsheet has turned the cell into a number such as 1.23457E+11.
func (c Cell) IsRounded() bool { return roundedNumber.MatchString(c.Text) }

// IsFormulaError reports whether the cell holds a spreadsheet's error, such as #NAME?, in place of what was typed.
func (c Cell) IsFormulaError() bool { return formulaError.MatchString(c.Text) }

// Texts returns the cells' texts.
func (r Row) Texts() (texts []string) {
	for _, cell := range r.Cells {
		texts = append(texts, cell.Text)
	}
	return texts
}

func (r Row) isComment() bool {
	return strings.HasPrefix(r.Cells[0].Text, "#") && !r.Cells[0].IsFormulaError()
}

// Table finds the separator that gives a header near the top, and returns the rows below it. The header may begin with #.
// Other rows that do are comments, unless that is a password's column.
func (f File) Table(isHeader func(headings []string) bool) (headings []string, rows []Row, found bool) {
	for _, separator := range separators {
		rows, _ := splitRows(f.text, separator)
		at := findHeader(rows, isHeader)
		if at < 0 {
			continue
		}
		headings := rows[at].Texts()
		return headings, slices.DeleteFunc(rows[at+1:], func(r Row) bool {
			repeatsHeader := slices.Equal(r.Texts(), headings)
			return repeatsHeader || r.isComment() && RoleOf(headings[0]) != Password
		}), true
	}
	return nil, nil, false
}

// findHeader returns -1 if there is none. It passes over a comment that only describes the header below it.
func findHeader(rows []Row, isHeader func([]string) bool) int {
	found, titles := -1, 0
	for i, r := range rows {
		switch header := isHeader(r.Texts()); {
		case header && !r.isComment():
			return i
		case header && found < 0:
			found = i
		case r.isComment():
		case found >= 0 || titles == mostTitleRows:
			return found
		default:
			titles++
		}
	}
	return found
}

// Pairs reads a file without a header, if exactly one separator gives it two columns throughout.
func (f File) Pairs() (rows []Row, found bool) {
	var candidates [][]Row
	for _, separator := range separators {
		rows, single := splitRows(f.text, separator)
		rows = slices.DeleteFunc(rows, Row.isComment)
		if len(rows) > 0 && !single && !slices.ContainsFunc(rows, func(r Row) bool { return len(r.Cells) > 2 }) {
			candidates = append(candidates, rows)
		}
	}
	if len(candidates) != 1 {
		return nil, false
	}
	return candidates[0], true
}

// withoutSpacesAfterQuotes mends "a" , b. The reader would take that quote for text, and run on into the next cells.
func withoutSpacesAfterQuotes(text string, separator rune) string {
	if !strings.Contains(text, `" `) {
		return text
	}
	// It matches the other cells too, so that each match begins where a cell does.
	cell := regexp.MustCompile(strings.ReplaceAll(`( *"(?:[^"]|"")*") *([S\n])|([^S\n]*[S\n])`, "S", string(separator)))
	return cell.ReplaceAllString(text, "$1$2$3")
}

// splitRows drops empty rows. It also reports whether a row that is no comment lacks the separator.
func splitRows(text string, separator rune) (rows []Row, single bool) {
	text = withoutSpacesAfterQuotes(text, separator)
	lines := strings.Split(text, "\n")
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.LazyQuotes, reader.TrimLeadingSpace = true, separator != '\t'
	unnumbered := 0
	if strings.HasPrefix(text, "sep=") { // A spreadsheet obeys this line, and does not show it.
		unnumbered = 1
	}
	for {
		texts, err := reader.Read()
		if errors.Is(err, io.EOF) { // with lazy quotes there is no other error
			return rows, single
		}
		var r Row
		r.Line, _ = reader.FieldPos(0)
		r.Number = r.Line - unnumbered
		r.Unclosed = reader.InputOffset() == int64(len(text)) && strings.HasSuffix(texts[len(texts)-1], "\n") &&
			!strings.HasSuffix(strings.TrimRight(text, "\n"), "\n\"")
		for i, content := range texts {
			line, column := reader.FieldPos(i)
			quoted := strings.HasPrefix(lines[line-1][column-1:], `"`)
			if unnumbered += strings.Count(content, "\n"); !quoted {
				content = strings.TrimSpace(content)
			}
			r.Cells = append(r.Cells, Cell{textFormula.ReplaceAllString(content, "$1"), quoted})
		}
		for len(r.Cells) > 0 && r.Cells[len(r.Cells)-1].Text == "" {
			r.Cells = r.Cells[:len(r.Cells)-1]
		}
		if len(r.Cells) > 0 {
			rows, single = append(rows, r), single || len(texts) == 1 && !r.isComment()
		}
	}
}
