package driverinfo

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const maxCAFile = 4 << 20

// ParseVerifyCA reads a setting that is a boolean or a path. Empty is the same as true.
func ParseVerifyCA(text string) (insecure bool, path string) {
	if check, isBool := ParseBool(text); isBool {
		return !check, ""
	}
	return false, strings.TrimSpace(text)
}

// ReadAuthorities returns the certificates in a PEM file, or in a folder of such. It passes over
// anything else there, and fails if that leaves none.
func ReadAuthorities(path string) ([]*x509.Certificate, error) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	var found []*x509.Certificate
	for _, name := range files {
		if file, err := os.Stat(name); err != nil || !file.Mode().IsRegular() || file.Size() > maxCAFile {
			continue
		}
		text, _ := os.ReadFile(name) //nolint:gosec // The operator names the file. One that cannot be read holds nothing.
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
				found = append(found, certificate)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("this conductor can read no PEM certificate at %s", Show(path))
	}
	return found, nil
}
