package redfish

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/drivers"
)

// startWithFlaw serves a certificate in which some bytes are replaced, since crypto/x509 makes no flawed
// one. It returns the certificate's file too.
func startWithFlaw(t *testing.T, sound, flawed string) (*treeBMC, string) {
	t.Helper()
	public, key, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes([]byte("serial")), Subject: pkix.Name{CommonName: "the-bmc"},
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	require.NoError(t, err)
	require.Contains(t, string(der), sound)
	parsed, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	der = bytes.ReplaceAll(der, []byte(sound), []byte(flawed))
	signed := bytes.ReplaceAll(parsed.RawTBSCertificate, []byte(sound), []byte(flawed))
	copy(der[len(der)-ed25519.SignatureSize:], ed25519.Sign(key, signed))

	file := filepath.Join(t.TempDir(), "bmc.pem")
	require.NoError(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	b := newTreeBMC(t, plainTree)
	b.Listener = tls.NewListener(b.Listener, &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
	})
	b.Start()
	b.URL = "https://" + b.Listener.Addr().String()
	return b, file
}

func TestNegativeSerialNumber(t *testing.T) {
	t.Parallel()
	b, file := startWithFlaw(t, "serial", "\x90erial")
	for _, verify := range []any{false, file} {
		requirePower(t, b.machine(t, newTestPool(t), object{keyVerifyCA: verify}), drivers.PowerOff)
	}
}

func TestUnreadableCertificateFailsForGoodWithAdvice(t *testing.T) {
	t.Parallel()
	b, _ := startWithFlaw(t, "the-bmc", "the_bmc") // A PrintableString may hold no underscore.
	_, err := b.machine(t, newTestPool(t), object{keyVerifyCA: false}).PowerState(t.Context())
	require.ErrorContains(t, err, "invalid PrintableString")
	require.ErrorContains(t, err, "have the BMC make a new certificate")
	require.False(t, drivers.Retryable(err))
}

func TestShortKeyWorksOnlyAsAdvised(t *testing.T) {
	const advised = "rsa1024min=0"
	t.Setenv("GODEBUG", advised)
	key, err := rsa.GenerateKey(rand.Reader, 512)
	require.NoError(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	require.NoError(t, err)
	b := newTreeBMC(t, plainTree)
	b.TLS = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		MaxVersion:   tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA},
	}
	b.StartTLS()
	machine := b.machine(t, newTestPool(t), object{keyVerifyCA: false})
	requirePower(t, machine, drivers.PowerOff)

	t.Setenv("GODEBUG", "")
	_, err = machine.PowerState(t.Context())
	require.ErrorContains(t, err, "GODEBUG="+advised)
	require.False(t, drivers.Retryable(err))
}

func TestPostQuantumKeysOnlyWhereTLS13IsDemanded(t *testing.T) {
	t.Parallel()
	for minimum, want := range map[string]tls.CurveID{"1.2": tls.X25519, "1.3": tls.X25519MLKEM768} {
		b := newTreeBMC(t, plainTree)
		b.habit = func(e *exchange) bool {
			return e.TLS.CurveID != want && e.reply(400, e.TLS.CurveID.String())
		}
		b.StartTLS()
		requirePower(t, b.machine(t, newTestPool(t), object{keyVerifyCA: false, keyTLSMinimum: minimum}),
			drivers.PowerOff)
	}
}

func TestDriverInfoWinsOverTheDefaults(t *testing.T) {
	t.Parallel()
	ours, theirs := t.TempDir(), t.TempDir()
	all := Defaults{AuthType: authBasic, VerifyCA: ours, TLSMinimum: "1.1", TLSCiphers: "HIGH"}
	const tls11, tls12 = tls.VersionTLS11, tls.VersionTLS12
	for name, test := range map[string]struct {
		defaults Defaults
		info     object
		auth     string
		trust    trust
	}{
		"neither says":      {Defaults{}, object{}, authAuto, trust{minVersion: tls12}},
		"the node is empty": {all, object{keyAuthType: "", keyVerifyCA: nil}, authBasic, trust{false, ours, tls11, "HIGH"}},
		"the node says all": {
			all, object{keyAuthType: "auto", keyVerifyCA: theirs, keyTLSMinimum: "1.2", keyTLSCiphers: "ECDHE"},
			authAuto, trust{false, theirs, tls12, "ECDHE"},
		},
		"true takes the path":     {Defaults{VerifyCA: ours}, object{keyVerifyCA: "True"}, authAuto, trust{caPath: ours, minVersion: tls12}},
		"false leaves the path":   {Defaults{VerifyCA: ours}, object{keyVerifyCA: false}, authAuto, trust{insecure: true, minVersion: tls12}},
		"no check by default":     {Defaults{VerifyCA: "false"}, object{}, authAuto, trust{insecure: true, minVersion: tls12}},
		"true insists on a check": {Defaults{VerifyCA: "false"}, object{keyVerifyCA: true}, authAuto, trust{minVersion: tls12}},
	} {
		test.info[keyAddress] = "bmc.example"
		config, err := test.defaults.ParseConfig(test.info)
		require.NoError(t, err, name)
		require.Equal(t, test.auth, config.access.authType, name)
		require.Equal(t, test.trust, config.access.trust, name)
	}
}
