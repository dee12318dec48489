package notify

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"unironic/db/model"
	"unironic/internal/redact"
)

const (
	postTimeout = 10 * time.Second
	// maxAnswerBytes bounds an answer's headers, and what is read of a refusal's body.
	maxAnswerBytes = 64 << 10
	// maxQuotedLength is how many characters of a refusal are logged.
	maxQuotedLength = 200
)

// Receiver is the webhook's endpoint. Whoever knows a chat's URL can post there, so no error has more of it than the host.
type Receiver struct {
	url       *url.URL
	userAgent string
	client    *http.Client
}

// NewReceiver checks the URL. It does no I/O.
func NewReceiver(address, userAgent string) (*Receiver, error) {
	address = strings.TrimSpace(address)
	parsed, err := url.Parse(address)
	switch {
	case err != nil || strings.Contains(address, " "):
		return nil, errors.New("it is not a valid URL; write a space or a % in it as %20 or %25")
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("it must start with https:// or http://")
	case parsed.Hostname() == "":
		return nil, errors.New("it names no host")
	}
	return &Receiver{url: parsed, userAgent: userAgent, client: &http.Client{
		Timeout: postTimeout,
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: maxAnswerBytes,
		},
		// A redirect would take the signed body elsewhere, or turn it into a GET that passes for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Host is the part of the URL that may be shown.
func (r *Receiver) Host() string { return r.url.Host }

// post makes one attempt. If that fails, retryAfter is the pause that the receiver asked for, or zero.
func (r *Receiver) post(
	ctx context.Context, message *model.Message, secrets []Secret,
) (retryAfter time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), strings.NewReader(message.Body))
	if err != nil {
		return 0, r.withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", r.userAgent)
	sign(request.Header, message, secrets, time.Now())
	answer, err := r.client.Do(request)
	if err != nil {
		return 0, r.withoutURL(err)
	}
	defer answer.Body.Close()
	switch answer.StatusCode / 100 {
	case 2:
		return 0, nil
	case 3:
		return 0, fmt.Errorf("%s answered %d, and redirects are not followed: give the final URL", r.Host(), answer.StatusCode)
	}
	words, _ := io.ReadAll(io.LimitReader(answer.Body, maxAnswerBytes)) // The status says enough.
	return pauseAskedIn(answer.Header), fmt.Errorf("%s answered %d %q", r.Host(), answer.StatusCode, r.quote(string(words)))
}

func (r *Receiver) withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		if withURL.Timeout() {
			return fmt.Errorf("%s gave no answer within %s", r.Host(), postTimeout)
		}
		err = withURL.Err
	}
	return fmt.Errorf("post to %s: %s", r.Host(), r.quote(err.Error()))
}

// quote hides each part of the URL, since an error page often repeats the request.
func (r *Receiver) quote(words string) string {
	password, _ := r.url.User.Password()
	login := base64.StdEncoding.EncodeToString([]byte(r.url.User.Username() + ":" + password))
	hidden := append(strings.Split(r.url.Path, "/"), r.url.RawQuery, password, login)
	for _, values := range r.url.Query() {
		hidden = append(hidden, values...)
	}
	if path := r.url.RequestURI(); path != "/" {
		words = strings.ReplaceAll(words, path, "/"+redact.Mask)
	}
	return redact.Line(words, maxQuotedLength, hidden...)
}

func pauseAskedIn(header http.Header) time.Duration {
	asked := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(asked); err == nil {
		return time.Until(at)
	}
	return 0
}
