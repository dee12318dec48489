package terminal

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// maxLine is the length in bytes from which a wrapped line is left broken. The kernel's longest is 1,024.
const maxLine = 2048

// transcripts limits how many recordings are read at once, since an emulator takes 5 MiB.
var transcripts = make(chan struct{}, 2)

// Lines returns what a console showed, oldest first, as printable UTF-8. A screen that was cleared is kept, a line that
// wrapped is whole, and of a line that was written over only the last state is left. Empty lines come singly, and not
// at either end.
func Lines(output []byte) []string {
	transcripts <- struct{}{}
	defer func() { <-transcripts }()

	t := &transcript{}
	t.start(t, t.add)
	t.write(output)
	t.control(ansi.CR)
	t.keepErased(eraseScreen.first)
	if last := len(t.lines) - 1; last >= 0 && t.lines[last] == "" {
		return t.lines[:last]
	}
	return t.lines
}

// transcript is an emulator that would rather keep text readable than draw it exactly.
type transcript struct {
	emulator

	lines []string
	last  row
	// flowing means that no escape sequence has drawn since the last line feed. printed counts the characters since.
	flowing bool
	printed int
}

func (t *transcript) add(next row) {
	last := len(t.lines) - 1
	switch {
	case next.wrapped && last >= 0 && len(t.lines[last]) < maxLine:
		t.lines[last] = strings.TrimRight(t.lines[last]+strings.Repeat(" ", t.last.blanks)+next.text, " ")
	case next.text != "" || last >= 0 && t.lines[last] != "":
		t.lines = append(t.lines, next.text)
	}
	t.last = next
}

func (t *transcript) print(character rune) {
	// A kernel that starts in the middle of the firmware's page would mix its lines with the page's, and its last
	// words would not come last.
	if t.flowing {
		if width := t.screen.Width(); t.printed == 0 {
			t.makeRoom(0)
		} else if t.printed%width == width-1 {
			t.makeRoom(1)
		}
		t.printed++
	}
	t.emulator.print(character)
}

// makeRoom keeps and erases the rest of the page, if the row that far below the cursor has text.
func (t *transcript) makeRoom(below int) {
	t.flush()
	if y := t.screen.CursorPosition().Y + below; y < t.screen.Height() && len(t.rows(y, y+1)) > 0 {
		t.emulator.perform(eraseBelow)
	}
}

func (t *transcript) control(code byte) {
	if code == ansi.LF {
		t.emulator.control(ansi.CR) // early boot code sends bare line feeds
		t.flowing, t.printed = true, 0
	}
	t.emulator.control(code)
}

func (t *transcript) perform(command sequence) {
	if command.final == 'm' {
		return
	}
	if command.final == 'r' { // Below a margin nothing scrolls, so each line would overwrite the last.
		command = home
	}
	t.flowing = false
	t.emulator.perform(command)
}
