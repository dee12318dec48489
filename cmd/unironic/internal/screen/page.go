package screen

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	labelWidth = 13
	// longestText keeps one error from filling the screen. The middle is cut, since the advice comes last.
	longestText = 900
)

type style string

const (
	plain style = ""
	bold  style = "1"
	faint style = "2"
	alarm style = "1;31"
	typed style = "36"
)

// page is text being laid out. All text goes through its line method, which escapes it.
type page struct {
	strings.Builder
	width  int
	colour bool
	now    time.Time
}

// Printable returns text as one line, with what is not printable spelled out.
func Printable(text string) string {
	var out strings.Builder
	for _, char := range strings.Join(strings.Fields(text), " ") {
		if unicode.IsPrint(char) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	return out.String()
}

func shortened(text string, limit int) string {
	chars := []rune(text)
	if len(chars) <= limit {
		return text
	}
	return string(chars[:limit*2/3]) + " [...] " + string(chars[len(chars)-limit/3:])
}

// line is never wrapped, so that a command can be copied.
func (p *page) line(margin string, look style, text string) {
	if text = Printable(text); p.colour && look != plain {
		text = "\x1b[" + string(look) + "m" + text + "\x1b[0m"
	}
	p.WriteString(strings.TrimRight(margin+text, " ") + "\n")
}

// wrapped puts the margin before the first line, and indents the others as far.
func (p *page) wrapped(margin string, look style, text string) {
	var line string
	for word := range strings.FieldsSeq(shortened(Printable(text), longestText)) {
		if line != "" && len(margin)+utf8.RuneCountInString(line+" "+word) > p.width {
			p.line(margin, look, line)
			margin, line = strings.Repeat(" ", len(margin)), ""
		}
		line += " " + word
		line = strings.TrimPrefix(line, " ")
	}
	if line != "" {
		p.line(margin, look, line)
	}
}

// row writes a labelled row. The label is not escaped. An empty one continues the previous row.
func (p *page) row(label string, look style, text string) {
	p.wrapped(fmt.Sprintf("%-*s", labelWidth, label), look, text)
}

// moment formats a time in UTC, as the logs do, with how far it is from now.
func (p *page) moment(at time.Time) string {
	text := at.UTC().Format(time.DateTime + " MST")
	if away := at.Sub(p.now); away >= time.Second {
		return text + " (in " + span(away) + ")"
	}
	return text + " (" + p.age(at) + " ago)"
}

func (p *page) age(at time.Time) string { return span(max(p.now.Sub(at), 0)) }

func span(length time.Duration) string {
	switch seconds := int64(length.Seconds()); {
	case length < time.Minute:
		return fmt.Sprintf("%ds", seconds)
	case length < time.Hour:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	case length < 48*time.Hour:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	default:
		return fmt.Sprintf("%dd", seconds/86400)
	}
}
