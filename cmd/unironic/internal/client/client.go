// Package client calls the API of Ironic or unironic for the command line.
// Credentials go to the configured server alone, and never into an error.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"
)

const (
	requestTimeout = 2 * time.Minute
	maxAnswerBytes = 128 << 20
	maxRedirects   = 5

	versionHeader = "X-OpenStack-Ironic-API-Version"
	tokenHeader   = "X-Auth-Token"
)

// Client is safe for concurrent use.
type Client struct {
	cfg     Config
	root    string
	version string
	http    *http.Client
}

// New returns a client that asks for the server's latest API version.
func New(cfg Config) (*Client, error) {
	root, login, err := splitURL(cfg.URL)
	if err != nil {
		return nil, err
	}
	if login != nil {
		password, _ := login.Password()
		cfg.Username, cfg.Password, cfg.Token, cfg.Keystone = login.Username(), cmp.Or(password, cfg.Password), "", nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = requestTimeout
	transport.MaxIdleConnsPerHost = 16
	if transport.TLSClientConfig, err = cfg.tls(); err != nil {
		return nil, err
	}
	return &Client{
		cfg: cfg, root: root.String(), version: "latest",
		http: &http.Client{Transport: transport, CheckRedirect: stayOnServer},
	}, nil
}

// stayOnServer stops at a redirect that would send the login or the body to another server, or turn a write into a GET.
// send then reports the redirect as an error.
func stayOnServer(next *http.Request, before []*http.Request) error {
	first := before[0]
	if len(before) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme ||
		next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// URL is the API's root, with no /v1 and no credentials.
func (c *Client) URL() string { return c.root }

// WithVersion returns a client that asks for an API version such as 1.81. It shares c's connections.
func (c *Client) WithVersion(version string) *Client {
	other := *c
	other.version = version
	return &other
}

// Close ends the idle connections.
func (c *Client) Close() {
	if c.http.CloseIdleConnections(); c.cfg.Keystone != nil {
		c.cfg.Keystone.Close()
	}
}

// Get decodes the JSON at a path such as /v1/nodes?limit=1.
func (c *Client) Get(ctx context.Context, path string, answer any) error {
	return c.Do(ctx, http.MethodGet, path, nil, answer)
}

// Do sends body as JSON and decodes the answer; either may be nil. Free-form numbers become json.Number.
func (c *Client) Do(ctx context.Context, method, path string, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.send(ctx, method, path, http.Header{"Accept": {"application/json"}}, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("read the answer to %s %s: %w", method, c.root+path, err)
	case len(content) > maxAnswerBytes:
		return fmt.Errorf("the answer to %s %s is larger than %d MiB", method, c.root+path, maxAnswerBytes>>20)
	case answer == nil:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(answer); err != nil {
		return fmt.Errorf("the answer to %s %s is not the bare metal API's JSON; check the URL: %w",
			method, c.root+path, err)
	}
	return nil
}

// Open starts a GET of a stream or a file, with no timeout but that of ctx. On success the status is 2xx, and the
// caller closes the body.
func (c *Client) Open(ctx context.Context, path string, header http.Header) (*http.Response, error) {
	return c.send(ctx, http.MethodGet, path, header, nil)
}

func (c *Client) send(ctx context.Context, method, path string, header http.Header, body any) (*http.Response, error) {
	var content bytes.Buffer
	if body != nil {
		encoder := json.NewEncoder(&content)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return nil, fmt.Errorf("encode the body of %s %s: %w", method, path, err)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.root+path, &content)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	if err := c.identify(ctx, request); err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, c.unreachable(failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, c.refusal(response)
	}
	return response, nil
}

func (c *Client) identify(ctx context.Context, request *http.Request) error {
	request.Header.Set("User-Agent", cmp.Or(c.cfg.UserAgent, "unironic"))
	request.Header.Set(versionHeader, c.version)
	switch {
	case c.cfg.Keystone != nil:
		token, err := c.cfg.Keystone.Token(ctx)
		request.Header.Set(tokenHeader, token.ID)
		return err
	case c.cfg.Token != "":
		request.Header.Set(tokenHeader, c.cfg.Token)
	case c.cfg.Username != "":
		request.SetBasicAuth(c.cfg.Username, c.cfg.Password)
	}
	return nil
}
