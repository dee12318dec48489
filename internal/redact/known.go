package redact

import (
	"encoding/base64"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A secret shorter than these is likely to stand in a text by chance: as a word, and inside one.
const shortestWord, shortestDistinctive = 4, 6

// escapes are the characters with which an escape begins.
const escapes = `%+\&`

// commonWords are default passwords that messages also use as words. Hiding one would garble the message, and give the
// password away.
var commonWords = []string{
	"password", "administrator", "secret", "default", "system", "redfish", "ironic", "server", "operator", "manager",
	"admin", "root", "user", "test", "pass", "login", "power", "node", "host", "boot", "ipmi", "dell", "none", "error",
}

// isDistinctive reports whether a text cannot be a word or a number of an ordinary sentence.
func isDistinctive(text string) bool {
	const longerThanWords = 14
	if len(text) < shortestDistinctive {
		return false
	}
	isWord := !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }) &&
		(text[1:] == strings.ToLower(text[1:]) || text == strings.ToUpper(text) && len(text) <= len("PASSWORD"))
	isNumber := strings.Trim(text, "0123456789") == "" && len(text) < 8
	return len(text) >= longerThanWords || !isWord && !isNumber
}

// calledPassword matches the end of a text that announces a password.
var calledPassword = regexp.MustCompile(
	`(?i)(?:(?:password|passwd|passphrase|secret|token|credentials?)(?: is| was|\\?["']?:)? \\?["'(]?|[a-z]:)$`)

// knownIn finds the known secrets. With uncommonWords it also finds, as a whole word, one that is not distinctive.
func knownIn(text string, known []string, uncommonWords bool) (found []span) {
	if len(known) == 0 {
		return nil
	}
	escaped := strings.ContainsAny(text, escapes)
	for _, secret := range known {
		if strings.Trim(secret, "*") == "" {
			continue
		}
		anywhere := isDistinctive(secret)
		asWord := uncommonWords && len(secret) >= shortestWord && !slices.Contains(commonWords, strings.ToLower(secret))
		for _, at := range occurrences(text, secret, escaped) {
			if anywhere || isWholeWord(text, at) && (asWord || isAnnounced(text, at)) {
				found = append(found, at)
			}
		}
	}
	return append(found, base64In(text, known)...)
}

func isWholeWord(text string, at span) bool {
	return (at.from == 0 || !isAlphanumeric(text[at.from-1])) && (at.to == len(text) || !isAlphanumeric(text[at.to]))
}

func isAnnounced(text string, at span) bool {
	const longestAnnouncement = 20
	return calledPassword.MatchString(text[max(0, at.from-longestAnnouncement):at.from])
}

func occurrences(text, secret string, escaped bool) (found []span) {
	for from := 0; from < len(text); from++ {
		if !escaped {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			from += at
		} else if text[from] != secret[0] && strings.IndexByte(escapes, text[from]) < 0 {
			continue
		}
		if length := matchEscaped(text[from:], secret); length > 0 {
			found = append(found, span{from, from + length})
			from += length - 1
		}
	}
	return found
}

// matchEscaped returns the length of the secret at the start of text, or 0. Each character may be escaped or not,
// because every encoder has its own idea of which need it.
func matchEscaped(text, secret string) int {
	if strings.HasPrefix(text, secret) {
		return len(secret)
	}
	// Each level of quoting doubles a backslash, so the secret's own are not counted.
	rest, hasBackslash := text, strings.Contains(secret, `\`)
	for secret = strings.ReplaceAll(secret, `\`, ""); secret != ""; {
		if rest == "" {
			return 0
		}
		plain, length := unescapeFirst(rest)
		switch maySkip := hasBackslash && len(rest) < len(text); {
		case length > 0 && strings.HasPrefix(secret, plain):
			rest, secret = rest[length:], secret[len(plain):]
		case maySkip && plain == `\`:
			rest = rest[length:]
		case rest[0] == secret[0]:
			rest, secret = rest[1:], secret[1:]
		case maySkip && rest[0] == '\\':
			rest = rest[1:]
		default:
			return 0
		}
	}
	return len(text) - len(rest)
}

// unescapeFirst reads an escape of a URL, of HTML or of a string literal. The length is 0 if text begins with none.
func unescapeFirst(text string) (plain string, length int) {
	const longestEscape = 12
	head := text[:min(len(text), longestEscape)]
	switch text[0] {
	case '+':
		return " ", 1
	case '%':
		for _, prefix := range []string{"%25", "%"} { // A URL inside a URL is escaped twice.
			if code, ok := hexAfter(head, prefix, 2); ok {
				return string([]byte{byte(code)}), len(prefix) + 2
			}
		}
	case '&':
		if end := strings.IndexByte(head, ';'); end > 0 {
			return html.UnescapeString(head[:end+1]), end + 1
		}
	case '\\':
		slashes := len(head) - len(strings.TrimLeft(head, `\`))
		plain, length = unescapeLiteral(text[slashes:])
		if length > 0 {
			return plain, slashes + length
		}
	}
	return "", 0
}

// unescapeLiteral reads what follows a backslash.
func unescapeLiteral(text string) (plain string, length int) {
	if code, ok := hexAfter(text, "u", 4); ok {
		if low, ok := hexAfter(text[5:], `\u`, 4); ok && utf16.IsSurrogate(code) {
			return string(utf16.DecodeRune(code, low)), 11
		}
		return string(code), 5
	}
	if code, ok := hexAfter(text, "x", 2); ok {
		return string([]byte{byte(code)}), 3
	}
	switch {
	case text == "" || text[0] >= utf8.RuneSelf || strings.IndexByte(escapes, text[0]) >= 0:
		return "", 0
	case strings.IndexByte("nrt", text[0]) >= 0:
		return string("\n\r\t"[strings.IndexByte("nrt", text[0])]), 1
	default:
		return text[:1], 1
	}
}

func hexAfter(text, prefix string, digits int) (rune, bool) {
	if !strings.HasPrefix(text, prefix) || len(text) < len(prefix)+digits {
		return 0, false
	}
	code, err := strconv.ParseUint(text[len(prefix):len(prefix)+digits], 16, 16)
	return rune(code), err == nil
}

var urlSafeToStandard = strings.NewReplacer("-", "+", "_", "/")

// base64In finds the runs of base64 that hold a known secret, alone or as in a Basic header.
func base64In(text string, known []string) (found []span) {
	const shortestRun, group = 8, 4
	for _, run := range base64Runs(text, shortestRun, "+/-_") {
		encoded := urlSafeToStandard.Replace(text[run.from:run.to])
		for skipped := range group { // The run may begin with something else.
			// A stray last character is an error, and leaves what came before it.
			decoded, _ := base64.RawStdEncoding.DecodeString(encoded[skipped:])
			if slices.ContainsFunc(known, func(secret string) bool { return holds(string(decoded), secret) }) {
				found = append(found, withPadding(text, run))
				break
			}
		}
	}
	return found
}

func holds(decoded, secret string) bool {
	const unlikelyByChance = 5
	return len(secret) >= unlikelyByChance && strings.Contains(decoded, secret) ||
		secret != "" && strings.HasSuffix(decoded, ":"+secret) && utf8.ValidString(decoded)
}
