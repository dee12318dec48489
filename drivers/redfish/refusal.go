package redfish

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"unironic/drivers"
	"unironic/internal/redact"
)

const (
	maxRefusal     = 64 << 10
	maxQuoteLength = 500
	maxError       = 1500
	maxMessages    = 4
)

var (
	// Message ids and phrases that mean "not now", whatever status they come with.
	busyMessages = []string{
		"InvalidOperationForSystemState",       // iLO, after the last operation
		"UnableToModifyDuringSystemPOST",       // iLO
		"SYS518",                               // iDRAC, for about 20 s after the last operation
		"RAC0679",                              // iDRAC, while another job runs
		"RAC0218",                              // iDRAC, out of sessions
		"MaxVirtualMediaConnectionEstablished", // iDRAC and iLO, until an eject has finished
		"already connected",
		"SessionLimitExceeded",
		"ResourceInUse",
		"ServiceTemporarilyUnavailable",
	}
	// iDRAC's message ids for a change that is refused until a reboot has run a committed job.
	pendingMessages = []string{"LC068", "SYS011"}

	markup = regexp.MustCompile(`(?is)<script.*?</script>|<style.*?</style>|<[^>]*>`)
)

// refusal is an answer with an error status.
type refusal struct {
	status int
	// kind is one of the drivers package's errors, or nil if the refusal is final.
	kind error
	text string
	// lowerBody is the whole body, since BMCs name a missing field in any part of it.
	lowerBody string
}

func (r *refusal) Error() string {
	if r.kind == nil {
		return r.text
	}
	return r.kind.Error() + ": " + r.text
}

func (r *refusal) Unwrap() error { return r.kind }

func (r *refusal) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.Contains(r.lowerBody, strings.ToLower(word))
	})
}

// as returns the refusal as another kind.
func (r *refusal) as(kind error) *refusal {
	changed := *r
	changed.kind = kind
	return &changed
}

// refused returns the refusal in err, or nil.
func refused(err error) *refusal {
	found, _ := errors.AsType[*refusal](err)
	return found
}

// rejected reports whether the BMC refused the request itself, not just for now. Another form of it may still work.
func rejected(err error) bool {
	r := refused(err)
	return r != nil && (r.kind == nil || errors.Is(r.kind, drivers.ErrUnsupported))
}

func newRefusal(method string, got *answer, secrets ...string) *refusal {
	got = &answer{status: got.status, path: got.path, body: got.body[:min(len(got.body), maxRefusal)]}
	r := &refusal{status: got.status, lowerBody: strings.ToLower(string(got.body))}
	r.text = fmt.Sprintf("HTTP %d to %s %s", got.status, method, got.path)
	if words := quote(errorText(got.body, secrets), secrets); words != "" {
		r.text += ": " + words
	}
	switch {
	case r.mentions(pendingMessages...):
		r.kind = drivers.ErrPending
	case r.mentions(busyMessages...), got.status == http.StatusConflict, got.status == http.StatusTooManyRequests:
		r.kind = drivers.ErrBusy
	case got.status == http.StatusUnauthorized, got.status == http.StatusForbidden && method == http.MethodGet:
		r.kind = drivers.ErrCredentials
		r.text += "; check driver_info " + keyUsername + " and " + keyPassword
	case got.status == http.StatusForbidden:
		r.text += "; check the BMC's licence, and the privileges of the account in driver_info " + keyUsername
	case got.status == http.StatusMethodNotAllowed, got.status == http.StatusNotImplemented:
		r.kind = drivers.ErrUnsupported
	case got.status >= http.StatusInternalServerError, got.status == http.StatusRequestTimeout:
		r.kind = drivers.ErrUnreachable
	case r.mentions("HTTPS port", "to an HTTPS server", "SSL-enabled"):
		r.text += "; start driver_info " + keyAddress + " with https://"
	}
	return r
}

// quote makes a BMC's words fit for an error. An image's URL is a secret, and BMCs repeat even one from an earlier
// boot.
func quote(text string, secrets []string) string {
	return redact.Line(redact.URLPaths(redact.Quote(text, secrets...)), maxQuoteLength)
}

// errorText extracts the message ids and sentences from an error's body, whatever its shape.
func errorText(body []byte, secrets []string) string {
	var decoded any
	if json.Unmarshal(body, &decoded) != nil {
		// Hide the secrets before stripping markup, since a password may look like markup.
		return html.UnescapeString(markup.ReplaceAllString(redact.Quote(string(body), secrets...), " "))
	}
	if found := messages(decoded); len(found) > 0 {
		return strings.Join(found[:min(len(found), maxMessages)], "; ")
	}
	// Encoding it again undoes escapes such as \/, behind which a URL would go unnoticed.
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // What was decoded can be encoded.
	return plain.String()
}

func messages(value any) []string {
	var found []string
	switch value := value.(type) {
	case string:
		if value != "" {
			found = append(found, value)
		}
	case []any:
		for _, item := range value {
			found = append(found, messages(item)...)
		}
	case map[string]any:
		first := func(keys ...string) []string {
			for _, key := range keys {
				if texts := messages(value[key]); len(texts) > 0 {
					return texts
				}
			}
			return nil
		}
		own := slices.Concat(first("MessageId", "MessageID", "code"),
			first("Message", "message", "value", "MessageArgs"))
		// The outer message mostly just points to the extended ones.
		found = first("error", "@Message.ExtendedInfo", "Messages")
		text := strings.Join(own, " ")
		if text != "" && (len(found) == 0 ||
			!strings.Contains(text, "ExtendedInfo") && !strings.Contains(found[0], own[len(own)-1])) {
			found = append(found, text)
		}
	}
	return found
}

// failure is the error that an operation returns: redacted text, with the cause kept for errors.Is.
type failure struct {
	text  string
	cause error
}

func (f *failure) Error() string { return f.text }

func (f *failure) Is(target error) bool { return errors.Is(f.cause, target) }
