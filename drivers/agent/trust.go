package agent

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"unironic/drivers/driverinfo"
	"unironic/internal/authorities"
)

func trustFor(endpoint Endpoint, agent *url.URL) (*tls.Config, error) {
	var pinned []*x509.Certificate
	var err error
	switch insecure, path := driverinfo.ParseVerifyCA(endpoint.VerifyCA); {
	case strings.TrimSpace(endpoint.CA) != "":
		if pinned, err = authorities.Parse([]byte(endpoint.CA)); err != nil {
			err = fmt.Errorf("read agent_verify_ca: %w", err)
		}
	case path == "" || agent.Scheme != "https":
		return &tls.Config{InsecureSkipVerify: insecure}, nil //nolint:gosec // The operator's choice.
	default:
		if pinned, err = authorities.Read(path); err != nil {
			err = fmt.Errorf("driver_info agent_verify_ca or --agent-verify-ca: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection does the check.
		VerifyConnection: func(state tls.ConnectionState) error {
			return verify(state.PeerCertificates, pinned, agent.Hostname())
		},
	}, nil
}

// verify accepts a pinned certificate even outside its dates, because the node's clock set them and may be wrong. Any
// other certificate must pass the usual checks, with the pinned ones as the only roots.
func verify(chain, pinned []*x509.Certificate, host string) error {
	if slices.ContainsFunc(pinned, chain[0].Equal) {
		return nil
	}
	options := x509.VerifyOptions{
		DNSName: host, Roots: authorities.Pool(pinned), Intermediates: authorities.Pool(chain[1:]),
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
