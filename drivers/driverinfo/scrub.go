package driverinfo

import (
	"crypto/x509"

	"unironic/internal/authorities"
	"unironic/internal/boolean"
	"unironic/internal/redact"
)

// Scrub is redact.Line.
func Scrub(text string, limit int, secrets ...string) string {
	return redact.Line(text, limit, secrets...)
}

// ParseBool is boolean.Parse.
func ParseBool(text string) (value, ok bool) { return boolean.Parse(text) }

// ReadAuthorities is authorities.Read.
func ReadAuthorities(path string) ([]*x509.Certificate, error) { return authorities.Read(path) }
