package sim

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	downloadRetries = 9 // as in the real agent
	answerTimeout   = 30 * time.Second
)

// transientError marks a failure that is worth another try.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// downloader is a machine's HTTP client. Its errors leave out the URL, which may be a secret.
type downloader struct {
	client     *http.Client
	retryPause time.Duration
}

func (m *Machine) newDownloader(config *tls.Config) *downloader {
	transport := &http.Transport{
		DialContext:           (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
		DisableCompression:    true,
	}
	return &downloader{client: &http.Client{Transport: transport}, retryPause: m.rack.config.RetryPause}
}

// through returns a downloader that uses the proxy for each URL's scheme. The real agent's library uses a proxy that it
// is handed whatever no_proxy says.
func (d *downloader) through(proxies object) *downloader {
	transport := d.client.Transport.(*http.Transport).Clone()
	transport.Proxy = func(request *http.Request) (*url.URL, error) {
		if proxy := field[string](proxies, request.URL.Scheme); proxy != "" {
			return url.Parse(proxy)
		}
		return nil, nil
	}
	return &downloader{client: &http.Client{Transport: transport}, retryPause: d.retryPause}
}

func (d *downloader) close() { d.client.CloseIdleConnections() }

// send makes one request, and returns the answer whatever its status.
func (d *downloader) send(
	ctx context.Context, method, address string, header http.Header, body io.Reader,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("not an HTTP URL")
	}
	if header != nil {
		request.Header = header
	}
	response, err := d.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, transientError{withURL.Err}
	}
	return response, err
}

// httpStatus is an unwanted answer.
type httpStatus int

func (s httpStatus) Error() string { return fmt.Sprintf("received status code %d", int(s)) }

func statusError(status int) error {
	err := httpStatus(status)
	if status >= http.StatusInternalServerError {
		return transientError{err}
	}
	return err
}

// retry repeats attempt while it fails with a transient error.
func (d *downloader) retry(ctx context.Context, attempt func() error) error {
	for retries := 0; ; retries++ {
		err := attempt()
		if _, transient := errors.AsType[transientError](err); !transient || retries == downloadRetries ||
			!pause(ctx, d.retryPause) {
			return err
		}
	}
}

// get hands a successful answer to consume, which may be called again after a transient failure.
func (d *downloader) get(
	ctx context.Context, address string, header http.Header, consume func(*http.Response) error,
) error {
	return d.retry(ctx, func() error {
		response, err := d.send(ctx, http.MethodGet, address, header, nil)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusPartialContent {
			return statusError(response.StatusCode)
		}
		response.Body = flakyBody{response.Body}
		return consume(response)
	})
}

// flakyBody marks a connection that breaks half-way as transient.
type flakyBody struct{ io.ReadCloser }

func (b flakyBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = transientError{err}
	}
	return n, err
}

func (d *downloader) read(
	ctx context.Context, address string, header http.Header, limit int64,
) (content []byte, err error) {
	err = d.get(ctx, address, header, func(response *http.Response) error {
		content, err = readAtMost(response.Body, limit)
		return err
	})
	return content, err
}

func (d *downloader) stream(ctx context.Context, address string, consume func(io.Reader) error) error {
	return d.get(ctx, address, nil, func(response *http.Response) error { return consume(response.Body) })
}

func (d *downloader) sum(ctx context.Context, address string) (sum string, err error) {
	err = d.stream(ctx, address, func(r io.Reader) error {
		sum, err = sha256Of(r)
		return err
	})
	return sum, err
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err == nil && int64(len(content)) > limit {
		return nil, fmt.Errorf("larger than %d bytes", limit)
	}
	return content, err
}

func sha256Of(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// remoteImage is a disc that a BMC reads over HTTP.
type remoteImage struct {
	web        *downloader
	url        string
	needsRange bool
}

var errNoRange = errors.New("the server does not offer HEAD and Range")

// probe asks whether the image is there.
func (i remoteImage) probe(ctx context.Context) error {
	response, err := i.web.send(ctx, http.MethodHead, i.url, nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	noHEAD := response.StatusCode == http.StatusMethodNotAllowed || response.StatusCode == http.StatusNotImplemented
	switch {
	case response.StatusCode != http.StatusOK && !noHEAD:
		return statusError(response.StatusCode)
	case i.needsRange && (noHEAD || response.ContentLength < 0):
		return errNoRange
	}
	return nil
}

func (i remoteImage) reader(ctx context.Context) extentReader {
	return func(part extent, consume func(io.Reader) error) error {
		header := http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", part.offset, part.offset+max(part.size, 1)-1)}}
		err := i.web.get(ctx, i.url, header, func(response *http.Response) error {
			if response.StatusCode != http.StatusPartialContent {
				if i.needsRange {
					return errNoRange
				}
				if _, err := io.Copy(io.Discard, io.LimitReader(response.Body, part.offset)); err != nil {
					return err
				}
			}
			return consume(io.LimitReader(response.Body, part.size))
		})
		if errors.Is(err, httpStatus(http.StatusRequestedRangeNotSatisfiable)) {
			return errPastEnd
		}
		return err
	}
}
