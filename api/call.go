package api

import (
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"unironic/db/model"
)

// call is one request on its way to an answer.
type call struct {
	*server
	ctx       context.Context
	w         http.ResponseWriter
	request   *http.Request
	requestID string
	user      string
	// version is the minor version in use.
	version int

	// path begins with /v1 or /unironic however the client spelled it.
	path string
	// jsonSuffix means that ".json" was cut off the path, where it may have been part of a name.
	jsonSuffix bool
	route      *route
	params     *chi.Context
	args       values
	body       any

	status int
	// serving is read at most once a call.
	serving map[string]string
	// escapedBase is baseURL as JSON, kept for the thousands of links in a list.
	escapedBase []byte
}

// param returns a part of the path, or "" if the route has none of that name.
func (c *call) param(name string) string { return c.params.URLParam(name) }

// setHeader keeps the name's spelling, which scripts search Ironic's answers for.
func (c *call) setHeader(name, value string) { c.w.Header()[name] = []string{value} }

func (c *call) reads() bool {
	safe := c.request.Method == http.MethodGet || c.request.Method == http.MethodHead
	return safe && (c.route == nil || !c.route.acts)
}

func (c *call) actor() model.Actor {
	client := c.clientAddress()
	if agent := strings.TrimSpace(c.request.UserAgent()); agent != "" {
		client = brief(agent) + " at " + client
	}
	return model.Actor{User: c.user, Client: client, RequestID: c.requestID}
}

func (c *call) clientAddress() string {
	if host, _, err := net.SplitHostPort(c.request.RemoteAddr); err == nil {
		return host
	}
	return c.request.RemoteAddr
}

// baseURL is what links start with.
func (c *call) baseURL() string {
	switch {
	case c.publicURL != "":
		return c.publicURL
	case c.request.TLS != nil:
		return "https://" + c.request.Host
	default:
		return "http://" + c.request.Host
	}
}

// locate sets the Location header to a path under /v1.
func (c *call) locate(path string) { c.setHeader("Location", c.baseURL()+"/v1/"+path) }

// links is Ironic's pair of links to a path under /v1.
func (c *call) links(path string) rawJSON {
	if c.escapedBase == nil {
		c.escapedBase = appendEscaped(nil, c.baseURL())
	}
	out := append(make([]byte, 0, 2*(len(c.escapedBase)+len(path))+64), `[{"href":"`...)
	out = append(append(out, c.escapedBase...), "/v1"...)
	from := len(out)
	out = appendEscaped(append(out, '/'), path)
	escapedPath := out[from:]
	out = append(append(append(out, `","rel":"self"},{"href":"`...), c.escapedBase...), escapedPath...)
	return append(out, `","rel":"bookmark"}]`...)
}

// conductorOf names a live conductor of a group, or is "". A failed read must not cost the answer
// to a change that is already committed, so it counts as none.
func (c *call) conductorOf(group string) string {
	if c.serving == nil {
		if c.serving, _ = c.store.ServingConductors(c.ctx); c.serving == nil {
			c.serving = map[string]string{}
		}
	}
	return c.serving[group]
}
