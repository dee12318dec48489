package redact

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

// exampleLogin is how our messages show the form of a URL.
const exampleLogin = "user:password"

var (
	// JSON may escape the slashes.
	afterScheme = regexp.MustCompile(`:\\*/\\*/`)
	hostAndPort = regexp.MustCompile(`^(?:\[[^\]]*\]|[-\w.]*)(?::\d*)?$`)
	dottedName  = regexp.MustCompile(`^[-\w]+(?:\.[-\w]+)+$`)
	// harmlessQuery is one that cannot grant access.
	harmlessQuery = regexp.MustCompile(
		`^(?:(?:(?:id|page|limit|v|version)=[\d.]{1,9}|node_uuid=[-0-9a-f]{36}|sslmode=[-a-z]+)(?:&|$))*$`)
	urlPath = regexp.MustCompile(`(://[^\s/"']+/)[^\s"']+`)
)

// urlSecretsIn finds the login and the query of each URL. The user is hidden too, since it may be a token.
func urlSecretsIn(text string) (found []span) {
	if !strings.Contains(text, ":/") && !strings.Contains(text, `:\`) {
		return nil
	}
	end := 0
	for _, separator := range afterScheme.FindAllStringIndex(text, -1) {
		if separator[0] < end {
			continue // It is inside the last URL.
		}
		var login, query span
		login, query, end = splitURL(text, separator[0], separator[1])
		if !strings.EqualFold(text[login.from:login.to], exampleLogin) {
			found = append(found, login)
		}
		if isSecretQuery(text[query.from:query.to]) {
			found = append(found, query)
		}
	}
	return found
}

func isSecretQuery(query string) bool { return !harmlessQuery.MatchString(query) }

// splitURL reads the URL whose scheme ends at colon, and whose login or host begins at start. People paste passwords
// without escaping them, so one may hold any character. In doubt, more is taken for the login.
func splitURL(text string, colon, start int) (login, query span, end int) {
	before := strings.TrimRightFunc(text[:colon], func(r rune) bool {
		return r < 0x80 && (isAlphanumeric(byte(r)) || r == '+' || r == '-')
	})
	stops := spaces + `"<>`
	if strings.HasSuffix(before, "'") {
		stops += "'"
	}
	host := start
	end = indexAny(text, start, stops)
	for {
		host = hostAfterLogin(text, host, end, host > start)
		at := loginGoesOn(text, start, host, end, before == "")
		if at < 0 {
			break
		}
		host, end = at+1, indexAny(text, at, stops)
	}
	login = span{start, max(start, host-1)}
	end = host + len(strings.TrimRight(text[host:end], closers))
	if strings.Contains(text[start:host], "?") && strings.ContainsAny(authorityOf(text[host:end]), "&=") {
		return span{start, end}, span{}, end // The @ was in the query after all.
	}
	if mark := indexAny(text[:end], host, "?#"); mark < end && !strings.HasPrefix(text[mark:], "#/") {
		query = span{mark + 1, end}
		if text[mark] == '#' && !strings.Contains(text[mark:end], "=") {
			query = span{} // A place in a page.
		}
	}
	return login, query, end
}

// hostAfterLogin returns the position after the @ that ends a login within text[from:to], or else from.
func hostAfterLogin(text string, from, to int, inLogin bool) int {
	nested := strings.Contains(text[from:to], "://")
	for {
		at := indexAny(text[:to], from, "@")
		if at == to || isNoHost(text[at+1:]) {
			return from
		}
		// An @ in the path or query of what can only be a host does not end a login.
		if authority := authorityOf(text[from:at]); len(authority) < at-from && !nested &&
			(isAddress(authority) || !inLogin && (authority == "" || dottedName.MatchString(authority))) {
			return from
		}
		from, inLogin = at+1, true
	}
}

// loginGoesOn returns the position of a later @, if the URL seems to end inside a password that has a space or a
// quote. Otherwise it returns -1. alone means that the text begins with the URL.
func loginGoesOn(text string, start, host, end int, alone bool) int {
	const longestRest = 100
	authority := authorityOf(strings.TrimRight(text[host:end], closers))
	if isAddress(authority) || !strings.Contains(text[start:end], ":") {
		return -1
	}
	ahead, _, _ := strings.Cut(text[end:min(len(text), end+longestRest)], "://")
	for at := range indexAny(ahead, 0, "\r\n") {
		after := text[end+at+1:]
		if ahead[at] != '@' || isNoHost(after) {
			continue
		}
		next := indexAny(after, 0, spaces+`"/?`)
		if next > 0 && hostAndPort.MatchString(after[:next]) && (!hostAndPort.MatchString(authority) ||
			strings.HasPrefix(after[next:], "/") || alone && next == len(after)) {
			return end + at
		}
	}
	return -1
}

func authorityOf(text string) string { return text[:indexAny(text, 0, `/?#\`)] }

// isAddress reports whether an authority is an IP address, with or without a port.
func isAddress(authority string) bool {
	if _, err := netip.ParseAddrPort(authority); err == nil {
		return true
	}
	_, err := netip.ParseAddr(strings.Trim(authority, "[]"))
	return err == nil
}

var digestOrAnnotation = regexp.MustCompile(
	`^(?:sha(?:256|512):|(?:odata\.(?:id|type|count|etag|context|nextLink)|` +
		`(?:Redfish|Message)\.[A-Z][a-z][A-Za-z]{3,})(?:$|[^-\w.]|\.(?:$|\s)))`)

// isNoHost reports whether what follows an @ is an image's digest or a Redfish annotation.
func isNoHost(text string) bool { return digestOrAnnotation.MatchString(text) }

// URL returns a URL without its login, query and fragment, to name a file in a message.
func URL(raw string) string {
	raw = strings.TrimSpace(raw)
	scheme, rest, found := strings.Cut(raw, "://")
	if scheme += "://"; !found || strings.ContainsAny(scheme[:len(scheme)-len("://")], ":@?#") {
		scheme, rest = "", raw
	}
	const anyScheme = "x://"
	login, _, _ := splitURL(anyScheme+rest, 1, len(anyScheme))
	rest = strings.TrimPrefix(rest[login.to-len(anyScheme):], "@")
	return Text(scheme + rest[:indexAny(rest, 0, "?#")])
}

// Address is for a device's address that was refused. Unlike URL, it shows that there was a login, which may be the
// mistake, and it takes all before the last "@" for that login.
func Address(address string) string {
	if at := strings.LastIndex(address, "@"); at >= 0 {
		address = Mask + address[at:]
	}
	address, _, _ = strings.Cut(address, "?")
	return address
}

// URLPaths hides all that follows the host of each URL in text. It is for URLs whose path is the secret.
func URLPaths(text string) string { return urlPath.ReplaceAllString(text, "${1}"+Mask) }

// HTTPError is Error for an HTTP client's error. It also drops the request's URL, whose secrets are then known ones.
func HTTPError(err error, known ...string) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err, known = withURL.Err, append(Find(withURL.URL), known...)
	}
	if strings.Contains(err.Error(), "Location header") { // net/http has no type for this error.
		return errors.New("the server redirected to a malformed URL")
	}
	return Error(err, known...)
}
