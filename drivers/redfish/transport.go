package redfish

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unironic/drivers"
	"unironic/internal/openfiles"
)

const (
	maxAnswer    = 4 << 20
	smallAnswer  = 256 << 10
	maxHeaders   = 64 << 10
	maxRedirects = 3
)

// transport is the HTTP client that all BMCs share. It uses no proxy, and a new connection for each request: some BMCs
// drop a reused one, and an idle BMC then costs no socket.
type transport struct {
	http        *http.Transport
	authorities caCache
	observe     drivers.CallObserver
	timeouts    Timeouts
	sockets     *openfiles.Gate
}

// Timeouts bound one HTTP request. Read and Write start once the connection is made.
type Timeouts struct {
	Connect time.Duration
	// Read is also for logging in and out.
	Read time.Duration
	// Write starts again with each part of an upload that the BMC takes.
	Write time.Duration
}

// WithDefaults fills in those that are zero. None is shorter than Ironic's.
func (t Timeouts) WithDefaults() Timeouts {
	return Timeouts{
		Connect: cmp.Or(t.Connect, 30*time.Second), Read: cmp.Or(t.Read, time.Minute),
		Write: cmp.Or(t.Write, 3*time.Minute),
	}
}

type request struct {
	method string
	link   string
	body   any
	etag   string
	// file makes the request a multipart upload, with body as its parameters.
	file *upload
	// loginOrLogout selects the shorter timeout of a read.
	loginOrLogout bool
	// maxAnswer, if set, replaces the usual limit.
	maxAnswer int
	// awaitRoom, if set, is called before more than smallAnswer bytes are read.
	awaitRoom func(context.Context) error
}

// credential is what one request carries: a token, the password, or nothing.
type credential struct {
	token string
	basic bool
}

type answer struct {
	status int
	header http.Header
	body   []byte
	// path is where the answer came from, after redirects.
	path string
	// tls is nil for plain HTTP.
	tls *tls.ConnectionState
}

func (a *answer) ok() bool { return a.status/100 == 2 }

// dialKey passes a request's own dial function through the shared transport, which would otherwise
// know neither the node's TLS settings nor that the request was cancelled.
type dialKey struct{}

type dialFunc func(address string) (net.Conn, error)

func newTransport() *transport {
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		return ctx.Value(dialKey{}).(dialFunc)(address) //nolint:forcetypeassert // roundTrip always sets it.
	}
	return &transport{
		timeouts: Timeouts{}.WithDefaults(),
		http: &http.Transport{
			DialContext:            dial,
			DialTLSContext:         dial,
			DisableKeepAlives:      true,
			DisableCompression:     true,
			MaxResponseHeaderBytes: maxHeaders,
		},
	}
}

