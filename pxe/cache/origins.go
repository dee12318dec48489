package cache

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unironic/internal/openfiles"
	"unironic/internal/redact"
)

// origins opens URLs, and holds the rules for which may be opened.
type origins struct {
	client  *http.Client
	roots   []fileRoot
	stall   time.Duration
	sockets *openfiles.Gate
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
	return &origins{client: client, roots: roots, stall: cfg.StallTimeout, sockets: cfg.Sockets}, nil
}

func (o *origins) parse(raw string) (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(raw))
	if err != nil {
		// url.Parse's error would quote the URL, credentials included.
		return nil, fmt.Errorf("%q is not a valid URL: check the port, and percent-encode special characters",
			redact.URL(raw))
	}
	switch target.Scheme {
	case "http", "https":
		if target.Hostname() == "" {
			return nil, fmt.Errorf("the URL %q names no host", redact.URL(raw))
		}
		return target, nil
	case "file":
		if err := o.checkFile(target); err != nil {
			return nil, fmt.Errorf("%s: %w", redact.URL(raw), err)
		}
		return target, nil
	default:
		return nil, fmt.Errorf("%q is not an http://, https:// or file:// URL", redact.URL(raw))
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
		got, err = o.getInTurn(ctx, target, ask)
	}
	if err != nil {
		return answer{}, fmt.Errorf("fetch %s: %w", redact.URL(raw), err)
	}
	return got, nil
}
