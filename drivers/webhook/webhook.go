// Package webhook sends a GET request that an operator has configured, once.
//
// A hook's secret may be in its path, its query or a header, and its answer may repeat any of them. So an error names
// only the host, and no answer's body is read.
package webhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"unironic/internal/authorities"
	"unironic/internal/openfiles"
)

const (
	maxRedirects   = 30
	maxHeaderBytes = 64 << 10
)

// Request is one call.
type Request struct {
	URL     string
	Headers map[string]string
	// Proxies has the keys of Python's requests: SCHEME://HOST, SCHEME, all://HOST and all. Without a fitting one, the
	// environment decides.
	Proxies map[string]string
	Timeout time.Duration
	// CAFile holds authorities to trust beside the system's.
	CAFile string
	// Sockets, which may be nil, has the call wait for its socket.
	Sockets *openfiles.Gate
}

// Failure is a call that could not be sent, got no answer, or got a status of 400 or more.
type Failure struct {
	// Summary tells nothing of the request, not even its host.
	Summary   string
	Retryable bool
	// RetryAfter is the pause that the server asked for, or zero.
	RetryAfter time.Duration

	detail string
}

func (f *Failure) Error() string { return f.Summary + f.detail }

// Get returns nil, a *Failure, or an error of the caller's context or host.
func Get(ctx context.Context, call Request) error {
	request, err := newRequest(ctx, call)
	if err != nil {
		return err
	}
	transport, err := newTransport(call)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: transport, Timeout: call.Timeout, CheckRedirect: checkRedirect}
	return call.Sockets.Do(ctx, request.URL.Host, func(ctx context.Context, turn *openfiles.Turn) error {
		if err := turn.Keep(); err != nil {
			return err
		}
		response, err := client.Do(request.WithContext(ctx))
		if err != nil {
			return cmp.Or(ctx.Err(), unanswered(request.URL.Host, err))
		}
		defer response.Body.Close()
		return judge(request.URL.Host, response)
	})
}

// unescaped matches what a reported value may bring into a URL, and Python's requests would escape.
var unescaped = regexp.MustCompile("[^!-~]|[\"<>\\\\^`{|}]|%(?:[0-9A-Fa-f]{2})?")

func newRequest(ctx context.Context, call Request) (*http.Request, error) {
	address := unescaped.ReplaceAllStringFunc(call.URL, func(text string) string {
		if text[0] == '%' && len(text) > 1 {
			return text
		}
		return url.PathEscape(text)
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || (request.URL.Scheme != "http" && request.URL.Scheme != "https") || request.URL.Hostname() == "" {
		return nil, &Failure{Summary: "its url is not an http or https URL"}
	}
	request.Header.Set("User-Agent", "unironic")
	for name, value := range call.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, &Failure{Summary: "one of its headers has a character that HTTP forbids"}
		}
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request, nil
}

func newTransport(call Request) (*http.Transport, error) {
	transport := &http.Transport{
		Proxy:             func(request *http.Request) (*url.URL, error) { return proxyFor(request, call.Proxies) },
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxHeaderBytes,
	}
	if call.CAFile == "" {
		return transport, nil
	}
	roots, err := authorities.WithSystem(call.CAFile)
	if err != nil {
		return nil, fmt.Errorf("use the CA file: %w", err)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

func proxyFor(request *http.Request, proxies map[string]string) (*url.URL, error) {
	scheme, host := request.URL.Scheme, "://"+request.URL.Hostname()
	for _, key := range []string{scheme + host, scheme, "all" + host, "all"} {
		proxy, given := proxies[key]
		switch {
		case !given:
			continue
		case proxy == "":
			return nil, nil
		case !strings.Contains(proxy, "://"):
			proxy = "http://" + proxy
		}
		parsed, err := url.Parse(proxy)
		if err != nil || parsed.Hostname() == "" {
			return nil, &Failure{Summary: "its proxy is not a URL"}
		}
		return parsed, nil
	}
	return http.ProxyFromEnvironment(request)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return &Failure{Summary: fmt.Sprintf("it was redirected more than %d times", maxRedirects)}
	}
	next.Header.Del("Referer") // It would hand the URL to the next host.
	return nil
}

// unanswered quotes only the errors that cannot hold the server's words.
func unanswered(host string, err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	cause := "the connection broke, or the answer was not valid"
	if network, ok := errors.AsType[*net.OpError](err); ok {
		cause = network.Error()
	} else if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		cause = untrusted.Error()
	} else if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		cause = "the timeout passed"
	}
	if openfiles.IsShortage(err) {
		return openfiles.AsShortage(errors.New("this host had no socket for the call"))
	}
	return &Failure{Summary: "no answer", Retryable: true, detail: " from " + host + ": " + cause}
}

var retryableStatuses = []int{
	http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable,
	http.StatusGatewayTimeout,
}

func judge(host string, response *http.Response) error {
	status := response.StatusCode
	if status < http.StatusBadRequest {
		return nil
	}
	failure := &Failure{
		Summary: fmt.Sprintf("HTTP %d", status), Retryable: slices.Contains(retryableStatuses, status),
		detail: " from " + host,
	}
	asked := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 31); err == nil {
		failure.RetryAfter = time.Duration(seconds) * time.Second
	} else if moment, err := http.ParseTime(asked); err == nil {
		failure.RetryAfter = max(time.Until(moment), 0)
	}
	return failure
}