func (t *transport) dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: t.timeouts.Connect}).DialContext(ctx, "tcp", address)
	if err != nil || config == nil {
		return conn, err
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// send returns the BMC's answer whatever its status. It follows redirects with the same method
// and body, since older Supermicro and HPE BMCs redirect writes to the same path plus a slash.
func (t *transport) send(ctx context.Context, to access, as credential, r request) (*answer, error) {
	payload, err := encodeBody(r)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	header := requestHeader(r, payload)
	target, err := follow(to.origin(), r.link)
	if err != nil {
		return nil, err
	}
	for redirects := 0; redirects <= maxRedirects; {
		var got *answer
		err := t.sockets.Do(ctx, target.Host, func(ctx context.Context, turn *openfiles.Turn) (err error) {
			if isLogout := r.loginOrLogout && r.method == http.MethodDelete; r.method != http.MethodGet && !isLogout {
				if err := turn.Keep(); err != nil {
					return err
				}
			}
			started := time.Now()
			got, err = t.roundTrip(ctx, to, as, r, target, header, payload)
			t.observe.Ended(ctx, started, observedError(r.method, got, err))
			return err
		})
		if openfiles.IsShortage(err) && !errors.Is(err, drivers.ErrUnreachable) {
			return nil, fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
		} else if err != nil {
			return nil, err
		}
		// HPE Gen10 Plus refuses "identity" for some resources.
		if got.status == http.StatusNotAcceptable && header.Get("Accept-Encoding") != "" {
			header.Del("Accept-Encoding")
			continue
		}
		location := got.header.Get("Location")
		if got.status/100 != 3 || location == "" {
			return got, nil
		}
		if target, err = follow(target, location); err != nil {
			return nil, err
		}
		if r.method != http.MethodGet {
			// A web login page answers 200 to anything, which must not pass for success.
			if !strings.HasPrefix(normalPath(target.Path), normalPath(to.root)) &&
				normalPath(target.Path) != normalPath(got.path) {
				return got, nil
			}
			if got.status == http.StatusSeeOther { // The write is done, and this is where its result is.
				got.status = http.StatusOK
				return got, nil
			}
		}
		redirects++
	}
	return nil, errors.New("the BMC redirects in a loop")
}

// observedError is the error, if any, to report to the observer for one exchange. It quotes nothing from the BMC.
func observedError(method string, got *answer, err error) error {
	if err == nil && got.status >= http.StatusBadRequest {
		return cmp.Or(newRefusal(method, got).kind, errors.New(http.StatusText(got.status)))
	}
	return err
}

func requestHeader(r request, payload requestBody) http.Header {
	header := http.Header{
		"Accept": {"application/json"},
		// Compression changes the ETag on iDRAC10 and others.
		"Accept-Encoding": {"identity"},
		"OData-Version":   {"4.0"},
		"User-Agent":      {"unironic"},
	}
	if payload.contentType != "" {
		header.Set("Content-Type", payload.contentType)
	}
	if r.etag != "" {
		header.Set("If-Match", r.etag)
	}
	return header
}

// follow resolves a link or redirect, which must stay on the same host and port. The one move
// allowed is from plain HTTP's port to HTTPS's.
func follow(from *url.URL, link string) (*url.URL, error) {
	to, err := from.Parse(link)
	if err != nil {
		return nil, errors.New("the BMC gave a link that is no URL")
	}
	to.User = nil
	before, after := schemeAndPort(from), schemeAndPort(to)
	if !strings.EqualFold(to.Hostname(), from.Hostname()) ||
		(after != before && (before != "http:80" || after != "https:443")) {
		return nil, fmt.Errorf("the BMC points to %s://%s, and credentials go to no other host; "+
			"if that is this BMC, put it in driver_info %s",
			to.Scheme, to.Host, keyAddress)
	}
	return to, nil
}

func schemeAndPort(u *url.URL) string {
	if port := u.Port(); port != "" {
		return u.Scheme + ":" + port
	}
	return fmt.Sprintf("%s:%d", u.Scheme, defaultPorts[u.Scheme])
}

func (t *transport) roundTrip(
	ctx context.Context, to access, as credential, r request, target *url.URL, header http.Header, payload requestBody,
) (*answer, error) {
	var config *tls.Config
	if target.Scheme == "https" {
		var err error
		if config, err = t.authorities.tlsConfig(to.trust, to.host); err != nil {
			return nil, err
		}
	}
	limit := t.timeouts.Write
	if r.method == http.MethodGet || r.loginOrLogout {
		limit = t.timeouts.Read
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	sending := payload.start(r.method, t.timeouts.Connect, limit, cancel)
	defer sending.stop()
	dial := dialFunc(func(address string) (net.Conn, error) {
		conn, err := t.dial(ctx, address, config)
		if err != nil {
			return nil, err
		}
		sending.advance()
		if payload.image != nil {
			conn = newUploadConn(conn)
		}
		return conn, nil
	})

	outgoing, err := http.NewRequestWithContext(context.WithValue(ctx, dialKey{}, dial), r.method, target.String(),
		sending.body())
	if err != nil {
		return nil, fmt.Errorf("make the request: %w", err)
	}
	outgoing.Header, outgoing.ContentLength = header.Clone(), payload.size() // iDRAC refuses a chunked body.
	if as.token != "" {
		outgoing.Header.Set("X-Auth-Token", as.token)
	} else if as.basic {
		outgoing.SetBasicAuth(to.username, to.password)
	}
	response, err := t.http.RoundTrip(outgoing)
	if own, ok := errors.AsType[*imageError](context.Cause(ctx)); ok && err != nil {
		return nil, own
	} else if err != nil {
		return nil, t.noAnswer(ctx, err)
	}
	defer response.Body.Close()
	largest := cmp.Or(r.maxAnswer, maxAnswer)
	body, err := readAnswer(ctx, io.LimitReader(response.Body, int64(largest)+1), r.awaitRoom)
	if err != nil {
		return nil, t.noAnswer(ctx, err)
	}
	if len(body) > largest {
		return nil, fmt.Errorf("%w: %w", drivers.ErrUnreachable, oversizeError{response.StatusCode, largest})
	}
	return &answer{
		status: response.StatusCode, header: response.Header, body: body, path: target.EscapedPath(), tls: response.TLS,
	}, nil
}

func readAnswer(ctx context.Context, body io.Reader, awaitRoom func(context.Context) error) ([]byte, error) {
	if awaitRoom == nil {
		return io.ReadAll(body)
	}
	start, err := io.ReadAll(io.LimitReader(body, smallAnswer))
	if err != nil || len(start) < smallAnswer {
		return start, err
	}
	if err := awaitRoom(ctx); err != nil {
		return nil, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), body))
}

type oversizeError struct{ status, limit int }

func (e oversizeError) Error() string {
	return fmt.Sprintf("HTTP %d with more than %d MiB", e.status, e.limit>>20)
}

func (t *transport) noAnswer(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return contextError(ctx)
	}
	if advice := tlsAdvice(err); advice != "" {
		t.authorities.forget() // The operator may fix the CA file next, so read it again.
		return fmt.Errorf("%w; %s", err, advice)
	}
	return fmt.Errorf("%w: %w", drivers.ErrUnreachable, err)
}

func contextError(ctx context.Context) error {
	return fmt.Errorf("%w: %w", drivers.ErrUnreachable, context.Cause(ctx))
}
