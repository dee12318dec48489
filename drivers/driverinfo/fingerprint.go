package driverinfo

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Fingerprint returns an SSH host key's fingerprint as OpenSSH prints it, or "" if it is not set. The value may be the
// fingerprint, with or without "SHA256:", a line of ssh-keygen -l, or a public key as ssh-keyscan prints it.
func (r *Reader) Fingerprint(key string) string {
	text := r.Text(key)
	for word := range strings.FieldsSeq(strings.TrimPrefix(text, "\ufeff")) {
		word = strings.Trim(word, `"'.,=`)
		if name, digits, found := strings.Cut(word, ":"); found && strings.EqualFold(name, "SHA256") {
			word = digits
		}
		raw, err := base64.RawStdEncoding.DecodeString(word)
		if err != nil {
			continue
		}
		if len(raw) == sha256.Size {
			return "SHA256:" + base64.RawStdEncoding.EncodeToString(raw)
		}
		if public, err := ssh.ParsePublicKey(raw); err == nil {
			return ssh.FingerprintSHA256(public)
		}
	}
	if text != "" {
		r.Refuse(key, "must be a SHA256 fingerprint, as ssh-keygen -l prints it, or a public key, not %s", Show(text))
	}
	return ""
}
