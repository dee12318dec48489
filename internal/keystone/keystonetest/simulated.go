package keystonetest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Simulated is a Keystone with one domain, in which every name exists and everybody may administer.
type Simulated struct {
	*Keystone
	// Outage, unless it is zero, is the status of every answer.
	Outage atomic.Int32
	// Lifetime is that of new tokens, as a time.Duration.
	Lifetime atomic.Int64
	// Validations and Logins count requests.
	Validations, Logins atomic.Int32

	mu          sync.Mutex
	roles       map[scope][]string
	tokens      map[string]token
	credentials map[string]scope
	endpoints   []object
}

// scope is a user's name with a project's name, System, or nothing.
type scope struct{ user, project string }

type token struct {
	scope
	expires time.Time
}

// An id is a name with this before it, so that a test notices when one is taken for the other.
const idPrefix = "id-of-"

func nameOf(id string) string { return strings.TrimPrefix(id, idPrefix) }

// Simulate starts one on loopback. It ends with the test.
func Simulate(t testing.TB) *Simulated {
	s := &Simulated{
		roles:  map[scope][]string{{"admin", System}: {"admin"}, {ServiceUser, ServiceUser}: {"service"}},
		tokens: map[string]token{}, credentials: map[string]scope{},
	}
	s.Lifetime.Store(int64(time.Hour))
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(http.Header, *http.Request) (int, object){
		"POST /v3/auth/tokens":                             s.issue,
		"GET /v3/auth/tokens":                              s.validate,
		"DELETE /v3/auth/tokens":                           s.revoke,
		"GET /v3/auth/projects":                            s.listProjects,
		"GET /v3/{kinds}":                                  find,
		"POST /v3/services":                                addService,
		"POST /v3/endpoints":                               s.addEndpoint,
		"POST /v3/users/{user}/application_credentials":    s.addCredential,
		"/v3/system/users/{user}/roles/{role}":             s.assign,
		"/v3/projects/{project}/users/{user}/roles/{role}": s.assign,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			status, body := int(s.Outage.Load()), object(nil)
			if status == 0 {
				status, body = handle(w.Header(), r)
			}
			if status >= http.StatusBadRequest { // Keystone's messages can quote the token.
				body = object{"error": object{"code": status, "message": r.Header.Get("X-Subject-Token")}}
			}
			w.Header().Set("Content-Type", "application/json")
			if w.WriteHeader(status); body != nil {
				_ = json.NewEncoder(w).Encode(body)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.Keystone = connect(t, server.URL+"/v3")
	return s
}

// RevokeAll ends the tokens of a user.
func (s *Simulated) RevokeAll(user string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, issued := range s.tokens {
		if issued.user == user {
			delete(s.tokens, id)
		}
	}
}

func (s *Simulated) valid(id string) (token, bool) {
	found := s.tokens[id]
	return found, time.Now().Before(found.expires) && (found.project == "" || len(s.roles[found.scope]) > 0)
}

func (s *Simulated) issue(header http.Header, r *http.Request) (int, object) {
	s.Logins.Add(1)
	type named struct{ ID, Name, Password, Secret string }
	var body struct {
		Auth struct {
			Identity struct {
				Password   struct{ User named }
				Token      named
				Credential named `json:"application_credential"`
			}
			Scope struct {
				Project named
				System  struct{ All bool }
			}
		}
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return http.StatusBadRequest, nil
	}
	identity, asked := body.Auth.Identity, body.Auth.Scope
	wanted := scope{project: cmp.Or(nameOf(asked.Project.ID), asked.Project.Name)}
	if asked.System.All {
		wanted.project = System
	}
	earlier, isValid := s.valid(identity.Token.ID)
	credential, isKnown := s.credentials[identity.Credential.ID]
	switch user := identity.Password.User; {
	case user.Password == Password:
		wanted.user = cmp.Or(nameOf(user.ID), user.Name)
	case isValid:
		wanted.user = earlier.user
	case isKnown && identity.Credential.Secret == Password && wanted.project == "":
		wanted = credential
	case identity.Token.ID != "" || identity.Credential.ID != "" && !isKnown:
		return http.StatusNotFound, nil
	}
	if wanted.user == "" || wanted.project != "" && len(s.roles[wanted]) == 0 {
		return http.StatusUnauthorized, nil
	}
	id := rand.Text()
	s.tokens[id] = token{wanted, time.Now().Add(time.Duration(s.Lifetime.Load()))}
	header.Set("X-Subject-Token", id)
	return http.StatusCreated, s.describe(s.tokens[id])
}

func (s *Simulated) describe(issued token) object {
	named := func(name string) object {
		return object{"id": idPrefix + name, "name": name, "domain": object{"id": "default", "name": "Default"}}
	}
	described := object{"expires_at": issued.expires.UTC(), "user": named(issued.user)}
	if issued.project == "" {
		return object{"token": described}
	}
	if issued.project == System {
		described["system"] = object{"all": true}
	} else {
		described["project"] = named(issued.project)
	}
	var roles []object
	implied := map[string]string{"admin": "manager", "manager": "member", "member": "reader"}
	for _, role := range s.roles[issued.scope] {
		for ; role != ""; role = implied[role] {
			roles = append(roles, named(role))
		}
	}
	described["roles"], described["catalog"] = roles, []object{{"type": "baremetal", "endpoints": s.endpoints}}
	return object{"token": described}
}

func (s *Simulated) validate(_ http.Header, r *http.Request) (int, object) {
	s.Validations.Add(1)
	own, ownIsValid := s.valid(r.Header.Get("X-Auth-Token"))
	subject, isValid := s.valid(r.Header.Get("X-Subject-Token"))
	switch roles := s.roles[own.scope]; {
	case !ownIsValid:
		return http.StatusUnauthorized, nil
	case !isValid:
		return http.StatusNotFound, nil
	case own.user != subject.user && own.project != System && !slices.Contains(roles, "service") &&
		!slices.Contains(roles, "admin"):
		return http.StatusForbidden, nil
	default:
		return http.StatusOK, s.describe(subject)
	}
}

func (s *Simulated) revoke(_ http.Header, r *http.Request) (int, object) {
	if _, isValid := s.valid(r.Header.Get("X-Auth-Token")); !isValid {
		return http.StatusUnauthorized, nil
	}
	delete(s.tokens, r.Header.Get("X-Subject-Token"))
	return http.StatusNoContent, nil
}

func (s *Simulated) listProjects(_ http.Header, r *http.Request) (int, object) {
	own, isValid := s.valid(r.Header.Get("X-Auth-Token"))
	if !isValid {
		return http.StatusUnauthorized, nil
	}
	projects := []object{}
	for granted, roles := range s.roles {
		if granted.user == own.user && granted.project != System && len(roles) > 0 {
			projects = append(projects, object{"id": idPrefix + granted.project, "name": granted.project})
		}
	}
	return http.StatusOK, object{"projects": projects}
}

func find(_ http.Header, r *http.Request) (int, object) {
	return http.StatusOK, object{r.PathValue("kinds"): []object{{"id": idPrefix + r.FormValue("name")}}}
}

func addService(http.Header, *http.Request) (int, object) {
	return http.StatusCreated, object{"service": object{"id": idPrefix + "baremetal"}}
}

func (s *Simulated) addEndpoint(_ http.Header, r *http.Request) (int, object) {
	var body struct{ Endpoint object }
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return http.StatusBadRequest, nil
	}
	s.endpoints = append(s.endpoints, body.Endpoint)
	return http.StatusCreated, object{"endpoint": body.Endpoint}
}

func (s *Simulated) addCredential(_ http.Header, r *http.Request) (int, object) {
	id := rand.Text()
	s.credentials[id] = s.tokens[r.Header.Get("X-Auth-Token")].scope
	return http.StatusCreated, object{"application_credential": object{"id": id, "secret": Password}}
}

func (s *Simulated) assign(_ http.Header, r *http.Request) (int, object) {
	granted := scope{nameOf(r.PathValue("user")), cmp.Or(nameOf(r.PathValue("project")), System)}
	role := nameOf(r.PathValue("role"))
	s.roles[granted] = slices.DeleteFunc(s.roles[granted], func(held string) bool { return held == role })
	if r.Method == http.MethodPut {
		s.roles[granted] = append(s.roles[granted], role)
	}
	return http.StatusNoContent, nil
}
