package keystone

import (
	"cmp"

	"github.com/gophercloud/gophercloud/v2"
)

// defaultDomain is the id that Keystone gives its first domain.
const defaultDomain = "default"

// Login is a way to get a token: a password, an application credential or another token, with the scope wanted.
type Login struct {
	options gophercloud.AuthOptions
}

// ReadLogin takes settings by their names under auth in clouds.yaml, such as project_name. It reports false if they
// hold no secret. A domain that they leave out is the default one.
func ReadLogin(setting func(key string) string) (Login, bool) {
	domainOf := func(what string) (id, name string) {
		for _, prefix := range []string{what + "_domain", "domain", "default_domain"} {
			if id, name = setting(prefix+"_id"), setting(prefix+"_name"); id != "" {
				return id, "" // Keystone takes only one of the two.
			} else if name != "" {
				return "", name
			}
		}
		return cmp.Or(setting("default_domain"), defaultDomain), ""
	}

	var o gophercloud.AuthOptions
	withUser := func() {
		if o.UserID = setting("user_id"); o.UserID == "" {
			o.Username = setting("username")
			o.DomainID, o.DomainName = domainOf("user")
		}
	}
	switch {
	case setting("application_credential_secret") != "":
		o.ApplicationCredentialSecret = setting("application_credential_secret")
		o.ApplicationCredentialID = setting("application_credential_id")
		o.ApplicationCredentialName = setting("application_credential_name")
		withUser()
	case setting("password") != "":
		o.Password = setting("password")
		withUser()
	case setting("token") != "":
		o.TokenID = setting("token")
	default:
		return Login{}, false
	}

	o.Scope = &gophercloud.AuthScope{
		ProjectID: cmp.Or(setting("project_id"), setting("tenant_id")), TrustID: setting("trust_id"),
		System: setting("system_scope") == "all",
	}
	if name := cmp.Or(setting("project_name"), setting("tenant_name")); name != "" && o.Scope.ProjectID == "" {
		o.Scope.ProjectName = name
		o.Scope.DomainID, o.Scope.DomainName = domainOf("project")
	}
	return Login{o}, true
}

// User names who logs in, for a message.
func (l Login) User() string {
	o := l.options
	if credential := cmp.Or(o.ApplicationCredentialID, o.ApplicationCredentialName); credential != "" {
		return "the application credential " + credential
	} else if o.TokenID != "" {
		return "the token"
	}
	return "the user " + cmp.Or(o.Username, o.UserID)
}
