package authorities

import (
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func block(kind string, content []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
}

// newFolder writes a certificate to ca.pem, between a key and a damaged certificate, and other files beside it.
func newFolder(t *testing.T) (folder string, certificate *x509.Certificate) {
	t.Helper()
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	folder, certificate = t.TempDir(), server.Certificate()
	bundle := block("PRIVATE KEY", []byte("key")) + block("CERTIFICATE", certificate.Raw) + block("CERTIFICATE", nil)
	require.NoError(t, os.WriteFile(folder+"/ca.pem", []byte(bundle), 0o600))
	require.NoError(t, os.WriteFile(folder+"/README", []byte("words"), 0o600))
	require.NoError(t, syscall.Mkfifo(folder+"/pipe", 0o600))
	return folder, certificate
}

func TestReadSkipsWhatIsNoCertificate(t *testing.T) {
	t.Parallel()
	folder, certificate := newFolder(t)
	for _, path := range []string{folder, folder + "/ca.pem"} {
		found, err := Read(path)
		require.NoError(t, err)
		assert.Equal(t, []*x509.Certificate{certificate}, found)
	}
	for _, path := range []string{t.TempDir(), folder + "/README", folder + "/pipe", folder + "/missing"} {
		_, err := Read(path)
		assert.ErrorContains(t, err, "no PEM certificate", path)
	}
}

func TestWithSystemTrustsTheFile(t *testing.T) {
	t.Parallel()
	folder, certificate := newFolder(t)
	pool, err := WithSystem(folder + "/ca.pem")
	require.NoError(t, err)
	_, err = certificate.Verify(x509.VerifyOptions{Roots: pool})
	assert.NoError(t, err)

	_, err = WithSystem(folder + "/README")
	assert.ErrorContains(t, err, "README holds no PEM certificate")
	_, err = WithSystem(folder + "/missing")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestParseReportsDamage(t *testing.T) {
	t.Parallel()
	_, certificate := newFolder(t)
	found, err := Parse([]byte(block("CERTIFICATE", nil) + block("CERTIFICATE", certificate.Raw)))
	assert.ErrorContains(t, err, "malformed certificate")
	assert.Len(t, found, 1)
	_, err = Parse([]byte("words"))
	assert.ErrorContains(t, err, "no PEM certificate")
}
