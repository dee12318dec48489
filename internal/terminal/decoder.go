package terminal

import (
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
	"github.com/charmbracelet/x/vt"
	"golang.org/x/text/encoding/charmap"
)

const (
	// maxSequence is the length at which an escape sequence is given up, so that noise cannot hide what follows.
	maxSequence = 4096
	// maxMarks is how many combining marks one character may carry.
	maxMarks = 2
)

// display receives what a decoder lets through.
type display interface {
	// print shows a character.
	print(character rune)
	// control is one of backspace, tab, line feed and carriage return.
	control(code byte)
	// perform is an escape sequence that allowed has passed.
	perform(command sequence)
}

// decoder splits output into characters and escape sequences, wherever the writes were cut.
type decoder struct {
	display display
	parser  *ansi.Parser

	partial        []byte // the start of a UTF-8 character
	sequenceLength int
	marks          int
	inBox          bool // the last character was one of code page 437's box characters

	// DEC's line drawing set is translated here, so that no terminal can be left in it.
	lineDrawing [2]bool // by character set: G0 and G1
	activeSet   int
}

func newDecoder(display display) *decoder {
	d := &decoder{display: display, parser: ansi.NewParser()}
	d.parser.SetDataSize(1) // strings, such as titles, are dropped
	d.parser.SetHandler(ansi.Handler{Print: d.print, Execute: d.control, HandleEsc: d.escape, HandleCsi: d.controlSequence})
	return d
}

func (d *decoder) write(output []byte) {
	if len(d.partial) > 0 {
		output, d.partial = append(d.partial, output...), nil
	}
	for len(output) > 0 {
		if output[0] < utf8.RuneSelf {
			d.advance(output[0])
			output = output[1:]
			continue
		}
		if !utf8.FullRune(output) {
			d.partial = append(d.partial, output...)
			return
		}
		character, size := d.decode(output)
		output = output[size:]
		if d.inString() {
			d.advance(' ')
		} else {
			d.parser.Reset()
			d.print(character)
		}
	}
}

// decode reads UTF-8, and the boxes that firmware in PC-ANSI mode draws in code page 437. The end of a box's edge,
// such as C4 BF, is also valid UTF-8.
func (d *decoder) decode(output []byte) (rune, int) {
	character, size := utf8.DecodeRune(output)
	d.inBox = isBox(output[0]) && (size == 1 || d.inBox && isBox(output[1]))
	if d.inBox {
		return charmap.CodePage437.DecodeByte(output[0]), 1
	}
	return character, size
}

func isBox(code byte) bool { return code >= 0xB0 && code <= 0xDF }

func (d *decoder) inString() bool {
	switch d.parser.State() {
	case parser.OscStringState, parser.DcsStringState, parser.SosStringState, parser.PmStringState, parser.ApcStringState:
		return true
	}
	return false
}

func (d *decoder) advance(code byte) {
	d.inBox = false
	if d.parser.State() == parser.GroundState {
		d.sequenceLength = 0
	} else if d.sequenceLength++; code == ansi.LF || code == ansi.CR || d.sequenceLength > maxSequence {
		d.parser.Reset()
	}
	d.parser.Advance(code)
}

func (d *decoder) print(character rune) {
	switch {
	case character < utf8.RuneSelf:
		if d.lineDrawing[d.activeSet] {
			if drawn, found := vt.SpecialDrawing[byte(character)]; found {
				character, _ = utf8.DecodeRuneInString(drawn)
			}
		}
	case !unicode.IsGraphic(character): // controls, and the characters that reorder or hide text
		return
	case unicode.IsMark(character):
		if d.marks++; d.marks <= maxMarks {
			d.display.print(character)
		}
		return
	}
	d.marks = 0
	d.display.print(character)
}

func (d *decoder) control(code byte) {
	switch code {
	case ansi.BS, ansi.HT, ansi.CR:
		d.display.control(code)
	case ansi.LF, ansi.VT, ansi.FF:
		// A stray switch to line drawing garbles one line at most.
		d.lineDrawing[0], d.activeSet = false, 0
		d.display.control(ansi.LF)
	case ansi.SO:
		d.activeSet = 1
	case ansi.SI:
		d.activeSet = 0
	}
}

func (d *decoder) escape(command ansi.Cmd) {
	switch command.Intermediate() {
	case '(', ')':
		d.lineDrawing[command.Intermediate()-'('] = command.Final() == '0'
	case 0:
		if command.Final() == 'c' {
			d.lineDrawing, d.activeSet = [2]bool{}, 0
		}
		d.perform(allowedEscape(command.Final()))
	}
}

func (d *decoder) controlSequence(command ansi.Cmd, params ansi.Params) {
	d.perform(allowed(command, params))
}

func (d *decoder) perform(commands []sequence) {
	for _, command := range commands {
		d.display.perform(command)
	}
}
