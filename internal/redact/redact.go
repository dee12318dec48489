// Package redact keeps secrets out of text that goes to a log, an error or the history.
//
// A secret is a value that the caller names, such as a password, or a part of a URL that may grant access: its
// userinfo and its query. Every function takes malformed input too, since that is what ends up in errors.
// The masking of JSON by its keys, which is a rule of Ironic's API, is model.Mask.
package redact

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

// hidden stands where a secret was.
const hidden = "***"

var (
	urlUserinfo = regexp.MustCompile(`(://)[^\s/]*@`)
	urlPath     = regexp.MustCompile(`(://[^\s/"']+/)[^\s"']+`)
	urlQuery    = regexp.MustCompile(`(/[^\s?"']*\?)[^\s"']+`)
	// A long unbroken run of base64 is a config drive or a key, never an explanation.
	blob = regexp.MustCompile(`[A-Za-z0-9+/=]{200,}`)
)

// Secrets hides the secrets in text, also where they are escaped for a URL, a string literal or HTML.
func Secrets(text string, secrets ...string) string { return SecretsAs(hidden, text, secrets) }

// SecretsAs is Secrets with the caller's own mask.
func SecretsAs(mask, text string, secrets []string) string {
	// Longest first, or a secret that contains another would be left partly readable.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret == "" {
			continue
		}
		literal := strconv.Quote(secret)
		literal = literal[1 : len(literal)-1]
		for _, form := range []string{url.QueryEscape(secret), literal, html.EscapeString(secret), secret} {
			pairs = append(pairs, form, mask)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// URLPaths hides all that follows the host of each URL in text. It is for URLs whose path is the secret.
func URLPaths(text string) string { return urlPath.ReplaceAllString(text, "${1}"+hidden) }

// Line makes another program's text fit for an error: one printable line of at most limit characters, without the
// secrets and without any URL's userinfo or query. A long text keeps both its ends, since a tool's complaint comes
// last.
func Line(text string, limit int, secrets ...string) string {
	text = urlUserinfo.ReplaceAllString(Secrets(text, secrets...), "$1")
	text = urlQuery.ReplaceAllString(text, "${1}"+hidden)
	text = blob.ReplaceAllString(text, hidden)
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
