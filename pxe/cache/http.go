package cache

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unironic/internal/authorities"
	"unironic/internal/redact"
)

const maxRedirects = 10

var errRedirect = errors.New("bad redirect")

func newClient(caFile string) (*http.Client, error) {
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		MaxIdleConns:    4,
		IdleConnTimeout: 30 * time.Second,
		// Some servers label initrd.gz as gzip-encoded; unpacking it would change the file.
		DisableCompression:     true,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if caFile != "" {
		pool, err := authorities.WithSystem(caFile)
		if err != nil {
			return nil, fmt.Errorf("set up TLS for downloads: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}, nil
}

// checkRedirect lets credentials go only to the scheme, host and port that they were written for.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("%w: more than %d in a row", errRedirect, maxRedirects)
	}
	if next.URL.Scheme != "http" && next.URL.Scheme != "https" {
		return fmt.Errorf("%w: to a %s URL", errRedirect, next.URL.Scheme)
	}
	next.Header.Del("Referer") // It would carry a signed URL's query.
	next.Header.Del("Authorization")
	if first := via[0].URL; next.URL.User == nil && next.URL.Scheme == first.Scheme &&
		strings.EqualFold(next.URL.Host, first.Host) {
		next.URL.User = first.User
	}
	return nil
}

func (o *origins) getHTTP(ctx context.Context, target *url.URL, ask request) (answer, error) {
	body := watchForStall(ctx, o.stall)
	req, err := http.NewRequestWithContext(body.ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		_ = body.Close()
		return answer{}, redact.HTTPError(err)
	}
	req.Header.Set("User-Agent", "unironic")
	if ask.unless.tag != "" {
		req.Header.Set("If-None-Match", ask.unless.tag)
	} else if ask.unless.modified != "" {
		req.Header.Set("If-Modified-Since", ask.unless.modified)
	}
	if ask.firstByteOnly {
		req.Header.Set("Range", "bytes=0-0")
	}
	resp, err := o.client.Do(req) //nolint:bodyclose // Closed through body.
	if err != nil {
		err = body.classify(redact.HTTPError(err, redact.Find(target.String())...))
		_ = body.Close()
		return answer{}, err
	}
	body.content = resp.Body

	got := answer{body: body, size: resp.ContentLength, version: versionOf(resp.Header)}
	switch status := resp.StatusCode; {
	case status == http.StatusOK, status == http.StatusPartialContent && ask.firstByteOnly:
		return got, nil
	case status == http.StatusNotModified && ask.unless.usable():
		if ask.unless.tag == "" && got.version.modified != "" && got.version.modified != ask.unless.modified {
			_ = body.Close() // An older file was put back, which If-Modified-Since does not count as a change.
			return o.getHTTP(ctx, target, request{})
		}
		got.unchanged = true
		return got, nil
	default:
		_ = body.Close()
		err := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
		if status >= http.StatusInternalServerError || status == http.StatusRequestTimeout ||
			status == http.StatusTooManyRequests {
			return answer{}, retryable{err}
		}
		return answer{}, err
	}
}

func versionOf(header http.Header) version {
	v := version{tag: header.Get("ETag"), modified: header.Get("Last-Modified")}
	modified, modifiedErr := http.ParseTime(v.modified)
	sent, sentErr := http.ParseTime(header.Get("Date"))
	v.exact = v.tag != "" || (modifiedErr == nil && sentErr == nil && sent.After(modified))
	return v
}

// watchedBody cancels its request when the origin stays silent for too long, before or after the headers.
type watchedBody struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	stall   time.Duration
	content io.ReadCloser
}

func watchForStall(ctx context.Context, stall time.Duration) *watchedBody {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", stall)) })
	return &watchedBody{ctx: ctx, cancel: cancel, timer: timer, stall: stall, content: http.NoBody}
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.content.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the download broke off: %w", b.classify(err))
	}
	return n, err
}

func (b *watchedBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	return b.content.Close()
}

// classify marks a transport's failure as retryable, unless waiting cannot fix it.
func (b *watchedBody) classify(err error) error {
	if cause := context.Cause(b.ctx); cause != nil {
		return retryable{cause}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, errRedirect) || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return retryable{err}
}
