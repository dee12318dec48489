package sshconsole

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// maxLine is how much of a line is looked at, on either side of a prompt.
	maxLine = 256
	// maxTyped is how much input is remembered, to know the shell's echo of it.
	maxTyped = 4 << 10
)

// shellWatch looks in the output for the BMC's shell, which comes back by itself on some resets and timeouts.
//
// A machine may print the prompt too, so what follows decides. The shell prints nothing more, or echoes our input.
// Until that is known, the prompt and its line are held back and nothing may be typed.
type shellWatch struct {
	// prompt is empty where there is no shell.
	prompt    string
	farewells []string

	// passed is the end of the output that has been let through, and held is what waits.
	passed, held []byte
	typed        []byte
	// doubtful means that a prompt may have been the shell's. The output is still worth having, but typing is not safe.
	doubtful bool
}

// scan returns the output that is the machine's, and whether the console has closed.
func (w *shellWatch) scan(chunk []byte) (output []byte, closed bool) {
	if w.prompt == "" {
		return chunk, false
	}
	text, fresh := slices.Concat(w.passed, w.held, chunk), len(w.passed)
	end := len(text)
	for _, farewell := range w.farewells {
		if at := indexFrom(text, farewell, fresh-len(farewell)+1); at >= 0 && startsLine(text[:at]) {
			return text[fresh:max(fresh, at)], true
		}
	}
	for at := indexFrom(text, w.prompt, fresh-len(w.prompt)+1); at >= 0; at = indexFrom(text, w.prompt, at+1) {
		rest := text[at+len(w.prompt):]
		lineEnd := bytes.IndexAny(rest[:min(len(rest), maxLine)], "\r\n")
		if lineEnd < 0 && len(rest) < maxLine {
			end = max(fresh, at)
			break
		}
		// A shell would follow a whole line with a new prompt, unless the line is a message of its own.
		if lineEnd >= 0 {
			w.doubtful = w.doubtful || (startsLine(text[:at]) && w.isEcho(rest[:lineEnd]))
		} else {
			w.doubtful = w.doubtful || startsLine(text[:at]) || w.isEcho(rest[:maxLine])
		}
	}
	w.passed, w.held = bytes.Clone(lastBytes(text[:end], maxLine)), bytes.Clone(text[end:])
	return text[fresh:end], false
}

// waiting reports whether a prompt's line is unfinished.
func (w *shellWatch) waiting() bool { return len(w.held) > 0 }

// settle judges the unfinished line, once it has stayed so for a while. Its results are those of scan.
func (w *shellWatch) settle() (output []byte, closed bool) {
	text := slices.Concat(w.passed, w.held)
	at := indexFrom(text, w.prompt, len(w.passed)-len(w.prompt)+1)
	rest, alone := text[at+len(w.prompt):], startsLine(text[:at])
	switch {
	case bytes.Contains(rest, []byte(w.prompt)):
		return nil, true
	case !alone && bytes.HasSuffix(w.typed, text[at:]): // Somebody has typed the prompt, as in "<filesystem>".
	case w.isEcho(rest):
		return nil, true
	case alone:
		w.doubtful = true
	}
	output, w.passed, w.held = w.held, lastBytes(text, maxLine), nil
	return output, false
}

func (w *shellWatch) noteTyped(keys []byte) { w.typed = lastBytes(append(w.typed, keys...), maxTyped) }

// isEcho reports whether the text after a prompt is blank, or starts like something that was typed.
func (w *shellWatch) isEcho(rest []byte) bool {
	const enough = 8
	shown := visible(rest)
	return strings.Contains(string(w.typed), shown[:min(len(shown), enough)])
}

// startsLine reports whether what comes after the text is the first thing on its line.
func startsLine(before []byte) bool {
	before = lastBytes(before, maxLine)
	return visible(before[bytes.LastIndexAny(before, "\r\n")+1:]) == ""
}

func indexFrom(text []byte, word string, from int) int {
	from = max(0, from)
	if at := bytes.Index(text[from:], []byte(word)); at >= 0 {
		return from + at
	}
	return -1
}
