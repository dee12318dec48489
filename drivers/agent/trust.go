package agent

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"unironic/drivers/driverinfo"
)

func trustFor(endpoint Endpoint, agent *url.URL) (*tls.Config, error) {
	var pinned []*x509.Certificate
	var err error
	switch insecure, path := driverinfo.ParseVerifyCA(endpoint.VerifyCA); {
	case strings.TrimSpace(endpoint.CA) != "":
		pinned, err = parsePinned(endpoint.CA)
	case path == "" || agent.Scheme != "https":
		return &tls.Config{InsecureSkipVerify: insecure}, nil //nolint:gosec // The operator's choice.
	default:
		if pinned, err = driverinfo.ReadAuthorities(path); err != nil {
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

func parsePinned(text string) ([]*x509.Certificate, error) {
	var pinned []*x509.Certificate
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("read agent_verify_ca: %w", err)
		}
		pinned = append(pinned, certificate)
	}
	if len(pinned) == 0 {
		return nil, errors.New("agent_verify_ca holds no PEM certificate")
	}
	return pinned, nil
}

// verify accepts a pinned certificate whatever its dates, which come from the node's clock. Any
// other must pass the usual checks with the pinned ones as its only roots.
func verify(chain, pinned []*x509.Certificate, host string) error {
	if slices.ContainsFunc(pinned, chain[0].Equal) {
		return nil
	}
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	for _, root := range pinned {
		options.Roots.AddCert(root)
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
