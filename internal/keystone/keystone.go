// Package keystone gets and validates tokens of OpenStack's identity service, through gophercloud.
//
// Keystone's error messages may quote a token, so an error from here has only their status.
package keystone

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// Timeout bounds each request to Keystone.
const Timeout = 10 * time.Second

var (
	// ErrRefused is for a login that Keystone does not accept, or a scope in which the user has no role.
	ErrRefused = errors.New("Keystone refused the login")
	// ErrInvalidToken is for a token that is malformed, expired or revoked.
	ErrInvalidToken = errors.New("the token is not valid")
)

// Server is one Keystone. It is safe for concurrent use.
type Server struct {
	// URL ends in /v3.
	URL    string
	client http.Client
}

// NewServer takes a URL with or without /v3. It does no I/O.
func NewServer(address string, trust *tls.Config) (*Server, error) {
	address = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(address), "/"), "/v3")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil ||
		strings.ContainsAny(address, `?#"`) {
		return nil, errors.New("Keystone's URL must have the form https://HOST:5000/v3, with no user name or query")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = trust
	return &Server{URL: address + "/v3", client: http.Client{
		Transport: transport, Timeout: Timeout,
		// A redirect would take the tokens along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close ends the idle connections.
func (s *Server) Close() { s.client.CloseIdleConnections() }

func (s *Server) as(token string) *gophercloud.ServiceClient {
	provider := &gophercloud.ProviderClient{TokenID: token, HTTPClient: s.client}
	provider.UserAgent.Prepend("unironic")
	return &gophercloud.ServiceClient{ProviderClient: provider, Endpoint: s.URL + "/"}
}

// Token is what Keystone says of one. An unscoped token has no roles.
type Token struct {
	ID        string    `json:"-"`
	ExpiresAt time.Time `json:"expires_at"`
	User      tokens.User
	Project   tokens.Project
	System    struct{ All bool }
	Roles     []tokens.Role
	Catalog   []tokens.CatalogEntry
}

// UserName is unique in a Keystone: outside the default domain it is NAME@DOMAIN.
func (t Token) UserName() string {
	if t.User.Domain.ID == defaultDomain || t.User.Domain.Name == "" {
		return t.User.Name
	}
	return t.User.Name + "@" + t.User.Domain.Name
}

// Endpoint returns a service's URL from the catalog, or "". An empty region is any, and an empty interface the public.
func (t Token) Endpoint(service, face, region string) string {
	face = cmp.Or(strings.TrimSuffix(face, "URL"), "public")
	for _, entry := range t.Catalog {
		for _, endpoint := range entry.Endpoints {
			if entry.Type == service && endpoint.Interface == face &&
				(region == "" || region == endpoint.RegionID || region == endpoint.Region) {
				return endpoint.URL
			}
		}
	}
	return ""
}

// Issue logs in.
func (s *Server) Issue(ctx context.Context, login Login) (token Token, err error) {
	result := tokens.Create(ctx, s.as(""), &login.options)
	// An unknown application credential is a 404, and so is a token that is no longer valid.
	if gophercloud.ResponseCodeIs(result.Err, http.StatusUnauthorized) ||
		gophercloud.ResponseCodeIs(result.Err, http.StatusNotFound) && login.options.Password == "" {
		return token, fmt.Errorf("%w of %s: check its secret, its domain, and its role in the project", ErrRefused,
			login.User())
	}
	if err := result.ExtractInto(&token); err != nil {
		return token, s.failure("log in", err)
	}
	if token.ID = result.Header.Get("X-Subject-Token"); token.ID == "" {
		return token, fmt.Errorf("%s gave no token; is it Keystone?", s.URL)
	}
	return token, nil
}

// validate asks about the subject, in the name of our own token. It fails with ErrRefused if that is no longer valid.
func (s *Server) validate(ctx context.Context, own, subject string) (Token, error) {
	var answer struct{ Token Token }
	// tokens.Get would fetch the catalog too, which is most of the answer.
	response, err := s.as(own).Get(ctx, s.URL+"/auth/tokens?nocatalog", &answer, //nolint:bodyclose // Get closes it.
		&gophercloud.RequestOpts{MoreHeaders: map[string]string{"X-Subject-Token": subject}})
	switch {
	case err == nil && answer.Token.User.ID != "":
		return answer.Token, nil
	case err == nil:
		return Token{}, fmt.Errorf("%s answered %d without a token; is it Keystone?", s.URL, response.StatusCode)
	case gophercloud.ResponseCodeIs(err, http.StatusNotFound):
		return Token{}, ErrInvalidToken
	case gophercloud.ResponseCodeIs(err, http.StatusUnauthorized):
		return Token{}, fmt.Errorf("%w of the service, right after it had given a token", ErrRefused)
	case gophercloud.ResponseCodeIs(err, http.StatusForbidden):
		return Token{}, errors.New("Keystone does not let the service's user validate tokens: give it the role service")
	default:
		return Token{}, s.failure("validate a token", err)
	}
}

// Revoke ends a token. One that is no longer valid is no error.
func (s *Server) Revoke(ctx context.Context, token string) error {
	err := tokens.Revoke(ctx, s.as(token), token).Err
	if err == nil || gophercloud.ResponseCodeIs(err, http.StatusUnauthorized) ||
		gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
		return nil
	}
	return s.failure("revoke a token", err)
}

// Projects lists those to which a token's user has access.
func (s *Server) Projects(ctx context.Context, token string) ([]tokens.Project, error) {
	var answer struct{ Projects []tokens.Project }
	if _, err := s.as(token).Get(ctx, s.URL+"/auth/projects", &answer, nil); err != nil { //nolint:bodyclose // Get closes it.
		return nil, s.failure("list the user's projects", err)
	}
	return answer.Projects, nil
}

func (s *Server) failure(doing string, err error) error {
	if answer, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); ok {
		return fmt.Errorf("%s: Keystone at %s answered %d %s", doing, s.URL, answer.Actual, http.StatusText(answer.Actual))
	}
	return fmt.Errorf("%s at Keystone %s: %w", doing, s.URL, err)
}
