// Package seal encrypts the secrets that the database stores.
//
// To seal a value is to encrypt it with AES-256-GCM, and to open it is to decrypt it. Without a key, values are stored
// in plain. The first byte of a stored value says which it is, so a database that ran without a key stays readable once
// it has one.
package seal

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	formatPlain  byte = 0
	formatAESGCM byte = 1

	minKeyLength = 16
	// maxKeyBytes ends the reading of a device such as /dev/urandom.
	maxKeyBytes = 16 << 20
)

// ErrWrongKey means that a value was sealed with another key, or that there is no key to open it.
var ErrWrongKey = errors.New("the secret key does not open the stored secrets")

// Key seals and opens values. A nil Key stores them as they are.
type Key struct {
	aead cipher.AEAD
}

// NewKey derives a key from random text. White space and a byte order mark around it do not count,
// since editors and secret stores add them.
func NewKey(text []byte) (*Key, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))
	if len(text) < minKeyLength {
		return nil, fmt.Errorf("the key has %d characters and needs at least %d; make one with: "+
			"openssl rand -base64 32",
			len(text), minKeyLength)
	}
	derived, err := hkdf.Key(sha256.New, text, nil, "unironic seal 1", 32)
	if err != nil {
		return nil, fmt.Errorf("derive the key: %w", err)
	}
	block, err := aes.NewCipher(derived)
	if err != nil {
		return nil, fmt.Errorf("derive the key: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("derive the key: %w", err)
	}
	return &Key{aead: aead}, nil
}

// ReadKey reads the key in a file.
func ReadKey(path string) (*Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the secret key: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the secret key: %w", err)
	} else if len(text) > maxKeyBytes {
		return nil, fmt.Errorf("secret key file %s: it is larger than %d MiB", path, maxKeyBytes>>20)
	}
	key, err := NewKey(text)
	if err != nil {
		return nil, fmt.Errorf("secret key file %s: %w", path, err)
	}
	return key, nil
}

// EnsureKey reads the key in a file, and makes the file first if it is missing.
func EnsureKey(path string) (*Key, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := writeNewKey(path); err != nil {
			return nil, fmt.Errorf("make the secret key %s: %w", path, err)
		}
	}
	return ReadKey(path)
}

// writeNewKey makes the key durable before anything can be sealed with it.
func writeNewKey(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Seal returns the form of a value to store.
func (k *Key) Seal(value []byte) []byte {
	if k == nil {
		return append([]byte{formatPlain}, value...)
	}
	return k.aead.Seal([]byte{formatAESGCM}, nil, value, nil)
}

// Open returns the value that Seal was given.
func (k *Key) Open(sealed []byte) ([]byte, error) {
	switch {
	case len(sealed) > 0 && sealed[0] == formatPlain:
		return bytes.Clone(sealed[1:]), nil
	case len(sealed) == 0 || sealed[0] != formatAESGCM:
		return nil, errors.New("a stored secret is in an unknown format")
	case k == nil:
		return nil, ErrWrongKey
	}
	value, err := k.aead.Open(nil, nil, sealed[1:], nil)
	if err != nil {
		return nil, ErrWrongKey
	}
	return value, nil
}
