// Package spreadsheet writes CSV that is safe to open in a spreadsheet: a text is never run as a formula, and never
// turned into a number or a date.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// BOM goes before a download. Without it, Excel does not read the file as UTF-8.
const BOM = "\ufeff"

// Cell is one value. The zero Cell is empty.
type Cell struct{ content string }

var (
	// converted matches the start of a formula, and a whole number, date, time or truth value.
	converted = regexp.MustCompile(`(?i)^[\s\pZ]*(?:[-+=@＝＋－＠]|(?:` +
		`[$(]?(?:\d[\d,]*\.?\d*|\.\d+)(?:e[-+]?\d+)?[%)]?|` +
		`\d{1,4}(?:[-/:]\d{1,4}){1,2}|` +
		`(?:\d{1,2}[- ]?)?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[- ]?\d{1,4}|` +
		`true|false)\s*$)`)
	// laterFormula would begin a cell in a spreadsheet that splits at semicolons or tabs, as many in Europe do.
	laterFormula = regexp.MustCompile(`([;\t\n][ "]*)([-+=@])`)
)

// Text puts an apostrophe before whatever a spreadsheet would convert. Control characters are replaced, since the
// file may be printed on a terminal.
func Text(text string) Cell {
	text = strings.Map(func(char rune) rune {
		if unicode.IsControl(char) && char != '\n' && char != '\t' {
			return unicode.ReplacementChar
		}
		return char
	}, strings.ReplaceAll(text, "\r\n", "\n"))
	if text = laterFormula.ReplaceAllString(text, "$1'$2"); converted.MatchString(text) {
		text = "'" + text
	}
	return Cell{text}
}

func Number(number float64) Cell { return Cell{strconv.FormatFloat(number, 'f', -1, 64)} }

func Bool(flag bool) Cell { return Cell{strconv.FormatBool(flag)} }

// Writer buffers rows until Flush, which also reports any failure to write them.
type Writer struct{ csv *csv.Writer }

func NewWriter(out io.Writer) *Writer { return &Writer{csv.NewWriter(out)} }

func (w *Writer) Row(cells ...Cell) {
	record := make([]string, len(cells))
	for i, cell := range cells {
		record[i] = cell.content
	}
	_ = w.csv.Write(record) // The buffer keeps the error for Flush.
}

// Texts writes a row that has only texts, such as the header.
func (w *Writer) Texts(texts ...string) {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i] = Text(text)
	}
	w.Row(cells...)
}

func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
