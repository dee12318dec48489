package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// secretWords mark a name as a secret's wherever they stand in it.
	secretWords = newWordSet(append([]string{
		"passwd", "pswd", "pwd", "passcode", "credential", "authorization", "cookie", "signature", "user_data",
		"userdata", "vendor_data", "config_drive", "httpheaders", "http_headers", "dockerconfig", "snmp_community",
	}, ironicWords...)...)
	// secretEndings do so as the name's last word, and secretSuffixes as the end of that word.
	secretEndings  = []string{"pass", "psk", "sig", "auth", "auths", "creds", "pin", "sas", "jwt", "bearer", "pat"}
	secretSuffixes = []string{"key", "keys", "pw", "rootpass", "userpass"}
	// harmlessEndings make a name one that only tells of a secret, such as secret-key-file.
	harmlessEndings = []string{"file", "path", "dir", "url", "type", "required", "length", "policy"}
	harmlessNames   = []string{"key", "keys", "sort_key"}
)

// NamesSecret reports whether a key, a parameter, a header or a path into an object is the name of a secret.
func NamesSecret(name string) bool {
	name = strings.TrimRight(strings.ToLower(name), "0123456789]}")
	lastWord := name[strings.LastIndexAny(name, "_-./[ ")+1:]
	if slices.Contains(harmlessEndings, lastWord) || slices.Contains(harmlessNames, name) {
		return false
	}
	return slices.Contains(secretEndings, lastWord) || secretWords.foundIn(name) ||
		slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(lastWord, suffix) })
}

// wordSet holds words under their first letter. Every key of every listed node is searched for dozens of them.
type wordSet [256][]string

func newWordSet(words ...string) *wordSet {
	var set wordSet
	for _, word := range words {
		set[word[0]] = append(set[word[0]], word)
	}
	return &set
}

func (set *wordSet) foundIn(text string) bool {
	for i := range len(text) - 1 {
		for _, word := range set[text[i]] {
			if word[1] == text[i+1] && strings.HasPrefix(text[i:], word) {
				return true
			}
		}
	}
	return false
}

// assignmentsIn finds the value of each secret's name, as kernel lines, headers, JSON, YAML and Python write it.
func assignmentsIn(text string) (found []span) {
	for at := indexAny(text, 0, "=:"); at < len(text); at = indexAny(text, at+1, "=:") {
		name := nameBefore(text, at)
		if name.from == name.to || !NamesSecret(text[name.from:name.to]) {
			continue
		}
		if value := valueAfter(text, name, at); value.from < value.to {
			found, at = append(found, value), value.to-1
		}
	}
	return found
}

// nameBefore returns the name that ends at a separator, apart from its closing quote.
func nameBefore(text string, separator int) span {
	const longest = 100
	earliest := max(0, separator-longest)
	to := earliest + len(strings.TrimRight(text[earliest:separator], ` "'\`))
	from := to
	for from > earliest && (isAlphanumeric(text[from-1]) || strings.IndexByte("_-.", text[from-1]) >= 0) {
		from--
	}
	return span{from, to}
}

// placeholder is what our advice has in place of a value.
var placeholder = regexp.MustCompile(`^(?:\$\{[A-Z_]+(?::\?)?}|PASSWORD(?:$|[\s.]))`)

func valueAfter(text string, name span, separator int) span {
	from := separator + 1
	// On a kernel line, a space after the sign ends an empty value.
	if text[separator] == ':' || name.to < separator {
		from = len(text) - len(strings.TrimLeft(text[from:], " \t"))
	}
	rest, lineEnd := text[from:], func() int { return indexAny(text, from, "\r\n") }
	if quote := openingQuote(rest); quote != "" {
		return span{from + len(quote), closingQuote(text, from+len(quote), quote)}
	}
	switch {
	case rest == "" || text[separator] == ':' && strings.HasPrefix(rest, "//"):
		return span{}
	case placeholder.MatchString(rest):
		return span{}
	case strings.HasPrefix(rest, Mask) && indexAny(rest, len(Mask), spaces+closers) == len(Mask):
		return span{from, from + len(Mask)}
	case (rest[0] == '{' || rest[0] == '[') && (text[separator] == '=' || name.to < separator):
		return span{from, closingBracket(text, from)}
	case text[separator] == '=' && name.from > 0 && name.to == separator && isQuote(text[name.from-1]):
		return span{from, closingQuote(text, from, text[name.from-1:name.from])} // "rootpwd=two words"
	case text[separator] == ':' && startsLineAmongOthers(text, name.from):
		return span{from, lineEnd()}
	}
	word := wordAt(text, from)
	if text[separator] == '=' {
		return word
	}
	return valueAfterColon(text, text[name.from:name.to], word)
}

// valueAfterColon tells a header's value from the rest of a sentence such as "wrong password: try again".
func valueAfterColon(text, name string, word span) span {
	const shortest, longestWord = 6, 40
	name, value := strings.ToLower(name), text[word.from:word.to]
	if len(value) > longestWord && value[0] != '/' || len(value) > longestKnown {
		return word
	}
	if scheme := strings.ToLower(value); word.to < len(text) && text[word.to] == ' ' &&
		(scheme == "basic" || scheme == "bearer" || scheme == "token") {
		return wordAt(text, word.to+1)
	}
	if strings.HasPrefix(name, "x-") || strings.HasSuffix(name, "cookie") || strings.HasSuffix(name, "authorization") ||
		len(value) >= shortest && hasDigit(value) && value[0] != '/' {
		return word
	}
	return span{}
}

func wordAt(text string, from int) span {
	end := indexAny(text, from, spaces)
	for end > from && end < len(text) && text[end-1] == '\\' { // The space is escaped.
		end = indexAny(text, end+1, spaces)
	}
	return span{from, from + len(strings.TrimRight(text[from:end], closers))}
}

// startsLineAmongOthers spots a key of YAML or a header.
func startsLineAmongOthers(text string, at int) bool {
	before := strings.TrimRight(text[:at], " -")
	return strings.HasSuffix(before, "\n") || before == "" && strings.Contains(text, "\n")
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// openingQuote includes the backslashes that it has inside another string.
func openingQuote(text string) string {
	if bare := strings.TrimLeft(text, `\`); bare != "" && isQuote(bare[0]) {
		return text[:len(text)-len(bare)+1]
	}
	return ""
}

// closingQuote skips an escaped quote, and one that the value goes on after.
func closingQuote(text string, from int, quote string) int {
	for {
		at := strings.Index(text[from:], quote)
		if at < 0 {
			return len(text)
		}
		at += from
		from = at + len(quote)
		if strings.HasPrefix(text[from:], `\''`) { // a shell's way to put a quote between quotes
			from += len(`\''`)
		} else if text[at-1] != '\\' && (from == len(text) || !isAlphanumeric(text[from])) {
			return at
		}
	}
}

func closingBracket(text string, from int) int {
	for depth := 0; from < len(text); from++ {
		switch text[from] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return max(wordAt(text, from).to, from+1)
			}
		}
	}
	return from
}
