package terminal

import (
	"slices"
	"strconv"

	"github.com/charmbracelet/x/ansi"
)

// maxCount caps a sequence's numbers. It is more than any screen has rows or columns, and fits a colour.
const maxCount = 255

// sequence is an escape sequence that draws, and does nothing else.
type sequence struct {
	// final is a control sequence's last byte, such as 'H'. It is 0 for a sequence that is only passed on.
	final         byte
	first, second int
	text          string
}

var (
	home        = sequence{final: 'H', first: 1, second: 1, text: "\x1b[H"}
	eraseScreen = sequence{final: 'J', first: 2, text: "\x1b[2J"}
	eraseBelow  = sequence{final: 'J', text: "\x1b[J"}
	saveCursor  = sequence{text: "\x1b7"}
	loadCursor  = sequence{text: "\x1b8"}
	resetModes  = sequence{text: Reset}
	// The cursor keys' mode changes what the arrows send.
	applicationKeys = sequence{final: 'h', first: 1, text: "\x1b[?1h"}
	normalKeys      = sequence{final: 'l', first: 1, text: "\x1b[?1l"}
)

// Reset undoes every setting that can get past a Filter: colours, margins, insertion, a hidden cursor and the cursor
// keys' mode. It leaves the cursor where it is.
const Reset = "\x1b[m\x1b7\x1b[r\x1b8\x1b[4l\x1b[?25h\x1b[?1l"

// allowedEscape gives what stands for ESC and one byte.
func allowedEscape(final byte) []sequence {
	switch final {
	case '7', '8', 'D', 'M':
		return []sequence{{text: "\x1b" + string(final)}}
	case 'E':
		return []sequence{{text: "\r\x1bD"}}
	case 'c': // a real reset would also wipe a person's scrollback and settings
		return []sequence{resetModes, normalKeys, eraseScreen, home}
	}
	return nil
}

// allowed gives what stands for a control sequence. Each is written anew, so that no terminal can read it otherwise.
func allowed(command ansi.Cmd, params ansi.Params) []sequence {
	number := func(index, least int) int {
		value, _, _ := params.Param(index, least)
		return min(max(value, least), maxCount)
	}
	final := command.Final()
	switch {
	case command.Intermediate() != 0:
		return nil
	case command.Prefix() == '?' && (final == 'h' || final == 'l'):
		return allowedModes(final, params)
	case command.Prefix() != 0:
		return nil
	}
	switch final {
	case '@', 'A', 'B', 'C', 'D', 'E', 'F', 'G', 'I', 'L', 'M', 'P', 'S', 'T', 'X', 'Z', '`', 'a', 'b', 'd', 'e':
		return withNumber(final, number(0, 1))
	case 'J', 'K':
		if number(0, 0) <= 2 { // 3 erases the scrollback
			return withNumber(final, number(0, 0))
		}
	case 'H', 'f':
		return withNumbers('H', number(0, 1), number(1, 1))
	case 'r':
		return withNumbers(final, number(0, 1), number(1, 0))
	case 'h', 'l':
		if number(0, 0) == int(ansi.ModeInsertReplace) {
			return withNumber(final, number(0, 0))
		}
	case 's':
		return []sequence{saveCursor}
	case 'u':
		return []sequence{loadCursor}
	case 'm':
		return []sequence{style(params)}
	}
	return nil
}

// allowedModes leaves out the mode that stops wrapping. SeaBIOS sets it, and the kernel's lines would lose their ends.
func allowedModes(final byte, params ansi.Params) []sequence {
	has := func(modes ...int) bool {
		return slices.ContainsFunc(params, func(param ansi.Param) bool { return slices.Contains(modes, param.Param(0)) })
	}
	var commands []sequence
	if has(1) && final == 'h' {
		commands = append(commands, applicationKeys)
	} else if has(1) {
		commands = append(commands, normalKeys)
	}
	if has(25) {
		commands = append(commands, sequence{text: "\x1b[?25" + string(final)})
	}
	if has(47, 1047, 1049) { // the alternate screen, whose text would vanish without a trace
		commands = append(commands, eraseScreen, home)
	}
	return commands
}

func withNumber(final byte, number int) []sequence {
	return []sequence{{final: final, first: number, text: "\x1b[" + strconv.Itoa(number) + string(final)}}
}

func withNumbers(final byte, first, second int) []sequence {
	text := "\x1b[" + strconv.Itoa(first) + ";" + strconv.Itoa(second) + string(final)
	return []sequence{{final: final, first: first, second: second, text: text}}
}

func style(params ansi.Params) sequence {
	text := []byte("\x1b[")
	for index, param := range params {
		text = strconv.AppendInt(text, int64(min(max(param.Param(0), 0), maxCount)), 10)
		switch {
		case index == len(params)-1:
		case param.HasMore():
			text = append(text, ':')
		default:
			text = append(text, ';')
		}
	}
	return sequence{final: 'm', text: string(append(text, 'm'))}
}
