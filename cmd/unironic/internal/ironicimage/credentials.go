package ironicimage

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// handoverSocket is where httpd passes on its credentials. A file could be a stale one from an earlier pod.
	handoverSocket  = "/shared/httpd.sock"
	handoverTimeout = 5 * time.Second
	handoverLimit   = 4 << 20
	refreshInterval = time.Second
)

// credentials are the API's users and TLS key pair. A field is empty if the container was not given it.
type credentials struct {
	Htpasswd    []byte `json:"htpasswd"`
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

func (c *Container) ownCredentials() (own credentials, err error) {
	if own.Htpasswd, err = c.ownHtpasswd(); err != nil {
		return own, fmt.Errorf("authentication is configured, but %w", err)
	}
	if certificate, key, given := c.keyPair("ironic"); given {
		var keyErr error
		own.Certificate, err = os.ReadFile(certificate)
		own.Key, keyErr = os.ReadFile(key)
		if err = errors.Join(err, keyErr); err != nil {
			return own, fmt.Errorf("TLS is configured, but: %w", err)
		}
	}
	return own, nil
}

// keyPair returns the paths of a key pair. A mounted folder counts as given even without these files, so that a secret
// with other key names is an error and does not turn TLS off.
func (c *Container) keyPair(name string) (certificate, key string, given bool) {
	folder := c.path("/certs/" + name)
	return filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key"), hasEntries(folder)
}

func hasEntries(folder string) bool {
	entries, err := os.ReadDir(folder)
	return len(entries) > 0 || errors.Is(err, fs.ErrPermission)
}

// ownHtpasswd returns this container's users. It fails if authentication seems to be configured but has none.
func (c *Container) ownHtpasswd() ([]byte, error) {
	file := c.text("OS_DEFAULT__HTTP_BASIC_AUTH_USER_FILE", "UNIRONIC_HTPASSWD_FILE")
	inline := c.text("IRONIC_HTPASSWD", "HTTP_BASIC_HTPASSWD")
	mounted := c.path("/auth/ironic/htpasswd")
	if file == "" && (exists(mounted) || inline == "" && exists(filepath.Dir(mounted))) {
		file = mounted
	}
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("its password file cannot be read: %w", err)
		}
		if len(bytes.TrimSpace(content)) == 0 {
			return nil, fmt.Errorf("%s is empty", file)
		}
		return content, nil
	}
	for _, name := range []string{"IRONIC_HTPASSWD", "HTTP_BASIC_HTPASSWD"} {
		if _, set := c.variables[name]; set && inline == "" {
			return nil, fmt.Errorf("%s is empty", name)
		}
	}
	return []byte(inline), nil
}

// RunHTTPD hands this container's credentials to the ironic container until ctx ends.
func (c *Container) RunHTTPD(ctx context.Context) error {
	if _, err := c.ownCredentials(); err != nil {
		return err
	}
	c.warnAboutIgnored()
	socket := c.path(handoverSocket)
	_ = os.Remove(socket) // left by a container that was killed
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("%w; /shared must be a volume that the pod's containers share", err)
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	if err := os.Chmod(socket, 0o600); err != nil {
		return err
	}
	c.log.Info().Msg("ready")
	for {
		conn, err := listener.Accept()
		if err != nil {
			return errors.Join(ctx.Err(), err)
		}
		// Read anew each time, since Kubernetes replaces the files of a renewed secret.
		own, err := c.ownCredentials()
		if err == nil {
			_ = conn.SetDeadline(time.Now().Add(handoverTimeout))
			err = json.NewEncoder(conn).Encode(own)
		}
		if err = errors.Join(err, conn.Close()); err != nil {
			c.log.Warn().Err(err).Msg("could not hand the credentials to the ironic container")
		}
	}
}

func (c *Container) askHTTPD(ctx context.Context) (theirs credentials, err error) {
	conn, err := (&net.Dialer{Timeout: handoverTimeout}).DialContext(ctx, "unix", c.path(handoverSocket))
	if err == nil {
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(handoverTimeout))
		err = json.NewDecoder(io.LimitReader(conn, handoverLimit)).Decode(&theirs)
	}
	if err != nil {
		return credentials{}, fmt.Errorf(
			"the httpd container has not handed over its password file and certificate: %w", err)
	}
	return theirs, nil
}

