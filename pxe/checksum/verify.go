package checksum

import (
	"crypto/md5"  //nolint:gosec // Vendors still publish these,
	"crypto/sha1" //nolint:gosec // and Ironic takes them.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
)

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New,
	"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// Verify fails if the content has another digest than a Sum that this package returned.
func (s Sum) Verify(content io.Reader) error {
	digest := hashes[s.Algorithm]()
	if _, err := io.Copy(digest, content); err != nil {
		return err
	}
	if found := hex.EncodeToString(digest.Sum(nil)); found != s.Hex {
		return fmt.Errorf("checksum mismatch: its %s is %s, and %s was given", s.Algorithm, found, s.Hex)
	}
	return nil
}
