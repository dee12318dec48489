// Package authorities reads the certificates of certificate authorities (CAs), which are PEM text.
//
// A source that holds no certificate is an error, so a mistyped path never falls back to trusting something else.
package authorities

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const maxFileSize = 4 << 20

// WithSystem returns a pool of the system's authorities and those in a file that the operator names.
func WithSystem(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the CA certificates: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

// Read returns the certificates in a file, or in the files of a folder, and skips anything else there. The path may
// come from an API client, so Read opens no pipe or device, and its error does not tell whether the path exists.
func Read(path string) ([]*x509.Certificate, error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	var found []*x509.Certificate
	for _, name := range files {
		if file, err := os.Stat(name); err != nil || !file.Mode().IsRegular() || file.Size() > maxFileSize {
			continue
		}
		text, _ := os.ReadFile(name)   // An unreadable file holds nothing.
		certificates, _ := Parse(text) // A damaged certificate does not spoil the others.
		found = append(found, certificates...)
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("this conductor can read no PEM certificate at %.120q", path)
	}
	return found, nil
}

// Parse returns the sound certificates in PEM text, and an error if there are none or any is damaged.
func Parse(text []byte) ([]*x509.Certificate, error) {
	var found []*x509.Certificate
	var damaged error
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, certificate)
		} else if damaged == nil {
			damaged = err
		}
	}
	if len(found) == 0 && damaged == nil {
		return nil, errors.New("it holds no PEM certificate")
	}
	return found, damaged
}

// Pool returns a pool of just these certificates.
func Pool(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}
