package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shape is a kind of secret that gives itself away.
type shape struct {
	// hint is in every text that the pattern matches. Looking for it first spares nearly all texts the pattern.
	hint string
	// pattern captures the secret in its first group.
	pattern *regexp.Regexp
	// confirm, if set, is asked about what was captured.
	confirm func(string) bool
}

var shapes = []shape{
	// The boot service's URLs, which lead to an agent's token or a config drive.
	{"media", regexp.MustCompile(`/media\\?/([0-9a-f]{32})\b`), nil},
	{"firmware", regexp.MustCompile(`/firmware\\?/[-0-9a-f]{36}\\?/([0-9a-f]{32})\b`), nil},
	// The query of a relative URL, as HTTP libraries quote it.
	{"?", regexp.MustCompile(`/[^\s?"']*\?([^\s"'=]*=[^\s"']*[^\s"'.,;:)\]}\\])`), isSecretQuery},
	{"%", regexp.MustCompile(`(?i)%(?:25)?3A%(?:25)?2F%(?:25)?2F([^\s"']+)`), isEscapedSecretURL},
	{"data:", regexp.MustCompile(`\bdata:[-\w/+;=.]*,([^\s"']+)`), nil},
	{"asic ", regexp.MustCompile(`[Bb]asic ([A-Za-z0-9+/]{4,}=*)`), isBasicLogin},
	{"earer ", regexp.MustCompile(`[Bb]earer ([-\w.~+/]{7,}[-\w]=*)`), isDistinctive},
	{"eyJ", regexp.MustCompile(`\b(eyJ[-\w]{8,}\.[-\w]{8,}\.[-\w]*)`), nil},
	{"PRIVATE KEY", regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$))`), nil},
	{" AAAA", regexp.MustCompile(`(?:ssh|ecdsa)-\S+ (AAAA[A-Za-z0-9+/]+=*)`), nil},
	// A hash of a password, in the form of crypt(3).
	{"$", regexp.MustCompile(`(\$(?:[156y]|2[abxy]|apr1)\$[\w./$=]{8,})`), nil},
	// What net/url says of a URL whose password is not escaped.
	{"invalid port", regexp.MustCompile(`invalid port \\?":([^"]*[^"\\])\\?" after host`), nil},
}

var (
	// These capture a name and then its value.
	commandOption = regexp.MustCompile(`(?:^|\s)--([-\w]+) +("[^"]*"|'[^']*'|[^\s-]\S*)`)
	xmlElement    = regexp.MustCompile(`<([-\w:]+)>([^<]+)</`)
	quotedAfter   = regexp.MustCompile(`(?i)(password|passphrase|token) +["']([^"']+)["']`)
)

// shapesIn finds the secrets that need not be known. The spans may overlap.
func shapesIn(text string) []span {
	const shortest = 5
	if len(text) < shortest {
		return nil
	}
	found := slices.Concat(urlSecretsIn(text), bareLoginsIn(text), assignmentsIn(text))
	for _, kind := range shapes {
		if !strings.Contains(text, kind.hint) {
			continue
		}
		for _, match := range kind.pattern.FindAllStringSubmatchIndex(text, -1) {
			if kind.confirm == nil || kind.confirm(text[match[2]:match[3]]) {
				found = append(found, span{match[2], match[3]})
			}
		}
	}
	found = append(found, namedBy(xmlElement, text, strings.Contains(text, "</"))...)
	found = append(found, namedBy(quotedAfter, text, strings.Contains(text, ` "`) || strings.Contains(text, ` '`))...)
	for _, value := range namedBy(commandOption, text, strings.Contains(text, "--")) {
		// Our own sentences name options too, and go on with an ordinary word.
		if word := text[value.from:value.to]; isQuote(word[0]) || hasDigit(word) || isDistinctive(word) {
			found = append(found, value)
		}
	}
	return append(found, blobsIn(text)...)
}

func namedBy(pattern *regexp.Regexp, text string, hinted bool) (found []span) {
	if !hinted {
		return nil
	}
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if NamesSecret(text[match[2]:match[3]]) {
			found = append(found, span{match[4], match[5]})
		}
	}
	return found
}

var bareLogin = regexp.MustCompile(`(?:^|[\s"'=(,]|//)([^\s"'=:@/\\(,\[]+:[^\s"]+)@[\w\[:]`)

// bareLoginsIn finds logins without a scheme, as in a proxy's address or an iSCSI root.
func bareLoginsIn(text string) (found []span) {
	if !strings.Contains(text, "@") {
		return nil
	}
	for _, match := range bareLogin.FindAllStringSubmatchIndex(text, -1) {
		login := text[match[2]:match[3]]
		if !afterScheme.MatchString(login) && !isNoHost(text[match[3]+1:]) && !isAddress(authorityOf(login)) &&
			!strings.HasPrefix(login, "mailto:") && !strings.EqualFold(login, exampleLogin) {
			found = append(found, span{match[2], match[3]})
		}
	}
	return found
}

func isEscapedSecretURL(text string) bool {
	for range 2 {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
	}
	return strings.ContainsAny(text, "@?") || strings.Contains(text, "%40") || strings.Contains(text, "%3F") ||
		strings.Contains(text, "/media/")
}

func isBasicLogin(text string) bool { return strings.Contains(decodeText(text), ":") }

// blobsIn finds base64 that hides a secret's shape. It also finds long runs, which are a config drive or a key, and
// never an explanation.
func blobsIn(text string) (found []span) {
	const shortest, long = 20, 200
	for _, run := range base64Runs(text, shortest, "+/") {
		blob := text[run.from:run.to]
		if !strings.ContainsFunc(blob, unicode.IsUpper) || !strings.ContainsFunc(blob, unicode.IsLower) {
			continue
		}
		if len(blob) >= long || len(shapesIn(decodeText(blob))) > 0 {
			found = append(found, withPadding(text, run))
		}
	}
	return found
}

// decodeText returns "" unless the base64 is that of a text.
func decodeText(encoded string) string {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || !utf8.Valid(decoded) {
		return ""
	}
	return string(decoded)
}

func withPadding(text string, run span) span {
	return span{run.from, len(text) - len(strings.TrimLeft(text[run.to:], "="))}
}

// base64Runs finds the runs of at least so many letters, digits and signs.
func base64Runs(text string, shortest int, signs string) (runs []span) {
	for from := 0; from+shortest <= len(text); {
		to := from
		for to < len(text) && (isAlphanumeric(text[to]) || strings.IndexByte(signs, text[to]) >= 0) {
			to++
		}
		if to-from >= shortest {
			runs = append(runs, span{from, to})
		}
		from = to + 1
	}
	return runs
}
