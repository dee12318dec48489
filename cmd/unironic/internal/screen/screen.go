// Package screen prints explanations and checks. Whatever a BMC, an agent or a user wrote stays text: no control
// character reaches the terminal but those written here.
package screen

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/term"

	"unironic/conductor/explain"
)

const (
	usualWidth = 100
	leastWidth = 50
	mostWidth  = 120
)

// ErrOutput marks a failure to write.
var ErrOutput = errors.New("write the output")

// Screen is where explanations go.
type Screen struct {
	JSON bool
	// Follows makes each explanation redraw the terminal. In a pipe or a file, one is printed only if it differs from
	// the last, and JSON takes one line.
	Follows bool

	out      io.Writer
	width    int
	terminal bool
	colour   bool
	last     []byte
	// fullWidth is the terminal's, which a table may use all of.
	fullWidth int
}

// On returns a screen that suits a terminal, a pipe or a file.
func On(out io.Writer) *Screen {
	s := &Screen{out: out, width: usualWidth, fullWidth: usualWidth}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal, s.colour = true, os.Getenv("NO_COLOR") == ""
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			s.width, s.fullWidth = min(max(width, leastWidth), mostWidth), width
		}
	}
	return s
}

// Explanation shows one node.
func (s *Screen) Explanation(e explain.Explanation) error {
	timeless := e
	timeless.Now = time.Time{}
	return show(s, e, timeless, e.Now, (*page).explanation)
}

// Attention shows the nodes that need attention.
func (s *Screen) Attention(a explain.Attention) error {
	timeless := a
	timeless.Now = time.Time{}
	return show(s, a, timeless, a.Now, (*page).attention)
}

func show[T any](
	s *Screen, value, timeless T, now time.Time, draw func(*page, T),
) error {
	content, err := json.Marshal(timeless)
	redraws := s.Follows && s.terminal && !s.JSON
	if err != nil || bytes.Equal(content, s.last) && !redraws {
		return err
	}
	p := &page{width: s.width, colour: s.colour, now: now}
	switch {
	case s.JSON:
		err = p.json(value, s.Follows)
	case redraws:
		p.WriteString("\x1b[H\x1b[J")
	case s.last != nil:
		p.WriteString("\n")
	}
	if !s.JSON {
		draw(p, value)
	}
	if s.last = content; err == nil {
		_, err = io.WriteString(s.out, p.String())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}

// json writes a value, and also escapes the characters that JSON allows but a terminal would act on.
func (p *page) json(value any, oneLine bool) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if !oneLine {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, char := range encoded.String() {
		if char == '\n' || unicode.IsPrint(char) {
			p.WriteRune(char)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, char) {
			fmt.Fprintf(p, `\u%04x`, unit)
		}
	}
	return nil
}
