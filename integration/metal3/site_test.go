//go:build metal3

package metal3

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
)

const (
	apiUser, apiPassword = "metal3", "s3cret-of-the-operator"
	bmcUser, bmcPassword = "admin", "s3cret-of-the-bmc"
)

// site is a cluster, the operator, unironic with authentication and TLS, and a simulated rack.
type site struct {
	*cluster
	watch  *watch
	rack   *sim.Rack
	images sim.Images

	unironic, operator  *process
	flags               []string
	databaseURL         string
	operatorEnvironment []string

	apiURL string
	http   *http.Client
}

func startSite(t *testing.T) *site {
	certificate := newCertificate(t)
	rack, err := sim.Start(sim.Config{Username: bmcUser, Password: bmcPassword, TLS: true, RootCAs: certificate.pool})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	api, inspector, boot, tftp := freeAddress(t), freeAddress(t), freeAddress(t), freeAddress(t)
	rack.SetDHCP(sim.DHCP{IPXEScript: "http://" + boot + "/boot.ipxe", TFTP: tftp, BIOSLoader: "undionly.kpxe", UEFILoader: "snponly.efi"})

	hash, err := bcrypt.GenerateFromPassword([]byte(apiPassword), bcrypt.MinCost)
	require.NoError(t, err)
	auth, loaders := t.TempDir(), t.TempDir()
	for _, service := range []string{"ironic", "ironic-inspector"} {
		writeFile(t, filepath.Join(auth, service, "username"), apiUser)
		writeFile(t, filepath.Join(auth, service, "password"), apiPassword)
	}
	for _, loader := range []string{"undionly.kpxe", "snponly.efi"} {
		writeFile(t, filepath.Join(loaders, loader), "the simulator does not run its loaders")
	}

	s := &site{
		cluster: startCluster(t, certificate), rack: rack, images: rack.Images(), databaseURL: dbtest.URL(t), apiURL: "https://" + api,
		http: &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: certificate.pool}}},
	}
	s.flags = []string{
		"serve", "--listen", api, "--inspector-listen", inspector, "--boot-listen", boot, "--tftp-listen", tftp,
		"--tls-cert", certificate.file, "--tls-key", certificate.keyFile,
		"--htpasswd-file", writeFile(t, filepath.Join(auth, "htpasswd"), apiUser+":"+string(hash)+"\n"),
		"--secret-key-file", writeFile(t, filepath.Join(auth, "key"), rand.Text()+rand.Text()),
		"--data-dir", t.TempDir(), "--loader-dir", loaders, "--bootloader", s.images.Bootloader.URL,
		"--fast-track", "--power-sync-interval", "3s", "--bmc-retry-time", "5s",
	}
	s.operatorEnvironment = []string{
		"KUBECONFIG=" + s.kubeconfig, "PROVISIONER_PLUGIN_DIR=" + filepath.Dir(operatorBinary), "BMO_CONCURRENCY=8",
		"IRONIC_ENDPOINT=" + s.apiURL + "/v1/", "IRONIC_INSPECTOR_ENDPOINT=https://" + inspector + "/v1/",
		"IRONIC_CACERT_FILE=" + certificate.file, "METAL3_AUTH_ROOT_DIR=" + auth,
		"DEPLOY_KERNEL_URL=" + s.images.Kernel.URL, "DEPLOY_RAMDISK_URL=" + s.images.Ramdisk.URL,
	}
	s.unironic, s.operator = newProcess(t, "unironic"), newProcess(t, "operator")
	s.restartUnironic(t)
	s.restartOperator(t)
	s.watch = startWatch(t, s.cluster)
	return s
}

// restartUnironic ends any earlier run with SIGKILL.
func (s *site) restartUnironic(t *testing.T) {
	s.unironic.kill()
	s.unironic.start(t, []string{"UNIRONIC_DATABASE_URL=" + s.databaseURL}, binary, s.flags...)
	s.unironic.await(t, func() error { return s.call(http.StatusOK, "GET", "/unironic/ready", nil) })
}

// restartOperator also makes it read the BIOS and firmware lists, which no annotation does.
func (s *site) restartOperator(t *testing.T) {
	s.operator.kill()
	before := len(s.operator.output(t))
	// Without the first three flags it listens on every interface.
	s.operator.start(t, s.operatorEnvironment, operatorBinary,
		"-webhook-port=0", "-metrics-addr=0", "-health-addr=0", "-kube-api-qps=200", "-kube-api-burst=200")
	s.operator.await(t, func() error {
		return until(strings.Contains(s.operator.output(t)[before:], "Starting workers"), "the operator has not started")
	})
}

// call asks unironic directly, and decodes its answer unless into is nil.
func (s *site) call(status int, method, path string, into any) error {
	request, err := http.NewRequest(method, s.apiURL+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("X-OpenStack-Ironic-API-Version", "latest")
	request.SetBasicAuth(apiUser, apiPassword)
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err == nil && response.StatusCode != status:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, body)
	case err == nil && into != nil:
		return json.Unmarshal(body, into)
	}
	return err
}

// certificate is self-signed, for 127.0.0.1.
type certificate struct {
	file, keyFile string
	pool          *x509.CertPool
}

func newCertificate(t *testing.T) certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	encoded, folder := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), t.TempDir()
	c := certificate{
		file:    writeFile(t, filepath.Join(folder, "tls.crt"), string(encoded)),
		keyFile: writeFile(t, filepath.Join(folder, "tls.key"), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}))),
		pool:    x509.NewCertPool(),
	}
	c.pool.AppendCertsFromPEM(encoded)
	return c
}
