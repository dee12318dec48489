package redact

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// URL returns a URL without its user, password, query and fragment. url.URL.Redacted would not do: it keeps the
// query, which holds a signed URL's signature, and it needs a URL that parses.
func URL(raw string) string {
	raw = strings.TrimSpace(raw)
	parsed, err := url.Parse(raw)
	if err == nil && (parsed.Host != "" || parsed.Scheme == "file") && !passwordParsedAsPort(parsed) {
		return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path, RawPath: parsed.RawPath}).String()
	}
	scheme, rest, found := strings.Cut(raw, "://")
	if found && !strings.ContainsAny(scheme, ":@?#") {
		scheme += "://"
	} else {
		scheme, rest = "", raw
	}
	at, query := strings.LastIndex(rest, "@"), strings.IndexAny(rest, "?#")
	switch {
	case query < 0:
		return scheme + rest[at+1:]
	case at < query:
		return scheme + rest[at+1:query]
	default: // Either a password holds "?" or a query holds "@", so no part is safe to show.
		return scheme + "..."
	}
}

// passwordParsedAsPort spots user:123/abc@host, whose unescaped password parses as a port and a path.
func passwordParsedAsPort(parsed *url.URL) bool {
	return parsed.User == nil && strings.HasSuffix(parsed.Host, ":"+parsed.Port()) &&
		strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@")
}

// Address is for a device's address that was refused. Unlike URL, it shows that there was a login, which may be the
// mistake, and it takes all before the last "@" for that login.
func Address(address string) string {
	if at := strings.LastIndex(address, "@"); at >= 0 {
		address = hidden + address[at:]
	}
	address, _, _ = strings.Cut(address, "?")
	return address
}

// SecretsInURL returns the parts of a URL that may grant access, to be hidden where a device repeats one alone.
func SecretsInURL(raw string) []string {
	parsed, err := url.Parse(raw)
	if err != nil {
		return nil
	}
	password, _ := parsed.User.Password()
	parts := []string{parsed.User.String(), password, parsed.RawQuery}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// queryOrUserinfo also matches in a relative URL, which a server may have sent in a header.
var queryOrUserinfo = regexp.MustCompile(`\?[^\s"]*|[^/\s"]*:[^/\s"]*@`)

// HTTPError returns an HTTP client's error without the request's URL, and without the userinfo and query of any
// other URL that it quotes. errors.Is and errors.As still find the cause.
func HTTPError(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if strings.Contains(err.Error(), "Location header") { // net/http has no type for this error.
		return errors.New("the server redirected to a malformed URL")
	}
	return redactedError{text: queryOrUserinfo.ReplaceAllString(err.Error(), ""), cause: err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
