package terminal

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// sizes are the screens that firmware draws on. A serial line carries no size, so the emulator starts with the first,
// and grows when the cursor is sent to a place that only a later one has.
var sizes = []struct{ columns, rows int }{{80, 25}, {100, 31}, {160, 50}}

const (
	// A write may hold this many sequences that cost a whole screen's work, and one more for each bytesPerRedraw.
	freeRedraws    = 64
	bytesPerRedraw = 128
	// Likewise it may repeat characters this often, and repeatsPerByte more often for each of its bytes.
	freeRepeats    = 16 << 10
	repeatsPerByte = 4
	// wrapMark is put in the first cell of a row that continues the row above. The library keeps no such flag, and
	// no real link gets past the decoder.
	wrapMark = "wrapped"
)

// row is the text of one row of the screen, without the blanks at its end.
type row struct {
	text    string
	blanks  int
	wrapped bool // it continues the row above
}

// emulator keeps a screen, and hands over each row that scrolls off it or is cleared.
type emulator struct {
	screen  *vt.Emulator
	decoder *decoder
	keep    func(row)

	text            []byte // printed, and not yet on the screen
	printing        bool
	redrawsLeft     int
	repeatsLeft     int
	lastCleared     []row
	applicationKeys bool
}

// start takes the display that the decoder feeds: the emulator itself, or a type that embeds it.
func (e *emulator) start(display display, keep func(row)) {
	e.screen, e.decoder, e.keep = vt.NewEmulator(sizes[0].columns, sizes[0].rows), newDecoder(display), keep
	e.screen.SetCallbacks(vt.Callbacks{CursorPosition: func(from, to uv.Position) {
		if e.printing && to.X < from.X {
			e.markWrapped()
		}
	}})
}

func (e *emulator) write(output []byte) {
	e.redrawsLeft = freeRedraws + len(output)/bytesPerRedraw
	e.repeatsLeft = freeRepeats + len(output)*repeatsPerByte
	e.decoder.write(output)
	e.flush()
}

func (e *emulator) print(character rune) {
	if character >= utf8.RuneSelf && !unicode.IsMark(character) {
		// Some letters join the one before, and the library would put any number of them in one cell.
		e.flush()
		// It also loses a wide character in the last two columns.
		if e.screen.CursorPosition().X >= e.screen.Width()-2 && ansi.StringWidth(string(character)) > 1 {
			e.send("\r\n" + string(character))
			e.markWrapped()
			return
		}
	}
	if e.text = utf8.AppendRune(e.text, character); len(e.text) >= 1024 && character < utf8.RuneSelf {
		e.flush()
	}
}

func (e *emulator) control(code byte) {
	e.flush()
	e.send(string(rune(code)))
}

func (e *emulator) perform(command sequence) {
	e.flush()
	if strings.IndexByte("JLMST", command.final) >= 0 {
		if e.redrawsLeft--; e.redrawsLeft < 0 {
			e.send(ansi.EraseLineRight) // what comes next is still readable
			return
		}
	}
	switch {
	case command.final == 'b':
		if e.repeatsLeft -= command.first; e.repeatsLeft < 0 {
			return
		}
	case command.final == 'H':
		e.growTo(command.second, command.first)
	case command.final == 'J':
		e.keepErased(command.first)
		if command.first == eraseScreen.first {
			command.text = "\x1b[3J" // the same, without the library's own copy in the scrollback
		}
	case command == applicationKeys, command == normalKeys:
		e.applicationKeys = command == applicationKeys
	}
	e.send(command.text)
}

func (e *emulator) flush() {
	if len(e.text) > 0 {
		e.printing = true
		e.send(string(e.text))
		e.text, e.printing = e.text[:0], false
	}
}

func (e *emulator) send(text string) {
	_, _ = e.screen.WriteString(text) // fails only after Close
	if scrolled := e.screen.Scrollback(); scrolled.Len() > 0 {
		for _, cells := range scrolled.Lines() {
			e.keep(e.read(len(cells), func(x int) *uv.Cell { return &cells[x] }))
		}
		scrolled.Clear()
	}
}

func (e *emulator) markWrapped() {
	e.screen.CellAt(0, e.screen.CursorPosition().Y).Link.Params = wrapMark
}

// growTo ignores a place beyond every size: programs go to 999;999 to find the screen's corner.
func (e *emulator) growTo(column, row int) {
	for _, size := range sizes {
		if column <= size.columns && row <= size.rows {
			if size.columns > e.screen.Width() {
				e.screen.Resize(size.columns, size.rows)
			}
			return
		}
	}
}

// keepErased hands over the rows that an erase in the given direction is about to take.
func (e *emulator) keepErased(direction int) {
	cursor, from, to := e.screen.CursorPosition(), 0, e.screen.Height()
	switch {
	case direction == 1:
		to = cursor.Y + 1
	case direction == 0 && cursor != (uv.Position{}):
		// Alone, the cursor's row is a prompt or a progress bar that is drawn again.
		if from = cursor.Y + 1; cursor.X == 0 && len(e.rows(from, to)) > 0 {
			from--
		}
	}
	// Firmware clears and draws the same page again and again.
	if erased := e.rows(from, to); len(erased) > 0 && !slices.Equal(erased, e.lastCleared) {
		for _, row := range erased {
			e.keep(row)
		}
		e.lastCleared = erased
	}
}

// rows reads a part of the screen, without the empty rows at its end.
func (e *emulator) rows(from, to int) []row {
	var rows []row
	for y := from; y < to; y++ {
		rows = append(rows, e.read(e.screen.Width(), func(x int) *uv.Cell { return e.screen.CellAt(x, y) }))
	}
	for len(rows) > 0 && rows[len(rows)-1].text == "" {
		rows = rows[:len(rows)-1]
	}
	return rows
}

func (e *emulator) read(length int, cell func(x int) *uv.Cell) row {
	result := row{wrapped: length > 0 && cell(0).Link.Params == wrapMark}
	for length > 0 && cell(length-1).Content == " " {
		length--
	}
	var text strings.Builder
	for x := range length {
		text.WriteString(cell(x).Content)
	}
	result.text, result.blanks = text.String(), e.screen.Width()-length
	return result
}
