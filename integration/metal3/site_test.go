//go:build metal3

package metal3

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
	"unironic/pxe/oci/ocitest"
)

const (
	apiUser, apiPassword           = "metal3", "s3cret-of-the-operator"
	bmcUser, bmcPassword           = "admin", "s3cret-of-the-bmc"
	registryUser, registryPassword = "puller", "s3cret-of-the-registry"
)

// site is a cluster, the operator, unironic with authentication and TLS, and a simulated rack.
type site struct {
	*cluster
	watch    *watch
	rack     *sim.Rack
	images   sim.Images
	registry *ocitest.Registry

	unironic, operator  *process
	flags               []string
	databaseURL         string
	operatorEnvironment []string

	api *client
}

func startSite(t *testing.T) *site {
	certificate := newCertificate(t)
	registry := ocitest.New(t, registryUser+":"+registryPassword)
	registryCA, err := os.ReadFile(registry.CAFile)
	require.NoError(t, err)
	certificate.pool.AppendCertsFromPEM(registryCA)
	rack, err := sim.Start(sim.Config{Username: bmcUser, Password: bmcPassword, TLS: true, RootCAs: certificate.pool})
	require.NoError(t, err)
	t.Cleanup(rack.Close)
	api, inspector, boot, tftp := freeAddress(t), freeAddress(t), freeAddress(t), freeAddress(t)
	rack.SetDHCP(sim.DHCP{
		IPXEScript: "http://" + boot + "/boot.ipxe", TFTP: tftp, BIOSLoader: "undionly.kpxe", UEFILoader: "snponly.efi",
	})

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
		cluster: startCluster(t, certificate), rack: rack, images: rack.Images(), databaseURL: dbtest.URL(t),
		registry: registry,
		api: newClient("https://"+api, certificate, http.Header{
			"Authorization":                  {"Basic " + base64.StdEncoding.EncodeToString([]byte(apiUser+":"+apiPassword))},
			"X-Openstack-Ironic-Api-Version": {"latest"},
		}),
	}
	s.flags = []string{
		"serve", "--listen", api, "--inspector-listen", inspector, "--boot-listen", boot, "--tftp-listen", tftp,
		"--tls-cert", certificate.file, "--tls-key", certificate.keyFile,
		"--htpasswd-file", writeFile(t, filepath.Join(auth, "htpasswd"), apiUser+":"+string(hash)+"\n"),
		"--secret-key-file", writeFile(t, filepath.Join(auth, "key"), rand.Text()+rand.Text()),
		"--data-dir", t.TempDir(), "--loader-dir", loaders, "--bootloader", s.images.Bootloader.URL,
		"--image-ca-file", registry.CAFile, "--fast-track", "--power-sync-interval", "3s", "--bmc-retry-time", "5s",
	}
	s.operatorEnvironment = []string{
		"KUBECONFIG=" + s.kubeconfig, "PROVISIONER_PLUGIN_DIR=" + filepath.Dir(operatorBinary), "BMO_CONCURRENCY=8",
		"IRONIC_ENDPOINT=" + s.api.url + "/v1/", "IRONIC_INSPECTOR_ENDPOINT=https://" + inspector + "/v1/",
		"IRONIC_CACERT_FILE=" + certificate.file, "METAL3_AUTH_ROOT_DIR=" + auth,
		"DEPLOY_KERNEL_URL=" + s.images.Kernel.URL, "DEPLOY_RAMDISK_URL=" + s.images.Ramdisk.URL,
	}
	s.unironic, s.operator = newProcess(t, "unironic"), newProcess(t, "operator")
	s.restartUnironic(t)
	for address, path := range map[string]string{api: "/v1/nodes", inspector: "/v1/introspection/any"} {
		require.NoError(t,
			newClient("https://"+address, certificate, http.Header{}).call(http.StatusUnauthorized, "GET", path, nil))
	}
	s.restartOperator(t)
	s.watch = startWatch(t, s.cluster)
	return s
}

// restartUnironic ends any earlier run with SIGKILL.
func (s *site) restartUnironic(t *testing.T) {
	s.unironic.kill()
	s.api.http.CloseIdleConnections()
	s.unironic.start(t, []string{"UNIRONIC_DATABASE_URL=" + s.databaseURL}, binary, s.flags...)
	s.unironic.await(t, func() error { return s.api.call(http.StatusOK, "GET", "/unironic/ready", nil) })
}

// restartOperator also makes it read the BIOS and firmware lists, which no annotation does.
func (s *site) restartOperator(t *testing.T) {
	s.operator.kill()
	before := len(s.operator.output(t))
	// Without the first three flags it listens on every interface.
	s.operator.start(t, s.operatorEnvironment, operatorBinary,
		"-webhook-port=0", "-metrics-addr=0", "-health-addr=0", "-kube-api-qps=200", "-kube-api-burst=200")
	s.operator.await(t, func() error {
		return await.Check(strings.Contains(s.operator.output(t)[before:], "Starting workers"),
			"the operator has not started")
	})
}
