package client

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"unironic/internal/redact"
)

const (
	maxFaultBytes    = 64 << 10
	maxMessageLength = 600
)

// Error is an answer other than 2xx.
type Error struct {
	Status int
	// Message is the server's sentence as one printable line.
	Message string
	// Server is the API's root.
	Server string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%s answered %d %s: %s", e.Server, e.Status, http.StatusText(e.Status), e.Message)
	return strings.TrimSuffix(text, ": ")
}

// Status returns the HTTP status behind an error, or 0 if the server gave none.
func Status(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

func (c *Client) refusal(response *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxFaultBytes)) // the status alone will do
	message := faultText(body)
	switch location, err := response.Location(); {
	case err == nil && response.StatusCode < http.StatusBadRequest:
		message = fmt.Sprintf("It redirects to %s://%s, which is not followed. If that is the API, give its URL.",
			location.Scheme, location.Host)
	case response.StatusCode != http.StatusUnauthorized || c.cfg.Username != "" || c.cfg.Token != "":
	case c.cfg.Keystone != nil:
		message += " The server may have no --keystone-url, or another Keystone."
	case strings.Contains(strings.Join(response.Header.Values("WWW-Authenticate"), " "), "Keystone"):
		message += " Set OS_CLOUD, or OS_AUTH_URL and the other variables of a Keystone login."
	default:
		message += " Set OS_USERNAME and OS_PASSWORD, or put USER:PASSWORD@ in the URL. " +
			"A cloud in clouds.yaml needs auth_type: http_basic."
	}
	secrets := []string{response.Request.Header.Get(tokenHeader)}
	if c.cfg.Password != "" {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(c.cfg.Username+":"+c.cfg.Password)))
		// A 401 gets a fixed message instead: if the password were "password", redacting it from the usual sentence
		// would give it away.
		if response.StatusCode != http.StatusUnauthorized {
			secrets = append(secrets, c.cfg.Password)
		} else {
			message = "The user name or the password is wrong."
		}
	}
	return &Error{
		Status: response.StatusCode, Server: c.root, Message: redact.Line(message, maxMessageLength, secrets...),
	}
}

var markup = regexp.MustCompile(`(?s)<head>.*</head>|<[^>]*>`)

// faultText extracts the message from an error's body. That may be Ironic's JSON nested in a JSON string, Keystone's
// JSON, or a proxy's HTML page.
func faultText(body []byte) string {
	var fault struct {
		Nested      json.RawMessage `json:"error_message"`
		FaultString string          `json:"faultstring"`
		Keystone    struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	var quoted string
	switch {
	case json.Unmarshal(body, &quoted) == nil && quoted != "":
		return faultText([]byte(quoted))
	case json.Unmarshal(body, &fault) != nil:
		if text := strings.TrimSpace(string(body)); strings.HasPrefix(text, "<") {
			return markup.ReplaceAllString(text, " ")
		}
	case fault.Nested != nil:
		return faultText(fault.Nested)
	}
	// With debugging on, Ironic appends a traceback.
	text, _, _ := strings.Cut(cmp.Or(fault.FaultString, fault.Keystone.Message, string(body)),
		"\nTraceback (most recent")
	return text
}

func (c *Client) unreachable(err error) error {
	hint := ""
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		hint = "; name its authority's certificate in OS_CACERT, or as the cloud's cacert"
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		hint = "; try http://"
	}
	return fmt.Errorf("no answer from %s: %w%s", c.root, err, hint)
}
