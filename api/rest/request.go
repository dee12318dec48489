package rest

import (
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/rs/zerolog"

	"unironic/internal/access"
	"unironic/internal/budget"
)

// Request is one HTTP request, with what the server has read from it.
type Request struct {
	Ctx  context.Context
	HTTP *http.Request
	// ID is in the answer's headers, the log and the history.
	ID  string
	Log *zerolog.Logger
	// Route is nil if none matches. Only Config.Authorize sees such a request.
	Route *Route
	// These are set by Config.Authorize. User is empty without authentication, and Rights on an open route.
	User, UserID, Project string
	Rights                access.Rights
	// HidesSecrets means that the answer shows no secret, not even one that Ironic would. Config.Authorize sets it for
	// a caller who may not write, and a handler may set it for everyone.
	HidesSecrets bool
	Version      int
	// Args are the route's arguments, checked. Body is the decoded body, unchecked.
	Args Values
	Body any
	// Status is the route's. A handler may change it.
	Status int

	w         http.ResponseWriter
	publicURL string
	// incoming holds the body, work all that is decoded, and outgoing the answer.
	incoming, work, outgoing *budget.Hold
	// path begins with /v1 or /unironic however the client spelled it.
	path string
	// jsonSuffix means that ".json" was cut off the path.
	jsonSuffix bool
	params     *chi.Context
	// permitted are the rules that the handler has found to be met.
	permitted []*access.Rule
	// escapedBase is BaseURL as JSON, kept for the thousands of links in a list.
	escapedBase []byte
	// secrets have yet to be added to known.
	secrets []func() []string
	known   []string
}

// Param returns a part of the path, or "" if the route has none of that name.
func (r *Request) Param(name string) string { return r.params.URLParam(name) }

// CutJSONFrom reports whether ".json" was cut off a name at the end of the path. It may have been part of the name.
func (r *Request) CutJSONFrom(name string) bool {
	return r.jsonSuffix && strings.HasSuffix(r.path, "/"+name)
}

// SetHeader keeps the letter case of the name, because scripts search Ironic's answers for it.
func (r *Request) SetHeader(name string, values ...string) { r.w.Header()[name] = values }

// Reads reports whether the request can change nothing.
func (r *Request) Reads() bool {
	safe := r.HTTP.Method == http.MethodGet || r.HTTP.Method == http.MethodHead
	return safe && (r.Route == nil || !r.Route.Acts)
}

func (r *Request) ClientAddress() string {
	if host, _, err := net.SplitHostPort(r.HTTP.RemoteAddr); err == nil {
		return host
	}
	return r.HTTP.RemoteAddr
}

// BaseURL is what links start with.
func (r *Request) BaseURL() string {
	switch {
	case r.publicURL != "":
		return r.publicURL
	case r.HTTP.TLS != nil:
		return "https://" + r.HTTP.Host
	default:
		return "http://" + r.HTTP.Host
	}
}

// Locate sets the Location header to a path under /v1.
func (r *Request) Locate(path string) { r.SetHeader("Location", r.BaseURL()+"/v1/"+path) }

// Links is Ironic's pair of links to a path under /v1.
func (r *Request) Links(path string) RawJSON { return r.AppendLinks(make([]byte, 0, 256), path) }

// AppendLinks is Links for a path in parts.
func (r *Request) AppendLinks(out []byte, path ...string) []byte {
	if r.escapedBase == nil {
		r.escapedBase = appendEscaped(nil, r.BaseURL())
	}
	out = append(append(append(out, `[{"href":"`...), r.escapedBase...), "/v1/"...)
	from := len(out) - len("/")
	for _, part := range path {
		out = appendEscaped(out, part)
	}
	escapedPath := out[from:]
	out = append(append(append(out, `","rel":"self"},{"href":"`...), r.escapedBase...), escapedPath...)
	return append(out, `","rel":"bookmark"}]`...)
}
