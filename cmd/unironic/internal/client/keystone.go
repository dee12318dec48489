package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"unironic/internal/keystone"
)

// keystoneTypes are the values of auth_type for which we log in to Keystone. An empty one is among them if there is an
// auth_url.
var keystoneTypes = []string{"", "password", "v3password", "v3applicationcredential", "token", "v3token"}

var errNoSecret = errors.New("it has no password and no application credential for Keystone")

// setting reads the variable for a key of clouds.yaml.
func setting(key string) string {
	if key == "password" {
		return os.Getenv("OS_PASSWORD")
	}
	return variable("OS_" + strings.ToUpper(key))
}

// useKeystone does no I/O. The secret goes only to Keystone: the API gets a token.
func (cfg *Config) useKeystone(kind, address string, setting func(key string) string) error {
	if !slices.Contains(keystoneTypes, kind) {
		return fmt.Errorf("its auth_type is %s; those supported are none, http_basic, admin_token, %s", kind,
			strings.Join(keystoneTypes[1:], ", "))
	}
	login, hasSecret := keystone.ReadLogin(setting)
	if address = cmp.Or(address, setting("auth_url")); address == "" {
		return errors.New("it has no auth_url for Keystone")
	} else if !hasSecret {
		return errNoSecret
	}
	trust, err := cfg.tls()
	if err != nil {
		return err
	}
	server, err := keystone.NewServer(address, trust)
	if err == nil {
		cfg.Keystone = keystone.NewSession(server, login)
	}
	return err
}

// findInCatalog logs in, and takes the API's address from Keystone's catalog.
func (cfg *Config) findInCatalog(face, region string) error {
	token, err := cfg.Keystone.Token(context.Background()) // It has a timeout of its own.
	if err != nil {
		return err
	}
	if cfg.URL = token.Endpoint("baremetal", face, region); cfg.URL == "" {
		return fmt.Errorf("Keystone's catalog has no %s baremetal endpoint in %s; a login without a project gets no catalog",
			cmp.Or(face, "public"), cmp.Or(region, "any region"))
	}
	return nil
}

// keystoneSetting also takes a missing password from OS_PASSWORD, unless other variables show that it is for something
// else.
func (s cloudSettings) keystoneSetting(key string) string {
	fits := func(key string) bool { return setting(key) == "" || setting(key) == s.auth(key) }
	if key == "password" && s.auth(key) == "" && s.auth("token") == "" && fits("auth_url") && fits("username") &&
		variable("OS_ENDPOINT") == "" {
		return setting(key)
	}
	return s.auth(key)
}

// ServiceLogin returns the session with which a service validates tokens at a Keystone. The login is that of the cloud
// that a flag names, else that of the variables, else that of OS_CLOUD's cloud.
func ServiceLogin(address, cloudFlag string) (*keystone.Session, error) {
	name := strings.TrimSpace(cloudFlag)
	if name == "" {
		cfg := trustFromEnvironment()
		err := cfg.useKeystone(strings.ToLower(variable("OS_AUTH_TYPE")), address, setting)
		if name = variable("OS_CLOUD"); name == "" && errors.Is(err, errNoSecret) {
			return nil, errors.New("the service needs a login of its own: set OS_USERNAME, OS_PASSWORD and " +
				"OS_PROJECT_NAME, or the two OS_APPLICATION_CREDENTIAL_ variables, or name a cloud with --os-cloud")
		} else if err == nil || name == "" {
			return cfg.Keystone, err
		}
	}
	settings, err := readCloud(name)
	cfg := settings.trust()
	if cfg.CACert = cmp.Or(cfg.CACert, variable("OS_CACERT")); err == nil {
		err = cfg.useKeystone(settings.authType(), address, settings.keystoneSetting)
	}
	if err != nil {
		return nil, fmt.Errorf("the cloud %q cannot be used: %w", name, err)
	}
	return cfg.Keystone, nil
}
