package redfish

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
)

// ErrNotRedfish means that a web server answers at the address, and has no Redfish service.
var ErrNotRedfish = errors.New("no Redfish service")

// Greeting is what a BMC shows before a login.
type Greeting struct {
	// Version is Redfish's. It is empty if the service root needs a login.
	Version string
	// TLS is nil for plain HTTP.
	TLS *tls.ConnectionState
	// Distrust is why the certificate fails the check, whether or not driver_info asks for one.
	Distrust error
}

// Greet asks for the service root. It sends no credentials, and so goes on whatever the certificate.
func (m *Machine) Greet(ctx context.Context) (Greeting, error) {
	return run(ctx, m, "greet the service", func(*operation) (Greeting, error) {
		to := m.config.access
		to.trust.insecure = true
		var got *answer
		for _, root := range []string{to.root + "/", to.root} {
			var err error
			if got, err = m.pool.transport.send(ctx, to, credential{}, request{method: http.MethodGet, link: root}); err != nil {
				return Greeting{}, err
			} else if got.status != http.StatusNotFound {
				break
			}
		}
		greeting := Greeting{TLS: got.tls}
		if got.tls != nil {
			config, err := m.pool.transport.authorities.tlsConfig(to.trust, to.host)
			if err != nil {
				return greeting, err
			}
			greeting.Distrust = verify(got.tls.PeerCertificates, config)
		}
		var root struct {
			RedfishVersion string
			Systems        link
		}
		switch problem := newRefusal(http.MethodGet, got); {
		case got.ok() && (decode(got, &root) != nil || root.RedfishVersion == "" && root.Systems == ""):
			return greeting, fmt.Errorf("%w: GET %s gives something else", ErrNotRedfish, got.path)
		case got.status == http.StatusNotFound:
			return greeting, fmt.Errorf("%w: HTTP 404 to GET %s", ErrNotRedfish, got.path)
		case !got.ok() && got.status != http.StatusUnauthorized && got.status != http.StatusForbidden:
			return greeting, problem
		}
		greeting.Version = cleanName(root.RedfishVersion)
		return greeting, nil
	})
}

// verify checks a chain as crypto/tls would in a handshake.
func verify(chain []*x509.Certificate, config *tls.Config) error {
	options := x509.VerifyOptions{DNSName: config.ServerName, Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}
