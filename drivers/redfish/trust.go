package redfish

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const maxCAFile = 4 << 20

// trust is a node's TLS settings.
type trust struct {
	insecure   bool
	caPath     string
	minVersion uint16
	ciphers    string
}

// authorities keeps each CA file parsed once for all the nodes that name it.
type authorities struct {
	mu     sync.Mutex
	byPath map[string]*x509.CertPool
}

func (a *authorities) tlsConfig(t trust, host string) (*tls.Config, error) {
	config := &tls.Config{
		ServerName:         host,
		InsecureSkipVerify: t.insecure, //nolint:gosec // The operator's choice for this node.
		MinVersion:         t.minVersion,
	}
	if t.ciphers != "" {
		config.CipherSuites = cipherSuites(t.ciphers)
	}
	if t.caPath == "" {
		return config, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if config.RootCAs = a.byPath[t.caPath]; config.RootCAs != nil {
		return config, nil
	}
	if config.RootCAs = readAuthorities(t.caPath); config.RootCAs == nil {
		return nil, fmt.Errorf("driver_info %s names %q, where this conductor can read no PEM certificate", keyVerifyCA, t.caPath)
	}
	if a.byPath == nil {
		a.byPath = map[string]*x509.CertPool{}
	}
	a.byPath[t.caPath] = config.RootCAs
	return config, nil
}

// forget makes changed files count.
func (a *authorities) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byPath = nil
}

// readAuthorities returns nil if the file or folder holds no certificate.
func readAuthorities(path string) *x509.CertPool {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	pool, found := x509.NewCertPool(), false
	for _, name := range files {
		if file, err := os.Stat(name); err != nil || !file.Mode().IsRegular() || file.Size() > maxCAFile {
			continue
		}
		if text, err := os.ReadFile(name); err == nil && pool.AppendCertsFromPEM(text) { //nolint:gosec // The operator names the file.
			found = true
		}
	}
	if !found {
		return nil
	}
	return pool
}

// tlsAdvice says what to change after a failure that trying again will not mend.
func tlsAdvice(err error) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "set driver_info " + keyVerifyCA + " to a file with the BMC's CA and address the BMC as its certificate does, or set it to false"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "if the BMC speaks plain HTTP there, start driver_info " + keyAddress + " with http://"
	}
	// crypto/tls has no types for these.
	text := err.Error()
	alert, ok := errors.AsType[*net.OpError](err)
	remote := ok && alert.Op == "remote error"
	switch {
	case strings.Contains(text, "tls: ") && strings.Contains(text, "protocol version"):
		return "the BMC's TLS is too old: lower driver_info " + keyTLSMinimum + ", if need be to 1.1"
	case remote && (strings.Contains(text, "handshake failure") || strings.Contains(text, "insufficient security")):
		return "no cipher suite is shared: for a BMC that has only RSA key exchange, set driver_info " + keyTLSCiphers + " to HIGH"
	}
	return ""
}
