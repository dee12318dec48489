package oci

import (
	"encoding/base64"
	"regexp"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"
)

var decodedLogin = regexp.MustCompile(`^([!-9;-~]+):([ -~]+)\n?$`)

func parseSecret(secret string) auth.Credential {
	user, password, found := strings.Cut(strings.TrimSpace(secret), ":")
	if !found {
		user, password = "", user
	}
	// Ironic's bootc deploy takes the password for the auth member of a Docker configuration.
	if decoded, err := base64.StdEncoding.DecodeString(password); err == nil {
		if login := decodedLogin.FindStringSubmatch(string(decoded)); login != nil && (user == "" || user == login[1]) {
			user, password = login[1], login[2]
		}
	}
	return auth.Credential{Username: user, Password: password}
}

// EncodedLogin returns a pull secret as the auth member of a Docker configuration. A password alone stays as it is.
func EncodedLogin(secret string) string {
	login := parseSecret(secret)
	if login.Username == "" {
		return login.Password
	}
	return base64.StdEncoding.EncodeToString([]byte(login.Username + ":" + login.Password))
}
