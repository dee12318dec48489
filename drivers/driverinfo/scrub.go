package driverinfo

import (
	"cmp"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Hidden stands where a secret was.
const Hidden = "***"

var (
	urlUserinfo = regexp.MustCompile(`(://)[^\s/]*@`)
	urlQuery    = regexp.MustCompile(`(/[^\s?"']*\?)[^\s"']+`)
	// A long unbroken run of base64 is a config drive or a key, never an explanation.
	blob = regexp.MustCompile(`[A-Za-z0-9+/=]{200,}`)
)

// Hide replaces the secrets, also where they are escaped for a URL, a string literal or HTML.
func Hide(text string, secrets ...string) string {
	// Longest first, or a secret that contains another would be left partly readable.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		literal := strconv.Quote(secret)
		for _, form := range []string{url.QueryEscape(secret), literal[1 : len(literal)-1], html.EscapeString(secret), secret} {
			pairs = append(pairs, form, Hidden)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Scrub makes a device's text fit for an error: one printable line of at most limit characters,
// without the secrets and without any URL's userinfo or query. A long text keeps both its ends,
// since a tool's complaint comes last.
func Scrub(text string, limit int, secrets ...string) string {
	text = urlUserinfo.ReplaceAllString(Hide(text, secrets...), "$1")
	text = urlQuery.ReplaceAllString(text, "${1}"+Hidden)
	text = blob.ReplaceAllString(text, Hidden)
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= limit {
		return string(runes)
	}
	tail := limit / 3
	return string(runes[:limit-tail-1]) + "…" + string(runes[len(runes)-tail:])
}
