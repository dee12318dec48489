package client

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"unironic/internal/boolean"
)

// CloudUsage describes the flag --os-cloud.
const CloudUsage = "`NAME` of a cloud in clouds.yaml, for its address and login (default: OS_CLOUD)"

// Cloud is an entry of clouds.yaml. Its login goes only to its own address. The zero value serves no address.
type Cloud struct {
	config Config
	// Named is true for a cloud that a flag names. OS_CLOUD may be set for other programs, so its cloud gives way to
	// the other variables.
	Named bool
	// PassedOver says why the cloud of OS_CLOUD cannot be used.
	PassedOver error
}

// ChooseCloud reads the cloud that a flag names, or else that of OS_CLOUD. Only the former can fail.
func ChooseCloud(flag string) (Cloud, error) {
	flag = strings.TrimSpace(flag)
	name := cmp.Or(flag, variable("OS_CLOUD"))
	if name == "" {
		return Cloud{}, nil
	}
	var config Config
	settings, err := readCloud(name)
	if err == nil {
		config, err = settings.config()
	}
	switch {
	case err == nil:
		return Cloud{config: config, Named: flag != ""}, nil
	case flag != "":
		return Cloud{}, fmt.Errorf("the cloud %q cannot be used: %w", name, err)
	default:
		return Cloud{PassedOver: fmt.Errorf("the cloud %q of OS_CLOUD is not used: %w", name, err)}, nil
	}
}

// URL is the cloud's address, or "".
func (c Cloud) URL() string { return c.config.URL }

// Serves reports whether an address is the cloud's.
func (c Cloud) Serves(address string) bool { return SameServer(address, c.config.URL) }

// Server returns the address of a command that calls one API: the one given, or else a named cloud's.
func (c Cloud) Server(given string) (string, error) {
	switch given = strings.TrimSpace(given); {
	case !c.Named:
		return given, nil
	case given != "" && !c.Serves(given):
		return "", errors.New("the URL and --os-cloud name different servers: give only one of them")
	default:
		return cmp.Or(given, c.URL()), nil
	}
}

// Complete takes what the variables say about a server, and gives it the cloud's settings if it is the cloud's.
func (c Cloud) Complete(cfg Config, err error) (Config, error) {
	hasLogin := err == nil && (cfg.Username != "" && cfg.Password != "" || cfg.Token != "" || cfg.Keystone != nil)
	if !c.Serves(cfg.URL) || hasLogin && !c.Named {
		return cfg, err
	}
	own := c.config
	own.CACert, own.Insecure = cmp.Or(own.CACert, cfg.CACert), own.Insecure || cfg.Insecure
	if strings.Contains(cfg.URL, "@") {
		own.URL = cfg.URL
	}
	return own, nil
}

// Locate finds the API of a command that only reads. The config has no URL if nothing names one.
func (c Cloud) Locate(given string) (Config, error) {
	address, err := c.Server(given)
	if err != nil {
		return Config{}, err
	}
	cfg, err := FromEnvironment(address)
	if cfg.URL == "" && c.URL() != "" {
		// A login in the variables was not set for this server.
		cfg, err = Config{URL: c.URL(), CACert: cfg.CACert}, nil
	} else if cfg.URL == "" && cfg.Keystone != nil {
		if cfg.URL = variable("OS_BAREMETAL_ENDPOINT_OVERRIDE"); cfg.URL == "" {
			err = cfg.findInCatalog(variable("OS_INTERFACE"), variable("OS_REGION_NAME"))
		}
	}
	return c.Complete(cfg, err)
}

func (s cloudSettings) authType() string {
	return strings.ToLower(cmp.Or(s["auth_type"], s["auth_plugin"]))
}

// trust returns the settings for TLS.
func (s cloudSettings) trust() Config {
	cfg := Config{CACert: inHome(s["cacert"]), ClientCert: inHome(s["cert"]), ClientKey: inHome(s["key"])}
	cfg.Insecure, _ = boolean.Parse(s["insecure"])
	if verify, isBool := boolean.Parse(s["verify"]); isBool {
		cfg.Insecure = cfg.Insecure || !verify
	} else {
		cfg.CACert = cmp.Or(cfg.CACert, inHome(s["verify"]))
	}
	return cfg
}

// config logs in to Keystone if the API's address is to come from its catalog.
func (s cloudSettings) config() (Config, error) {
	cfg := s.trust()
	cfg.URL = cmp.Or(s["baremetal_endpoint_override"], s["bare_metal_endpoint_override"], s["baremetal_endpoint"],
		s.auth("endpoint"))
	switch kind := s.authType(); {
	case kind == "none" || kind == "noauth" || kind == "" && s.auth("auth_url") == "":
	case kind == "http_basic":
		cfg.Username, cfg.Password = s.auth("username"), s.auth("password")
		cfg.takeMissingPassword()
	case kind == "admin_token":
		cfg.Token = s.auth("token")
	default:
		cfg.CACert = cmp.Or(cfg.CACert, variable("OS_CACERT"))
		err := cfg.useKeystone(kind, "", s.keystoneSetting)
		if err == nil && cfg.URL == "" {
			err = cfg.findInCatalog(cmp.Or(s["baremetal_interface"], s["interface"]),
				cmp.Or(variable("OS_REGION_NAME"), s["region_name"]))
		}
		if err != nil {
			return cfg, err
		}
	}
	if cfg.URL == "" {
		return cfg, errors.New("it has neither endpoint nor baremetal_endpoint_override")
	}
	_, _, err := splitURL(cfg.URL)
	return cfg, err
}

// takeMissingPassword reads OS_PASSWORD, unless other variables show that it is meant for another server or user.
func (cfg *Config) takeMissingPassword() {
	user, endpoint := variable("OS_USERNAME"), variable("OS_ENDPOINT")
	if cfg.Password == "" && variable("OS_AUTH_URL") == "" && (endpoint == "" || SameServer(endpoint, cfg.URL)) &&
		(user == "" || cfg.Username == "" || user == cfg.Username) {
		cfg.Username, cfg.Password = cmp.Or(cfg.Username, user), os.Getenv("OS_PASSWORD")
	}
}

// inHome expands a leading ~/, as the shell would have.
func inHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, found := strings.CutPrefix(path, "~/"); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
