package ironicimage

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/internal/authorities"
)

func writeAuthority(t *testing.T, path string, serial int64) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	raw, err := x509.CreateCertificate(nil, template, template, public, private)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: raw}), 0o600))
}

func TestARenewedAuthorityOfTheBMCsIsTrustedBesideTheSystems(t *testing.T) {
	t.Parallel()
	const mounted, system = "/certs/ca/bmc/ca.crt", "/system.crt"
	root := newRoot(t, mounted, system)
	writeAuthority(t, root+system, 1)
	writeAuthority(t, root+mounted, 2)
	service, err := newContainer(root, "SSL_CERT_FILE="+root+system).Service(t.Context())
	require.NoError(t, err)
	trusted := func() (serials []int64) {
		certificates, _ := authorities.Read(service.Flags["redfish-verify-ca"])
		for _, certificate := range certificates {
			serials = append(serials, certificate.SerialNumber.Int64())
		}
		return serials
	}
	assert.Equal(t, []int64{1, 2}, trusted())

	ctx, stop := context.WithCancel(t.Context())
	followed := make(chan error)
	go func() { followed <- service.Follow(ctx) }()
	writeAuthority(t, root+mounted, 3)
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.Equal(t, []int64{1, 3}, trusted()) },
		time.Minute, 50*time.Millisecond)
	stop()
	assert.NoError(t, <-followed)
}
