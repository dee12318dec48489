package terminal

import "unicode/utf8"

// Filter makes a console's output fit for a person's terminal. It drops whatever would set the clipboard or the title,
// make the terminal answer, or change it in a way that Reset does not undo.
type Filter struct {
	decoder *decoder
	passed  []byte
}

// NewFilter returns a filter for one stream.
func NewFilter() *Filter {
	f := &Filter{}
	f.decoder = newDecoder(f)
	return f
}

// Pass returns what may be shown of the stream's next piece. The result is valid until the next call.
func (f *Filter) Pass(output []byte) []byte {
	f.passed = f.passed[:0]
	f.decoder.write(output)
	return f.passed
}

func (f *Filter) print(character rune)     { f.passed = utf8.AppendRune(f.passed, character) }
func (f *Filter) control(code byte)        { f.passed = append(f.passed, code) }
func (f *Filter) perform(command sequence) { f.passed = append(f.passed, command.text...) }
