// Package keystonetest gives tests a Keystone: Debian's, or a simulated one. Both are set up through Keystone's own
// API, so the same test can run against either.
package keystonetest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// Password is that of every user.
	Password = "s3cret-of-keystone"
	// ServiceUser has the role service in the project of the same name.
	ServiceUser = "unironic"
	// System stands in the place of a project.
	System = "*"
	Region = "RegionOne"
)

type object = map[string]any

// Keystone has the user admin, the ServiceUser and the five roles.
type Keystone struct {
	// URL ends in /v3.
	URL string

	t          testing.TB
	adminToken string
	// ids has those of what was made, by kind and name.
	ids map[[2]string]string
}

func connect(t testing.TB, url string) *Keystone {
	k := &Keystone{URL: url, t: t, ids: map[[2]string]string{}}
	k.adminToken = k.Token("admin", System)
	return k
}

type created struct{ ID, Secret string }

// call returns the token that Keystone issued, and the answer's members.
func (k *Keystone) call(method, path string, body object, headers ...string) (string, map[string]json.RawMessage) {
	k.t.Helper()
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(k.t.Context(), method, k.URL+path, bytes.NewReader(content))
	require.NoError(k.t, err)
	request.Header.Set("Content-Type", "application/json")
	if k.adminToken != "" {
		request.Header.Set("X-Auth-Token", k.adminToken)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(k.t, err)
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	require.NoError(k.t, err)
	require.Less(k.t, response.StatusCode, 300, "%s %s: %s", method, path, content)
	var members map[string]json.RawMessage
	if len(content) > 0 {
		require.NoError(k.t, json.Unmarshal(content, &members))
	}
	return response.Header.Get("X-Subject-Token"), members
}

func (k *Keystone) create(path, kind string, fields object, headers ...string) (made created) {
	k.t.Helper()
	_, answer := k.call(http.MethodPost, path, object{kind: fields}, headers...)
	require.NoError(k.t, json.Unmarshal(answer[kind], &made))
	return made
}

// idOf makes a user, a project or a role if there is none of the name.
func (k *Keystone) idOf(kind, name string) string {
	k.t.Helper()
	key := [2]string{kind, name}
	if k.ids[key] != "" {
		return k.ids[key]
	}
	var found []created
	_, answer := k.call(http.MethodGet, "/"+kind+"s?name="+name, nil)
	require.NoError(k.t, json.Unmarshal(answer[kind+"s"], &found))
	if len(found) == 0 {
		fields := object{"name": name}
		if kind != "role" {
			fields["domain_id"] = "default"
		}
		if kind == "user" {
			fields["password"] = Password
		}
		found = append(found, k.create("/"+kind+"s", kind, fields))
	}
	k.ids[key] = found[0].ID
	return found[0].ID
}

func (k *Keystone) ProjectID(name string) string { return k.idOf("project", name) }

func (k *Keystone) UserID(name string) string { return k.idOf("user", name) }

// Grant makes the user and the project if need be.
func (k *Keystone) Grant(user, role, project string) {
	k.t.Helper()
	k.call(http.MethodPut, k.assignment(user, role, project), nil)
}

// Withdraw undoes Grant.
func (k *Keystone) Withdraw(user, role, project string) {
	k.t.Helper()
	k.call(http.MethodDelete, k.assignment(user, role, project), nil)
}

func (k *Keystone) assignment(user, role, project string) string {
	scope := "/system"
	if project != System {
		scope = "/projects/" + k.ProjectID(project)
	}
	return scope + "/users/" + k.UserID(user) + "/roles/" + k.idOf("role", role)
}

// Token is unscoped if the project is empty.
func (k *Keystone) Token(user, project string) string {
	k.t.Helper()
	login := object{"identity": object{"methods": []string{"password"}, "password": object{
		"user": object{"name": user, "domain": object{"id": "default"}, "password": Password},
	}}}
	if project == System {
		login["scope"] = object{"system": object{"all": true}}
	} else if project != "" {
		login["scope"] = object{"project": object{"id": k.ProjectID(project)}}
	}
	token, _ := k.call(http.MethodPost, "/auth/tokens", object{"auth": login})
	return token
}

func (k *Keystone) Revoke(token string) {
	k.t.Helper()
	k.call(http.MethodDelete, "/auth/tokens", nil, "X-Subject-Token", token)
}

// ApplicationCredential has the user's roles in the project.
func (k *Keystone) ApplicationCredential(user, project string) (id, secret string) {
	k.t.Helper()
	made := k.create("/users/"+k.UserID(user)+"/application_credentials", "application_credential",
		object{"name": "for-" + project}, "X-Auth-Token", k.Token(user, project))
	return made.ID, made.Secret
}

// Register puts a bare metal API in the catalog.
func (k *Keystone) Register(url string) {
	k.t.Helper()
	service := k.create("/services", "service", object{"type": "baremetal", "name": "unironic"})
	k.create("/endpoints", "endpoint",
		object{"service_id": service.ID, "interface": "public", "region_id": Region, "url": url})
}

// Variables are those of a user's openrc file.
func (k *Keystone) Variables(user, project string) []string {
	variables := []string{
		"OS_AUTH_URL=" + k.URL, "OS_IDENTITY_API_VERSION=3", "OS_USERNAME=" + user, "OS_USER_DOMAIN_NAME=Default",
		"OS_PASSWORD=" + Password,
	}
	if project == System {
		return append(variables, "OS_SYSTEM_SCOPE=all")
	}
	return append(variables, "OS_PROJECT_NAME="+project, "OS_PROJECT_DOMAIN_NAME=Default")
}