func (c *Container) behindHTTPD() bool { return c.enabled(false, "IRONIC_REVERSE_PROXY_SETUP") }

// wantsTLS reports whether the pod is set up for TLS, even if this container has only the CA certificate.
func (c *Container) wantsTLS() bool {
	_, _, given := c.keyPair("ironic")
	return given || c.behindHTTPD() || exists(c.path("/certs/ca/ironic/tls.crt"))
}

// podCredentials returns this container's credentials, and fills the gaps from the httpd container. Only a pod that
// uses httpd as a reverse proxy is sure to have that container.
func (c *Container) podCredentials(ctx context.Context, needHTTPD bool) (credentials, error) {
	pod, err := c.ownCredentials()
	if err != nil || len(pod.Htpasswd) > 0 && len(pod.Certificate) > 0 {
		return pod, err
	}
	theirs, err := c.askHTTPD(ctx)
	if err != nil && needHTTPD {
		return pod, err
	}
	if len(pod.Htpasswd) == 0 {
		pod.Htpasswd = theirs.Htpasswd
	}
	if len(pod.Certificate) == 0 && c.wantsTLS() {
		pod.Certificate, pod.Key = theirs.Certificate, theirs.Key
	}
	return pod, nil
}

func (c *Container) awaitCredentials(ctx context.Context) (pod credentials, err error) {
	if _, err := c.ownCredentials(); err != nil {
		return pod, err
	}
	needHTTPD := c.behindHTTPD()
	if err := c.await(ctx, func() (err error) { pod, err = c.podCredentials(ctx, needHTTPD); return err }); err != nil {
		return pod, err
	}
	switch strategy := strings.ToLower(c.text("OS_DEFAULT__AUTH_STRATEGY")); {
	case strategy != "" && strategy != "noauth" && strategy != "http_basic":
		return pod, fmt.Errorf(
			"OS_DEFAULT__AUTH_STRATEGY is %q, and only http_basic authentication is supported in place of ironic-image; "+
				"for Keystone, run unironic serve --keystone-url", strategy)
	case strategy == "http_basic" && len(pod.Htpasswd) == 0:
		return pod, errors.New("OS_DEFAULT__AUTH_STRATEGY is http_basic, " +
			"but there is no IRONIC_HTPASSWD or /auth/ironic/htpasswd")
	case c.wantsTLS() && len(pod.Certificate) == 0:
		return pod, errors.New("TLS is configured, but no container has /certs/ironic/tls.crt")
	}
	return pod, nil
}

// store writes the credentials where serve reads them. It never removes one.
func (pod credentials) store(folder string) error {
	for name, content := range map[string][]byte{
		"htpasswd": pod.Htpasswd, "tls.crt": pod.Certificate, "tls.key": pod.Key,
	} {
		path := filepath.Join(folder, name)
		if stored, _ := os.ReadFile(path); len(content) == 0 || bytes.Equal(stored, content) {
			continue
		}
		if err := os.WriteFile(path+".new", content, 0o600); err != nil {
			return err
		}
		if err := os.Rename(path+".new", path); err != nil {
			return err
		}
	}
	return nil
}

// Follow copies renewed credentials to a running service until ctx ends. It fails if the service started without
// authentication and a password file appears later.
func (s *Service) Follow(ctx context.Context) error {
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(refreshInterval):
		}
		pod, err := s.container.podCredentials(ctx, false)
		if err != nil && !failing {
			s.container.log.Warn().Err(err).Msg("cannot read the pod's credentials, so the last good ones stay in use")
		}
		if failing = err != nil; failing {
			continue
		}
		if !s.authenticated && len(pod.Htpasswd) > 0 {
			return errors.New("the pod has a password file that was not there at the start; stopping, " +
				"to start again with it")
		}
		if err := errors.Join(pod.store(s.credentialFolder), s.storeBMCBundle()); err != nil {
			s.container.log.Warn().Err(err).Msg("could not store renewed credentials")
		}
	}
}
