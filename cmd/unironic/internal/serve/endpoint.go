package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"unironic/cmd/unironic/internal/logging"
	"unironic/internal/openfiles"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// drainTimeout is how long running requests get at shutdown.
	drainTimeout = 3 * time.Second
)

// endpoint is an HTTP address of ours. Its listener is nil if another process serves it.
type endpoint struct {
	listener net.Listener
	// url is where machines reach it.
	url string
	// connections is its share of the open files.
	connections int
}

type endpointOptions struct {
	serve                   bool
	listenFlag, listen      string
	urlFlag, url            string
	certificate, privateKey string
}

func openEndpoint(ctx context.Context, o endpointOptions, log zerolog.Logger) (e endpoint, err error) {
	host, port, err := net.SplitHostPort(o.listen)
	if err != nil {
		return e, fmt.Errorf("%s: give HOST:PORT, not %q", o.listenFlag, o.listen)
	}
	if e.url, err = cleanURL(o.urlFlag, o.url); err != nil {
		return e, err
	}
	scheme := "http"
	if o.certificate != "" {
		scheme = "https"
	}
	if o.serve {
		if e.listener, err = listen(ctx, o, log); err != nil {
			return e, err
		}
		_, port, _ = net.SplitHostPort(e.listener.Addr().String())
	}
	if e.url == "" {
		if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
			host = firstAddress()
			log.Warn().Msgf("%s names every address, so machines are told %s; choose with %s",
				o.listenFlag, host, o.urlFlag)
		}
		e.url = scheme + "://" + net.JoinHostPort(host, port)
	}
	return e, nil
}

func listen(ctx context.Context, o endpointOptions, log zerolog.Logger) (net.Listener, error) {
	var config *tls.Config
	if o.certificate != "" {
		certificate, err := loadCertificate(o.certificate, o.privateKey, log)
		if err != nil {
			return nil, err
		}
		config = &tls.Config{GetCertificate: certificate.current, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, o.listenFlag)
	}
	if config != nil {
		return tls.NewListener(listener, config), nil
	}
	return listener, nil
}

// cleanURL checks a base URL, and removes a trailing slash or /v1.
func cleanURL(flag, given string) (string, error) {
	given = strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(given), "/"), "/v1")
	if given == "" {
		return "", nil
	}
	parsed, err := url.Parse(given)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") ||
		parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return "", fmt.Errorf("%s: give a URL such as http://192.0.2.1:6385, with no user name or query", flag)
	}
	return given, nil
}

// firstAddress returns an address of this host. It prefers IPv4, and falls back to loopback.
func firstAddress() string {
	addresses, _ := net.InterfaceAddrs()
	var v6 string
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			if network.IP.To4() != nil {
				return network.IP.String()
			}
			v6 = cmp.Or(v6, network.IP.String())
		}
	}
	return cmp.Or(v6, "127.0.0.1")
}

func (e endpoint) isLoopback() bool {
	address, ok := e.listener.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

func (e endpoint) close() {
	if e.listener != nil {
		_ = e.listener.Close()
	}
}

// serve answers until ctx ends, and then lets running requests finish.
func (e endpoint) serve(ctx context.Context, server *http.Server, log zerolog.Logger) error {
	server.ReadHeaderTimeout, server.IdleTimeout, server.MaxHeaderBytes = headerTimeout, idleTimeout, 64<<10
	server.ErrorLog = logging.Standard(log)
	failed := make(chan error, 1)
	listener := openfiles.Limit(server, e.listener, e.connections)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve %s: %w", e.listener.Addr(), err)
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(draining) != nil {
		_ = server.Close()
	}
	listener.AwaitUpgraded(draining)
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
