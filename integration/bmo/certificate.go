package bmo

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Certificate is self-signed, for 127.0.0.1.
type Certificate struct {
	File, KeyFile string
	Pool          *x509.CertPool
}

func NewCertificate(t *testing.T) Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	encoded, folder := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), t.TempDir()
	c := Certificate{
		File: WriteFile(t, filepath.Join(folder, "tls.crt"), string(encoded)),
		KeyFile: WriteFile(t, filepath.Join(folder, "tls.key"),
			string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}))),
		Pool: x509.NewCertPool(),
	}
	c.Pool.AppendCertsFromPEM(encoded)
	return c
}
