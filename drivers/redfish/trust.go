package redfish

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"unironic/internal/authorities"
)

var (
	// allSuites goes beyond Go's defaults by the RSA key exchange and CBC with SHA-256, which are all
	// that some BMCs have.
	allSuites = cipherSuites("HIGH")
	// classicCurves leaves out the post-quantum key, which makes the first message longer than one
	// packet. Some old servers hang up on that.
	classicCurves = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
)

// trust is a node's TLS settings.
type trust struct {
	insecure   bool
	caPath     string
	minVersion uint16
	ciphers    string
}

// caCache keeps each CA file parsed once for all the nodes that name it.
type caCache struct {
	mu     sync.Mutex
	byPath map[string]*x509.CertPool
}

func (c *caCache) tlsConfig(t trust, host string) (*tls.Config, error) {
	config := &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: t.insecure, //nolint:gosec // The operator's choice for this node.
		MinVersion:         t.minVersion,
		CipherSuites:       allSuites,
		// A web server that asks for a client certificate on some paths renegotiates, which OpenSSL allows.
		Renegotiation: tls.RenegotiateFreelyAsClient,
	}
	if t.ciphers != "" {
		config.CipherSuites = cipherSuites(t.ciphers)
	}
	if t.minVersion < tls.VersionTLS13 {
		config.CurvePreferences = classicCurves
	}
	if t.caPath == "" {
		return config, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if config.RootCAs = c.byPath[t.caPath]; config.RootCAs != nil {
		return config, nil
	}
	roots, err := authorities.Read(t.caPath)
	if err != nil {
		return nil, fmt.Errorf("driver_info %s or --redfish-verify-ca: %w", keyVerifyCA, err)
	}
	config.RootCAs = authorities.Pool(roots)
	if c.byPath == nil {
		c.byPath = map[string]*x509.CertPool{}
	}
	c.byPath[t.caPath] = config.RootCAs
	return config, nil
}

// forget empties the cache, so that changed files are read again.
func (c *caCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byPath = nil
}

// tlsAdvice says what to change after a failure that trying again will not mend.
func tlsAdvice(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "set driver_info " + keyVerifyCA + " or --redfish-verify-ca to a file with the BMC's CA " +
			"and address the BMC as its certificate does, or set it to false"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "if the BMC speaks plain HTTP there, start driver_info " + keyAddress + " with http://"
	}
	// crypto/tls has no types for these.
	text := err.Error()
	alert, ok := errors.AsType[*net.OpError](err)
	remote := ok && alert.Op == "remote error"
	says := func(words ...string) bool {
		return strings.Contains(text, "tls: ") && slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(text, word)
		})
	}
	const newCertificate = "have the BMC make a new certificate, or give it one with a 2048-bit RSA key"
	switch {
	case says("protocol version"):
		return "the BMC's TLS is too old: lower driver_info " + keyTLSMinimum + " or --redfish-tls-minimum-version, " +
			"if need be to 1.1; below that, update the BMC's firmware"
	case says("failed to parse certificate", "unsupported type of public key", "RSA key larger than"):
		return "unironic cannot read this certificate, even with " + keyVerifyCA + " false: " + newCertificate
	case strings.Contains(text, "crypto/rsa: ") && strings.Contains(text, "insecure"):
		return "the BMC's key is too short: " + newCertificate + ", or start the service with GODEBUG=rsa1024min=0"
	case says("invalid signature algorithm"):
		return "the BMC may sign with SHA-1: update its firmware, or start the service with GODEBUG=tlssha1=1"
	case remote && says("handshake failure", "insufficient security"):
		return "no cipher suite or signature is shared: widen driver_info " + keyTLSCiphers +
			" or --redfish-tls-ciphers if set, " +
			"or allow ECDHE with AES-GCM on the BMC, as unironic has no DHE; " +
			"a BMC that signs only with SHA-1 needs GODEBUG=tlssha1=1"
	}
	return ""
}
