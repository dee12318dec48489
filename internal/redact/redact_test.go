package redact

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a\x00b\r\n\u202ec":                            "a b c",
		`p"&w, p%22%26w, p\"&w, p&#34;&amp;w, p"&word`: "***, ***, ***, ***, ***",
		"get https://u:x@host/a.img?sig=1 failed":      "get https://host/a.img?*** failed",
		"with url: /a.img?sig=1 (timeout)":             "with url: /a.img?*** (timeout)",
		"drive " + strings.Repeat("H4sI", 99):          "drive ***",
		"ran " + strings.Repeat("é ", 99) + "no space": "ran é é é é é é é é é é é é é …é é é no space",
	} {
		require.Equal(t, want, strings.Replace(Line(text, 46, `p"&w`, "", `p"&word`), "… ", "…", 1))
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\xff http://a:b@c/?d\n", "")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "Zq7-Xk2"
		text := Line(before+" "+secret+" "+after, 100, secret)
		require.NotContains(t, text, secret)
		require.True(t, utf8.ValidString(text))
		require.LessOrEqual(t, utf8.RuneCountInString(text), 100)
		require.False(t, strings.ContainsFunc(text, unicode.IsControl))
	})
}

func TestURL(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		"https://u:pw@host:8/a@b?sig=x#y": "https://host:8/a@b",
		"http://[fd00::1]:80/a?x":         "http://[fd00::1]:80/a",
		"http://u:p/w@host/a":             "http://host/a",
		"http://u:12/w@host/a":            "http://host/a",
		"http://u:p%w@host/a?sig=x":       "http://host/a",
		"http://u:p?w@host/a":             "http://...",
		"http://u:12?w@host/a":            "http://...",
		"u:pw@host/a?sig=x":               "host/a",
		"file:///srv/a":                   "file:///srv/a",
	} {
		assert.Equal(t, want, URL(raw))
	}
}

func FuzzURL(f *testing.F) {
	for _, seed := range []string{"", "p/w", "#", "?", "12/", "%", "@", " "} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, password, query string) {
		if strings.Contains(password, "@") && strings.ContainsAny(password, "/?#") {
			t.Skip("such a password reads as a valid URL of another host")
		}
		assert.NotContains(t, URL("http://user:"+password+"SECRET@host/path?"+query+"SECRET"), "SECRET")
	})
}

func TestAddress(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "***@bmc/a", Address("https://u:p@s/s?@bmc/a?key=x"))
	assert.Equal(t, "https://bmc:x", Address("https://bmc:x"))
}

func TestURLPaths(t *testing.T) {
	t.Parallel()
	assert.Equal(t, `no "http://host:8/***" at /redfish/v1`, URLPaths(`no "http://host:8/media/a/b?c" at /redfish/v1`))
}

func TestSecretsInURL(t *testing.T) {
	t.Parallel()
	assert.Equal(t, []string{"u:p%40w", "p@w", "sig=x"}, SecretsInURL("https://u:p%40w@host/a?sig=x"))
	assert.Empty(t, SecretsInURL("https://host/a"))
}

func TestHTTPError(t *testing.T) {
	t.Parallel()
	failed := func(cause error) error {
		return HTTPError(&url.Error{Op: "Get", URL: "http://host/SECRET", Err: cause})
	}
	err := failed(fmt.Errorf(`realm "//u:SECRET@host/a?b='SECRET": %w`, io.EOF))
	assert.EqualError(t, err, `realm "//host/a": EOF`)
	assert.ErrorIs(t, err, io.EOF)
	err = failed(errors.New(`failed to parse Location header "/%zz/SECRET"`))
	assert.EqualError(t, err, "the server redirected to a malformed URL")
}
