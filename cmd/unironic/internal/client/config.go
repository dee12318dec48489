package client

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"unironic/internal/authorities"
	"unironic/internal/keystone"
)

// Config says where an API is and how to log in.
type Config struct {
	// URL may lack its scheme, end in /v1, and hold USER:PASSWORD@, which wins over the fields below.
	URL                string
	Username, Password string
	// Token is a Keystone token.
	Token string
	// Keystone, if set, gives the tokens.
	Keystone *keystone.Session
	// CACert is a PEM file of authorities to trust beside the system's.
	CACert   string
	Insecure bool
	// ClientCert is a PEM file, which holds the key too if ClientKey is empty.
	ClientCert, ClientKey string
	UserAgent             string
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// FromEnvironment reads the variables of OpenStack's clients. An address that is not empty replaces OS_ENDPOINT.
func FromEnvironment(address string) (Config, error) {
	cfg := trustFromEnvironment()
	cfg.URL = cmp.Or(strings.TrimSpace(address), variable("OS_ENDPOINT"))
	switch kind := strings.ToLower(variable("OS_AUTH_TYPE")); {
	case kind == "none" || kind == "noauth":
	case kind == "http_basic" || kind == "" && variable("OS_AUTH_URL") == "" && variable("OS_TOKEN") == "":
		cfg.Username, cfg.Password = variable("OS_USERNAME"), os.Getenv("OS_PASSWORD")
	case variable("OS_TOKEN") != "" && (cfg.URL != "" || variable("OS_AUTH_URL") == ""): // Else the catalog is needed.
		cfg.Token = variable("OS_TOKEN")
	case !strings.Contains(cfg.URL, "@"):
		if err := cfg.useKeystone(kind, "", setting); err != nil {
			return cfg, fmt.Errorf("the login in the OS_ variables cannot be used: %w", err)
		}
	}
	return cfg, nil
}

func trustFromEnvironment() Config {
	return Config{
		CACert:   variable("OS_CACERT"),
		Insecure: slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(variable("OS_INSECURE"))),
	}
}

// errBadURL does not repeat the text, which may hold a password.
var errBadURL = errors.New("give a URL such as http://192.0.2.1:6385 or https://USER:PASSWORD@HOST:6385")

// splitURL returns the API's root, without /v1, and the login that the text held.
func splitURL(text string) (*url.URL, *url.Userinfo, error) {
	text = strings.TrimSpace(text)
	scheme, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		scheme, rest = "http", text
	}
	// People paste passwords with /, # or @ unescaped, which url.Parse would take for a host or a path.
	var login *url.Userinfo
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		login, rest = url.UserPassword(unescape(user), unescape(password)), rest[at+1:]
	}
	root, err := url.Parse(scheme + "://" + rest)
	if err != nil || root.Scheme != "http" && root.Scheme != "https" || root.Hostname() == "" || root.RawQuery != "" {
		return nil, nil, errBadURL
	}
	if !hasScheme && root.Port() == "443" {
		root.Scheme = "https"
	}
	path := strings.TrimRight(root.Path, "/")
	path = strings.TrimSuffix(strings.TrimSuffix(path, "/v1"), "/unironic") // the dashboard's address will do
	return &url.URL{Scheme: root.Scheme, Host: strings.ToLower(root.Host), Path: path}, login, nil
}

// SameServer reports whether two URLs, as typed, name one API.
func SameServer(one, other string) bool {
	first, _, firstErr := splitURL(one)
	second, _, secondErr := splitURL(other)
	return firstErr == nil && secondErr == nil && *first == *second
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (cfg Config) tls() (*tls.Config, error) {
	settings := &tls.Config{InsecureSkipVerify: cfg.Insecure, MinVersion: tls.VersionTLS12}
	if cfg.ClientCert != "" {
		pair, err := tls.LoadX509KeyPair(cfg.ClientCert, cmp.Or(cfg.ClientKey, cfg.ClientCert))
		if err != nil {
			return nil, fmt.Errorf("read the client certificate %s: %w", cfg.ClientCert, err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	if cfg.CACert == "" {
		return settings, nil
	}
	pool, err := authorities.WithSystem(cfg.CACert)
	if err != nil {
		return nil, err
	}
	settings.RootCAs = pool
	return settings, nil
}
