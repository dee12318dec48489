// Package redact keeps secrets out of answers, logs, errors and the history. It is the only place that knows what a
// secret looks like.
//
// It finds a secret in two ways. By its shape: a URL's login or query, the value after a name such as rootpwd, a
// private key. Or as a known secret: a value that the caller names, such as a BMC's password, however it is escaped.
// Every function takes malformed input too, since that is what ends up in errors, and redacting twice changes nothing.
//
// Text and Value hide all that they find. AsIronic hides much less, for the clients that compare what they read with
// what they wrote. Restore undoes both, for a client that writes back what it read.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Mask stands where a secret was.
const Mask = "******"

// span is the place of a secret in a text.
type span struct{ from, to int }

// Text hides the secrets that have a shape, and the known ones. A known secret that could be an ordinary word is hidden
// only where the text calls it a password, since the text may be our own sentence.
func Text(text string, known ...string) string {
	return hide(text, append(shapesIn(text), knownIn(text, known, false)...))
}

// Quote is Text for another program's words, in which a known secret is also hidden if it is an uncommon word.
func Quote(text string, known ...string) string {
	return hide(text, append(shapesIn(text), knownIn(text, known, true)...))
}

// Line is Quote as one printable line of at most limit characters. A long text keeps both its ends, since a tool's
// complaint comes last.
func Line(text string, limit int, known ...string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, Quote(text, known...))
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= limit {
		return string(runes)
	}
	tail := limit / 3
	return string(runes[:limit-tail-1]) + "…" + string(runes[len(runes)-tail:])
}

// Error is Text for an error, which may be nil. errors.Is and errors.As still find the cause.
func Error(err error, known ...string) error {
	if err == nil {
		return nil
	}
	if text := Text(err.Error(), known...); text != err.Error() {
		return redactedError{text: text, cause: err}
	}
	return err
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

func hide(text string, secrets []span) string {
	if len(secrets) == 0 {
		return text
	}
	var out strings.Builder
	shown := 0
	for _, secret := range merged(secrets) {
		out.WriteString(text[shown:secret.from])
		out.WriteString(Mask)
		shown = secret.to
	}
	return out.String() + text[shown:]
}

// merged sorts spans, drops the empty ones and joins those that touch.
func merged(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var joined []span
	for _, next := range spans {
		switch last := len(joined) - 1; {
		case next.from >= next.to:
		case last >= 0 && next.from <= joined[last].to:
			joined[last].to = max(joined[last].to, next.to)
		default:
			joined = append(joined, next)
		}
	}
	return joined
}

const (
	spaces = " \t\r\n"
	// closers may follow a value without being part of it.
	closers = `.,;:)]}'"\`
)

// indexAny returns the position of the first of chars at or after from, or else the end of the text.
func indexAny(text string, from int, chars string) int {
	if at := strings.IndexAny(text[from:], chars); at >= 0 {
		return from + at
	}
	return len(text)
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }
func hasDigit(text string) bool  { return strings.ContainsAny(text, "0123456789") }
