package terminal

import (
	"image/color"
	"slices"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// maxScrolled is how many of the rows that left the screen one Update carries.
const maxScrolled = 1000

// Screen is a console's screen, for a viewer that has no terminal. It takes about 5 MiB, and is for one goroutine.
type Screen struct {
	emulator emulator
	scrolled []string
	shown    [][]Span
}

// Update is what has changed on a Screen.
type Update struct {
	Columns int `json:"columns"`
	Rows    int `json:"rows"`
	// Changed has the new content of rows, by their number from 0.
	Changed map[int][]Span `json:"changed"`
	// Scrolled has the rows that were scrolled off or cleared, oldest first.
	Scrolled []string `json:"scrolled,omitempty"`
	// ApplicationKeys says that the arrows are to send ESC O, and not ESC [.
	ApplicationKeys bool `json:"application_keys,omitempty"`
}

// Span is a run of text in one style.
type Span struct {
	Style

	Text string `json:"text"`
}

// Style is how text looks. A colour is one of the 16 ANSI colours, such as "red" or "bright-red", or empty for the default.
type Style struct {
	Color      string `json:"color,omitempty"`
	Background string `json:"background,omitempty"`
	Bold       bool   `json:"bold,omitempty"`
	Underline  bool   `json:"underline,omitempty"`
	Reverse    bool   `json:"reverse,omitempty"`
	Cursor     bool   `json:"cursor,omitempty"`
}

// NewScreen returns an empty screen.
func NewScreen() *Screen {
	s := &Screen{}
	s.emulator.start(&s.emulator, func(gone row) {
		s.scrolled = append(s.scrolled[max(0, len(s.scrolled)+1-maxScrolled):], gone.text)
	})
	return s
}

// Draw applies the next piece of output.
func (s *Screen) Draw(output []byte) { s.emulator.write(output) }

// Update returns what has changed since the last call. The first has every row.
func (s *Screen) Update() Update {
	update := Update{
		Columns: s.emulator.screen.Width(), Rows: s.emulator.screen.Height(), Changed: map[int][]Span{},
		Scrolled: s.scrolled, ApplicationKeys: s.emulator.applicationKeys,
	}
	shown := make([][]Span, update.Rows)
	for y := range shown {
		if shown[y] = s.spans(y); y >= len(s.shown) || !slices.Equal(shown[y], s.shown[y]) {
			update.Changed[y] = shown[y]
		}
	}
	s.shown, s.scrolled = shown, nil
	return update
}

func (s *Screen) spans(y int) []Span {
	screen := s.emulator.screen
	styleAt := func(x int) Style {
		pen := screen.CellAt(x, y).Style
		return Style{
			Color: colorName(pen.Fg), Background: colorName(pen.Bg),
			Bold: pen.Attrs&uv.AttrBold != 0, Underline: pen.Underline != uv.UnderlineNone, Reverse: pen.Attrs&uv.AttrReverse != 0,
			Cursor: !screen.CursorHidden() && screen.CursorPosition() == uv.Pos(x, y),
		}
	}
	end := screen.Width()
	for end > 0 && screen.CellAt(end-1, y).Content == " " && styleAt(end-1) == (Style{}) {
		end--
	}
	spans := []Span{}
	for x := 0; x < end; {
		style, text := styleAt(x), []byte(nil)
		for ; x < end && styleAt(x) == style; x++ {
			text = append(text, screen.CellAt(x, y).Content...)
		}
		spans = append(spans, Span{Style: style, Text: string(text)})
	}
	return spans
}

var colorNames = [16]string{
	"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white",
	"bright-black", "bright-red", "bright-green", "bright-yellow", "bright-blue", "bright-magenta", "bright-cyan", "bright-white",
}

func colorName(exact color.Color) string {
	if exact == nil {
		return ""
	}
	return colorNames[ansi.Convert16(exact)]
}
