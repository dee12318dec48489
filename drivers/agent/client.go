// Package agent is a client of ironic-python-agent's command API.
//
// The agent is the program in the ramdisk that a machine boots to be inspected, cleaned or deployed. A command is one
// piece of work that it was asked to do, and it lists every command since it booted. A step is work that one of its
// hardware managers offers, and a command runs it.
//
// Each call is one request on a connection of its own. The agent's token travels in the query string, so no error from
// this package carries a request's URL.
package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"unironic/drivers"
	"unironic/internal/budget"
	"unironic/internal/openfiles"
	"unironic/internal/redact"
)

const (
	// connectTimeout is Ironic's. It holds for the connection, and again for the TLS handshake.
	connectTimeout = time.Minute
	// answerTimeout is for the whole request. The agent scans its hardware before it lists steps.
	answerTimeout = 3 * connectTimeout
	// maxAnswer is large because the list of commands repeats each step's arguments, which can hold a 64 MiB config
	// drive twice, in base64.
	maxAnswer      = 256 << 20
	maxRefusal     = 64 << 10
	maxQuoteLength = 1500

	// maxEchoedString cuts those config drives. maxResultString is for a result that is waited for. It has room for
	// logs, and what is left of longer ones is still too long to be taken for whole.
	maxEchoedString = 64 << 10
	maxResultString = MaxLogs / 2 * 3
	// resultCopies are made as a result is decoded and stored.
	resultCopies = 8
)

var errRedirect = errors.New("it redirects to another host or method, which the token does not follow")

// Endpoint says where an agent listens and how to trust it.
type Endpoint struct {
	URL   string
	Token string
	// CA is PEM text: the agent's own certificate, or its issuer's. It wins over VerifyCA.
	CA string
	// VerifyCA is true or empty for the system's roots, false for no check, or a PEM file or folder.
	VerifyCA string
	// Secrets are further texts to hide wherever the agent is quoted.
	Secrets []string
	// Sockets, which may be nil, has each request wait for a socket.
	Sockets *openfiles.Gate
}

// Client talks to one agent. It holds no connection and needs no closing.
type Client struct {
	base    *url.URL
	token   string
	secrets []string
	http    *http.Client
	sockets *openfiles.Gate
}

// New checks the endpoint without calling it.
func New(endpoint Endpoint) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(endpoint.URL))
	if err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the agent's URL must be http:// or https:// and a host")
	}
	base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: strings.TrimRight(base.Path, "/")}
	trust, err := trustFor(endpoint, base)
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", base, err)
	}
	return &Client{
		base:    base,
		sockets: endpoint.Sockets,
		token:   endpoint.Token,
		secrets: append([]string{endpoint.Token}, endpoint.Secrets...),
		http: &http.Client{
			CheckRedirect: stayOnAgent,
			Transport: &http.Transport{
				DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSClientConfig:        trust,
				TLSHandshakeTimeout:    connectTimeout,
				DisableKeepAlives:      true,
				MaxResponseHeaderBytes: maxRefusal,
			},
		},
	}, nil
}

func stayOnAgent(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host ||
		next.Method != first.Method {
		return errRedirect
	}
	return nil
}

// exchange sends one request to the commands resource and decodes the answer into out.
func (c *Client) exchange(ctx context.Context, method string, query url.Values, payload []byte, out any) error {
	return c.sockets.Do(ctx, c.base.Host, func(ctx context.Context, turn *openfiles.Turn) error {
		if method != http.MethodGet {
			if err := turn.Keep(); err != nil {
				return err
			}
		}
		return c.roundTrip(ctx, method, query, payload, out)
	})
}

func (c *Client) roundTrip(ctx context.Context, method string, query url.Values, payload []byte, out any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()

	if c.token != "" {
		query.Set("agent_token", c.token)
	}
	target := *c.base
	target.Path += "/v1/commands/"
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(payload))
	if err != nil {
		return errors.New(c.quote(err.Error()))
	}
	request.Header.Set("Accept", "application/json")
	if payload != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return c.noAnswer(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return c.refusal(response)
	}

	answer := &stringCutter{from: http.MaxBytesReader(nil, response.Body, maxAnswer), longest: maxEchoedString}
	if query.Get("wait") == "true" {
		answer.longest = maxResultString
		if err := budget.Reserve(ctx, resultCopies*min(response.ContentLength, maxResultString)); err != nil {
			return err
		}
	}
	decoder := json.NewDecoder(answer)
	decoder.UseNumber()
	if err := decoder.Decode(out); err != nil {
		return c.noAnswer(ctx, fmt.Errorf("the answer is not the agent's JSON: %w", err))
	}
	return nil
}

// noAnswer keeps only the text of err, because a url.Error holds the token.
func (c *Client) noAnswer(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", drivers.ErrUnreachable, ctx.Err())
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if errors.Is(err, errRedirect) {
		return errRedirect
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s; the certificate must be the one from the agent's first heartbeat, "+
			"or suit driver_info agent_verify_ca or --agent-verify-ca",
			c.quote(err.Error()))
	}
	failure := fmt.Errorf("%w: %s", drivers.ErrUnreachable, c.quote(err.Error()))
	if openfiles.IsShortage(err) {
		return openfiles.AsShortage(failure)
	}
	return failure
}

func (c *Client) refusal(response *http.Response) error {
	// The status is enough to go by if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal))
	words := errorText(body)
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.StatusCode, c.quote(words)))
	switch status := response.StatusCode; {
	case status == http.StatusConflict || strings.Contains(strings.ToLower(words), "agent is busy"):
		return fmt.Errorf("%w: %s", drivers.ErrBusy, text)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w: %s; the agent holds the token of another boot", drivers.ErrCredentials, text)
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("%w: %s", drivers.ErrUnreachable, text)
	default:
		return errors.New(text)
	}
}

// errorText extracts the message from the body of an HTTP error, or from a command's error.
func errorText(raw []byte) string {
	var decoded any
	if json.Unmarshal(raw, &decoded) != nil {
		return string(raw)
	}
	switch value := decoded.(type) {
	case nil:
		return ""
	case string:
		return value
	case map[string]any:
		var words string
		for _, key := range []string{"faultstring", "error", "message", "details"} {
			part, _ := value[key].(string)
			if strings.Contains(part, words) {
				words = part
			} else if !strings.Contains(words, part) {
				words += ": " + part
			}
		}
		if words != "" {
			return words
		}
	}
	return string(raw)
}

func (c *Client) quote(text string) string {
	return redact.Line(text, maxQuoteLength, c.secrets...)
}

func (c *Client) failed(doing string, err error) error {
	return fmt.Errorf("%s at agent %s: %w", doing, c.base, err)
}
