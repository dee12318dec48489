package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

// writeCertificate makes a certificate for 127.0.0.1, and returns what trusts it.
func writeCertificate(t *testing.T, certificateFile, keyFile string) *x509.CertPool {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	require.NoError(t, os.WriteFile(certificateFile, certificate, 0o600))
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificate)
	return pool
}

func (c *client) trust(pool *x509.CertPool) {
	c.http.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: pool}}
}

func TestDeployWithAuthenticationAndTLS(t *testing.T) {
	t.Parallel()
	hash, err := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	require.NoError(t, err)
	certificateFile, keyFile := filepath.Join(t.TempDir(), "tls.crt"), filepath.Join(t.TempDir(), "tls.key")
	trusted := writeCertificate(t, certificateFile, keyFile)
	s := newSite(t, dbtest.URL(t), sim.Config{TLS: true, RootCAs: trusted}, "--tls-cert", certificateFile,
		"--tls-key", keyFile, "--htpasswd-file", writeFile(t,
			"operator:"+string(hash)+"\r\nviewer:"+string(hash)+"\r\n"), "--read-only-users", "viewer")
	s.url = "https://" + s.apiAddress
	s.trust(trusted)
	s.serve().start()

	for _, open := range []string{"/", "/v1", "/unironic/live", "/unironic/ready"} {
		s.expect(200, "GET", open, nil)
	}
	for _, closed := range []string{
		"/v1/nodes", "/nodes", "/v1/drivers", "/unironic/history?node=x", "/unironic/openapi.json",
	} {
		s.expect(401, "GET", closed, nil)
	}
	s.user, s.password = "viewer", "open sesame"
	s.expect(200, "GET", "/v1/nodes", nil)
	s.expect(403, "POST", "/v1/nodes", object{"driver": "fake-hardware"})
	s.user = "operator"

	h := s.addHost(sim.MachineConfig{})
	h.set(object{"/driver_info/redfish_verify_ca": true})
	assert.Contains(t, h.run("manage", "enroll").LastError, "redfish_verify_ca")
	h.set(object{"/driver_info/redfish_verify_ca": writeFile(t, s.rack.Certificate())})
	h.run("manage", "manageable")
	h.run("provide", "available")
	h.deployDisk()
	assert.Contains(t, h.lastEvent("requested_active"), "user operator")

	s.trust(writeCertificate(t, certificateFile, keyFile))
	s.expect(200, "GET", "/v1/nodes", nil)
	require.NoError(t, os.WriteFile(keyFile, []byte("half written"), 0o600))
	s.expect(200, "GET", "/v1/nodes", nil)
}

func TestSecretsReachNoDumpLogOrAnswer(t *testing.T) {
	t.Parallel()
	const imagePassword = "s3cret-of-the-mirror"
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--bmc-retry-time", "100ms", "--log-level", "debug")
	serve := s.serve().start()
	writing := s.writingHost()
	machine := writing.Snapshot()
	failing := s.availableHost(sim.MachineConfig{})
	failing.useDisk()
	failing.set(object{
		"/instance_info/image_source": "http://me:" + imagePassword + "@" + freeAddress(t) + "/disk.raw",
	})
	failing.run("active", "deploy failed")

	dump, err := exec.Command(postgresProgram(t, "pg_dump"), s.databaseURL).Output()
	require.NoError(t, err)
	require.Contains(t, string(dump), writing.uuid)
	places := map[string]string{"dump": string(dump), "log": serve.output.String()}
	for _, route := range []string{
		"/v1/nodes/detail", "/unironic/history?node=" + writing.uuid, "/unironic/history?node=" + failing.uuid,
	} {
		places[route] = string(s.expect(200, "GET", route, nil).body)
	}
	// As in Ironic, a user who may write sees the URL that was given, and only there.
	places["/v1/nodes/detail"] = strings.Replace(places["/v1/nodes/detail"],
		`"image_source":"http://me:`+imagePassword, "", 1)
	isoSecret := strings.TrimSuffix(path.Base(path.Dir(machine.CD)), ".iso")
	require.Greater(t, len(isoSecret), 20, machine.CD)
	for place, content := range places {
		for _, secret := range []string{bmcPassword, imagePassword, tokenIn(t, machine.KernelLine), isoSecret, "H4sI"} {
			assert.False(t, strings.Contains(content, secret) ||
				strings.Contains(content, hex.EncodeToString([]byte(secret))), "%s holds %s", place, secret)
		}
	}
}

func postgresProgram(t *testing.T, name string) string {
	program, err := exec.LookPath(name)
	require.NoError(t, err, "it comes with PostgreSQL")
	return program
}

func TestAHeartbeatNeedsItsBootsToken(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	h, other := s.writingHost(), s.writingHost()
	machine := h.Snapshot()
	beat := func(status int, url, token string) {
		s.expect(status, "POST", "/v1/heartbeat/"+h.uuid,
			object{"callback_url": url, "agent_token": token, "agent_version": "1"})
	}
	token := tokenIn(t, machine.KernelLine)
	beat(202, machine.AgentURL, token)
	beat(400, machine.AgentURL, "")
	beat(400, machine.AgentURL, "******")
	beat(400, machine.AgentURL, tokenIn(t, other.Snapshot().KernelLine))
	beat(400, other.Snapshot().AgentURL, token)
	h.finishWriting()
	beat(400, machine.AgentURL, token)
}

func TestFileImagesComeOnlyFromConfiguredFolders(t *testing.T) {
	t.Parallel()
	image := writeFile(t, "a disk image")
	link := filepath.Join(filepath.Dir(image), "link")
	require.NoError(t, os.Symlink(writeFile(t, "private"), link))
	h := startSite(t, "--file-root", filepath.Dir(image)).availableHost(sim.MachineConfig{})
	h.set(object{"/instance_info": object{"image_source": "file://" + link}})
	h.run("active", "deploy failed")
	h.set(object{"/instance_info": object{"image_source": "file://" + image, "image_disk_format": "raw"}})
	h.run("active", "active")
}
