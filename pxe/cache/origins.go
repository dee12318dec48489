package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// origins opens URLs, and holds the rules for which may be opened.
type origins struct {
	client *http.Client
	roots  []fileRoot
	stall  time.Duration
}

type request struct {
	unless        version // answer "unchanged" if the file still has this version
	firstByteOnly bool
}

type answer struct {
	body      io.ReadCloser
	size      int64 // negative when unknown
	version   version
	unchanged bool
}

func newOrigins(cfg Config) (*origins, error) {
	client, err := newClient(cfg.CAFile)
	if err != nil {
		return nil, err
	}
	roots, err := newFileRoots(cfg.FileRoots)
	if err != nil {
		return nil, err
	}
	return &origins{client: client, roots: roots, stall: cfg.StallTimeout}, nil
}

func (o *origins) parse(raw string) (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(raw))
	if err != nil {
		// The parser's own words quote the URL, credentials included.
		return nil, fmt.Errorf("%q is not a valid URL: check the port, and percent-encode special characters", Redact(raw))
	}
	switch target.Scheme {
	case "http", "https":
		if target.Hostname() == "" {
			return nil, fmt.Errorf("the URL %q names no host", Redact(raw))
		}
		return target, nil
	case "file":
		if err := o.checkFile(target); err != nil {
			return nil, fmt.Errorf("%s: %w", Redact(raw), err)
		}
		return target, nil
	default:
		return nil, fmt.Errorf("%q is not an http://, https:// or file:// URL", Redact(raw))
	}
}

func (o *origins) get(ctx context.Context, raw string, ask request) (answer, error) {
	target, err := o.parse(raw)
	if err != nil {
		return answer{}, err
	}
	var got answer
	if target.Scheme == "file" {
		got, err = o.getFile(ctx, target, ask)
	} else {
		got, err = o.getHTTP(ctx, target, ask)
	}
	if err != nil {
		return answer{}, fmt.Errorf("fetch %s: %w", Redact(raw), err)
	}
	return got, nil
}

// Redact returns url without its user, password, query and fragment. It works on malformed URLs too,
// since those are the ones that end up in errors.
func Redact(raw string) string {
	raw = strings.TrimSpace(raw)
	if parsed, err := url.Parse(raw); err == nil && (parsed.Host != "" || parsed.Scheme == "file") && !hidesPassword(parsed) {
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

// hidesPassword spots user:123/abc@host, whose unescaped password parses as a port and a path.
func hidesPassword(parsed *url.URL) bool {
	return parsed.User == nil && strings.HasSuffix(parsed.Host, ":"+parsed.Port()) &&
		strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@")
}

// withoutURL drops the layer of net/http's errors that quotes the whole URL.
func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if strings.Contains(err.Error(), "Location header") {
		return errors.New("the server redirected to a malformed URL")
	}
	return err
}
