package screen

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"unironic/conductor/find"
	"unironic/conductor/find/query"
	"unironic/db/model"
)

const (
	columnGap = 2
	// narrowestColumn is where shortening a column stops. The table then runs over the edge.
	narrowestColumn = 12
	noValue         = "-"
)

// column is the cells of one key, the heading first.
type column struct {
	cells []string
	width int
	// whole columns are never shortened, since people copy from them.
	whole bool
}

// FoundAsJSON prints the result of a search.
func (s *Screen) FoundAsJSON(result find.Result) error {
	p := &page{}
	if err := p.json(result, false); err != nil {
		return err
	}
	return s.print(p.String())
}

// Found prints nodes as a table. A terminal gets the keys after the required ones as far as they have values and fit.
// A pipe gets all of them, whole.
func (s *Screen) Found(rows []find.Row, keys []query.Key, required int) error {
	var columns []column
	for i, key := range keys {
		next := columnOf(key, rows)
		hasValues := slices.ContainsFunc(next.cells[1:], func(cell string) bool { return cell != noValue })
		if i < required || !s.terminal || hasValues && widthOf(columns)+columnGap+next.width <= s.fullWidth {
			columns = append(columns, next)
		}
	}
	if s.terminal {
		narrow(columns, s.fullWidth)
	}
	var table strings.Builder
	for row := range len(rows) + 1 {
		var line strings.Builder
		for _, c := range columns {
			cell := ansi.Truncate(c.cells[row], c.width, "…")
			line.WriteString(cell + strings.Repeat(" ", c.width-ansi.StringWidth(cell)+columnGap))
		}
		table.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return s.print(table.String())
}

func columnOf(key query.Key, rows []find.Row) column {
	isName := key.Field() == model.FieldName
	c := column{cells: []string{Printable(strings.ToUpper(key.Name))}, whole: isName || key.Field() == model.FieldUUID}
	for _, row := range rows {
		text := Printable(row.Text(key))
		if isName {
			text = cmp.Or(text, Printable(row.UUID))
		}
		c.cells = append(c.cells, cmp.Or(text, noValue))
	}
	for _, cell := range c.cells {
		c.width = max(c.width, ansi.StringWidth(cell))
	}
	return c
}

func widthOf(columns []column) int {
	width := -columnGap
	for _, c := range columns {
		width += c.width + columnGap
	}
	return width
}

// narrow shortens the widest columns until the table fits.
func narrow(columns []column, width int) {
	for widthOf(columns) > width {
		widest := &column{width: narrowestColumn}
		for i := range columns {
			if !columns[i].whole && columns[i].width > widest.width {
				widest = &columns[i]
			}
		}
		if widest.cells == nil {
			return
		}
		widest.width--
	}
}

func (s *Screen) print(text string) error {
	if _, err := io.WriteString(s.out, text); err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}
